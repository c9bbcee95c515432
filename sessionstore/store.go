package sessionstore

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
)

// Errors come wrapped: test for them with errors.Is.
var (
	ErrNotFound     = errors.New("no such session")
	ErrBusy         = errors.New("session is open in another process")
	ErrBadCursor    = errors.New("not a cursor from a listing of sessions")
	ErrNewer        = errors.New("saved by a newer version")
	ErrDamaged      = errors.New("damaged journal entry")
	ErrNoTranscript = errors.New("transcript not found")
	ErrClosed       = errors.New("session was released or its store closed")
)

// DefaultLimit is the size of a page when List is given none.
const DefaultLimit = 50

// A backend is where a store keeps things: a folder, or memory.
type backend interface {
	// claim keeps other holders away from id until release is called.
	claim(id string) (release func() error, err error)
	put(Record) error
	// read calls query with the manifest's lines.
	read(query func(scan) error) error
	// tidy compacts the manifest if that is due and it has at most maxSize
	// bytes. Failing costs only space.
	tidy(maxSize int64)
	// openJournal fails with fs.ErrNotExist if there is none and create is false.
	openJournal(id string, create bool) (*os.File, error)
	closeJournal(*os.File) error
	// remove removes all of a claimed session, whose journal is closed.
	remove(id string) error
	close() error
}

// Store is a set of sessions.
type Store struct {
	// Warn, if set before first use, is told when a Get or List passes over
	// lines of the manifest that are not records. It never gets their text.
	Warn func(error)

	backend backend
	dir     string // Empty in a temporary store.

	mu     sync.Mutex
	held   map[string]*Session
	closed bool
}

// Open returns the store in dir. It does no I/O: folders are made when needed.
func Open(dir string) *Store {
	f := newFolder(dir)
	return &Store{backend: f, dir: f.dir, held: map[string]*Session{}}
}

// Get returns a session's record. It fails with ErrNotFound, or with ErrNewer
// if the session's last line is in a later format.
func (s *Store) Get(id string) (rec Record, err error) {
	err = s.query(func(lines scan, skip func(span)) (err error) {
		rec, err = find(lines, skip, id)
		return err
	})
	return rec, err
}

// List returns up to limit records, newest first, of the sessions in cwd, or of
// all sessions if cwd is empty. The cursor is empty for the first page, and next
// is empty after the last. Whatever others write meanwhile, no session appears
// twice, and each that was left alone appears once; one that is put again moves
// to the first page.
func (s *Store) List(cwd, cursor string, limit int) (page []Record, next string, err error) {
	after, err := parseCursor(cursor)
	if err != nil {
		return nil, "", err
	}
	if limit <= 0 {
		limit = DefaultLimit
	}
	err = s.query(func(lines scan, skip func(span)) (err error) {
		page, next, err = list(lines, skip, cwd, after, limit)
		return err
	})
	return page, next, err
}

// query runs q over the manifest, and warns once of all the lines that it skips.
func (s *Store) query(q func(lines scan, skip func(span)) error) error {
	s.backend.tidy(maxReadTidySize)
	var skipped int
	var first span
	err := s.backend.read(func(lines scan) error {
		return q(lines, func(at span) { skipped, first = skipped+1, at })
	})
	if skipped > 0 && s.Warn != nil {
		s.Warn(fmt.Errorf("%s: skipped %d line(s), the first at byte %d: a record is one JSON object with session_id and cwd, on a line of its own",
			filepath.Join(s.dir, manifestName), skipped, first.start))
	}
	return err
}

// Acquire makes the caller the one holder of a session, new or old, until it
// releases it or its process dies. It fails with ErrBusy while there is another
// holder, in any process. It does not read the manifest. Any id is safe.
func (s *Store) Acquire(id string) (*Session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, ErrClosed
	}
	if s.held[id] != nil {
		return nil, fmt.Errorf("open session %q: %w", id, ErrBusy)
	}
	release, err := s.backend.claim(id)
	if err != nil {
		return nil, fmt.Errorf("open session %q: %w", id, err)
	}
	h := &Session{store: s, id: id, release: release}
	s.held[id] = h
	return h, nil
}

// Close releases every session, and discards all that a temporary store holds.
func (s *Store) Close() error {
	s.mu.Lock()
	held := s.held
	s.held, s.closed = nil, true
	s.mu.Unlock()
	var errs []error
	for _, h := range held {
		errs = append(errs, h.Release())
	}
	return errors.Join(append(errs, s.backend.close())...)
}
