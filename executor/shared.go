package executor

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"
)

// memory is how long a finished command or write is remembered.
const memory = time.Hour

// Shared is what the workspaces of one client know of each other, so that two
// sessions that edit one file take turns and lose no update.
type Shared struct {
	// spoolName names the folder, in the workspace's temporary one, that holds our files while commands run.
	spoolName string

	mu       sync.Mutex
	locked   map[string]chan struct{} // by real path; closed on release
	written  map[string]write         // by real path
	shown    map[string]time.Time     // by real path: when the editor last showed what the disk held
	commands []*period
	pruned   time.Time
}

type write struct {
	at   time.Time
	sums []checksum // of what was saved, if the editor knows of it
}

// A period is a time in which files could change behind the editor's back.
type period struct{ start, end time.Time }

// NewShared returns the state for a new client.
func NewShared() *Shared {
	return &Shared{spoolName: "codex-acp-" + nonce(), locked: map[string]chan struct{}{}, written: map[string]write{}, shown: map[string]time.Time{}}
}

func nonce() string { return strings.ToLower(rand.Text()[:12]) }

// lock takes all the paths at once, so that no two callers can wait for each other.
func (s *Shared) lock(ctx context.Context, paths []string) (unlock func(), err error) {
	released := make(chan struct{})
	for holder := s.tryLock(paths, released); holder != nil; holder = s.tryLock(paths, released) {
		select {
		case <-holder:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, p := range paths {
			delete(s.locked, p)
		}
		close(released)
	}, nil
}

func (s *Shared) tryLock(paths []string, released chan struct{}) (holder chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, p := range paths {
		if holder := s.locked[p]; holder != nil {
			return holder
		}
	}
	for _, p := range paths {
		s.locked[p] = released
	}
	return nil
}

func (s *Shared) isLocked(realPath string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.locked[realPath] != nil
}

func (s *Shared) recordWrite(realPath string, sums []checksum) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prune()
	s.written[realPath] = write{at: time.Now(), sums: sums}
}

func (s *Shared) lastWrite(realPath string) write {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.written[realPath]
}

func (s *Shared) recordShown(realPath string, at time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prune()
	s.shown[realPath] = at
}

func (s *Shared) lastShown(realPath string) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.shown[realPath]
}

func (s *Shared) begin() (end func()) {
	p := &period{start: time.Now()}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.prune()
	s.commands = append(s.commands, p)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		p.end = time.Now()
	}
}

// commandRan reports whether a command ran at any time between from and to.
func (s *Shared) commandRan(from, to time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(s.commands, func(p *period) bool {
		return p.start.Before(to) && (p.end.IsZero() || p.end.After(from))
	})
}

func (s *Shared) prune() {
	if time.Since(s.pruned) < memory {
		return
	}
	s.pruned = time.Now()
	maps.DeleteFunc(s.written, func(_ string, w write) bool { return time.Since(w.at) > memory })
	maps.DeleteFunc(s.shown, func(_ string, at time.Time) bool { return time.Since(at) > memory })
	s.commands = slices.DeleteFunc(s.commands, func(p *period) bool { return !p.end.IsZero() && time.Since(p.end) > memory })
}
