package agent

import (
	"context"
	"sync"
	"time"
)

// eraserLinger is how long the eraser's Codex waits for another deletion, so that many in a row share one start.
const eraserLinger = 2 * time.Second

// An eraser deletes threads through a second Codex, which runs only while it is needed.
// Codex deletes a thread only together with its rows in the diagnostic log, which the sessions' Codex does not open.
type eraser struct {
	engine *engine
	busy   sync.RWMutex // read-locked by each deletion
	idle   *time.Timer
}

func newEraser(like *engine) *eraser {
	opts := like.opts
	opts.DiagnosticLog, opts.Handlers, opts.Log = true, nil, opts.Log.Named("eraser")
	e := &eraser{engine: &engine{ctx: like.ctx, log: like.log.Named("eraser"), opts: opts}}
	e.idle = time.AfterFunc(eraserLinger, e.rest)
	return e
}

// erase deletes a thread that is not loaded.
func (e *eraser) erase(ctx context.Context, threadID string) error {
	e.busy.RLock()
	server, err := e.engine.get(ctx)
	if err == nil {
		err = server.Erase(ctx, threadID)
	}
	e.busy.RUnlock()
	if e.idle.Reset(eraserLinger); err != nil {
		e.rest() // a Codex that could not open the log does not try again
	}
	return err
}

func (e *eraser) rest() {
	if e.busy.TryLock() { // else the deletion that is under way sets the timer again
		defer e.busy.Unlock()
		e.engine.stop()
	}
}
