package main

import (
	"fmt"
	"os"
	"os/exec"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

type loginCommand struct {
	DeviceCode bool `xor:"how" aliases:"device-auth" help:"Sign in with a code and a browser on any device. This is the default if NO_BROWSER is set."`
	WithAPIKey bool `xor:"how" name:"with-api-key" help:"Read an API key from standard input."`
}

func (c loginCommand) Run(f *flags) error {
	path, err := codex.Find(f.Codex)
	if err != nil {
		return err
	}
	args := []string{"login"}
	for _, setting := range f.Config {
		args = append(args, "-c", setting)
	}
	if _, noBrowser := os.LookupEnv("NO_BROWSER"); c.WithAPIKey {
		args = append(args, "--with-api-key")
	} else if c.DeviceCode || noBrowser {
		args = append(args, "--device-auth")
	}
	// Codex refuses a CODEX_HOME that does not exist yet.
	if err := os.MkdirAll(codex.Home(), 0o700); err != nil {
		return err
	}
	ctx, stop := untilSignal(os.Interrupt)
	defer stop()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("codex login: %w", err)
	}
	return nil
}
