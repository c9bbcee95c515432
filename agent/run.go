package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

var errNoCommands = errors.New("commands cannot run: the client offers no terminal, and the agent was started without --native-shell or --via")

// A command is one of the model's, while it runs.
type command struct {
	execserver.Process
	t         *thread
	req       *execserver.StartRequest
	id, turn  string
	mode      mode
	clearance clearance
	tell      execserver.Output // reaches the model alone
	inputs    atomic.Int64
	ended     func()
	killed    bool // guarded by the thread's state
}

// Start is part of execserver.Host. Every command passes here.
func (t *thread) Start(req *execserver.StartRequest, out execserver.Output) (execserver.Process, error) {
	if req.Metadata == nil {
		return t.startServer(req, out)
	}
	ctx, id := t.context(), req.Metadata.ToolCallID
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	t.noteSandbox(req.Sandbox)
	t.view.show(commandCall(id, scriptOf(req.Argv), req.Dir()))
	process, err := t.startCommand(ctx, req, out)
	if err != nil {
		t.view.fail(id, sentence(err))
		return nil, err
	}
	return process, nil
}

func (t *thread) startCommand(ctx context.Context, req *execserver.StartRequest, out execserver.Output) (execserver.Process, error) {
	c := &command{t: t, req: req, id: req.Metadata.ToolCallID, tell: out}
	summary, done, err := t.applyLeadingPatches(ctx, req)
	if err != nil {
		return nil, err
	}
	emit := func(stream string, data []byte) {
		t.view.print(c.id, string(data))
		out(stream, data)
	}
	if done {
		t.view.run(c.id, req.Dir(), asText)
		return finished(func() { emit("stdout", []byte(summary)) }), nil
	}
	if !t.a.canRun() {
		err = errNoCommands
	} else if err = c.clear(ctx); err == nil {
		err = c.launch(ctx, summary, emit)
	}
	if err != nil && summary != "" {
		return nil, fmt.Errorf("the patch was applied, but the rest of the script was not run: %w", err)
	}
	return c, err
}

func (c *command) launch(ctx context.Context, preface string, emit execserver.Output) (err error) {
	t, req := c.t, c.req
	harmless := c.clearance == reading || c.clearance == confined && !req.Sandbox.Writes() || !req.TTY && shell.OnlyReads(scriptOf(req.Argv))
	if c.clearance == reading { // in the script, since a shell's start-up files may set PATH anew
		req.Argv = []string{req.Argv[0], req.Argv[1], shell.SafePath(t.roots) + req.Argv[2]}
	}
	way := t.view.foreignWay()
	if !t.a.opts.NativeShell && t.a.opts.Workspace == nil {
		way = inTerminal
	}
	t.view.run(c.id, executor.Native(req.Dir()), way)

	// What the patches printed comes first, but nothing may be printed before Codex has its answer.
	prefaced := make(chan struct{})
	rescue.Go(t.log, func() {
		defer close(prefaced)
		if preface != "" {
			emit("stdout", []byte(preface))
		}
	})
	out := func(stream string, data []byte) {
		<-prefaced
		emit(stream, data)
	}
	changed := func() {}
	if t.a.opts.NativeShell {
		if !harmless {
			changed = t.workspace.Changing()
		}
		c.Process, err = c.startNative(ctx, out)
	} else {
		c.Process = c.startInWorkspace(ctx, harmless, way == inTerminal, out)
	}
	if err != nil {
		changed()
		return err
	}
	c.track(ctx, harmless, func() {
		<-prefaced
		changed()
	})
	return nil
}

func (c *command) startNative(ctx context.Context, out execserver.Output) (execserver.Process, error) {
	if c.clearance == reading {
		for _, variable := range shell.ReadEnv {
			name, value, _ := strings.Cut(variable, "=")
			c.req.Env[name] = value
		}
	}
	return c.t.a.native.Start(ctx, c.req, c.clearance == confined, out)
}

func (c *command) startInWorkspace(ctx context.Context, harmless, embed bool, out execserver.Output) execserver.Process {
	t, req := c.t, c.req
	cmd := executor.Command{
		Argv: req.Argv, Dir: req.Dir(), Env: req.Variables(), Withhold: req.Withheld(),
		Input: req.TTY || req.PipeStdin, Harmless: harmless, Trusted: c.clearance == reading,
		Output: func(text string) { out("stdout", []byte(text)) },
	}
	if c.clearance == confined {
		w := t.workspace
		cmd.Wrapper = append([]string{w.Sandbox(ctx)}, req.Sandbox.Args(t.roots, w.PrivateDir(ctx), w.ProgramDirs(ctx)...)...)
	} else {
		cmd.Env = slices.DeleteFunc(cmd.Env, func(variable string) bool { return strings.HasPrefix(variable, "CODEX_SANDBOX") })
	}
	if c.clearance == reading {
		cmd.Env = append(cmd.Env, shell.ReadEnv...)
	}
	if embed {
		cmd.Terminal = func(id acp.TerminalId) { t.view.embed(c.id, id) }
	}
	return t.workspace.Start(ctx, cmd)
}

// track makes the command one that a cancellation finds.
func (c *command) track(ctx context.Context, harmless bool, ended func()) {
	t := c.t
	t.state.Lock()
	c.turn, c.ended, t.commands[c] = t.turn.id, ended, true
	if !harmless {
		t.turn.scripts = append(t.turn.scripts, shortened(scriptOf(c.req.Argv)))
	}
	t.state.Unlock()
	if ctx.Err() != nil || isClosed(t.stopped) {
		c.Kill()
	}
}

// Wait is called once, by the environment.
func (c *command) Wait() (int, error) {
	code, err := c.Process.Wait()
	c.ended()
	t := c.t
	t.view.exited(c.id, code, err)
	t.state.Lock()
	delete(t.commands, c)
	t.state.Unlock()
	rescue.Go(t.log, func() { t.a.evict(nil) })
	return code, err
}

// Write tells the model of a refusal in the command's output, because Codex would kill the command for an error.
func (c *command) Write(ctx context.Context, data []byte) error {
	if err := c.clearInput(data); err != nil {
		c.tell("stderr", fmt.Appendf(nil, "\n[The input was not sent: %v.]\n", err))
		return nil
	}
	c.t.workspace.Invalidate()
	return c.Process.Write(ctx, data)
}

func (t *thread) isRunning(callID string) bool {
	t.state.Lock()
	defer t.state.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Keys(t.commands)), func(c *command) bool { return c.id == callID })
}

func (t *thread) killCommands(match func(*command) bool) {
	t.state.Lock()
	defer t.state.Unlock()
	for c := range t.commands {
		if match(c) {
			c.killed = true
			c.Kill()
		}
	}
}

// stillRuns reports whether a tool call may go on after its prompt: a background command, or anything while a subagent works.
func (t *thread) stillRuns() func(id string) bool {
	subagents := t.context().Err() == nil && t.codex.Err() == nil
	t.state.Lock()
	defer t.state.Unlock()
	background := map[string]bool{}
	for c := range t.commands {
		background[c.id] = !c.killed && t.codex.Err() == nil
	}
	subagents = subagents && t.anyTurn()
	return func(id string) bool { return subagents || background[id] }
}

// finished is a process whose work was done before it started. It only has its output to give.
type finished func()

func (f finished) Wait() (int, error) {
	f()
	return 0, nil
}
func (finished) Write(context.Context, []byte) error { return nil }
func (finished) Interrupt(context.Context) error     { return nil }
func (finished) Kill()                               {}
