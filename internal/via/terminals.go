package via

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"mvdan.cc/sh/v3/syntax"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

const (
	defaultOutputLimit = 1 << 20

	// drainTime is how long after a command's exit the end of its output is waited for. That end
	// does not come while a process that the command left behind keeps the output open.
	drainTime = 500 * time.Millisecond
)

type terminal struct {
	id     uint64
	link   *link
	limit  int
	forget func()

	exited   chan struct{} // closed once code and exitedAt are set
	code     int64
	exitedAt time.Time
	ended    chan struct{} // closed once output is set
	output   frame
}

func (t *terminal) handle(f frame) {
	switch {
	case f.kind == kindExit && !isClosed(t.exited):
		t.code, _ = strconv.ParseInt(f.detail, 10, 64)
		t.exitedAt = time.Now()
		close(t.exited)
	case f.kind == kindEnd && !isClosed(t.ended):
		t.handle(frame{kind: kindExit, detail: "137"}) // in case what waited for the command was killed
		t.output = f
		close(t.ended)
	}
}

// CreateTerminal starts a command with no input, and returns without waiting for the far side.
// One that cannot start exits with the reason as its output.
func (p *Provider) CreateTerminal(ctx context.Context, req acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	command, err := commandScript(req)
	if err != nil {
		return acp.CreateTerminalResponse{}, err
	}
	l, err := p.connect(ctx, false)
	if err != nil {
		return acp.CreateTerminalResponse{}, err
	}
	t := &terminal{id: p.ids.Add(1), link: l, limit: defaultOutputLimit, exited: make(chan struct{}), ended: make(chan struct{})}
	if req.OutputByteLimit != nil {
		t.limit = int(min(max(*req.OutputByteLimit, 0), maxData))
	}
	t.forget = l.listen(t.id, t.handle)
	// One byte more than the limit shows whether any were dropped.
	script := fmt.Sprintf("via_command() { %s; }; via_terminal %d %d", command, t.id, t.limit+1)
	if err := l.send(ctx, request{script: script}); err != nil {
		t.forget()
		return acp.CreateTerminalResponse{}, err
	}
	name := acp.TerminalId(fmt.Sprint("via-", t.id))
	p.mu.Lock()
	defer p.mu.Unlock()
	p.terminals[name] = t
	return acp.CreateTerminalResponse{TerminalId: name}, nil
}

// commandScript returns the body of via_command, whose arguments go before the command's.
// Variables are set by a built-in, so that their values are on no command line.
func commandScript(req acp.CreateTerminalRequest) (string, error) {
	var b strings.Builder
	if req.Cwd != nil {
		fmt.Fprintf(&b, "cd -- %s && ", shell.Quote(*req.Cwd))
	}
	for _, v := range req.Env {
		if !syntax.ValidName(v.Name) {
			return "", jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "a shell cannot set a variable named %q", v.Name)
		}
		fmt.Fprintf(&b, "export %s=%s && ", v.Name, shell.Quote(v.Value))
	}
	fmt.Fprintf(&b, `exec "$@" %s %s`, shell.Quote(req.Command), shell.Join(req.Args...))
	if strings.Contains(b.String(), "\x00") {
		return "", jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "a command, its folder and its variables cannot hold a NUL byte")
	}
	return b.String(), nil
}

func (p *Provider) terminal(name acp.TerminalId) (*terminal, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t, ok := p.terminals[name]; ok {
		return t, nil
	}
	return nil, jsonrpc.Errorf(jsonrpc.CodeNotFound, "no such terminal: %q", name)
}

// TerminalOutput returns the tail of the output so far, as raw bytes.
func (p *Provider) TerminalOutput(ctx context.Context, req acp.TerminalOutputRequest) (resp acp.TerminalOutputResponse, err error) {
	t, err := p.terminal(req.TerminalId)
	if err != nil {
		return resp, err
	}
	exited := isClosed(t.exited)
	if exited {
		draining, cancel := context.WithDeadline(ctx, t.exitedAt.Add(drainTime))
		_ = t.link.await(draining, t.ended) // if it has not, the call below has the answer or the error
		cancel()
	}
	var f frame
	if !isClosed(t.ended) {
		id := p.ids.Add(1)
		f, err = t.link.call(ctx, id, request{script: fmt.Sprintf("via_spawn via_output %d %d %d", id, t.id, t.limit+1)})
	}
	if isClosed(t.ended) { // perhaps only now, and then the call found the file gone
		f, err, exited = t.output, t.output.err(), true
	}
	if err != nil {
		return resp, fmt.Errorf("cannot get the command's output: %w", err)
	}
	resp.Output, resp.Truncated = string(tail(f.data, t.limit)), len(f.data) > t.limit
	if exited {
		resp.ExitStatus = &acp.TerminalExitStatus{ExitCode: new(t.code)}
	}
	return resp, nil
}

// WaitForTerminalExit reports death by a signal as a shell does: 128 plus the signal's number.
func (p *Provider) WaitForTerminalExit(ctx context.Context, req acp.WaitForTerminalExitRequest) (resp acp.WaitForTerminalExitResponse, err error) {
	t, err := p.terminal(req.TerminalId)
	if err != nil {
		return resp, err
	}
	if err := t.link.await(ctx, t.exited); err != nil {
		return resp, err
	}
	resp.ExitCode = new(t.code)
	return resp, nil
}

// KillTerminal has SIGTERM sent to the command, and does not wait for that.
func (p *Provider) KillTerminal(_ context.Context, req acp.KillTerminalRequest) (acp.KillTerminalResponse, error) {
	t, err := p.terminal(req.TerminalId)
	if err == nil {
		t.kill()
	}
	return acp.KillTerminalResponse{}, err
}

// ReleaseTerminal kills the command and forgets it. Calls that are waiting for it still see it end.
func (p *Provider) ReleaseTerminal(_ context.Context, req acp.ReleaseTerminalRequest) (acp.ReleaseTerminalResponse, error) {
	t, err := p.terminal(req.TerminalId)
	if err != nil {
		return acp.ReleaseTerminalResponse{}, err
	}
	p.mu.Lock()
	delete(p.terminals, req.TerminalId)
	p.mu.Unlock()
	t.kill()
	go func() {
		_ = t.link.await(context.Background(), t.ended)
		t.forget()
	}()
	return acp.ReleaseTerminalResponse{}, nil
}

// kill cannot fail: if the link ends first, the far side kills the command itself.
func (t *terminal) kill() {
	if !isClosed(t.exited) {
		go t.link.send(context.Background(), request{script: fmt.Sprint("via_kill ", t.id)}) //nolint:errcheck // as above
	}
}
