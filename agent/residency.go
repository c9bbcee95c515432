package agent

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
)

// A session is resident while it has a thread in Codex. It stops being so when it is
// evicted, when Codex dies, or when a setting changes that a loaded thread cannot take.
// Whatever needs the thread next loads it again.

// resident returns the session's thread, and loads it if need be.
func (s *session) resident(ctx context.Context) (*thread, error) {
	select {
	case s.life <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	type loaded struct {
		thread *thread
		err    error
	}
	// Loading is seen to its end even if the caller stops waiting, so that no thread is left half made.
	result := make(chan loaded, 1)
	rescue.Go(s.log, func() {
		t, err := rescue.Call(s.log, s.load)
		<-s.life
		result <- loaded{t, err}
		s.a.evict(s)
	})
	select {
	case r := <-result:
		return r.thread, r.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// load needs s.life.
func (s *session) load() (*thread, error) {
	s.mu.Lock()
	t, search := s.thread, s.settings.webSearch
	s.lastUsed = time.Now()
	s.mu.Unlock()
	if s.open.Err() != nil {
		return nil, errClosed
	}
	if t != nil && t.codex.Err() == nil && (t.webSearch == search || t.working()) {
		return t, nil
	}
	s.detach()
	t, err := startThread(s)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.thread = t
	return t, nil
}

// detach unloads the thread, if there is one. It needs s.life.
func (s *session) detach() {
	s.mu.Lock()
	t := s.thread
	s.thread = nil
	s.mu.Unlock()
	if t != nil {
		t.stop()
	}
}

// idle reports whether the session is resident with no prompt, turn or background command.
func (s *session) idle() bool {
	s.mu.Lock()
	t, prompts := s.thread, len(s.prompts)
	s.mu.Unlock()
	return t != nil && prompts == 0 && !t.working()
}

// detachIfIdle does not wait for a session that is being loaded.
func (s *session) detachIfIdle() bool {
	select {
	case s.life <- struct{}{}:
		defer func() { <-s.life }()
	default:
		return false
	}
	idle := s.idle()
	if idle {
		s.detach()
	}
	return idle
}

// evict unloads the least recently used idle sessions until the cap is met. It spares one that was just loaded.
func (a *agent) evict(spared *session) {
	if a.opts.MaxActiveSessions < 0 {
		return
	}
	a.evicting.Lock()
	defer a.evicting.Unlock()
	used := map[*session]time.Time{}
	for _, s := range a.openSessions() {
		s.mu.Lock()
		if s.thread != nil {
			used[s] = s.lastUsed
		}
		s.mu.Unlock()
	}
	excess := len(used) - a.opts.MaxActiveSessions
	for _, s := range slices.SortedFunc(maps.Keys(used), func(a, b *session) int { return used[a].Compare(used[b]) }) {
		if excess > 0 && s != spared && s.detachIfIdle() {
			s.log.Debug("evicted")
			excess--
		}
	}
}

// move gives an open session the place that the client now names. A busy one keeps its thread, and so its folders.
func (s *session) move(p place, keepPrompt bool) error {
	s.life <- struct{}{}
	defer func() { <-s.life }()
	s.mu.Lock()
	old, resident := s.place, s.thread != nil
	s.mu.Unlock()
	if keepPrompt {
		p.systemPrompt = old.systemPrompt
	}
	if len(p.servers)+len(old.servers) == 0 {
		p.servers = old.servers
	}
	switch {
	case reflect.DeepEqual(p, old):
		return nil
	case !resident || s.idle():
		s.detach()
	case !slices.Equal(p.roots, old.roots):
		return invalid("the session is at work in %s; cancel that before loading it with other folders", old.cwd())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.place = p
	return nil
}
