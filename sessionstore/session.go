package sessionstore

import (
	"errors"
	"fmt"
	"math"
	"os"
	"sync"
)

// Session is the right to change one session. Once it is released, its methods
// fail with ErrClosed.
type Session struct {
	store *Store
	id    string

	mu      sync.Mutex
	release func() error // Nil once released.
	journal *os.File     // Nil until used.
	end     int64        // Where the journal's last whole entry ends.
	torn    bool         // Whether bytes follow end.
}

// do runs one of the session's operations at a time, and names it in errors.
func (h *Session) do(what string, operation func() error) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	err := ErrClosed
	if h.release != nil {
		err = operation()
	}
	if err != nil {
		return fmt.Errorf("%s session %q: %w", what, h.id, err)
	}
	return nil
}

// Put replaces the session's record by appending a line to the manifest, which
// is on the disk when Put returns. An empty SessionID stands for the session's.
func (h *Session) Put(rec Record) error {
	return h.do("save", func() error {
		if rec.SessionID != "" && rec.SessionID != h.id {
			return fmt.Errorf("the record belongs to session %q", rec.SessionID)
		}
		rec.SessionID = h.id
		return h.store.backend.put(rec)
	})
}

// Delete removes the session's journal, mirrors and lines in the manifest, and
// releases it even if that fails. The record goes last, so an interrupted Delete
// leaves a session that can be found and deleted again. The transcripts
// themselves go with RemoveTranscripts.
func (h *Session) Delete() error {
	return h.do("delete", func() error {
		return errors.Join(h.closeJournal(), h.store.backend.remove(h.id), h.letGo())
	})
}

// Release lets others acquire the session. A second call does nothing.
func (h *Session) Release() error {
	err := h.do("release", func() error { return errors.Join(h.closeJournal(), h.letGo()) })
	if errors.Is(err, ErrClosed) {
		return nil
	}
	// Some clients never list or load, and their manifests must not grow for ever.
	h.store.backend.tidy(math.MaxInt64)
	return err
}

func (h *Session) letGo() error {
	h.store.mu.Lock()
	defer h.store.mu.Unlock()
	release := h.release
	h.release = nil
	delete(h.store.held, h.id)
	return release()
}
