//go:build linux

package sessionstore

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// bytesRead returns how much this process reads during f.
func bytesRead(t *testing.T, f func()) int {
	count := func() int {
		text, err := os.ReadFile("/proc/self/io")
		if err != nil {
			t.Skip(err)
		}
		n, err := strconv.Atoi(strings.Fields(string(text))[1])
		check(t, err)
		return n
	}
	before := count()
	f()
	return count() - before
}

func TestATurnDoesNotPayForHistory(t *testing.T) {
	s := storeWith(t, sampleManifest(t, 5000, false))
	path := transcriptIn(t.TempDir(), samplePlace)
	h := acquire(t, s, "id")
	save(t, h, path, strings.Repeat("history\n", 1<<18))
	check(t, h.Append([]byte(strings.Repeat("1", 2<<20))))
	check(t, h.Release())
	appendFile(t, path, "turn\n")

	s = reopen(t, s.dir)
	if n := bytesRead(t, func() {
		h = acquire(t, s, "id")
		check(t, h.Append([]byte(`2`)))
		check(t, h.SaveTranscript(path))
		check(t, h.Put(Record{}))
		_, _, err := s.List("", "", 0)
		check(t, err)
	}); n > 2*blockSize {
		t.Errorf("read %d bytes", n)
	}
	equal(t, restored(t, h), readFile(t, path))
}

// noRoom checks that writes fail with want between fill and the call of what it
// returns, lose nothing, and work again afterwards.
func noRoom(t *testing.T, dir string, want error, fill func() (free func())) {
	s := reopen(t, dir)
	large := strings.Repeat("1", 20_000)
	path := transcriptIn(t.TempDir(), samplePlace)
	h := acquire(t, s, "id")
	put(t, s, Record{SessionID: "other", Title: large})
	put(t, s, Record{SessionID: "unwanted"})
	check(t, h.Put(Record{Title: "saved"}))
	check(t, h.Append([]byte(`0`)))
	save(t, h, path, "0\n")
	appendFile(t, path, large+large+"\n")

	free := fill()
	wantErr(t, h.Put(Record{Title: large}), want)
	wantErr(t, h.Append([]byte(`"fits"`), []byte(large+large)), want)
	wantErr(t, h.SaveTranscript(path), want)
	equal(t, get(t, s, "id").Title, "saved")
	equal(t, entries(t, h), []string{`0`})
	equal(t, restored(t, h), "0\n")
	wantErr(t, acquire(t, s, "unwanted").Delete(), want)
	equal(t, ids(listAll(t, s, "", 0)), []string{"id", "unwanted", "other"})

	free()
	check(t, h.Put(Record{Title: "again"}))
	check(t, h.Append([]byte(`2`)))
	check(t, h.SaveTranscript(path))
	check(t, acquire(t, s, "unwanted").Delete())
	equal(t, get(t, s, "id").Title, "again")
	equal(t, ids(listAll(t, s, "", 0)), []string{"id", "other"})
	equal(t, readFile(t, filepath.Join(sessionDir(dir, "id"), "journal")), "0\n2\n")
	equal(t, restored(t, h), readFile(t, path))
}

// The limit is the whole process's, so a child bears it.
func TestFileSizeLimit(t *testing.T) {
	dir := os.Getenv(childDir)
	if dir == "" {
		if out, err := child(t, t.Name(), t.TempDir()).CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	noRoom(t, dir, syscall.EFBIG, func() func() {
		var old syscall.Rlimit
		check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
		check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 15_000, Max: old.Max}))
		return func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }
	})
}

// The disk is mounted in a child's own namespace, and vanishes with the child.
func TestFullDisk(t *testing.T) {
	dir := os.Getenv(childDir)
	if dir == "" {
		cmd := child(t, t.Name(), t.TempDir(), "-test.v")
		cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS}
		out, err := cmd.CombinedOutput()
		if cmd.Process == nil || strings.Contains(string(out), "--- SKIP") {
			t.Skipf("cannot mount a small disk: %v %s", err, out)
		}
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return
	}
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"); err != nil {
		t.Skip(err)
	}
	noRoom(t, dir, syscall.ENOSPC, func() func() {
		filler := filepath.Join(dir, "filler")
		wantErr(t, os.WriteFile(filler, make([]byte, 1<<20), 0o600), syscall.ENOSPC)
		return func() { check(t, os.Remove(filler)) }
	})
}
