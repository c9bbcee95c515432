package sessionstore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// RestoreTranscript makes all of the session's transcripts exist in their
// places under codexHome/sessions, and returns the path of the one that
// rec.RolloutPath names, or "" if that is empty.
//
// The history is that of the first copy found: the mirror, the one in the store's
// folder, or rec.RolloutPath itself. Any copy that goes on from there wins, the one
// already in place too. If the main transcript has no copy, the error is ErrNoTranscript.
func (h *Session) RestoreTranscript(rec Record, codexHome string) (path string, err error) {
	err = h.do("restore the transcripts of", func() error {
		headers, err := h.mirrorHeaders()
		if err != nil {
			return err
		}
		sessions := filepath.Join(codexHome, "sessions")
		var main string
		if rec.RolloutPath != "" {
			if main, err = placeOf(rec.RolloutPath); err != nil {
				return err
			}
		}
		for place, header := range headers {
			if place == main {
				continue
			}
			if err := h.restore(sessions, place, header.Inside); err != nil && !errors.Is(err, ErrNoTranscript) {
				return err
			}
		}
		if main == "" {
			return nil
		}
		if err := h.restore(sessions, main, headers[main].Inside, rec.RolloutPath); err != nil {
			return err
		}
		path = filepath.Join(sessions, main)
		return nil
	})
	return path, err
}

// Transcripts returns the places, each YYYY/MM/DD/NAME, of the transcripts that were saved.
func (h *Session) Transcripts() (places []string, err error) {
	err = h.do("list the transcripts of", func() error {
		headers, err := h.mirrorHeaders()
		places = slices.Sorted(maps.Keys(headers))
		return err
	})
	return places, err
}

// RemoveTranscripts removes the session's transcripts from codexHome/sessions
// and from the store's folder. Call it before Delete, which forgets their places.
func (h *Session) RemoveTranscripts(rec Record, codexHome string) error {
	return h.do("remove the transcripts of", func() error {
		headers, err := h.mirrorHeaders()
		all := slices.Collect(maps.Values(headers))
		if main, err := placeOf(rec.RolloutPath); err == nil {
			all = append(all, mirrorHeader{Place: main})
		}
		for _, header := range all {
			paths := []string{filepath.Join(codexHome, "sessions", header.Place)}
			if h.store.dir != "" {
				paths = append(paths, filepath.Join(h.store.dir, cmp.Or(header.Inside, header.Place)))
			}
			for _, path := range paths {
				if failure := os.Remove(path); !errors.Is(failure, fs.ErrNotExist) {
					err = errors.Join(err, failure)
				}
			}
		}
		return err
	})
}

// mirrorHeaders returns the headers of the session's undamaged mirrors, by place.
func (h *Session) mirrorHeaders() (map[string]mirrorHeader, error) {
	if h.store.dir == "" {
		return nil, nil
	}
	dir := sessionDir(h.store.dir, h.id)
	files, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	headers := map[string]mirrorHeader{}
	for _, file := range files {
		if !strings.HasSuffix(file.Name(), mirrorSuffix) {
			continue
		}
		m, err := openMirror(filepath.Join(dir, file.Name()))
		if errors.Is(err, errBadMirror) {
			continue
		}
		if err != nil {
			return nil, err
		}
		closeQuietly(m.file)
		headers[m.header.Place] = m.header
	}
	return headers, nil
}

// restore brings sessions/place up to date with the mirror, a file in the store's folder, or one of others.
// Length alone cannot choose: a machine that died in a long turn has more bytes than one that then finished a short one.
func (h *Session) restore(sessions, place, inside string, others ...string) error {
	var best *io.SectionReader
	var problems []error // They matter only if no copy can be read.
	offer := func(all *io.SectionReader, err error) (taken bool) {
		if err == nil {
			all, err = wholeLines(all)
		}
		if taken = err == nil && all.Size() > 0; taken && best != nil {
			taken, err = isPrefix(best, all)
		}
		if taken {
			best = all
		} else if !errors.Is(err, fs.ErrNotExist) {
			problems = append(problems, err)
		}
		return taken
	}
	if h.store.dir != "" {
		m, err := openMirror(h.mirrorPath(place))
		defer closeQuietly(m.file)
		offer(m.body, err)
		others = append(others, filepath.Join(h.store.dir, cmp.Or(inside, place)))
	}
	inPlace := false
	for _, path := range append(others, filepath.Join(sessions, place)) {
		f, all, err := openContents(path)
		defer closeQuietly(f)
		inPlace = offer(all, err)
	}
	if best == nil {
		return errors.Join(append([]error{fmt.Errorf("%s: %w", place, ErrNoTranscript)}, problems...)...)
	}
	if inPlace {
		return nil
	}
	return h.writeTranscript(sessions, place, best)
}

// writeTranscript writes in place, so a kill leaves no stray file among Codex's,
// only a short one for the next restore.
func (h *Session) writeTranscript(sessions, place string, source *io.SectionReader) error {
	if err := makeDir(sessions); err != nil {
		return err
	}
	root, err := os.OpenRoot(sessions) // Not even a symbolic link leads out of it.
	if err != nil {
		return err
	}
	defer closeQuietly(root)
	if err := root.MkdirAll(filepath.Dir(place), dirPerm); err != nil {
		return err
	}
	f, err := root.OpenFile(place, os.O_RDWR|os.O_CREATE, filePerm)
	if err != nil {
		return err
	}
	offset, err := h.reusable(f, place, source)
	if err == nil {
		err = f.Truncate(offset)
	}
	if err == nil {
		_, err = io.Copy(io.NewOffsetWriter(f, offset), from(source, offset))
	}
	return syncAndClose(f, err)
}

// reusable returns how many of source's bytes f has already. If f has other
// bytes, which are about to be overwritten, it keeps them beside the mirror.
func (h *Session) reusable(f *os.File, place string, source *io.SectionReader) (int64, error) {
	old, err := contents(f)
	if err != nil {
		return 0, err
	}
	if ok, err := isPrefix(old, source); ok || err != nil {
		return old.Size(), err
	}
	if h.store.dir == "" {
		return 0, fmt.Errorf("%s holds another history, and is left as it is", f.Name())
	}
	if err := makeDir(sessionDir(h.store.dir, h.id)); err != nil {
		return 0, err
	}
	return 0, replaceFile(h.mirrorPath(place)+".displaced", func(w io.Writer) error {
		_, err := io.Copy(w, old)
		return err
	})
}
