package sessionstore

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const mirrorSuffix = ".mirror"

// A mirrorHeader is a mirror's first line. The transcript's bytes follow it.
type mirrorHeader struct {
	Version int `json:"version"`
	// Place is YYYY/MM/DD/NAME, below the sessions folder of Codex's home.
	Place string `json:"place"`
	// Inside is set, and no bytes follow, if the transcript itself lies in the
	// store's folder. It is the path from there.
	Inside string `json:"inside,omitempty"`
}

// placeOf returns the YYYY/MM/DD/NAME.jsonl that ends a transcript's path, which
// may come from another system. The result cannot climb out of a folder.
func placeOf(path string) (string, error) {
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '/' || r == '\\' })
	place := strings.Join(parts[max(0, len(parts)-4):], "/")
	const d = "[0-9]"
	ok, _ := filepath.Match(d+d+d+d+"/"+d+d+"/"+d+d+"/*.jsonl", place)
	if !ok || !filepath.IsLocal(place) {
		return "", fmt.Errorf("%q does not end in YYYY/MM/DD/NAME.jsonl, as a transcript's path does", path)
	}
	return place, nil
}

func (h *Session) mirrorPath(place string) string {
	return filepath.Join(sessionDir(h.store.dir, h.id), key(place)+mirrorSuffix)
}

// SaveTranscript mirrors the whole lines of a transcript into the store, where
// they are on the disk when it returns. A session may mirror any number. Only
// bytes added since the last save are copied, unless the transcript was
// shortened or rewritten. Of a transcript that lies in the store's folder only
// the place is noted. One that does not exist gives fs.ErrNotExist.
func (h *Session) SaveTranscript(path string) error {
	return h.do("save a transcript of", func() error {
		if h.store.dir == "" {
			return nil
		}
		place, err := placeOf(path)
		if err != nil {
			return err
		}
		inside, err := pathInside(h.store.dir, path)
		if err != nil {
			return err
		}
		header := mirrorHeader{Version, place, inside}
		if inside != "" {
			return updateMirror(h.mirrorPath(place), header, io.NewSectionReader(nil, 0, 0))
		}
		f, all, err := openContents(path)
		if err != nil {
			return err
		}
		defer closeQuietly(f)
		source, err := wholeLines(all)
		if err != nil || source.Size() == 0 { // An emptied file is no reason to lose the history.
			return err
		}
		return updateMirror(h.mirrorPath(place), header, source)
	})
}

// pathInside returns the path from dir to path, or "" if that leaves dir.
func pathInside(dir, path string) (string, error) {
	paths := [2]string{dir, path}
	for i, p := range paths {
		p, err := filepath.Abs(p)
		if err == nil {
			paths[i], err = filepath.EvalSymlinks(p)
		}
		if err != nil {
			return "", err
		}
	}
	if rel, err := filepath.Rel(paths[0], paths[1]); err == nil && filepath.IsLocal(rel) {
		return filepath.ToSlash(rel), nil
	}
	return "", nil
}

// updateMirror makes the file at path hold header and source.
func updateMirror(path string, header mirrorHeader, source *io.SectionReader) error {
	old, err := openMirror(path)
	switch {
	case err == nil:
		defer closeQuietly(old.file)
		extends, err := isPrefix(old.body, source)
		if err != nil {
			return err
		}
		if extends && old.header == header {
			return extendMirror(path, from(source, old.body.Size()))
		}
	case !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, errBadMirror):
		return err
	}
	if err := makeDir(filepath.Dir(path)); err != nil {
		return err
	}
	return replaceFile(path, func(w io.Writer) error {
		if err := json.NewEncoder(w).Encode(header); err != nil {
			return err
		}
		_, err := io.Copy(w, source)
		return err
	})
}

// extendMirror, if it is interrupted, leaves a prefix of the transcript, which
// the next save continues.
func extendMirror(path string, added *io.SectionReader) error {
	if added.Size() == 0 {
		return nil
	}
	f, err := openFile(path, os.O_WRONLY|os.O_APPEND)
	if err != nil {
		return err
	}
	_, err = io.Copy(f, added)
	return syncAndClose(f, err)
}

var errBadMirror = errors.New("not a transcript's mirror")

type mirror struct {
	file   *os.File
	header mirrorHeader
	body   *io.SectionReader
}

// openMirror opens a mirror for reading. The caller closes its file.
func openMirror(path string) (mirror, error) {
	f, all, err := openContents(path)
	if err != nil {
		return mirror{}, err
	}
	var header mirrorHeader
	line, err := bufio.NewReader(all).ReadBytes('\n')
	if err == nil || errors.Is(err, io.EOF) {
		err = errBadMirror
		if json.Unmarshal(line, &header) == nil && header.valid() {
			return mirror{f, header, from(all, int64(len(line)))}, nil
		}
	}
	closeQuietly(f)
	return mirror{}, err
}

func (m mirrorHeader) valid() bool {
	place, err := placeOf(m.Place)
	return err == nil && place == m.Place && m.Version == Version && (m.Inside == "" || filepath.IsLocal(m.Inside))
}

// isPrefix reports whether whole starts with part. To cost the same for any
// length of history it compares part's two ends only: a rewrite that changes
// the length of any line shifts the second.
func isPrefix(part, whole *io.SectionReader) (bool, error) {
	size := min(part.Size(), 4<<10)
	if size == 0 || part.Size() > whole.Size() {
		return size == 0, nil
	}
	a, b := make([]byte, size), make([]byte, size)
	for _, offset := range slices.Compact([]int64{0, part.Size() - size}) {
		_, errA := part.ReadAt(a, offset)
		_, errB := whole.ReadAt(b, offset)
		if err := errors.Join(errA, errB); err != nil || !bytes.Equal(a, b) {
			return false, err
		}
	}
	return true, nil
}
