package agent

import (
	"context"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// A peer is what the client said that it can do.
type peer struct {
	read, write, terminal bool
	// terminalOutput is Zed's way to show output that no terminal of its own holds.
	terminalOutput      bool
	notices             bool
	forms, links, login bool
}

func (a *agent) initialize(_ context.Context, req acp.InitializeRequest) (acp.InitializeResponse, error) {
	offered := req.ClientCapabilities
	p := &peer{
		read: offered.Fs.ReadTextFile, write: offered.Fs.WriteTextFile, terminal: offered.Terminal, login: offered.Auth.Terminal,
		notices: offered.Session != nil && offered.Session.Notices != nil,
		forms:   offered.Elicitation != nil && offered.Elicitation.Form != nil,
		links:   offered.Elicitation != nil && offered.Elicitation.Url != nil,
	}
	_ = offered.Meta.Get("terminal_output", &p.terminalOutput) // absent is false
	a.peer.Store(p)
	client := acp.Implementation{}
	if req.ClientInfo != nil {
		client = *req.ClientInfo
	}
	a.log.Info("client", "name", client.Name, "version", client.Version, "read_text_file", p.read, "write_text_file", p.write,
		"terminal", p.terminal, "terminal_output", p.terminalOutput, "elicitation", p.forms, "notices", p.notices)

	return acp.InitializeResponse{
		ProtocolVersion: 1,
		AgentInfo:       &acp.Implementation{Name: name, Title: new("Codex"), Version: a.opts.Version},
		AuthMethods:     authMethods(p),
		Meta:            acp.Meta{"steering": []byte(`{"supported":true}`)},
		AgentCapabilities: acp.AgentCapabilities{
			LoadSession:        true,
			Auth:               acp.AgentAuthCapabilities{Logout: &acp.LogoutCapabilities{}, Status: &acp.AuthStatusCapabilities{}},
			McpCapabilities:    acp.McpCapabilities{Http: true},
			PromptCapabilities: acp.PromptCapabilities{Image: true, EmbeddedContext: true},
			SessionCapabilities: acp.SessionCapabilities{
				List: &acp.SessionListCapabilities{}, Resume: &acp.SessionResumeCapabilities{}, Fork: &acp.SessionForkCapabilities{},
				Close: &acp.SessionCloseCapabilities{}, Delete: &acp.SessionDeleteCapabilities{}, Title: &acp.SessionTitleCapabilities{},
				AdditionalDirectories: &acp.SessionAdditionalDirectoriesCapabilities{},
				SystemPrompt:          &acp.SessionSystemPromptCapabilities{},
			},
		},
	}, nil
}

// providers fills in where a workspace's files and terminals come from.
func (a *agent) providers(cfg *executor.Config) {
	cfg.OwnSandbox = func() (string, error) { return codex.Find(a.opts.Codex) }
	if a.opts.Workspace != nil {
		cfg.Files, cfg.Terminals = a.opts.Workspace, a.opts.Workspace
		return
	}
	p := a.peer.Load()
	if p.read { // writing with no reading could not keep what is there
		cfg.Files, cfg.ReadOnlyFiles = client{a.conn}, !p.write
	}
	if p.terminal {
		cfg.Terminals = client{a.conn}
	}
}

// canRun reports whether commands have anywhere to run.
func (a *agent) canRun() bool {
	return a.opts.NativeShell || a.opts.Workspace != nil || a.peer.Load().terminal
}

// client makes the calls that a workspace needs over ACP.
type client struct{ conn *jsonrpc.Conn }

func (c client) ReadTextFile(ctx context.Context, req acp.ReadTextFileRequest) (acp.ReadTextFileResponse, error) {
	// An answer with no content is not an empty file.
	read, err := jsonrpc.Invoke[struct {
		Content *string `json:"content"`
	}](ctx, c.conn, "fs/read_text_file", req)
	if err == nil && read.Content == nil {
		err = jsonrpc.Errorf(jsonrpc.CodeInternal, "its answer has no content")
	}
	if err != nil {
		return acp.ReadTextFileResponse{}, err
	}
	return acp.ReadTextFileResponse{Content: *read.Content}, nil
}

func (c client) WriteTextFile(ctx context.Context, req acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error) {
	return acp.WriteTextFileResponse{}, c.conn.Call(ctx, "fs/write_text_file", req, nil)
}

func (c client) CreateTerminal(ctx context.Context, req acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	return jsonrpc.Invoke[acp.CreateTerminalResponse](ctx, c.conn, "terminal/create", req)
}

func (c client) TerminalOutput(ctx context.Context, req acp.TerminalOutputRequest) (acp.TerminalOutputResponse, error) {
	return jsonrpc.Invoke[acp.TerminalOutputResponse](ctx, c.conn, "terminal/output", req)
}

func (c client) WaitForTerminalExit(ctx context.Context, req acp.WaitForTerminalExitRequest) (acp.WaitForTerminalExitResponse, error) {
	return jsonrpc.Invoke[acp.WaitForTerminalExitResponse](ctx, c.conn, "terminal/wait_for_exit", req)
}

func (c client) KillTerminal(ctx context.Context, req acp.KillTerminalRequest) (acp.KillTerminalResponse, error) {
	return acp.KillTerminalResponse{}, c.conn.Call(ctx, "terminal/kill", req, nil)
}

func (c client) ReleaseTerminal(ctx context.Context, req acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error) {
	return acp.ReleaseTerminalResponse{}, c.conn.Call(ctx, "terminal/release", req, nil)
}
