package sessionstore

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"
)

const (
	manifestName = "manifest.jsonl"
	// ownFolder holds all else. Codex looks for its transcripts by name
	// (rollout-*, or holding a thread's id), and nothing in here has such a name.
	ownFolder = "acp"
)

// folder is the backend on disk. Writers of the manifest take turns under a
// lock. Readers need none: the file is only appended to or replaced whole.
type folder struct {
	dir string
	// writing queues this process's writers, which would each block a thread
	// if they waited for the file's lock.
	writing sync.Mutex
	// nextTidy is the manifest's size below which it is known to need no tidying.
	nextTidy atomic.Int64
}

func newFolder(dir string) *folder { return &folder{dir: filepath.Clean(dir)} }

// key turns any text into a file name.
func key(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// sessionDir returns the folder of a session's journal and mirrors.
func sessionDir(dir, id string) string { return filepath.Join(dir, ownFolder, key(id)) }

func (d *folder) manifest() string       { return filepath.Join(d.dir, manifestName) }
func (d *folder) own(name string) string { return filepath.Join(d.dir, ownFolder, name) }

func (d *folder) claim(id string) (func() error, error) {
	lock, err := lockFile(sessionDir(d.dir, id)+".lock", false)
	if err != nil {
		return nil, err
	}
	return func() error {
		err := removeLock(lock)
		_ = os.Remove(d.own("")) // Only succeeds if nothing was ever stored.
		return err
	}, nil
}

// locked runs change as the manifest's only writer. Unless it may wait for
// that, it can fail with ErrBusy.
func (d *folder) locked(wait bool, change func() error) error {
	d.writing.Lock()
	defer d.writing.Unlock()
	lock, err := lockFile(d.own("manifest.lock"), wait)
	if err != nil {
		return err
	}
	return errors.Join(change(), lock.Unlock())
}

func (d *folder) put(rec Record) error {
	var f *os.File
	err := d.locked(true, func() error {
		// Stamped under the lock, so that the lines are in order of time.
		line, err := rec.encode(time.Now())
		if err != nil {
			return err
		}
		if f, err = openOrCreate(d.manifest(), os.O_RDWR|os.O_APPEND); err != nil {
			return err
		}
		return appendLine(f, line)
	})
	if f == nil {
		return err
	}
	// Synced outside the lock, so that writers wait for the disk together. A
	// compaction in between copies the line and syncs its copy.
	return syncAndClose(f, err)
}

// appendLine makes the manifest private and appends line to it.
func appendLine(f *os.File, line []byte) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if err := makePrivate(f, info); err != nil {
		return err
	}
	if info.Size() > 0 {
		var last [1]byte
		if _, err := f.ReadAt(last[:], info.Size()-1); err != nil {
			return err
		}
		if last[0] != '\n' { // A torn line must not swallow this one.
			line = append([]byte{'\n'}, line...)
		}
	}
	_, err = f.Write(line)
	return err
}

func (d *folder) read(query func(scan) error) error {
	f, all, err := openContents(d.manifest())
	if errors.Is(err, fs.ErrNotExist) {
		return query(backwards(io.NewSectionReader(nil, 0, 0)))
	}
	if err != nil {
		return err
	}
	defer closeQuietly(f)
	return query(backwards(all))
}

func (d *folder) openJournal(id string, create bool) (*os.File, error) {
	path := filepath.Join(sessionDir(d.dir, id), "journal")
	if create {
		return openOrCreate(path, os.O_RDWR)
	}
	return openFile(path, os.O_RDWR)
}

func (d *folder) closeJournal(f *os.File) error { return f.Close() }

func (d *folder) remove(id string) error {
	// The files go first, which also makes room on a full disk for the rewrite.
	if err := os.RemoveAll(sessionDir(d.dir, id)); err != nil {
		return err
	}
	if err := syncDir(d.own("")); err != nil {
		return err
	}
	if _, err := os.Stat(d.manifest()); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return d.locked(true, func() error { return d.compact(id) })
}

func (d *folder) close() error { return nil }
