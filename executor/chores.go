package executor

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
)

// A task is a result that is worked out in the background, until the workspace closes.
type task[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func startTask[T any](w *Workspace, work func(context.Context) (T, error)) *task[T] {
	t := &task[T]{done: make(chan struct{})}
	w.chores.start(func() {
		defer close(t.done)
		t.value, t.err = rescue.Call(w.cfg.Log, func() (T, error) { return work(w.ctx) })
	})
	return t
}

func (t *task[T]) wait(ctx context.Context) (value T, err error) {
	select {
	case <-t.done:
		return t.value, t.err
	case <-ctx.Done():
		return value, context.Cause(ctx)
	}
}

func (t *task[T]) ended() bool {
	select {
	case <-t.done:
		return true
	default:
		return false
	}
}

// chores counts background work. Unlike with a WaitGroup, more may begin during a wait.
type chores struct {
	mu      sync.Mutex
	running int
	idle    chan struct{}
}

func (c *chores) start(f func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.running++; c.running == 1 {
		c.idle = make(chan struct{})
	}
	go func() {
		f()
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.running--; c.running == 0 {
			close(c.idle)
		}
	}()
}

func (c *chores) wait(ctx context.Context) {
	c.mu.Lock()
	idle := c.idle
	c.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-ctx.Done():
		}
	}
}

// each calls f for every item, limit at a time, and waits. A panic in f becomes the caller's, who can recover.
func each[T any](items []T, limit int, f func(int, T)) {
	var group errgroup.Group
	group.SetLimit(limit)
	for i, item := range items {
		group.Go(func() (err error) {
			defer func() {
				if problem := recover(); problem != nil {
					err = fmt.Errorf("%v\n%s", problem, debug.Stack())
				}
			}()
			f(i, item)
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		panic(err)
	}
}
