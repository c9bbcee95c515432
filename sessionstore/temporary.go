package sessionstore

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Temporary returns a store that ends with its process, even a killed one.
// Records are in memory, journals are in files that have no name, and no
// transcript is mirrored. A journal outlives Release, and holds a file
// descriptor until Delete or Close.
func Temporary() (*Store, error) {
	// Fail at start-up rather than in the middle of a turn.
	f, err := namelessFile()
	if err != nil {
		return nil, fmt.Errorf("make a temporary session store: %w", err)
	}
	closeQuietly(f)
	m := &memory{records: map[string]memoryLine{}, journals: map[string]*os.File{}}
	return &Store{backend: m, held: map[string]*Session{}}, nil
}

func namelessFile() (*os.File, error) {
	path := filepath.Join(os.TempDir(), "acp-journal-"+rand.Text())
	f, err := openFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// memory is the backend of a temporary store. It keeps records as lines, so
// that it answers as a manifest would.
type memory struct {
	mu       sync.Mutex
	puts     int
	records  map[string]memoryLine
	journals map[string]*os.File
}

type memoryLine struct {
	number int
	text   string
}

// claim has no other process to keep away.
func (m *memory) claim(string) (func() error, error) {
	return func() error { return nil }, nil
}

func (m *memory) put(rec Record) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	line, err := rec.encode(time.Now())
	if err != nil {
		return err
	}
	m.puts++
	m.records[rec.SessionID] = memoryLine{m.puts, trim(string(line))}
	return nil
}

func (m *memory) read(query func(scan) error) error {
	m.mu.Lock()
	lines := slices.Collect(maps.Values(m.records))
	m.mu.Unlock()
	slices.SortFunc(lines, func(a, b memoryLine) int { return cmp.Compare(b.number, a.number) })
	return query(func(visit func(string, span) bool) error {
		for _, line := range lines {
			if !visit(line.text, span{}) {
				break
			}
		}
		return nil
	})
}

func (m *memory) tidy(int64) {}

func (m *memory) openJournal(id string, create bool) (*os.File, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.journals[id]; f != nil {
		return f, nil
	}
	if !create {
		return nil, fs.ErrNotExist
	}
	f, err := namelessFile()
	if err == nil {
		m.journals[id] = f
	}
	return f, err
}

// closeJournal leaves the file open, since closing would discard it.
func (m *memory) closeJournal(*os.File) error { return nil }

func (m *memory) remove(id string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if f := m.journals[id]; f != nil {
		closeQuietly(f)
	}
	delete(m.journals, id)
	delete(m.records, id)
	return nil
}

func (m *memory) close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, f := range m.journals {
		closeQuietly(f)
	}
	clear(m.journals)
	clear(m.records)
	return nil
}
