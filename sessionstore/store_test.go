package sessionstore

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

func eachKind(t *testing.T, test func(*testing.T, *Store)) {
	t.Run("folder", func(t *testing.T) { test(t, newStore(t)) })
	t.Run("temporary", func(t *testing.T) {
		s, err := Temporary()
		check(t, err)
		test(t, s)
		check(t, s.Close())
	})
}

func TestLifecycle(t *testing.T) {
	eachKind(t, func(t *testing.T, s *Store) {
		want := Record{
			SessionID: "one", ConversationID: "thread", RolloutPath: "/r", Cwd: `C:\wörk "x"`,
			ModelID: "m/high", ModeID: "auto", ReasoningEffort: "high", Title: "a\nb <c>", Fast: true,
			CollaborationMode: "plan", WebSearch: "live", AdditionalDirectories: []string{"/a", "/b"},
			SystemPrompt: strings.Repeat("long ", blockSize),
		}
		h := acquire(t, s, "one")
		_, err := s.Acquire("one")
		wantErr(t, err, ErrBusy)
		equal(t, entries(t, h), nil)
		before := time.Now().Unix()
		check(t, h.Put(Record{Title: "superseded"}))
		check(t, h.Put(want))
		check(t, h.Append([]byte(`1`), []byte(`{"a":2}`)))
		check(t, h.Sync())
		check(t, h.Release())
		check(t, h.Release())
		wantErr(t, h.Put(want), ErrClosed)
		wantErr(t, h.Delete(), ErrClosed)
		put(t, s, Record{SessionID: "two", Cwd: "/two"})

		got := get(t, s, "one")
		if got.LastUpdated < before {
			t.Errorf("stamped %d, before %d", got.LastUpdated, before)
		}
		want.Version, want.LastUpdated = Version, got.LastUpdated
		equal(t, got, want)
		equal(t, ids(listAll(t, s, "", 1)), []string{"two", "one"})
		equal(t, ids(listAll(t, s, "/two/", 0)), []string{"two"})

		h = acquire(t, s, "one")
		check(t, h.Append([]byte(`3`)))
		equal(t, entries(t, h), []string{`1`, `{"a":2}`, `3`})
		check(t, h.Delete())
		_, err = s.Get("one")
		wantErr(t, err, ErrNotFound)
		h = acquire(t, s, "one")
		equal(t, entries(t, h), nil)

		check(t, s.Close())
		wantErr(t, h.Append([]byte(`4`)), ErrClosed)
		_, err = s.Acquire("three")
		wantErr(t, err, ErrClosed)
	})
}

func TestUnusedStoreLeavesNothing(t *testing.T) {
	s := newStore(t)
	_, err := s.Get("x")
	wantErr(t, err, ErrNotFound)
	equal(t, listAll(t, s, "", 0), nil)
	_, err = os.Stat(s.dir)
	wantErr(t, err, fs.ErrNotExist)

	h := acquire(t, s, "x")
	equal(t, entries(t, h), nil)
	check(t, h.Release())
	check(t, acquire(t, s, "y").Delete())
	equal(t, tree(t, s.dir), map[string]string{})
}

func TestAnyIDIsSafe(t *testing.T) {
	s := newStore(t)
	all := []string{"../../out", "/abs", ".", "..", `a\b`, "NUL", "nul", "a\x00b", "a\nb", `"`, "*", "<é😀>", "\ufffd", strings.Repeat("x", 5000)}
	for i, id := range all {
		h := acquire(t, s, id)
		check(t, h.Put(Record{Title: id}))
		check(t, h.Append(fmt.Append(nil, i)))
		equal(t, entries(t, h), []string{fmt.Sprint(i)})
	}
	for _, id := range []string{"", "\xff"} {
		if acquire(t, s, id).Put(Record{}) == nil {
			t.Errorf("stored the id %q, which no line can hold", id)
		}
	}
	if acquire(t, s, "mine").Put(Record{SessionID: "."}) == nil {
		t.Error("stored a record of a session that is held elsewhere")
	}
	for _, id := range all {
		equal(t, get(t, s, id).Title, id)
	}
	slices.Reverse(all)
	equal(t, ids(listAll(t, s, "", 1)), all)
	for path := range tree(t, filepath.Dir(s.dir)) {
		if !strings.HasPrefix(path, "store/") {
			t.Errorf("wrote %s", path)
		}
	}
}

// Release removes the lock file and its folder under the feet of other claimants.
func TestOneHolderAtATime(t *testing.T) {
	dir := t.TempDir()
	var holders atomic.Int32
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			s := Open(dir)
			for range 200 {
				h, err := s.Acquire("same")
				if err != nil {
					if !errors.Is(err, ErrBusy) {
						t.Error(err)
					}
					continue
				}
				holders.Add(1)
				if _, err := os.Stat(sessionDir(dir, "same") + ".lock"); err != nil || holders.Load() != 1 {
					t.Errorf("%d holders, lock file: %v", holders.Load(), err)
				}
				holders.Add(-1)
				if err := h.Release(); err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}

func TestDeleteLeavesNothing(t *testing.T) {
	const unknown = "{\"kind\":\"unknown\"}\n"
	s := storeWith(t, unknown)
	put(t, s, Record{SessionID: "kept"})
	want := tree(t, s.dir)

	path := transcriptIn(t.TempDir(), samplePlace)
	writeFile(t, path, "\"gone\"\n")
	h := acquire(t, s, "gone-id")
	check(t, h.Put(Record{Title: "gone-title", Cwd: "/gone"}))
	appendFile(t, manifestOf(s), `{"version":1,"session_id":"gone-id","cwd":"/gone","title":"gone-to`)
	check(t, h.Put(Record{Title: "gone-again"}))
	check(t, h.Append([]byte(`"gone"`)))
	check(t, h.SaveTranscript(path))
	writeFile(t, manifestOf(s)+tempSuffix, "gone: left by an interrupted compaction")
	check(t, h.Delete())

	got := tree(t, s.dir)
	delete(got, ownFolder+"/"+liveName)
	equal(t, got, want)
	equal(t, readFile(t, path), "\"gone\"\n")
}

func TestJournal(t *testing.T) {
	s := newStore(t)
	path := filepath.Join(sessionDir(s.dir, "id"), "journal")
	large := `"` + strings.Repeat("x", 3<<20) + `"`
	h := acquire(t, s, "id")
	check(t, h.Append([]byte(`1`), []byte(large)))
	for _, bad := range []string{"", "{\n}", "{", "text"} {
		if h.Append([]byte(`"not added"`), []byte(bad)) == nil {
			t.Errorf("appended %q", bad)
		}
	}
	check(t, h.Release())

	// The first tail is valid JSON, but not what was being written.
	want := []string{`1`, large}
	for _, torn := range []string{`123`, large[:100_000]} {
		appendFile(t, path, torn)
		h = acquire(t, s, "id")
		equal(t, entries(t, h), want)
		check(t, h.Append([]byte(`2`)))
		want = append(want, `2`)
		equal(t, readFile(t, path), strings.Join(want, "\n")+"\n")
		check(t, h.Release())
	}

	writeFile(t, path, "\ufeff1\r\n\r\n{damaged\n2\n")
	h = acquire(t, s, "id")
	var got []string
	for entry, err := range h.Entries() {
		if err != nil {
			wantErr(t, err, ErrDamaged)
			entry = []byte(err.Error())
		}
		got = append(got, string(entry))
		check(t, h.Append([]byte(`"not seen by this loop"`)))
	}
	equal(t, got, []string{`1`, `session "id": damaged journal entry on line 3`, `2`})
}
