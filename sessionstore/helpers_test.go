package sessionstore

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"testing"
)

const samplePlace = "2026/01/02/rollout-2026-01-02T03-04-05-main.jsonl"

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantErr(t testing.TB, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got  %.2000v\nwant %.2000v", got, want)
	}
}

func newStore(t testing.TB) *Store { return reopen(t, filepath.Join(t.TempDir(), "store")) }

// reopen stands for a new process: stores share nothing in memory.
func reopen(t testing.TB, dir string) *Store {
	s := Open(dir)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func manifestOf(s *Store) string { return filepath.Join(s.dir, manifestName) }

func storeWith(t testing.TB, manifest string) *Store {
	s := newStore(t)
	writeFile(t, manifestOf(s), manifest)
	return s
}

func acquire(t testing.TB, s *Store, id string) *Session {
	t.Helper()
	h, err := s.Acquire(id)
	check(t, err)
	return h
}

func put(t testing.TB, s *Store, rec Record) {
	t.Helper()
	h := acquire(t, s, rec.SessionID)
	check(t, errors.Join(h.Put(rec), h.Release()))
}

func get(t testing.TB, s *Store, id string) Record {
	t.Helper()
	rec, err := s.Get(id)
	check(t, err)
	return rec
}

// listAll follows the cursors to the end.
func listAll(t testing.TB, s *Store, cwd string, limit int) (all []Record) {
	t.Helper()
	for cursor := ""; ; {
		page, next, err := s.List(cwd, cursor, limit)
		check(t, err)
		if all, cursor = append(all, page...), next; next == "" {
			return all
		}
	}
}

func ids(records []Record) (ids []string) {
	for _, rec := range records {
		ids = append(ids, rec.SessionID)
	}
	return ids
}

func entries(t testing.TB, h *Session) (all []string) {
	t.Helper()
	for entry, err := range h.Entries() {
		check(t, err)
		all = append(all, string(entry))
	}
	return all
}

func readFile(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	check(t, err)
	return string(data)
}

func writeFile(t testing.TB, path, text string) {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte(text), 0o644))
}

func appendFile(t testing.TB, path, text string) {
	t.Helper()
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	check(t, err)
	_, err = f.WriteString(text)
	check(t, errors.Join(err, f.Close()))
}

// tree returns the contents of the files under dir, by path from dir. Folders
// end in a slash.
func tree(t testing.TB, dir string) map[string]string {
	t.Helper()
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == ".":
		case entry.IsDir():
			files[path+"/"] = ""
		default:
			files[path] = readFile(t, filepath.Join(dir, path))
		}
		return err
	}))
	return files
}

func transcriptIn(home, place string) string { return filepath.Join(home, "sessions", place) }
