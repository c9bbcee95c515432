package harness

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// terminalHabits say how an editor's terminals stray from the obvious.
type terminalHabits struct {
	launch        func(shell string, argv []string) []string // nil starts argv itself
	pty           bool
	screen        bool // the output is rendered, and the shell is interactive
	openInput     bool
	defaultLimit  int
	signalled     func(name string) (exitCode int64) // nil names the signal
	kills         reach
	createBlocks  bool
	releaseSpares bool
}

type reach int

const (
	processGroup reach = iota
	wholeTree
	childOnly
)

// terminals serve an editor's terminal calls.
type terminals struct {
	habits    terminalHabits
	workspace *Workspace
	headStart time.Duration // how long create waits for the command to end

	mu  sync.Mutex
	all map[acp.TerminalId]*terminal
}

type terminal struct {
	*client.Process
	child  *os.Process
	input  *os.File // the writing end, if it is a pipe
	output interface {
		io.Writer
		Text(complete bool) (text string, truncated bool)
	}
	released bool
}

func newTerminals(habits terminalHabits, w *Workspace) *terminals {
	if habits.screen {
		w.Write(filepath.Join(w.Home, ".bashrc"), `printf '\033[1m%s\033[0m\n' `+quote(Banner)+"\n")
	}
	return &terminals{habits: habits, workspace: w, all: map[acp.TerminalId]*terminal{}}
}

func (ts *terminals) CreateTerminal(ctx context.Context, req acp.CreateTerminalRequest) (resp acp.CreateTerminalResponse, err error) {
	t, err := ts.start(req)
	if err != nil {
		return resp, err
	}
	ts.mu.Lock()
	resp.TerminalId = acp.TerminalId(fmt.Sprint("terminal-", len(ts.all)+1))
	ts.all[resp.TerminalId] = t
	ts.mu.Unlock()
	if !ts.habits.createBlocks {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, ts.headStart)
		defer cancel()
	}
	select {
	case <-t.Done():
	case <-ctx.Done():
	}
	return resp, nil
}

func (ts *terminals) start(req acp.CreateTerminalRequest) (_ *terminal, err error) {
	habits, w := ts.habits, ts.workspace
	argv := append([]string{req.Command}, req.Args...)
	if habits.launch != nil {
		argv = habits.launch(w.Shell, argv)
	}
	program, err := ts.lookPath(argv[0])
	if err != nil {
		return nil, err
	}
	cmd := &exec.Cmd{Path: program, Args: argv, Dir: w.Dir, Env: slices.Clone(w.Env)}
	limit := cmp.Or(habits.defaultLimit, 1<<30)
	if req.OutputByteLimit != nil {
		limit = int(*req.OutputByteLimit)
	}
	t := &terminal{output: &client.Tail{Limit: limit}}
	if habits.screen {
		t.output = &screen{limit: limit}
		cmd.Env = append(cmd.Env, "TERM=xterm-256color", "ENV="+filepath.Join(w.Home, ".bashrc"))
		control(cmd)
	}
	client.Configure(cmd, req)

	open := os.Pipe
	if habits.pty {
		open = openPTY
	}
	ours, theirs, err := open()
	if err != nil {
		return nil, err
	}
	if habits.openInput && habits.pty {
		cmd.Stdin = theirs
	} else if habits.openInput {
		var input *os.File
		if input, t.input, err = os.Pipe(); err != nil {
			return nil, err
		}
		defer func() { _ = input.Close() }()
		cmd.Stdin = input
	}
	t.Process, err = client.StartProcessOn(cmd, ours, theirs, t.output)
	t.child = cmd.Process
	return t, err
}

// lookPath searches the workspace's PATH, where exec.Command would search the test's.
func (ts *terminals) lookPath(name string) (string, error) {
	if filepath.Base(name) != name {
		return name, nil
	}
	for _, dir := range filepath.SplitList(ts.workspace.path) {
		if path, err := exec.LookPath(filepath.Join(dir, name)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s: %w", name, exec.ErrNotFound)
}

func (ts *terminals) TerminalOutput(_ context.Context, req acp.TerminalOutputRequest) (resp acp.TerminalOutputResponse, err error) {
	t, err := ts.find(req.TerminalId, false)
	if err == nil {
		resp.ExitStatus = ts.status(t)
		resp.Output, resp.Truncated = t.output.Text(resp.ExitStatus != nil)
	}
	return resp, err
}

func (ts *terminals) WaitForTerminalExit(_ context.Context, req acp.WaitForTerminalExitRequest) (resp acp.WaitForTerminalExitResponse, err error) {
	t, err := ts.find(req.TerminalId, false)
	if err == nil {
		<-t.Done() // with the test, at the latest
		resp = acp.WaitForTerminalExitResponse(*ts.status(t))
	}
	return resp, err
}

func (ts *terminals) KillTerminal(_ context.Context, req acp.KillTerminalRequest) (resp acp.KillTerminalResponse, err error) {
	t, err := ts.find(req.TerminalId, false)
	if err == nil {
		ts.kill(t)
	}
	return resp, err
}

func (ts *terminals) ReleaseTerminal(_ context.Context, req acp.ReleaseTerminalRequest) (resp acp.ReleaseTerminalResponse, err error) {
	t, err := ts.find(req.TerminalId, true)
	if err == nil && !ts.habits.releaseSpares {
		ts.kill(t)
	}
	return resp, err
}

func (ts *terminals) find(id acp.TerminalId, release bool) (*terminal, error) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	t := ts.all[id]
	if t == nil || t.released {
		return nil, jsonrpc.Errorf(jsonrpc.CodeInternal, "no terminal %q", id)
	}
	t.released = release
	return t, nil
}

func (ts *terminals) status(t *terminal) *acp.TerminalExitStatus {
	status := t.Status()
	if status != nil && status.Signal != nil && ts.habits.signalled != nil {
		return &acp.TerminalExitStatus{ExitCode: new(ts.habits.signalled(*status.Signal))}
	}
	return status
}

func (ts *terminals) kill(t *terminal) {
	if ts.habits.kills == childOnly {
		_ = t.child.Kill() // it may have ended
		return
	}
	if ts.habits.kills == wholeTree && t.Status() == nil {
		killTree(ts.workspace.Processes(), t.child.Pid)
	}
	t.Kill()
}

func (ts *terminals) close() {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	for _, t := range ts.all {
		t.Close()
		_ = t.input.Close() // it may be nil
	}
}

// Screen returns what a terminal shows the user. That outlasts its release.
func (a *Agent) Screen(id acp.TerminalId) (text string) {
	a.terminals.mu.Lock()
	defer a.terminals.mu.Unlock()
	if t := a.terminals.all[id]; t != nil {
		text, _ = t.output.Text(true)
	}
	return text
}
