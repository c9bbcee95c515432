package executor

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

// terminalLimit is the most output that a client is asked to keep.
const terminalLimit = 1 << 20

// An ending is how a terminal ended and what it showed.
type ending struct {
	output string
	status acp.TerminalExitStatus
}

type terminalResult struct {
	ending
	err error
}

// A launch is a script for one terminal. No sandbox confines it, so it runs after [shell.SafePath].
type launch struct {
	script string
	env    []acp.EnvVariable
	limit  int64
	// answered is told the terminal's id while that is still valid, or "" if there is none.
	answered func(acp.TerminalId)
	// gone is called once the client has let go of the terminal, or is known to have made none.
	gone func()
}

// runTerminal runs a script to its end. However it returns, the terminal is
// released, even one that the client creates after ctx has ended.
func (w *Workspace) runTerminal(ctx context.Context, l launch) (ending, error) {
	if l.gone == nil {
		l.gone = func() {}
	}
	if w.cfg.Terminals == nil {
		l.gone()
		return ending{}, ErrNoTerminal
	}
	if ctx.Err() != nil {
		l.gone()
		return ending{}, context.Cause(ctx)
	}
	done := make(chan terminalResult, 1)
	w.chores.start(func() {
		defer l.gone()
		id, err := w.createTerminal(context.WithoutCancel(ctx), l)
		if l.answered != nil {
			l.answered(id)
		}
		if err != nil {
			done <- terminalResult{err: err}
			return
		}
		end, err := w.awaitTerminal(ctx, id)
		done <- terminalResult{end, err}
		w.releaseTerminal(id, err != nil)
	})
	select {
	case r := <-done:
		return r.ending, r.err
	case <-ctx.Done():
		return ending{}, context.Cause(ctx)
	}
}

func (w *Workspace) createTerminal(ctx context.Context, l launch) (acp.TerminalId, error) {
	// Clients disagree on how to join a command and its arguments. This one shape survives them all.
	created, err := w.cfg.Terminals.CreateTerminal(ctx, acp.CreateTerminalRequest{
		SessionId: w.cfg.SessionID, Command: "sh", Args: []string{"-c", shell.SafePath(w.cfg.Roots) + l.script},
		Cwd: new(Native(w.Cwd())), Env: l.env, OutputByteLimit: &l.limit,
	})
	if err == nil && created.TerminalId == "" {
		err = errors.New("its answer names no terminal")
	}
	if err != nil {
		return "", fmt.Errorf("the client could not start a terminal: %w", err)
	}
	return created.TerminalId, nil
}

// awaitTerminal asks for the exit and the output together. On a slow link a
// short script has ended before either request arrives, which saves a round trip.
func (w *Workspace) awaitTerminal(ctx context.Context, id acp.TerminalId) (ending, error) {
	output := func() (acp.TerminalOutputResponse, error) {
		ctx, cancel := w.bounded(ctx)
		defer cancel()
		return w.cfg.Terminals.TerminalOutput(ctx, acp.TerminalOutputRequest{SessionId: w.cfg.SessionID, TerminalId: id})
	}
	early := make(chan acp.TerminalOutputResponse, 1)
	go func() {
		out, _ := output() // asked again below
		early <- out
	}()
	exit, err := w.cfg.Terminals.WaitForTerminalExit(ctx, acp.WaitForTerminalExitRequest{SessionId: w.cfg.SessionID, TerminalId: id})
	if err != nil {
		return ending{}, fmt.Errorf("waiting for the client's terminal: %w", err)
	}
	out := <-early
	if out.ExitStatus == nil {
		if out, err = output(); err != nil {
			return ending{}, fmt.Errorf("reading the client's terminal: %w", err)
		}
	}
	if exit.ExitCode == nil && exit.Signal == nil {
		if out.ExitStatus == nil {
			return ending{}, errors.New("the client said that its terminal had ended, but gave neither an exit code nor a signal")
		}
		exit = acp.WaitForTerminalExitResponse(*out.ExitStatus)
	}
	return ending{output: out.Output, status: acp.TerminalExitStatus{ExitCode: exit.ExitCode, Signal: exit.Signal}}, nil
}

func (w *Workspace) releaseTerminal(id acp.TerminalId, mayRun bool) {
	if mayRun { // not every client's release kills
		ctx, cancel := context.WithTimeout(context.Background(), min(w.cfg.Timeout, 2*time.Second))
		defer cancel()
		_, _ = w.cfg.Terminals.KillTerminal(ctx, acp.KillTerminalRequest{SessionId: w.cfg.SessionID, TerminalId: id})
	}
	ctx, cancel := w.bounded(context.Background())
	defer cancel()
	if _, err := w.cfg.Terminals.ReleaseTerminal(ctx, acp.ReleaseTerminalRequest{SessionId: w.cfg.SessionID, TerminalId: id}); err != nil {
		w.cfg.Log.Debug("a terminal was not released", "error", err)
	}
}

// errTimeout is wrapped by the error of a call that the client did not answer in time.
var errTimeout = errors.New("the client did not answer")

func (w *Workspace) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return within(ctx, w.cfg.Timeout)
}

func within(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, limit, fmt.Errorf("%w within %s", errTimeout, limit))
}

// lastWords returns the end of some output, for an error message.
func lastWords(output string) string {
	output = strings.TrimSpace(strings.ReplaceAll(output, "\x00", " "))
	return strings.ToValidUTF8(output[max(0, len(output)-400):], "")
}
