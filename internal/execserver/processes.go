package execserver

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
)

// A Process is a running command or server. Its methods may be called concurrently.
type Process interface {
	// Wait returns the exit code after the last output. An error says why there is none.
	Wait() (code int, err error)
	Write(ctx context.Context, data []byte) error
	Interrupt(ctx context.Context) error
	// Kill ends the process and its children without waiting. It may be called after the end.
	Kill()
}

// Output takes what a process prints to "stdout", "stderr" or "pty".
type Output func(stream string, data []byte)

// A StartRequest is Codex's request for a process.
type StartRequest struct {
	ProcessID string            `json:"processId"`
	Argv      []string          `json:"argv"`
	Cwd       fileURI           `json:"cwd"`
	Env       map[string]string `json:"env"`
	EnvPolicy *envPolicy        `json:"envPolicy"`
	TTY       bool              `json:"tty"`
	PipeStdin bool              `json:"pipeStdin"`
	// Sandbox is nil if Codex thinks that the command may do anything.
	Sandbox *Sandbox `json:"sandbox"`
	// Metadata is nil for an MCP server.
	Metadata *struct {
		ThreadID   string `json:"threadId"`
		ToolCallID string `json:"toolCallId"`
	} `json:"metadata"`

	raw json.RawMessage // for Native, which must see members that we do not know
}

// UnmarshalJSON also keeps the request as it came.
func (r *StartRequest) UnmarshalJSON(data []byte) error {
	type plain StartRequest
	r.raw, r.Env = slices.Clone(data), map[string]string{}
	return json.Unmarshal(data, (*plain)(r))
}

// Dir returns the working directory.
func (r *StartRequest) Dir() string { return string(r.Cwd) }

type processRef struct {
	ProcessID string `json:"processId"`
}

type started struct {
	processRef
	// SandboxType keeps Codex from taking a failure for a denial, and running the command again.
	SandboxType string `json:"sandboxType"`
}

func (e *Environment) start(ctx context.Context, conn *jsonrpc.Conn, req *StartRequest) (started, error) {
	if req == nil || len(req.Argv) == 0 {
		return started{}, errors.New("there is no command")
	}
	f := &feed{conn: conn, ref: processRef{req.ProcessID}, replied: make(chan struct{})}
	jsonrpc.AfterReply(ctx, func() { close(f.replied) })
	process, err := e.Host.Start(req, f.output)
	if err != nil {
		return started{}, errors.New(err.Error()) // without another link's code
	}
	e.mu.Lock()
	e.processes[req.ProcessID] = &fedProcess{process, f}
	e.mu.Unlock()
	orphaned := context.AfterFunc(ctx, process.Kill)
	go func() {
		code, err := rescue.Call(e.Workspace.Log(), process.Wait)
		orphaned()
		if err != nil {
			code = 1
			f.output("stderr", []byte("\n"+err.Error()+"\n"))
		}
		f.end(code)
		select {
		case <-time.After(afterlife):
			e.forget(req.ProcessID)
		case <-e.ctx.Done():
		}
	}()
	return started{f.ref, "none"}, nil
}

// afterlife is how long Codex can still read a process that has ended, unless it terminates it first.
const afterlife = 30 * time.Second

type fedProcess struct {
	Process
	feed *feed
}

func (e *Environment) forget(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	delete(e.processes, id)
}

func (e *Environment) lookUp(id string) *fedProcess {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.processes[id]
}

// process returns one that is running, or nil.
func (e *Environment) process(id string) Process {
	if p := e.lookUp(id); p != nil && !p.feed.ended.Load() {
		return p
	}
	return nil
}

type readParams struct {
	processRef
	AfterSeq int `json:"afterSeq"`
}

// readProcess lets Codex catch up when it has dropped events.
func (e *Environment) readProcess(_ context.Context, params readParams) (backlog, error) {
	p := e.lookUp(params.ProcessID)
	if p == nil {
		return backlog{}, errors.New("there is no such process")
	}
	return p.feed.since(params.AfterSeq), nil
}

type writeParams struct {
	processRef
	Chunk   []byte `json:"chunk"`
	WriteID string `json:"writeId"`
}

func (e *Environment) write(ctx context.Context, params writeParams) (status, error) {
	p := e.process(params.ProcessID)
	if p == nil {
		return status{"unknownProcess"}, nil
	}
	return status{"accepted"}, p.Write(ctx, params.Chunk)
}

type signalParams struct {
	processRef
	Signal string `json:"signal"`
}

func (e *Environment) signal(ctx context.Context, params signalParams) (none, error) {
	if params.Signal != "interrupt" {
		return none{}, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "unknown signal %q", params.Signal)
	}
	if p := e.process(params.ProcessID); p != nil {
		return none{}, p.Interrupt(ctx)
	}
	return none{}, nil
}

type terminated struct {
	Running bool `json:"running"`
}

func (e *Environment) terminate(_ context.Context, params processRef) (terminated, error) {
	p := e.process(params.ProcessID)
	if p != nil {
		p.Kill()
	} else {
		e.forget(params.ProcessID)
	}
	return terminated{Running: p != nil}, nil
}
