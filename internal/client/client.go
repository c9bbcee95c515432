// Package client is the editor's end of ACP.
//
// A [Client] makes typed calls to an agent and serves the agent's calls from
// its [Options]. What the options leave out is not offered to the agent.
// [Local] serves files and terminals from this machine:
//
//	local := new(client.Local)
//	defer local.Close()
//	c := client.New(jsonrpc.Lines(stdout, stdin), client.Options{Files: local, Terminals: local, Update: show})
//	defer c.Close()
//	_, err := c.Initialize(ctx)
package client

import (
	"context"
	"fmt"
	"maps"

	"github.com/coder/acp-go-sdk"
	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// Options say what a Client offers. The zero value offers nothing and rejects every question.
type Options struct {
	// Info names the client to the agent.
	Info *acp.Implementation
	// Capabilities are further ones to declare. The fields below decide those for files and terminals.
	Capabilities acp.ClientCapabilities

	Files     executor.Files
	Terminals executor.Terminals

	// Update gets the sessions' updates in order, each before any later answer
	// from the agent is seen. So it must not wait for a call to the agent.
	Update func(acp.SessionNotification)
	// Permission answers a question. It may be called concurrently.
	Permission func(context.Context, acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error)
	// Elicit fills in a form. It may be called concurrently.
	Elicit func(context.Context, acp.CreateElicitationRequest) (acp.CreateElicitationResponse, error)

	// Handlers serve further methods, or those above with types of the caller's own.
	Handlers map[string]jsonrpc.Handler

	Log hclog.Logger
}

// A Client is connected to one agent. The embedded connection makes the calls that have no method here.
type Client struct {
	*jsonrpc.Conn
	opts Options
}

// New returns a client that serves stream until that ends or Close is called.
func New(stream jsonrpc.Stream, opts Options) *Client {
	if opts.Log == nil {
		opts.Log = hclog.NewNullLogger()
	}
	conn := jsonrpc.NewConn(stream, jsonrpc.Options{Handlers: opts.handlers(), Log: opts.Log})
	go func() {
		if err := conn.Serve(); err != nil {
			opts.Log.Error("lost the agent", "error", err)
		}
	}()
	return &Client{Conn: conn, opts: opts}
}

func (o Options) handlers() map[string]jsonrpc.Handler {
	h := map[string]jsonrpc.Handler{acp.ClientMethodSessionRequestPermission: jsonrpc.Method(reject)}
	if o.Permission != nil {
		h[acp.ClientMethodSessionRequestPermission] = jsonrpc.Method(o.Permission)
	}
	if o.Update != nil {
		h[acp.ClientMethodSessionUpdate] = jsonrpc.Notification(o.Update)
	}
	if o.Elicit != nil {
		h[acp.ClientMethodElicitationCreate] = jsonrpc.Method(o.Elicit)
	}
	if o.Files != nil {
		h[acp.ClientMethodFsReadTextFile] = jsonrpc.Method(o.Files.ReadTextFile)
		h[acp.ClientMethodFsWriteTextFile] = jsonrpc.Method(o.Files.WriteTextFile)
	}
	if o.Terminals != nil {
		h[acp.ClientMethodTerminalCreate] = jsonrpc.Method(o.Terminals.CreateTerminal)
		h[acp.ClientMethodTerminalOutput] = jsonrpc.Method(o.Terminals.TerminalOutput)
		h[acp.ClientMethodTerminalWaitForExit] = jsonrpc.Method(o.Terminals.WaitForTerminalExit)
		h[acp.ClientMethodTerminalKill] = jsonrpc.Method(o.Terminals.KillTerminal)
		h[acp.ClientMethodTerminalRelease] = jsonrpc.Method(o.Terminals.ReleaseTerminal)
	}
	maps.Copy(h, o.Handlers)
	return h
}

func reject(_ context.Context, q acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	return Choose(q, acp.PermissionOptionKindRejectOnce), nil
}

// Choose answers a question with its first option of a kind, or as cancelled if it has none.
func Choose(q acp.RequestPermissionRequest, kind acp.PermissionOptionKind) acp.RequestPermissionResponse {
	for _, option := range q.Options {
		if option.Kind == kind {
			return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeSelected(option.OptionId)}
		}
	}
	return acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}
}

// Initialize declares what the options offer, and checks that the agent speaks ACP v1.
func (c *Client) Initialize(ctx context.Context) (acp.InitializeResponse, error) {
	caps := c.opts.Capabilities
	caps.Fs.ReadTextFile, caps.Fs.WriteTextFile = c.opts.Files != nil, c.opts.Files != nil
	caps.Terminal = c.opts.Terminals != nil
	if c.opts.Elicit != nil && caps.Elicitation == nil {
		caps.Elicitation = &acp.ElicitationCapabilities{Form: &acp.ElicitationFormCapabilities{}}
	}
	req := acp.InitializeRequest{ProtocolVersion: 1, ClientInfo: c.opts.Info, ClientCapabilities: caps}
	resp, err := jsonrpc.Invoke[acp.InitializeResponse](ctx, c.Conn, acp.AgentMethodInitialize, req)
	if err == nil && resp.ProtocolVersion != req.ProtocolVersion {
		err = fmt.Errorf("the agent speaks ACP version %d, not %d", resp.ProtocolVersion, req.ProtocolVersion)
	}
	return resp, err
}
