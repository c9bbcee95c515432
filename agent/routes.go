package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

// routes says which session each of Codex's threads belongs to.
// Its fields are guarded by the agent's mutex.
type routes struct {
	threads map[string]*thread // by Codex's id, subagents' too
	early   []early
	closing map[string]chan struct{} // closed when Codex has unloaded the thread
	// Codex never forgets an environment, but replaces one that has the same id. So ids are used again.
	environments     int
	freeEnvironments []string
}

// An early message is about a thread that Codex has not yet told us of: a new one, or a subagent.
type early struct {
	threadID string
	at       time.Time
	serve    func(*thread)
}

// earlyTime is how long such a message is kept.
const earlyTime = 5 * time.Second

// route assigns a thread to a session, and delivers what came early.
func (a *agent) route(id string, t *thread) {
	for {
		a.mu.Lock()
		i := slices.IndexFunc(a.early, func(e early) bool { return e.threadID == id })
		if i < 0 {
			a.threads[id] = t
			a.mu.Unlock()
			return
		}
		serve := a.early[i].serve
		a.early = slices.Delete(a.early, i, i+1)
		a.mu.Unlock()
		serve(t)
	}
}

// deliver calls serve with the thread's owner, now or once that is known.
func (a *agent) deliver(id string, serve func(*thread)) {
	a.mu.Lock()
	t := a.threads[id]
	if t == nil {
		a.early = slices.DeleteFunc(a.early, func(e early) bool { return time.Since(e.at) > earlyTime })
		a.early = append(a.early, early{id, time.Now(), serve})
	}
	a.mu.Unlock()
	if t != nil {
		serve(t)
	}
}

// dropEarly forgets what Codex said of a thread after it was unloaded, before it is loaded again.
func (a *agent) dropEarly(id string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.early = slices.DeleteFunc(a.early, func(e early) bool { return e.threadID == id })
}

// awaitThread returns the thread's owner, or nil if it has none.
func (a *agent) awaitThread(ctx context.Context, id string) *thread {
	found := make(chan *thread, 1)
	a.deliver(id, func(t *thread) { found <- t })
	select {
	case t := <-found:
		return t
	case <-ctx.Done():
	case <-time.After(earlyTime):
	}
	return nil
}

func (a *agent) routesTo(t *thread) (ids []string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for id, owner := range a.threads {
		if owner == t {
			ids = append(ids, id)
		}
	}
	return ids
}

func (a *agent) unroute(t *thread) {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.threads, func(_ string, owner *thread) bool { return owner == t })
}

// unloadTime bounds how long Codex gets to drop a session's threads.
const unloadTime = 10 * time.Second

// unload makes Codex drop a thread, and waits until it has or ctx ends: until then it cannot be resumed.
func (a *agent) unload(ctx context.Context, server *codex.Server, id string) {
	closed := make(chan struct{})
	a.mu.Lock()
	a.closing[id] = closed
	a.mu.Unlock()
	defer a.threadClosed(codex.ThreadRef{ThreadID: id})
	if result, err := codex.UnsubscribeThread.Call(ctx, server, codex.ThreadRef{ThreadID: id}); err != nil || result.Status != "unsubscribed" {
		return
	}
	select {
	case <-closed:
	case <-server.Done():
	case <-ctx.Done():
	}
}

func (a *agent) threadClosed(ref codex.ThreadRef) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if closed := a.closing[ref.ThreadID]; closed != nil {
		close(closed)
		delete(a.closing, ref.ThreadID)
	}
}

func (a *agent) takeEnvironmentID() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	if n := len(a.freeEnvironments); n > 0 {
		id := a.freeEnvironments[n-1]
		a.freeEnvironments = a.freeEnvironments[:n-1]
		return id
	}
	a.environments++
	return fmt.Sprint("workspace-", a.environments)
}

// freeEnvironmentID lets another session have a stopped thread's id, but only on Codex's word that nothing of
// this session is still loaded: that would find the other's workspace behind the id. Keeping one costs Codex a few KB.
func (a *agent) freeEnvironmentID(ctx context.Context, t *thread) {
	// Codex would dial the closed environment ten times a second for most of a minute. One that it never reached, it gives up at once.
	_, _ = codex.AddEnvironment.Call(ctx, t.codex, codex.EnvironmentParams{
		EnvironmentID: t.envID, ExecServerURL: a.exec.URL, AuthBearerToken: "opens-nothing", ConnectTimeoutMs: 1000,
	})
	unused := t.codex.Err() != nil || t.codex.Unused(ctx, t.envID, func(id string) bool {
		a.mu.Lock()
		defer a.mu.Unlock()
		return a.threads[id] != nil
	})
	if !unused {
		t.log.Debug("the environment's id is retired", "id", t.envID)
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.freeEnvironments = append(a.freeEnvironments, t.envID)
}
