package sessionstore

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"

	fastjson "github.com/go-json-experiment/json/v1"
)

// Append adds entries to the session's journal. Each must be JSON on one line.
// On an error, none is added. Once Append returns they survive a kill; only
// Sync makes them survive a loss of power.
func (h *Session) Append(entries ...[]byte) error {
	return h.do("append to the journal of", func() error {
		size := 0
		for i, entry := range entries {
			if bytes.ContainsAny(entry, "\r\n") || !fastjson.Valid(entry) {
				return fmt.Errorf("entry %d is not one line of JSON", i+1)
			}
			size += len(entry) + 1
		}
		if size == 0 {
			return nil
		}
		if err := h.openJournal(true); err != nil {
			return err
		}
		if err := h.cutTornTail(); err != nil {
			return err
		}
		// Small entries share a write; a large one is not copied.
		w := bufio.NewWriterSize(io.NewOffsetWriter(h.journal, h.end), min(size, blockSize))
		for _, entry := range entries {
			_, _ = w.Write(entry) // Flush reports the first error.
			_ = w.WriteByte('\n')
		}
		if err := w.Flush(); err != nil {
			h.torn = true
			return errors.Join(err, h.cutTornTail())
		}
		h.end += int64(size)
		return nil
	})
}

// Sync puts the journal's entries on the disk.
func (h *Session) Sync() error {
	return h.do("sync the journal of", func() error {
		if h.journal == nil || h.store.dir == "" {
			return nil
		}
		return h.journal.Sync()
	})
}

// Entries streams the journal as it is when the loop starts, oldest entry first.
// The caller may keep the entries, and may append meanwhile. A torn last entry
// is left out. A damaged one yields ErrDamaged, after which the loop may go on;
// any other error ends it.
func (h *Session) Entries() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		var r *bufio.Reader
		err := h.do("read the journal of", func() error {
			err := h.openJournal(false)
			r = bufio.NewReaderSize(io.NewSectionReader(h.journal, 0, h.end), blockSize)
			return err
		})
		for number := 1; err == nil; number++ {
			var line []byte
			line, err = r.ReadBytes('\n')
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
			if err != nil || len(line) == 0 {
				continue
			}
			var damage error
			if !fastjson.Valid(line) {
				line, damage = nil, fmt.Errorf("session %q: %w on line %d", h.id, ErrDamaged, number)
			}
			if !yield(line, damage) {
				return
			}
		}
		if !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist) {
			yield(nil, err)
		}
	}
}

func (h *Session) openJournal(create bool) error {
	if h.journal != nil {
		return nil
	}
	f, err := h.store.backend.openJournal(h.id, create)
	if err != nil {
		return err
	}
	all, err := contents(f)
	var whole *io.SectionReader
	if err == nil {
		whole, err = wholeLines(all)
	}
	if err != nil {
		return errors.Join(err, h.store.backend.closeJournal(f))
	}
	h.journal, h.end, h.torn = f, whole.Size(), whole.Size() < all.Size()
	return nil
}

func (h *Session) cutTornTail() error {
	if !h.torn {
		return nil
	}
	err := h.journal.Truncate(h.end)
	h.torn = err != nil
	return err
}

func (h *Session) closeJournal() error {
	f := h.journal
	if f == nil {
		return nil
	}
	h.journal = nil
	return h.store.backend.closeJournal(f)
}
