package main

import (
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/internal/console"
)

type sessionsCommand struct {
	List   listCommand   `cmd:"" default:"withargs" help:"List saved sessions, newest first. This is the default."`
	Delete deleteCommand `cmd:"" aliases:"rm" help:"Delete saved sessions, with Codex's transcripts of them."`
}

type listCommand struct {
	Cwd  string `placeholder:"DIR" help:"List only this folder's sessions."`
	JSON bool   `help:"Print a JSON array."`
}

func (c listCommand) Run(f *flags) error {
	return console.ListSessions(os.Stdout, f.options.SessionDir, c.Cwd, c.JSON)
}

type deleteCommand struct {
	IDs []string `arg:"" name:"id" sep:"none" help:"The sessions to delete."`
}

func (c deleteCommand) Run(f *flags) error {
	options, err := f.agentOptions(hclog.Off)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(os.Interrupt)
	defer stop()
	return console.DeleteSessions(ctx, os.Stdout, options, c.IDs)
}
