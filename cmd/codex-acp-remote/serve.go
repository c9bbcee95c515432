package main

import (
	"os"

	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/agent"
	"github.com/codexacpremote/codex-acp-remote/internal/via"
)

type serveCommand struct{}

func (serveCommand) Run(f *flags) error {
	options, err := f.agentOptions(hclog.Info)
	if err != nil {
		return err
	}
	ctx, stop := untilSignal(os.Interrupt)
	defer stop()
	if f.via != nil {
		far := via.New(f.via, options.Log.Named("via"))
		defer func() { _ = far.Close() }()
		// This overlaps with Codex's start. A failure is met again by the first session, where the editor shows it.
		go func() { _ = far.Connect(ctx) }()
		options.Workspace = far
	}
	return agent.Serve(ctx, os.Stdin, os.Stdout, options)
}
