//go:build unix

package e2e

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// A cliUser runs the program's commands from a shell, in a project.
type cliUser struct {
	*harness.Machine
	t       *testing.T
	project *harness.Workspace
	// hidden keeps the project from the program, which then starts in the machine's folder.
	hidden bool
}

func cliStart(t *testing.T, config scripted.Config) *cliUser {
	t.Helper()
	u := &cliUser{Machine: harness.NewMachine(t, config), t: t, project: harness.NewWorkspace(t, harness.System)}
	u.Env = append(u.Env, "TERM=xterm")
	return u
}

// with returns the same user with more variables.
func (u cliUser) with(env ...string) *cliUser {
	machine := *u.Machine
	machine.Env = append(append([]string{}, machine.Env...), env...)
	u.Machine = &machine
	return &u
}

func (u *cliUser) command(args ...string) *exec.Cmd {
	argv := append([]string{harness.Binary(u.t)}, args...)
	if u.hidden {
		return u.Command(u.project.Hide(argv...)...)
	}
	cmd := u.Command(argv...)
	cmd.Dir = u.project.Dir
	return cmd
}

// A cliProcess is a command that has started. On a terminal, out has all that it shows.
type cliProcess struct {
	t           *testing.T
	cmd         *exec.Cmd
	out, errs   cliBuffer
	keyboard    io.Writer
	seen        int // how much of out has been awaited
	done        chan struct{}
	stdout, err string
}

type cliBuffer struct {
	mu sync.Mutex
	b  bytes.Buffer
}

func (b *cliBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.Write(p)
}

func (b *cliBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.b.String()
}

func (u *cliUser) process(cmd *exec.Cmd) *cliProcess {
	p := &cliProcess{t: u.t, cmd: cmd, done: make(chan struct{})}
	u.t.Cleanup(func() {
		if u.t.Failed() {
			u.t.Logf("%.200q printed:\n%.3000s\n%.3000s", cmd.Args[1:], strings.ReplaceAll(p.out.String(), "\x1b", "␛"), p.errs.String())
		}
	})
	return p
}

// start runs a command with no terminal.
func (u *cliUser) start(stdin string, args ...string) *cliProcess {
	u.t.Helper()
	p := u.process(u.command(args...))
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = strings.NewReader(stdin), &p.out, &p.errs
	must(u.t, p.cmd.Start())
	go func() {
		_ = p.cmd.Wait() // exits checks the code
		close(p.done)
	}()
	return p
}

// run runs a command with no terminal and no input, and wants an exit code.
func (u *cliUser) run(code int, args ...string) *cliProcess {
	u.t.Helper()
	return u.start("", args...).exits(code)
}

// terminal runs a command on a terminal of its own, with those of its streams that are not set yet.
func (u *cliUser) terminal(cmd *exec.Cmd) *cliProcess {
	u.t.Helper()
	p := u.process(cmd)
	tty, err := pty.StartWithAttrs(cmd, &pty.Winsize{Rows: 50, Cols: 200}, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2})
	must(u.t, err)
	p.keyboard = tty
	go func() {
		_, _ = io.Copy(&p.out, tty) // it ends with an error
		_, _ = cmd.Wait(), tty.Close()
		close(p.done)
	}()
	return p
}

func (p *cliProcess) exits(code int) *cliProcess {
	p.t.Helper()
	harness.AwaitClosed(p.t, "the command to end", p.done)
	p.stdout, p.err = p.out.String(), p.errs.String()
	if got := p.cmd.ProcessState.ExitCode(); got != code {
		p.t.Fatalf("exit code %d, want %d", got, code)
	}
	return p
}

// sees waits for text to come after what was last waited for.
func (p *cliProcess) sees(text string) *cliProcess {
	p.t.Helper()
	harness.Await(p.t, "the output "+text, func() bool {
		ended := false
		select {
		case <-p.done:
			ended = true
		default:
		}
		i := strings.Index(p.out.String()[p.seen:], text)
		if i >= 0 {
			p.seen += i + len(text)
		} else if ended {
			p.t.Fatalf("the command ended without showing %q", text)
		}
		return i >= 0
	})
	return p
}

func (p *cliProcess) types(keys string) *cliProcess {
	p.t.Helper()
	_, err := io.WriteString(p.keyboard, keys)
	must(p.t, err)
	return p
}

// cliOwnEscapes are all the sequences that the program itself may write.
var cliOwnEscapes = regexp.MustCompile(`\x1b\[([0-2]m|3[1236]m|K|\?2004[hl])`)

func wantNone(t *testing.T, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%s has %q", what, part)
		}
	}
}

type cliEvent struct {
	Type, SessionID, Cwd, Via, Mode, Demo, StopReason, Text, Error, By string
	Allowed                                                            bool
	ExitCode                                                           int
	Update                                                             struct{ SessionUpdate string }
}

func (p *cliProcess) events() (events []cliEvent) {
	p.t.Helper()
	for line := range strings.Lines(p.stdout) {
		var e cliEvent
		must(p.t, json.Unmarshal([]byte(line), &e))
		events = append(events, e)
	}
	if len(events) == 0 || events[len(events)-1].Type != "result" {
		p.t.Fatal("the last line is not a result")
	}
	return events
}

func (p *cliProcess) result() cliEvent {
	p.t.Helper()
	events := p.events()
	return events[len(events)-1]
}

func cliEntries(t *testing.T, dir string) (names []string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	must(t, err)
	for _, e := range entries {
		names = append(names, e.Name())
	}
	return names
}
