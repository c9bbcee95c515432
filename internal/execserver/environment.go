package execserver

import (
	"context"
	"crypto/rand"
	"path"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// Landmarks are what Codex looks for around a working directory when a thread or a turn starts.
var Landmarks = executor.Landmarks{
	Markers: []string{
		".git", ".agents", ".codex", ".aws", ".codex-plugin", ".claude-plugin", ".cursor-plugin",
		".agents/.codex-plugin", ".agents/.claude-plugin", ".agents/.cursor-plugin",
	},
	Texts:     []string{"AGENTS.md", "AGENTS.override.md"},
	Trees:     []string{".agents/skills"},
	Depth:     6,
	Documents: []string{"SKILL.md", "openai.yaml"},
}

// A Host decides what may happen in an environment, and makes it happen. Its methods are called concurrently.
type Host interface {
	// Start starts a command or an MCP server. The model is told an error's text.
	Start(req *StartRequest, out Output) (Process, error)
	// Commit makes a patch's edits, or reports why there are none to make.
	// Codex hides the text of the error from the model, so Commit must tell it.
	Commit(patch Patch) error
	// LastToolCall returns the model's latest call, as a hint of which files will be read.
	LastToolCall() (id, input string)
}

// Config describes an environment.
type Config struct {
	Workspace *executor.Workspace
	Host      Host
	// Native, if set, describes the shell, because commands run there.
	Native *Native
	// Timeout bounds the wait for a patch's announcement.
	Timeout time.Duration
}

// An Environment is one session's workspace as Codex sees it. Its methods may be called concurrently.
type Environment struct {
	Config
	ctx   context.Context
	close context.CancelFunc

	mu                    sync.Mutex
	processes             map[string]*fedProcess
	offered               bool               // the survey's documents are new enough to serve
	call                  string             // the model's latest tool call
	callSeen, callChecked time.Time          // when it was first and last found
	reads                 map[string][]*read // by path, newest first: what Codex was given, or is about to ask for
	patches               []*transaction
	// announced is closed and replaced whenever patches grows.
	announced chan struct{}
}

// NewEnvironment returns an environment to Register.
func NewEnvironment(cfg Config) *Environment {
	e := &Environment{
		Config: cfg, processes: map[string]*fedProcess{}, offered: true,
		reads: map[string][]*read{}, announced: make(chan struct{}),
	}
	e.ctx, e.close = context.WithCancel(context.Background())
	return e
}

// Close kills every process and drops Codex's connection.
func (e *Environment) Close() {
	e.close()
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, p := range e.processes {
		p.Kill()
	}
}

func (e *Environment) serve(stream jsonrpc.Stream, log hclog.Logger) {
	var conn *jsonrpc.Conn
	conn = jsonrpc.NewConn(stream, jsonrpc.Options{Bare: true, Log: log, Handlers: map[string]jsonrpc.Handler{
		"initialize":          jsonrpc.Method(e.initialize),
		"environment/info":    jsonrpc.Method(e.info),
		"environment/status":  jsonrpc.Method(e.status),
		"fs/getMetadata":      jsonrpc.Method(e.getMetadata),
		"fs/getMetadataBatch": jsonrpc.Method(e.getMetadataBatch),
		"fs/canonicalize":     jsonrpc.Method(e.canonicalize),
		"fs/walk":             jsonrpc.Method(e.walk),
		"fs/readFile":         jsonrpc.Method(e.readFile),
		"fs/writeFile":        jsonrpc.Method(e.writeFile),
		"fs/remove":           jsonrpc.Method(e.remove),
		"process/read":        jsonrpc.Method(e.readProcess),
		"process/write":       jsonrpc.Method(e.write),
		"process/signal":      jsonrpc.Method(e.signal),
		"process/terminate":   jsonrpc.Method(e.terminate),
		"process/start": jsonrpc.Method(func(ctx context.Context, req *StartRequest) (started, error) {
			return e.start(ctx, conn, req)
		}),
	}})
	stop := context.AfterFunc(e.ctx, func() { _ = conn.Close() })
	defer stop()
	if err := conn.Serve(); err != nil {
		log.Debug("Codex's connection ended", "error", err)
	}
	_ = conn.Close()
}

type none struct{}

type initialized struct {
	SessionID string          `json:"sessionId"`
	Info      environmentInfo `json:"environmentInfo"`
}

type environmentInfo struct {
	Shell struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"shell"`
	Cwd          fileURI   `json:"cwd"`
	Home         fileURI   `json:"userHomeDir,omitempty"`
	OS           string    `json:"platformOs,omitempty"`
	TempDir      fileURI   `json:"tempDir,omitempty"`
	PrependPath  []fileURI `json:"prependPathDirs,omitempty"`
	Capabilities struct {
		MetadataBatch bool `json:"fsMetadataBatch"`
		ShellSnapshot bool `json:"shellSnapshotV2"`
	} `json:"capabilities"`
}

func (e *Environment) initialize(ctx context.Context, _ none) (initialized, error) {
	info, err := e.info(ctx, none{})
	return initialized{SessionID: rand.Text(), Info: info}, err
}

func (e *Environment) info(ctx context.Context, _ none) (info environmentInfo, err error) {
	if e.Native != nil {
		info, err = e.Native.info(ctx)
	} else {
		// A workspace that cannot be surveyed still gets a session. Its tools will say what is wrong.
		system, _ := e.Workspace.System(ctx)
		info.Shell.Name, info.Shell.Path = path.Base(system.Shell), system.Shell
		if system.OS == "linux" || system.OS == "macos" {
			info.OS = system.OS
		}
		if executor.IsAbs(system.Home) {
			info.Home = fileURI(system.Home)
		}
	}
	info.Cwd = fileURI(e.Workspace.Cwd())
	info.Capabilities.MetadataBatch = true
	return info, err
}

type status struct {
	Status string `json:"status"`
}

func (*Environment) status(context.Context, none) (status, error) { return status{"ready"}, nil }
