package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

const name = "codex-acp-remote"

// DefaultMaxActiveSessions is how many sessions stay loaded in Codex unless Options say otherwise.
const DefaultMaxActiveSessions = 32

// A Workspace provides files and terminals in place of the client.
type Workspace interface {
	executor.Files
	executor.Terminals
}

// Options configure an agent. The zero value is usable.
type Options struct {
	// Codex is the program to run. The default is $CODEX_PATH, then codex on PATH.
	Codex string
	// Config holds key=value pairs that override Codex's settings.
	Config []string
	// Mode is where new sessions start: read-only, auto or full-access.
	// If it is empty, the user's Codex settings choose, and else it is auto.
	Mode string
	// NativeShell runs commands on this machine, in Codex's own sandbox.
	NativeShell bool
	// Workspace, if set, is used whatever the client offers.
	Workspace Workspace
	// Via names the program through which Workspace is reached. It is saved with each session.
	Via string
	// SessionDir is where sessions are saved. The default is DefaultSessionDir.
	SessionDir string
	// NoPersist saves no session.
	NoPersist bool
	// MaxActiveSessions caps the sessions loaded in Codex. Zero is the default, and a negative number no cap.
	MaxActiveSessions int
	// ClientTimeout bounds each file call and helper command. The default is a minute.
	ClientTimeout time.Duration
	// Version is told to the client and to Codex.
	Version string
	// Log gets no secret, and no text of the user's or the model's. The default discards.
	Log hclog.Logger
}

// DefaultSessionDir returns the folder "sessions" in Codex's home.
func DefaultSessionDir() string { return filepath.Join(codex.Home(), "sessions") }

type agent struct {
	opts Options
	log  hclog.Logger
	// ctx ends when Serve is about to return.
	ctx    context.Context
	conn   *jsonrpc.Conn
	peer   atomic.Pointer[peer]
	store  *sessionstore.Store
	engine *engine
	eraser *eraser
	exec   *execserver.Server
	native *execserver.Native
	shared *executor.Shared
	logins logins
	// evicting keeps two evictions from counting the same excess.
	evicting sync.Mutex

	rateLimits atomic.Pointer[rateLimits]
	// expired is set when the model refused Codex's sign-in or the user gave it up, until one works.
	expired atomic.Bool

	mu       sync.Mutex
	sessions map[string]*session // by ACP id
	// lines holds, by ACP id, what closes when the last request to open, close or delete that session has ended.
	lines map[acp.SessionId]chan struct{}
	routes
}

// Serve speaks ACP on r and w until r ends or ctx does. It then ends everything
// that it started, and closes w if that can be closed. It leaves a read of r pending if ctx ended first.
func Serve(ctx context.Context, r io.Reader, w io.Writer, opts Options) error {
	if err := opts.complete(); err != nil {
		return err
	}
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	defer end()
	a := &agent{
		opts: opts, log: opts.Log, ctx: life, shared: executor.NewShared(),
		native:   &execserver.Native{Codex: opts.Codex, Log: opts.Log.Named("native")},
		sessions: map[string]*session{}, lines: map[acp.SessionId]chan struct{}{},
		routes: routes{threads: map[string]*thread{}, closing: map[string]chan struct{}{}},
	}
	a.peer.Store(&peer{})
	a.conn = jsonrpc.NewConn(jsonrpc.Lines(r, w), jsonrpc.Options{Handlers: a.handlers(), Log: a.log.Named("acp")})
	defer func() { _ = a.conn.Close() }()
	a.engine = startEngine(life, a.log, codex.Options{
		Path: opts.Codex, Overrides: opts.Config, Client: codex.ClientInfo{Name: name, Version: opts.Version},
		Handlers: a.codexHandlers(), Log: a.log.Named("codex"),
	})
	a.eraser = newEraser(a.engine)
	defer func() {
		end()
		var stopping sync.WaitGroup
		stopping.Go(a.engine.stop)
		stopping.Go(a.eraser.engine.stop)
		stopping.Go(a.native.Close)
		stopping.Wait()
	}()
	if opts.NativeShell {
		go a.native.Warm(life)
	}

	var err error
	if a.store, err = a.openStore(); err != nil {
		return err
	}
	defer func() { _ = a.store.Close() }()
	if a.exec, err = execserver.Listen(a.log.Named("exec")); err != nil {
		return err
	}
	defer func() { _ = a.exec.Close() }()
	defer a.closeAll()

	served := make(chan error, 1)
	go func() { served <- a.conn.Serve() }()
	select {
	case err = <-served:
	case <-ctx.Done():
	}
	return err
}

func (o *Options) complete() error {
	if _, ok := findMode(o.Mode); !ok && o.Mode != "" {
		return fmt.Errorf("unknown mode %q: use read-only, auto or full-access", o.Mode)
	}
	for i, override := range o.Config {
		if key, _, ok := strings.Cut(override, "="); !ok || key == "" {
			return fmt.Errorf("setting %d for Codex is not of the form key=value", i+1)
		}
	}
	if o.NativeShell && o.Workspace != nil {
		return errors.New("commands cannot run both on this machine and in another workspace")
	}
	if o.Log == nil {
		o.Log = hclog.NewNullLogger()
	}
	o.SessionDir = cmp.Or(o.SessionDir, DefaultSessionDir())
	o.MaxActiveSessions = cmp.Or(o.MaxActiveSessions, DefaultMaxActiveSessions)
	o.ClientTimeout = cmp.Or(o.ClientTimeout, executor.DefaultTimeout)
	o.Version = cmp.Or(o.Version, "unknown")
	return nil
}

func (a *agent) openStore() (*sessionstore.Store, error) {
	if a.opts.NoPersist {
		return sessionstore.Temporary()
	}
	store := sessionstore.Open(a.opts.SessionDir)
	store.Warn = func(err error) { a.log.Warn("session store", "error", err) }
	return store, nil
}

func (a *agent) handlers() map[string]jsonrpc.Handler {
	return map[string]jsonrpc.Handler{
		"initialize":                jsonrpc.InOrder(a.initialize),
		"authenticate":              jsonrpc.Method(a.authenticate),
		"auth/status":               jsonrpc.Method(a.authStatus),
		"logout":                    jsonrpc.Method(a.logout),
		"session/new":               jsonrpc.Method(a.newSession),
		"session/load":              inLine(a, a.loadSession),
		"session/resume":            inLine(a, a.resumeSession),
		"session/fork":              inLine(a, a.forkSession),
		"session/list":              jsonrpc.Method(a.listSessions),
		"session/close":             inLine(a, a.closeSession),
		"session/delete":            inLine(a, a.deleteSession),
		"session/set_title":         inLine(a, a.setTitle),
		"session/set_mode":          jsonrpc.InOrder(a.setMode),
		"session/set_model":         jsonrpc.InOrder(a.setModel),
		"session/set_config_option": jsonrpc.InOrder(a.setConfigOption),
		"session/prompt":            jsonrpc.InOrder(a.prompt),
		"session/cancel":            jsonrpc.Notification(a.cancel),
		"_session/steering":         jsonrpc.InOrder(a.steer),
	}
}

// none is a result with no members.
type none struct{}

func invalid(format string, args ...any) error {
	return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, format, args...)
}
