package main

import (
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/internal/doctor"
)

type doctorCommand struct {
	JSON bool `help:"Print a JSON object."`
}

func (c doctorCommand) Run(f *flags) error {
	options, err := f.agentOptions(hclog.Off)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(os.Interrupt)
	defer stop()
	return doctor.Run(ctx, os.Stdout, doctor.Options{Agent: options, Via: f.via, JSON: c.JSON})
}
