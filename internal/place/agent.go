package place

import (
	"cmp"
	"context"
	"io"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/agent"
	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// An Agent is a client with an agent of its own at the other end.
type Agent struct {
	*client.Client
	served chan error
}

// Start starts an agent that works in the place, and initializes it.
func (p *Place) Start(ctx context.Context, opts agent.Options, offer client.Options) (*Agent, error) {
	// The agent holds the terminals itself, so commands' output comes in updates wherever they run.
	if offer.Files = p; !opts.NativeShell {
		opts.Workspace = p
	}
	offer.Info, offer.Log = &acp.Implementation{Name: "codex-acp-remote", Version: opts.Version}, opts.Log.Named("client")
	agentReads, clientWrites := io.Pipe()
	clientReads, agentWrites := io.Pipe()
	a := &Agent{Client: client.New(jsonrpc.Lines(clientReads, clientWrites), offer), served: make(chan error, 1)}
	go func() {
		a.served <- agent.Serve(context.WithoutCancel(ctx), agentReads, agentWrites, opts)
		_, _ = agentReads.Close(), agentWrites.Close()
	}()
	if _, err := a.Initialize(ctx); err != nil {
		return nil, cmp.Or(a.Stop(), err)
	}
	return a, nil
}

// Stop ends the agent, and waits until its sessions are saved and Codex has gone. Call it once.
func (a *Agent) Stop() error {
	_ = a.Close()
	return <-a.served
}
