package executor

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/hashicorp/go-hclog"
)

// DefaultTimeout is how long a client may take over a file call or a helper.
const DefaultTimeout = time.Minute

// ErrNoTerminal is the cause when something needs a terminal and the client offers none.
var ErrNoTerminal = errors.New("the client offers no terminal")

// Config describes a workspace.
type Config struct {
	SessionID acp.SessionId
	// Roots are the working directory, then any further folders of the workspace.
	Roots []string
	// Files and Terminals are nil where the client does not offer them.
	Files     Files
	Terminals Terminals
	// ReadOnlyFiles says that the client offers only the reading half of Files.
	ReadOnlyFiles bool
	// Local allows the use of this machine's disk in place of helpers, if the working directory is on it.
	Local bool
	// Landmarks are what a survey looks for.
	Landmarks Landmarks
	// Sandbox is a program and arguments that run the words after them with nothing writable.
	Sandbox []string
	// OwnSandbox finds this machine's copy of that program. It is tried if the workspace's PATH has
	// none and the working directory is on this machine too. It may be nil.
	OwnSandbox func() (string, error)
	// Unconfined says that no command is likely to need the sandbox. Its proof, which costs more than all
	// the rest of opening a workspace, then waits until one does.
	Unconfined bool
	// Shared coordinates workspaces that may hold the same files. Nil is a new one.
	Shared *Shared
	// Timeout bounds each file call and helper. Zero is DefaultTimeout.
	Timeout time.Duration
	Log     hclog.Logger
}

// A Workspace is one session's view of the client's files and terminals.
// Its methods may be called concurrently.
type Workspace struct {
	cfg  Config
	disk disk
	// ctx ends at Close. It bounds the work that no caller waits for.
	ctx    context.Context
	cancel context.CancelFunc
	chores chores

	setup      *task[setup]
	proof      func() *task[setup] // the setup that has tried the sandbox
	gitVersion atomic.Pointer[string]

	mu        sync.Mutex
	survey    *survey          // the last that succeeded
	surveying *task[*survey]   // the last that was started
	latest    map[string]*File // by path: the last read, unless something may have changed the file since
	epoch     int              // counts the times that latest was emptied
	turnStart time.Time
	litter    []string            // spools that could not be removed
	diverged  map[string]checksum // by path: a command's result that the editor never took up
}

// Open returns a workspace, and starts to survey it in the background.
func Open(cfg Config) *Workspace {
	cfg.Timeout = cmp.Or(cfg.Timeout, DefaultTimeout)
	if cfg.Shared == nil {
		cfg.Shared = NewShared()
	}
	if cfg.Log == nil {
		cfg.Log = hclog.NewNullLogger()
	}
	cfg.guard()
	w := &Workspace{cfg: cfg, latest: map[string]*File{}, diverged: map[string]checksum{}}
	w.ctx, w.cancel = context.WithCancel(context.Background())
	switch {
	case cfg.Local && isLocalDir(w.Cwd()):
		w.disk = localDisk{}
	case cfg.Terminals != nil:
		w.disk = shellDisk{w}
	default:
		w.disk = blindDisk{w}
	}
	w.Resurvey()
	w.proof = sync.OnceValue(func() *task[setup] { return w.startSetup(true) })
	if cfg.Unconfined {
		w.setup = w.startSetup(false)
	} else {
		w.setup = w.proof()
	}
	return w
}

func isLocalDir(dir string) bool {
	info, err := os.Stat(dir)
	return err == nil && info.IsDir()
}

// Cwd returns the working directory.
func (w *Workspace) Cwd() string { return w.cfg.Roots[0] }

// Log returns the session's log.
func (w *Workspace) Log() hclog.Logger { return w.cfg.Log }

// Close ends every helper, and waits until their terminals are released or ctx ends.
// Stop the commands first.
func (w *Workspace) Close(ctx context.Context) {
	w.cancel()
	w.mu.Lock()
	litter := slices.Clone(w.litter)
	w.mu.Unlock()
	if len(litter) > 0 { // not killing: by now their process ids may be others'
		w.chores.start(func() {
			_, _ = w.helper(context.Background(), script("spool")+strings.Join(litter, "remove_spool\n")+"remove_spool\n")
		})
	}
	w.chores.wait(ctx)
}

// BeginTurn marks the time from which commands' changes are news to the editor.
func (w *Workspace) BeginTurn() {
	w.Invalidate()
	w.mu.Lock()
	defer w.mu.Unlock()
	w.turnStart = time.Now()
}

// Invalidate says that any file may have changed since it was read.
func (w *Workspace) Invalidate() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.epoch++
	clear(w.latest)
}

// Changing says that a command may change files until done is called.
// Start does this itself; it is for commands that run some other way.
func (w *Workspace) Changing() (done func()) {
	w.Invalidate()
	end := w.cfg.Shared.begin()
	return func() {
		end()
		w.Invalidate()
	}
}

// Locate returns p's place in the workspace, and whether it has one.
// The path must have no symbolic link in it, like Info.Real.
func (w *Workspace) Locate(ctx context.Context, p string) (rel string, inside bool) {
	for _, root := range w.cfg.Roots {
		if info, err := w.Stat(ctx, root); err == nil {
			if rel, inside = Rel(info.Real, p); inside {
				return rel, true
			}
		}
	}
	return "", false
}

// looksInside is Locate for a path whose links are unknown.
func (w *Workspace) looksInside(p string) bool {
	return slices.ContainsFunc(w.cfg.Roots, func(root string) bool {
		_, inside := Rel(root, p)
		return inside
	})
}

// SeesDisk reports whether there is a way to the disk. Without one, links and missing files cannot be told, and nothing can be deleted.
func (w *Workspace) SeesDisk() bool {
	_, blind := w.disk.(blindDisk)
	return !blind
}
