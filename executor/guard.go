package executor

import (
	"context"

	"github.com/coder/acp-go-sdk"
	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
)

// guarded turns a provider's panic into that call's error. Its calls are made on goroutines that no request owns.
type guarded struct {
	files     Files
	terminals Terminals
	log       hclog.Logger
}

func (cfg *Config) guard() {
	g := guarded{cfg.Files, cfg.Terminals, cfg.Log}
	if cfg.Files != nil {
		cfg.Files = g
	}
	if cfg.Terminals != nil {
		cfg.Terminals = g
	}
}

func guard[Q, R any](ctx context.Context, g guarded, call func(context.Context, Q) (R, error), req Q) (R, error) {
	return rescue.Call(g.log, func() (R, error) { return call(ctx, req) })
}

func (g guarded) ReadTextFile(ctx context.Context, req acp.ReadTextFileRequest) (acp.ReadTextFileResponse, error) {
	return guard(ctx, g, g.files.ReadTextFile, req)
}

func (g guarded) WriteTextFile(ctx context.Context, req acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error) {
	return guard(ctx, g, g.files.WriteTextFile, req)
}

func (g guarded) CreateTerminal(ctx context.Context, req acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	return guard(ctx, g, g.terminals.CreateTerminal, req)
}

func (g guarded) TerminalOutput(ctx context.Context, req acp.TerminalOutputRequest) (acp.TerminalOutputResponse, error) {
	return guard(ctx, g, g.terminals.TerminalOutput, req)
}

func (g guarded) WaitForTerminalExit(ctx context.Context, req acp.WaitForTerminalExitRequest) (acp.WaitForTerminalExitResponse, error) {
	return guard(ctx, g, g.terminals.WaitForTerminalExit, req)
}

func (g guarded) KillTerminal(ctx context.Context, req acp.KillTerminalRequest) (acp.KillTerminalResponse, error) {
	return guard(ctx, g, g.terminals.KillTerminal, req)
}

func (g guarded) ReleaseTerminal(ctx context.Context, req acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error) {
	return guard(ctx, g, g.terminals.ReleaseTerminal, req)
}
