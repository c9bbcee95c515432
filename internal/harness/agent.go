package harness

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// Options describe a test's agent, editor and workspace. The zero value is the
// agent with no flags, the Plain editor and an empty, hidden workspace.
type Options struct {
	Editor Editor

	// Mode is passed as --mode, before Args. Env adds to the machine's variables.
	Mode      string
	Args, Env []string
	// Command starts another agent than ours, such as a peer.
	Command []string
	// Uninitialized leaves the initialize request to the test.
	Uninitialized bool

	// Machine is an existing one to use. Otherwise one is made from Config, and Model if that is set.
	Machine *Machine
	Model   string
	Config  scripted.Config

	// Workspace is an existing one to use. Otherwise one is made with Tools and Files.
	Workspace *Workspace
	Tools     Toolbox
	Files     Files
	// Sandbox puts Codex on the new workspace's PATH, so that "codex sandbox" can confine commands.
	Sandbox bool
	// Visible lets the agent's side see the workspace, as --native-shell needs.
	Visible bool

	// Latency is added to each round trip between agent and editor.
	Latency time.Duration
	// CountRoundTrips makes the link deliver answers in rounds. See [Turn.RoundTrips].
	CountRoundTrips bool
	// ReadDelay is how long the editor takes over each line.
	ReadDelay time.Duration

	// Leftovers allows unreleased terminals and temporary files at the end. [Agent.Signal] implies it.
	Leftovers bool
	// Unchecked turns off the checks of lines and of the log, for a peer or a test that provokes them.
	Unchecked bool
}

// An Agent is a running agent with the editor that is connected to it.
// Its View covers all sessions.
type Agent struct {
	View
	Workspace *Workspace
	Machine   *Machine
	// Model is the machine's.
	Model *scripted.Server
	// Client makes calls whose errors the test wants to see. Context goes with it.
	Client *client.Client
	// Info is the answer to initialize.
	Info acp.InitializeResponse

	t         testing.TB
	opts      Options
	cmd       *exec.Cmd
	log       string
	exited    chan struct{}
	stopped   sync.Once
	excused   atomic.Bool // the test has ended it
	link      *link
	record    *record
	user      *user
	buffers   *buffers
	terminals *terminals
}

// EachModel runs test in parallel in plain mode and in code mode.
func EachModel(t *testing.T, test func(t *testing.T, model string)) {
	t.Helper()
	for name, model := range map[string]string{"plain": scripted.PlainModel, "code": scripted.CodeModel} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, model)
		})
	}
}

// Start starts an agent and connects an editor. When the test ends, the agent is stopped and checked.
func Start(t testing.TB, opts Options) *Agent {
	t.Helper()
	if opts.Editor.Name == "" {
		opts.Editor = Plain
	}
	if opts.Workspace == nil {
		opts.Workspace = NewWorkspace(t, opts.Tools)
		for name, text := range opts.Files {
			opts.Workspace.Write(name, text)
		}
		if opts.Sandbox {
			opts.Workspace.Install("codex", Codex(t))
		}
	}
	if opts.Machine == nil {
		opts.Config.Model = cmp.Or(opts.Model, opts.Config.Model)
		opts.Machine = NewMachine(t, opts.Config)
	}
	if opts.Command != nil {
		opts.Machine.Model.Always(wantsTitle, scripted.Text(`{"title": "A task"}`))
	}
	a := &Agent{t: t, opts: opts, Workspace: opts.Workspace, Machine: opts.Machine, Model: opts.Machine.Model, record: newRecord()}
	a.View = View{agent: a}
	a.connect(a.launch())
	a.Workspace.agents.Add(1)
	t.Cleanup(func() {
		a.Stop()
		a.terminals.close()
		if t.Failed() {
			t.Logf("the log of agent %d:\n%s\nits last lines:\n%s", a.PID(), a.Stderr(), a.lastLines())
		}
	})
	if !opts.Uninitialized {
		info, err := a.Client.Initialize(a.Context())
		check(t, err)
		a.Info = info
	}
	return a
}

// wantsTitle knows the official adapter's request for a title, which quotes the prompt and would take its first step.
func wantsTitle(req *scripted.Request) bool {
	return bytes.Contains(req.Body, []byte(`"type":"json_schema"`))
}

func (a *Agent) launch() jsonrpc.Stream {
	t, opts := a.t, a.opts
	t.Helper()
	argv := slices.Clone(opts.Command)
	if argv == nil {
		argv = []string{Binary(t)}
	}
	if opts.Mode != "" {
		argv = append(argv, "--mode", opts.Mode)
	}
	if argv = append(argv, opts.Args...); !opts.Visible {
		argv = a.Workspace.Hide(argv...)
	}
	a.cmd = a.Machine.Command(argv...)
	a.cmd.Env = append(a.cmd.Env, opts.Env...)

	// With files of its own here, Wait neither closes the output early nor waits for the agent's children.
	log, err := os.CreateTemp(a.Machine.Dir, "stderr-")
	check(t, err)
	stdout, w, err := os.Pipe()
	check(t, err)
	t.Cleanup(func() { _ = stdout.Close() })
	defer func() { _, _ = log.Close(), w.Close() }()
	a.log, a.cmd.Stdout, a.cmd.Stderr = log.Name(), w, log
	stdin := need(t, a.cmd.StdinPipe)
	check(t, a.cmd.Start())
	a.exited = make(chan struct{})
	go func() {
		_ = a.cmd.Wait() // AwaitExit reports how it ended
		close(a.exited)
	}()
	return jsonrpc.Lines(stdout, stdin)
}

func (a *Agent) connect(wire jsonrpc.Stream) {
	editor := a.opts.Editor
	if a.opts.Latency > 0 {
		wire = slowed(wire, a.opts.Latency)
	}
	a.user = &user{record: a.record}
	a.buffers = &buffers{editor: editor, roots: []string{a.Workspace.Dir}, open: map[string]*buffer{}}
	a.terminals = newTerminals(editor.terminals, a.Workspace)
	a.link = &link{
		wire: wire, editor: editor, buffers: a.buffers, record: a.record, readDelay: a.opts.ReadDelay,
		inbox: make(chan []byte), ended: make(chan struct{}), stray: make(chan Message, 64),
	}
	if a.opts.CountRoundTrips {
		a.link.rounds = &lockstep{machine: a.Machine, serving: map[*Call]bool{}}
		a.terminals.headStart = shortCommand
	}
	offer := client.Options{Info: &acp.Implementation{Name: editor.Name, Version: "0"}, Capabilities: editor.Capabilities, Permission: a.user.permission}
	if editor.offers(Read) {
		offer.Files = a.buffers
	}
	if editor.offers(Create) {
		offer.Terminals = a.terminals
	}
	if editor.offers(Elicitation) {
		offer.Elicit = a.user.elicit
	}
	a.Client = client.New(a.link, offer)
	go a.link.pump()
}

// Another starts one more agent, on the same machine and workspace, with the options that
// changes leave. Setting Machine to nil gives it a new, empty CODEX_HOME.
func (a *Agent) Another(changes ...func(*Options)) *Agent {
	a.t.Helper()
	opts := a.opts
	opts.Args, opts.Env = slices.Clone(opts.Args), slices.Clone(opts.Env)
	for _, change := range changes {
		change(&opts)
	}
	return Start(a.t, opts)
}

// Restart is Stop, then Another.
func (a *Agent) Restart(changes ...func(*Options)) *Agent {
	a.t.Helper()
	a.Stop()
	return a.Another(changes...)
}

// Context returns a context for one call, which ends when the harness would give up waiting.
func (a *Agent) Context() context.Context {
	ctx, cancel := context.WithTimeoutCause(context.Background(), patience, fmt.Errorf("no answer from the agent in %v", patience))
	a.t.Cleanup(cancel)
	return ctx
}

// Await waits until cond holds. It gives up at once if the agent has ended of its own accord.
func (a *Agent) Await(what string, cond func() bool) {
	a.t.Helper()
	Await(a.t, what, func() bool {
		died, holds := closed(a.link.ended) && !a.excused.Load(), cond()
		if died && !holds {
			a.t.Fatalf("the agent ended while the test waited for %s", what)
		}
		return holds
	})
}

// PID returns the agent's process id.
func (a *Agent) PID() int { return a.cmd.Process.Pid }

// Stderr returns the agent's log so far.
func (a *Agent) Stderr() string {
	data, _ := os.ReadFile(a.log) // it lasts as long as the test
	return string(data)
}

// AppServers returns the agent's "codex app-server" processes. Just after a delete there are two.
func (a *Agent) AppServers() []Process {
	return slices.DeleteFunc(a.Machine.Processes(), func(p Process) bool { return p.Parent != a.PID() || !slices.Contains(p.Args, "app-server") })
}

// AppServer returns one of AppServers, once there is one.
func (a *Agent) AppServer() (found Process) {
	a.t.Helper()
	a.Await("Codex to run", func() bool {
		for _, p := range a.AppServers() {
			found = p
		}
		return found.PID != 0
	})
	return found
}
