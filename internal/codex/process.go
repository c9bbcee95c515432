package codex

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// patience is how long Codex gets to end after each way of asking it to.
const patience = 1500 * time.Millisecond

// A Process is a Codex that speaks JSON-RPC on its standard input and output.
type Process struct {
	conn   *jsonrpc.Conn
	cmd    *exec.Cmd
	stderr tail
	done   chan struct{}
	err    error

	dismissed atomic.Bool
}

// Spawn starts Codex with the arguments, and with env added to our environment.
// If we die its input closes, and it is killed unless it then ends by itself.
func Spawn(path string, args, env []string, handlers map[string]jsonrpc.Handler, log hclog.Logger) (*Process, error) {
	p := &Process{cmd: exec.Command(path, args...), done: make(chan struct{})}
	p.cmd.Env = append(os.Environ(), env...)
	p.cmd.Stderr, p.cmd.WaitDelay = &p.stderr, 100*time.Millisecond
	isolate(p.cmd)
	stdin, err := p.cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	// Wait would close a pipe of cmd's own, and lose the last messages.
	stdout, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	p.cmd.Stdout = theirs
	if err := errors.Join(p.cmd.Start(), theirs.Close()); err != nil {
		_ = stdout.Close()
		return nil, fmt.Errorf("cannot start Codex (%w): %s", err, Remedy)
	}
	p.conn = jsonrpc.NewConn(jsonrpc.Lines(stdout, stdin), jsonrpc.Options{Handlers: handlers, Bare: true, Log: log})
	go func() { _ = p.conn.Serve() }() // how the process ended says more
	go func() {
		killGroup := guardGroup(p.cmd)
		_ = p.cmd.Wait() // the state says it
		killGroup()
		select {
		case <-p.conn.Done():
		case <-time.After(100 * time.Millisecond):
		}
		p.err = fmt.Errorf("Codex stopped (%s)%s", p.cmd.ProcessState, p.stderr.lastWords()) //nolint:staticcheck // a name
		close(p.done)
		_ = errors.Join(p.conn.Close(), stdout.Close())
	}()
	return p, nil
}

// Call sends a request. If Codex ends first, the error has its last words.
func (p *Process) Call(ctx context.Context, method string, params, result any) error {
	err := p.conn.Call(ctx, method, params, result)
	if errors.Is(err, jsonrpc.ErrClosed) {
		p.stop()
		return p.err
	}
	if err != nil && ctx.Err() == nil {
		return fmt.Errorf("%s: %w", method, err)
	}
	return err
}

// Notify sends a notification.
func (p *Process) Notify(method string, params any) error { return p.conn.Notify(method, params) }

// Done is closed when Codex has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Err says how Codex ended, or is nil while it runs.
func (p *Process) Err() error {
	select {
	case <-p.done:
		return p.err
	default:
		return nil
	}
}

// Stop ends Codex and waits for that: by closing its input, then by TERM, then by KILL.
func (p *Process) Stop() {
	p.dismissed.CompareAndSwap(false, p.Err() == nil)
	p.stop()
}

// Dismissed reports whether Stop found Codex running, so that its end is no crash.
func (p *Process) Dismissed() bool { return p.dismissed.Load() }

func (p *Process) stop() {
	go func() { _ = p.conn.Close() }()
	for _, signal := range []os.Signal{syscall.SIGTERM, os.Kill} {
		select {
		case <-p.done:
			return
		case <-time.After(patience):
			_ = p.cmd.Process.Signal(signal)
		}
	}
	<-p.done
}

// tail keeps the end of Codex's standard error. It is never logged as it comes, because it may quote settings.
type tail struct {
	mu   sync.Mutex
	text []byte
}

func (t *tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, p...)
	t.text = t.text[max(0, len(t.text)-1500):]
	return len(p), nil
}

func (t *tail) lastWords() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	words := strings.TrimSpace(regexp.MustCompile("\x1b\\[[0-9;]*m").ReplaceAllString(string(t.text), ""))
	if words == "" {
		return ""
	}
	return ": " + words
}
