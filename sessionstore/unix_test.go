//go:build unix

package sessionstore

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

func TestEverythingIsPrivate(t *testing.T) {
	s := storeWith(t, readFile(t, forkManifest))
	check(t, os.Chmod(manifestOf(s), 0o644))
	h := acquire(t, s, "id")
	check(t, h.Put(Record{}))
	check(t, h.Append([]byte(`1`)))
	save(t, h, transcriptIn(t.TempDir(), samplePlace), "1\n")
	_, err := h.RestoreTranscript(Record{RolloutPath: "/gone/" + samplePlace}, filepath.Join(s.dir, "home"))
	check(t, err)
	private := func() {
		for path := range tree(t, s.dir) {
			info, err := os.Stat(filepath.Join(s.dir, path))
			check(t, err)
			if info.Mode().Perm()&0o077 != 0 {
				t.Errorf("%s is %v", path, info.Mode())
			}
		}
	}
	private()
	check(t, acquire(t, s, "c-oldest").Delete())
	private()
}

func TestRestoreFollowsNoLinkOutAndWaitsForNoPipe(t *testing.T) {
	h := acquire(t, newStore(t), "id")
	home, outside := t.TempDir(), t.TempDir()
	rec := Record{RolloutPath: transcriptIn(t.TempDir(), samplePlace)}
	writeFile(t, rec.RolloutPath, "1\n")
	check(t, os.Mkdir(filepath.Join(home, "sessions"), 0o700))
	check(t, os.Symlink(outside, transcriptIn(home, "2026")))
	if _, err := h.RestoreTranscript(rec, home); err == nil {
		t.Error("restored through a link")
	}
	equal(t, tree(t, outside), map[string]string{})

	check(t, os.Remove(rec.RolloutPath))
	check(t, syscall.Mkfifo(rec.RolloutPath, 0o600))
	_, err := h.RestoreTranscript(rec, t.TempDir())
	wantErr(t, err, ErrNoTranscript)
}

func TestTemporaryHasNoFiles(t *testing.T) {
	path, temp := transcriptIn(t.TempDir(), samplePlace), t.TempDir()
	t.Setenv("TMPDIR", temp)
	s, err := Temporary()
	check(t, err)
	h := acquire(t, s, "id")
	check(t, h.Put(Record{}))
	check(t, h.Append([]byte(`1`)))
	save(t, h, path, "1\n")
	equal(t, tree(t, temp), map[string]string{})
	check(t, s.Close())

	t.Setenv("TMPDIR", filepath.Join(temp, "missing"))
	_, err = Temporary()
	wantErr(t, err, fs.ErrNotExist)
}
