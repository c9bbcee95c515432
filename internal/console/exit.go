package console

import (
	"context"
	"errors"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// The program's exit codes. docs/cli.md lists them.
const (
	ExitFailure     = 1
	ExitUsage       = 2
	ExitSignedOut   = 3
	ExitUnasked     = 4
	ExitUnfinished  = 5
	ExitInterrupted = 130
)

type exitError struct {
	error
	code int
}

var (
	errInterrupted = exitError{errors.New("interrupted"), ExitInterrupted}
	errUnasked     = exitError{errors.New("something needed permission, and with no terminal the answer is no; --mode sets what needs it"), ExitUnasked}
)

// ExitCode returns the code for a command's error.
func ExitCode(err error) int {
	coded, isCoded := errors.AsType[exitError](err)
	switch {
	case err == nil:
		return 0
	case isCoded:
		return coded.code
	case errors.Is(err, context.Canceled):
		return ExitInterrupted
	case jsonrpc.Code(err) == jsonrpc.CodeAuthRequired:
		return ExitSignedOut
	}
	return ExitFailure
}
