package codex

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hashicorp/go-hclog"
	"golang.org/x/sync/semaphore"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// Options configure an app-server.
type Options struct {
	// Path is passed to Find.
	Path string
	// Overrides are key=value pairs for Codex's -c.
	Overrides []string
	// DiagnosticLog lets Codex open its log database, as an override of log_dir also does. Codex copies
	// prompts there, and while it is busy grows by a cached SQL statement of some 270 KB every ten seconds.
	DiagnosticLog bool
	// Client is how we introduce ourselves.
	Client ClientInfo
	// Handlers serve Codex's notifications and requests. Other requests are refused.
	Handlers map[string]jsonrpc.Handler
	Log      hclog.Logger
}

// A Server is a running `codex app-server`.
type Server struct {
	*Process
	Path, Version, Home string

	room *semaphore.Weighted
}

// unwanted notifications are large or frequent, and tell us nothing new.
var unwanted = []string{
	"turn/diff/updated", "item/commandExecution/outputDelta", "item/fileChange/outputDelta", "item/fileChange/patchUpdated",
	"thread/status/changed", "thread/readState/changed", "thread/settings/updated", "thread/started",
}

// Start runs an app-server that has no local environment, so that a thread runs nothing until it is given one of ours.
func Start(ctx context.Context, opts Options) (*Server, error) {
	path, err := Find(opts.Path)
	if err != nil {
		return nil, err
	}
	args := []string{"app-server"}
	if !opts.DiagnosticLog {
		// Codex has no switch for this, but does without if it cannot make the log's folder, as inside a file.
		args = append(args, "-c", "log_dir="+filepath.Join(path, "no-log"))
	}
	for _, override := range opts.Overrides {
		args = append(args, "-c", override)
	}
	process, err := Spawn(path, args, []string{"CODEX_EXEC_SERVER_URL=none"}, opts.Handlers, opts.Log)
	if err != nil {
		return nil, err
	}
	s := &Server{Process: process, Path: path, room: semaphore.NewWeighted(callsAtOnce)}
	if err := s.initialize(ctx, opts.Client); err != nil {
		process.Stop()
		return nil, err
	}
	return s, nil
}

func (s *Server) initialize(ctx context.Context, client ClientInfo) error {
	info, err := Initialize.Call(ctx, s, InitializeParams{
		ClientInfo:   client,
		Capabilities: Capabilities{ExperimentalAPI: true, OptOutNotificationMethods: unwanted},
	})
	if err != nil {
		return fmt.Errorf("%w\nIf %s is not Codex %s or later, %s", err, s.Path, OldestVersion, Remedy)
	}
	_, version, _ := strings.Cut(info.UserAgent, "/")
	s.Version, _, _ = strings.Cut(version, " ")
	s.Home = info.CodexHome
	if err := CheckVersion(s.Version); err != nil {
		return err
	}
	_ = s.Notify("initialized", nil) // if Codex has gone, the next call says why
	return s.checkNotLocal(ctx)
}
