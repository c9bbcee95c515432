package main

import (
	"os"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/term"

	"github.com/codexacpremote/codex-acp-remote/agent"
	"github.com/codexacpremote/codex-acp-remote/internal/place"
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
		far := place.Far(f.via, options)
		defer func() { _ = far.Close() }()
		if !term.IsTerminal(int(os.Stdin.Fd())) {
			far.Warm() // an editor's terminal is not ours to lend, and it shows a failure at the first prompt
		} else if err := far.Connect(ctx); err != nil {
			return err
		}
		options.Workspace = far
	}
	return agent.Serve(ctx, os.Stdin, os.Stdout, options)
}
