package agent

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
	"github.com/codexacpremote/codex-acp-remote/readfile"

	"github.com/coder/acp-go-sdk"
)

// A thread is a resident session's presence in one Codex process: Codex's thread,
// its subagents, and the environment that they work in. It is that environment's host.
type thread struct {
	*session
	codex     *codex.Server
	roots     []string
	workspace *executor.Workspace
	env       *execserver.Environment
	envID     string
	servers   mcpServers
	webSearch string
	stopped   chan struct{}
	// lookedOver is closed once this machine's skills are listed.
	lookedOver chan struct{}
	// asking is held, by sending to it, while a question is open.
	asking chan struct{}
	// editing is read-locked by each commit, so that a cancelled prompt can wait until its files are restored.
	editing sync.RWMutex

	// state guards the rest. It may be taken while the session's mutex is held, never the other way round.
	state sync.Mutex
	// ref names the main thread, and path its transcript.
	ref  codex.ThreadRef
	path string
	// subagentPaths are the other transcripts, by thread.
	subagentPaths map[string]string
	// applied is what Codex was last told. turnMode is the mode that the running turn began with.
	applied  *settings
	turnMode mode
	// turns maps each thread at work to its turn. Subagents that have ended stay, with "".
	turns    map[string]string
	watcher  chan<- turnSignal // of the prompt that waits for the main thread
	goal     *codex.Goal
	commands map[*command]bool
	approved map[string]bool // tool calls that the user allowed
	sandbox  *execserver.Sandbox
	turn     turnFacts
	skills   skillState
}

// startThread loads a session into Codex: its conversation if it has one, else a new one.
func startThread(s *session) (*thread, error) {
	ctx := s.a.ctx
	server, err := s.a.engine.get(s.open)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	p, current, c := s.place, s.settings, s.catalog
	s.mu.Unlock()
	t := &thread{
		session: s, codex: server, roots: p.roots, envID: s.a.takeEnvironmentID(), webSearch: current.webSearch,
		lookedOver: make(chan struct{}), stopped: make(chan struct{}), asking: make(chan struct{}, 1),
		turns: map[string]string{}, subagentPaths: map[string]string{}, commands: map[*command]bool{}, approved: map[string]bool{},
	}
	t.servers = configureServers(c.config.MCPServers, p, t.envID, func(text string) { s.notify("warning", text) })
	t.openEnvironment()
	options := c.threadOptions(p, current)
	options.Config.MCPServers = t.servers.config
	if err := t.begin(ctx, options); err != nil {
		t.stop()
		return nil, err
	}
	rescue.Go(s.log, t.watch)
	rescue.Go(s.log, t.lookOver)
	return t, nil
}

func (t *thread) openEnvironment() {
	opts := t.a.opts
	cfg := executor.Config{
		SessionID: acp.SessionId(t.id), Roots: t.roots, Local: opts.NativeShell, Landmarks: execserver.Landmarks,
		Sandbox: execserver.ReadOnlySandbox(t.roots[0]), Shared: t.a.shared, Timeout: opts.ClientTimeout, Log: t.log,
	}
	cfg.Unconfined = t.mode() == fullAccess
	t.a.providers(&cfg)
	if cfg.Terminals != nil && opts.Workspace == nil {
		cfg.Terminals = newcomerTerminals{cfg.Terminals, t.session}
	}
	t.workspace = executor.Open(cfg)
	env := execserver.Config{Workspace: t.workspace, Host: t, Timeout: opts.ClientTimeout}
	if opts.NativeShell {
		env.Native = t.a.native
	}
	t.env = execserver.NewEnvironment(env)
}

func (t *thread) environments() []codex.Environment {
	env := codex.Environment{EnvironmentID: t.envID, Cwd: executor.Native(t.roots[0])}
	for _, root := range t.roots {
		env.Roots = append(env.Roots, executor.Native(root))
	}
	return []codex.Environment{env}
}

func (t *thread) begin(ctx context.Context, options codex.ThreadOptions) error {
	if t.open.Err() != nil {
		return errClosed
	}
	rec := t.record()
	resuming, err := t.findTranscript(ctx, t.codex, rec)
	switch {
	case err != nil:
		return err
	case resuming:
		return t.resume(ctx, codex.ThreadRef{ThreadID: rec.ConversationID}, options)
	case len(t.servers.argvs) > 0: // stdio servers start with the thread, and need its environment
		if err = t.connect(ctx); err == nil {
			err = t.startAnew(ctx, options, t.environments())
		}
	default: // Codex starts the thread while the workspace is surveyed
		if err = t.startAnew(ctx, options, []codex.Environment{}); err == nil {
			err = t.connect(ctx)
		}
	}
	if err != nil {
		return err
	}
	return t.bind(ctx)
}

func (t *thread) startAnew(ctx context.Context, options codex.ThreadOptions, environments []codex.Environment) error {
	started, err := codex.StartThread.Call(ctx, t.codex, codex.StartParams{
		ThreadOptions: options, Environments: environments,
		// Each such transcript stands alone, so a fork can be moved, and its parent deleted.
		HistoryMode: "legacy",
		DynamicTools: []codex.Tool{{
			Type: "function", Name: readTool, Description: readfile.Description + readToolNote, InputSchema: json.RawMessage(readfile.Schema),
		}},
	})
	if err == nil {
		t.adopt(started)
	}
	return err
}

// connect tells Codex of the environment.
func (t *thread) connect(ctx context.Context) error {
	// Codex gives an environment only seconds to describe itself, and a client may first ask its user about the survey.
	if _ = t.workspace.AwaitSurvey(t.open); t.open.Err() != nil { // lookOver reports a failure
		return errClosed
	}
	digest := t.skillDigest(ctx)
	t.state.Lock()
	t.skills.loaded = digest
	t.state.Unlock()
	_, err := codex.AddEnvironment.Call(ctx, t.codex, codex.EnvironmentParams{
		EnvironmentID: t.envID, ExecServerURL: t.a.exec.URL, AuthBearerToken: t.a.exec.Register(t.env),
		ConnectTimeoutMs: t.a.opts.ClientTimeout.Milliseconds() + 10_000,
	})
	return err
}

// bind gives the thread its environment and its mode, and makes sure that it has no other environment.
func (t *thread) bind(ctx context.Context) error {
	if err := t.applySettings(ctx); err != nil {
		return err
	}
	described, err := codex.ReadThread.Call(ctx, t.codex, t.ref)
	if err != nil {
		return err
	}
	return t.codex.CheckBound(described, t.envID)
}

func (t *thread) adopt(result codex.ThreadResult) {
	t.state.Lock()
	t.ref.ThreadID, t.path = result.Thread.ID, result.Thread.Path
	t.state.Unlock()
	t.a.route(result.Thread.ID, t)
}

// applySettings tells Codex of any change, for the next turn.
func (t *thread) applySettings(ctx context.Context) error {
	current, c := t.current()
	t.state.Lock()
	applied := t.applied
	t.turnMode = current.mode
	t.state.Unlock()
	if applied != nil && *applied == current {
		return nil
	}
	params := c.threadSettings(current)
	params.ThreadRef = t.ref
	if applied == nil {
		params.Environments = t.environments()
	}
	if _, err := codex.UpdateSettings.Call(ctx, t.codex, params); err != nil {
		return err
	}
	t.state.Lock()
	defer t.state.Unlock()
	t.applied = &current
	return nil
}

// working reports whether a turn or a command is running.
func (t *thread) working() bool {
	t.state.Lock()
	defer t.state.Unlock()
	return len(t.commands) > 0 || t.anyTurn()
}

// anyTurn needs t.state.
func (t *thread) anyTurn() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(t.turns)), func(turn string) bool { return turn != "" })
}

// watch frees the thread's terminals if Codex dies.
func (t *thread) watch() {
	select {
	case <-t.stopped:
	case <-t.codex.Done():
		t.life <- struct{}{}
		defer func() { <-t.life }()
		if !isClosed(t.stopped) {
			t.detach()
		}
	}
}

// transcripts returns the paths of the conversation's transcripts, the main one first.
func (t *thread) transcripts(ctx context.Context) []string {
	t.state.Lock()
	main, paths, ids := t.path, maps.Clone(t.subagentPaths), slices.Collect(maps.Keys(t.turns))
	t.state.Unlock()
	for _, id := range ids {
		if id == t.ref.ThreadID || paths[id] != "" {
			continue
		}
		if read, err := codex.ReadThread.Call(ctx, t.codex, codex.ThreadRef{ThreadID: id}); err == nil && read.Thread.Path != "" {
			paths[id] = read.Thread.Path
		}
	}
	t.state.Lock()
	defer t.state.Unlock()
	maps.Copy(t.subagentPaths, paths)
	return slices.AppendSeq([]string{main}, maps.Values(paths))
}

// stop kills the thread's commands and MCP servers, and unloads it from Codex.
func (t *thread) stop() {
	close(t.stopped)
	t.abandonWork()
	t.killCommands(func(*command) bool { return true })
	unloading, cancel := context.WithTimeout(context.Background(), unloadTime)
	defer cancel()
	t.interruptSubagents() // Codex keeps a thread that is at work
	transcripts := t.transcripts(unloading)
	var stopping sync.WaitGroup
	for _, id := range t.a.routesTo(t) {
		stopping.Go(func() { t.a.unload(unloading, t.codex, id) })
	}
	stopping.Wait()
	t.a.unroute(t)
	t.a.freeEnvironmentID(unloading, t)
	t.env.Close()
	releasing, cancel := context.WithTimeout(context.Background(), closeTime)
	defer cancel()
	t.workspace.Close(releasing)
	t.view.settle(func(string) bool { return false })
	// A subagent or a command may have gone on after the last turn's save.
	if err := errors.Join(t.view.flush(), t.mirror(transcripts)); err != nil {
		t.log.Warn("the session's end was not saved", "error", err)
	}
}

// LastToolCall is part of execserver.Host.
func (t *thread) LastToolCall() (id, input string) {
	t.state.Lock()
	path := t.path
	t.state.Unlock()
	return codex.LastToolCall(path)
}

// tell adds a note from us to what the model reads next.
func (t *thread) tell(threadID, text string) error {
	_, err := codex.InjectItems.Call(t.a.ctx, t.codex, codex.Note(threadID, text))
	return err
}
