package client

import (
	"context"
	"fmt"
	"os/exec"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// defaultLimit is how much output a terminal keeps when the agent names no limit.
const defaultLimit = 1 << 20

// Local serves files and terminals from this machine. The zero value is ready.
type Local struct {
	// Env is the commands' environment. Nil means this process's.
	Env []string

	mu        sync.Mutex
	lastID    int
	terminals map[acp.TerminalId]*terminal
	closed    bool
}

type terminal struct {
	*Process
	output *Tail
}

// CreateTerminal starts a command with no shell around it and no input.
func (l *Local) CreateTerminal(_ context.Context, req acp.CreateTerminalRequest) (resp acp.CreateTerminalResponse, err error) {
	cmd := exec.Command(req.Command, req.Args...)
	cmd.Env = l.Env
	Configure(cmd, req)
	t := &terminal{output: &Tail{Limit: defaultLimit}}
	if req.OutputByteLimit != nil {
		t.output.Limit = int(max(0, *req.OutputByteLimit))
	}
	if t.Process, err = StartProcess(cmd, t.output); err != nil {
		return resp, err
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		t.Close()
		return resp, jsonrpc.ErrClosed
	}
	if l.terminals == nil {
		l.terminals = map[acp.TerminalId]*terminal{}
	}
	l.lastID++
	resp.TerminalId = acp.TerminalId(fmt.Sprint("terminal-", l.lastID))
	l.terminals[resp.TerminalId] = t
	return resp, nil
}

// Configure gives cmd the folder and the further variables that req asks for.
func Configure(cmd *exec.Cmd, req acp.CreateTerminalRequest) {
	if req.Cwd != nil {
		cmd.Dir = *req.Cwd
	}
	cmd.Env = cmd.Environ()
	for _, v := range req.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
}

// TerminalOutput returns the end of the output. With an exit status, it holds all that the command wrote.
func (l *Local) TerminalOutput(_ context.Context, req acp.TerminalOutputRequest) (resp acp.TerminalOutputResponse, err error) {
	t, err := l.find(req.TerminalId)
	if err != nil {
		return resp, err
	}
	resp.ExitStatus = t.Status()
	resp.Output, resp.Truncated = t.output.Text(resp.ExitStatus != nil)
	return resp, nil
}

// WaitForTerminalExit waits for the command, though not for what it left running.
func (l *Local) WaitForTerminalExit(ctx context.Context, req acp.WaitForTerminalExitRequest) (resp acp.WaitForTerminalExitResponse, err error) {
	t, err := l.find(req.TerminalId)
	if err != nil {
		return resp, err
	}
	select {
	case <-t.Done():
		return acp.WaitForTerminalExitResponse(*t.Status()), nil
	case <-ctx.Done():
		return resp, context.Cause(ctx)
	}
}

// KillTerminal kills the command's process group. Its output stays readable.
func (l *Local) KillTerminal(_ context.Context, req acp.KillTerminalRequest) (resp acp.KillTerminalResponse, err error) {
	t, err := l.find(req.TerminalId)
	if err == nil {
		t.Kill()
	}
	return resp, err
}

// ReleaseTerminal kills the command's process group and forgets the terminal.
func (l *Local) ReleaseTerminal(_ context.Context, req acp.ReleaseTerminalRequest) (resp acp.ReleaseTerminalResponse, err error) {
	t, err := l.find(req.TerminalId)
	if err != nil {
		return resp, err
	}
	t.Close()
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.terminals, req.TerminalId)
	return resp, nil
}

// Close releases every terminal and refuses new ones.
func (l *Local) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range l.terminals {
		t.Close()
	}
	l.terminals, l.closed = nil, true
}

func (l *Local) find(id acp.TerminalId) (*terminal, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if t := l.terminals[id]; t != nil {
		return t, nil
	}
	return nil, jsonrpc.Errorf(jsonrpc.CodeNotFound, "no terminal %q", id)
}
