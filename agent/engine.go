package agent

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

const (
	// A Codex that ends sooner than this after its start counts as part of a crash loop.
	stableAfter = 30 * time.Second
	// The pause before a restart doubles with each such crash after the first, within these bounds.
	minBackoff = 250 * time.Millisecond
	maxBackoff = 30 * time.Second
	// A request waits out a pause up to this long, and fails at once for a longer one.
	maxBackoffWait = 2 * time.Second
	startTimeout   = time.Minute
)

// An engine runs one Codex app-server, and starts it again on demand.
type engine struct {
	ctx  context.Context
	log  hclog.Logger
	opts codex.Options

	mu      sync.Mutex
	current *incarnation // nil before the first start
}

// An incarnation is one attempt to run Codex.
type incarnation struct {
	crashes int // in a row, before this one

	started chan struct{} // closed when server or err is set
	server  *codex.Server
	err     error

	ended   chan struct{} // closed when the rest is set
	cause   error
	at      time.Time
	crashed bool
}

// startEngine starts Codex at once, so that it is ready sooner than the client asks for it.
func startEngine(ctx context.Context, log hclog.Logger, opts codex.Options) *engine {
	e := &engine{ctx: ctx, log: log, opts: opts}
	e.current = e.launch(0, 0)
	return e
}

func (e *engine) launch(crashes int, pause time.Duration) *incarnation {
	c := &incarnation{crashes: crashes, started: make(chan struct{}), ended: make(chan struct{})}
	go func() {
		time.Sleep(pause)
		began := time.Now()
		ctx, cancel := context.WithTimeoutCause(e.ctx, startTimeout, fmt.Errorf("no answer from Codex within %s", startTimeout))
		c.server, c.err = codex.Start(ctx, e.opts)
		cancel()
		close(c.started)
		if c.cause = c.err; c.err == nil {
			e.log.Info("Codex is ready", "path", c.server.Path, "version", c.server.Version)
			if codex.Untested(c.server.Version) {
				e.log.Warn("this Codex is newer than any that was tested", "tested", codex.TestedVersion)
			}
			<-c.server.Done()
			c.cause = c.server.Err()
		}
		dismissed := e.ctx.Err() != nil || c.err == nil && c.server.Dismissed()
		if !dismissed {
			e.log.Error("Codex is not running", "error", c.cause)
		}
		c.at, c.crashed = time.Now(), !dismissed && time.Since(began) < stableAfter
		close(c.ended)
	}()
	return c
}

// get returns the running Codex, and starts another if the last one has ended.
func (e *engine) get(ctx context.Context) (*codex.Server, error) {
	c, err := e.revive()
	if err != nil {
		return nil, err
	}
	select {
	case <-c.started:
		return c.server, c.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (e *engine) revive() (*incarnation, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	c, crashes, pause := e.current, 0, time.Duration(0)
	if c != nil {
		if !isClosed(c.started) || c.err == nil && c.server.Err() == nil {
			return c, nil
		}
		if <-c.ended; c.crashed {
			crashes = c.crashes + 1
		}
	}
	if crashes > 1 {
		pause = time.Until(c.at.Add(min(minBackoff<<min(crashes-2, 10), maxBackoff)))
	}
	if pause > maxBackoffWait {
		return nil, fmt.Errorf("%w\nThat happened %d times in a row; try again in %s", c.cause, crashes, pause.Round(time.Second))
	}
	if e.ctx.Err() != nil {
		return nil, errStopping
	}
	e.current = e.launch(crashes, pause)
	return e.current, nil
}

// stop ends Codex: for good, if the engine's context has ended.
func (e *engine) stop() {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.current == nil {
		return
	}
	if <-e.current.started; e.current.server != nil {
		e.current.server.Stop()
	}
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
