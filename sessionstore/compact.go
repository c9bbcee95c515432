package sessionstore

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
)

const (
	// minTidySize spares small manifests, which cost nothing to scan.
	minTidySize = 256 << 10
	// maxReadTidySize is the most that a Get or List, which a user waits for,
	// stops to compact. Larger manifests are left to the next Release.
	maxReadTidySize = 4 << 20
	// liveName holds how many of the manifest's bytes were in use when they were
	// last counted. It is a hint: without it they are counted again.
	liveName = "manifest.live"
)

// tidy compacts the manifest each time that it has doubled, which spreads the
// cost evenly over the lines appended.
func (d *folder) tidy(maxSize int64) {
	info, err := os.Stat(d.manifest())
	if err != nil || info.Size() > maxSize || info.Size() < max(minTidySize, d.nextTidy.Load()) {
		return
	}
	text, _ := os.ReadFile(d.own(liveName))
	if live, err := strconv.ParseInt(string(text), 10, 64); err == nil && info.Size()/2 < live {
		return
	}
	err = d.locked(false, func() error { return d.compact("") })
	if err != nil && !errors.Is(err, ErrBusy) {
		// A full or read-only disk must not slow every call down.
		d.nextTidy.Store(info.Size() + info.Size()/4)
	}
}

// compact drops superseded and blank lines from the manifest, if they are worth
// the rewrite, and all lines of the session purge, if that is not empty. The
// caller holds the lock.
func (d *folder) compact(purge string) error {
	path, err := filepath.EvalSymlinks(d.manifest())
	if err != nil {
		return err
	}
	// An interrupted rewrite may have left a copy of the lines to be purged.
	if err := os.Remove(path + tempSuffix); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	f, all, err := openContents(path)
	if err != nil {
		return err
	}
	defer closeQuietly(f)
	keep, purged, err := linesToKeep(backwards(all), purge)
	if err != nil {
		return err
	}
	var live int64
	for _, at := range keep {
		live += at.end - at.start
	}
	if purged || live < all.Size()/4*3 {
		if err := replaceFile(path, func(w io.Writer) error { return copySpans(w, all, keep) }); err != nil {
			return err
		}
	}
	if err := os.WriteFile(d.own(liveName), strconv.AppendInt(nil, live, 10), filePerm); err != nil {
		d.nextTidy.Store(2 * live)
	}
	return nil
}

// linesToKeep returns, in the file's order, each session's last record and
// every line that this version does not understand.
func linesToKeep(lines scan, purge string) (keep []span, purged bool, err error) {
	seen := idSet{}
	err = lines(func(line string, at span) bool {
		if purge != "" && idOf(line) == purge {
			purged = true
			return true
		}
		if h, ok := parseHead(line); ok && h.version == Version {
			if seen[h.id] {
				return true
			}
			seen.add(h.id)
		}
		keep = append(keep, at)
		return true
	})
	slices.Reverse(keep)
	return keep, purged, err
}

func copySpans(w io.Writer, r io.Reader, spans []span) error {
	in := bufio.NewReaderSize(r, blockSize)
	var offset int64
	for _, at := range spans {
		if _, err := in.Discard(int(at.start - offset)); err != nil {
			return err
		}
		for offset = at.start; offset < at.end; {
			part, err := in.Peek(int(min(at.end-offset, blockSize)))
			if err == nil {
				_, err = w.Write(part)
			}
			if err != nil {
				return err
			}
			_, _ = in.Discard(len(part)) // Cannot fail: Peek buffered it.
			offset += int64(len(part))
		}
	}
	return nil
}
