package executor

import (
	"context"
	"errors"
	"io/fs"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// Files are ACP's two file calls. They may be made concurrently.
type Files interface {
	ReadTextFile(context.Context, acp.ReadTextFileRequest) (acp.ReadTextFileResponse, error)
	WriteTextFile(context.Context, acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error)
}

// Terminals are ACP's five terminal calls. They may be made concurrently,
// also for one terminal, and each returns when its context ends.
type Terminals interface {
	CreateTerminal(context.Context, acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error)
	TerminalOutput(context.Context, acp.TerminalOutputRequest) (acp.TerminalOutputResponse, error)
	WaitForTerminalExit(context.Context, acp.WaitForTerminalExitRequest) (acp.WaitForTerminalExitResponse, error)
	KillTerminal(context.Context, acp.KillTerminalRequest) (acp.KillTerminalResponse, error)
	ReleaseTerminal(context.Context, acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error)
}

func isNotFound(err error) bool {
	return jsonrpc.Code(err) == jsonrpc.CodeNotFound || errors.Is(err, fs.ErrNotExist)
}
