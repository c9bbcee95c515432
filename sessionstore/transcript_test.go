package sessionstore

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const parentPlace = "2025/12/31/rollout-2025-12-31T00-00-00-parent.jsonl"

// restored returns the main transcript as a new machine would get it.
func restored(t testing.TB, h *Session) string {
	t.Helper()
	home := t.TempDir()
	path, err := h.RestoreTranscript(Record{RolloutPath: "/gone/sessions/" + samplePlace}, home)
	check(t, err)
	equal(t, path, transcriptIn(home, samplePlace))
	return readFile(t, path)
}

func save(t testing.TB, h *Session, path, text string) {
	t.Helper()
	writeFile(t, path, text)
	check(t, h.SaveTranscript(path))
}

func TestMirrorFollowsItsSource(t *testing.T) {
	s := newStore(t)
	path := transcriptIn(t.TempDir(), samplePlace)
	wantErr(t, acquire(t, s, "unprompted").SaveTranscript(path), fs.ErrNotExist)
	long := strings.Repeat("filler\n", 5000)
	for _, step := range []struct{ source, want string }{
		{"1\n2\nhalf", "1\n2\n"},
		{"1\n2\nhalf a line\n", "1\n2\nhalf a line\n"},
		{"1\n", "1\n"},
		{"", "1\n"},
		{"a\n" + long + long, "a\n" + long + long},
		{"b\n" + long + long, "b\n" + long + long},
		{"b\n" + long + "inserted\n" + long, "b\n" + long + "inserted\n" + long},
	} {
		h := acquire(t, reopen(t, s.dir), "id")
		save(t, h, path, step.source)
		equal(t, restored(t, h), step.want)
		check(t, h.Release())
	}
}

func TestTornOrDamagedMirrorIsRepaired(t *testing.T) {
	h := acquire(t, newStore(t), "id")
	path := transcriptIn(t.TempDir(), samplePlace)
	save(t, h, path, "1\n")
	appendFile(t, h.mirrorPath(samplePlace), "22")
	equal(t, restored(t, h), "1\n")
	save(t, h, path, "1\n222\n")
	equal(t, restored(t, h), "1\n222\n")

	writeFile(t, h.mirrorPath(samplePlace), `{"version":1,"place":"../../out.jsonl"}`+"\n1\n")
	_, err := h.RestoreTranscript(Record{RolloutPath: "/gone/" + samplePlace}, t.TempDir())
	wantErr(t, err, ErrNoTranscript)
	check(t, h.SaveTranscript(path))
	equal(t, restored(t, h), "1\n222\n")
}

func TestTheFolderAloneIsEnough(t *testing.T) {
	for name, c := range map[string]struct {
		store  string // From Codex's home.
		copies bool
	}{"own folder": {"../store", true}, "default folder": {"sessions", false}, "above the home": {"..", false}} {
		t.Run(name, func(t *testing.T) {
			machine := filepath.Join(t.TempDir(), "machine")
			home := filepath.Join(machine, "home")
			s := reopen(t, filepath.Join(home, c.store))
			h := acquire(t, s, "main")
			rec := Record{RolloutPath: transcriptIn(home, samplePlace)}
			save(t, h, rec.RolloutPath, "child's words\n")
			save(t, h, transcriptIn(home, parentPlace), "parent's words\n")
			check(t, h.Release())
			copied := false
			for path, text := range tree(t, filepath.Join(s.dir, ownFolder)) {
				copied = copied || strings.Contains(text, "words")
				if strings.Contains(path, "rollout") || strings.Contains(path, "main") || strings.Contains(path, ".jsonl") {
					t.Errorf("Codex could take %s for its own", path)
				}
			}
			equal(t, copied, c.copies)

			mounted, newHome := filepath.Join(t.TempDir(), "mounted"), t.TempDir()
			check(t, os.Rename(s.dir, mounted))
			check(t, os.RemoveAll(machine))
			h = acquire(t, reopen(t, mounted), "main")
			path, err := h.RestoreTranscript(rec, newHome)
			check(t, err)
			equal(t, readFile(t, path), "child's words\n")
			equal(t, readFile(t, transcriptIn(newHome, parentPlace)), "parent's words\n")
			check(t, h.RemoveTranscripts(rec, newHome))
			check(t, h.Delete())
			for _, dir := range []string{mounted, newHome} {
				for path, text := range tree(t, dir) {
					if strings.Contains(text, "words") {
						t.Errorf("%s outlived its session", path)
					}
				}
			}
		})
	}
}

func TestRestoreWithoutAMirror(t *testing.T) {
	s := newStore(t)
	h := acquire(t, s, "id")
	path, err := h.RestoreTranscript(Record{}, t.TempDir())
	check(t, err)
	equal(t, path, "")
	rec := Record{RolloutPath: transcriptIn(t.TempDir(), samplePlace)}
	_, err = h.RestoreTranscript(rec, t.TempDir())
	wantErr(t, err, ErrNoTranscript)

	writeFile(t, filepath.Join(s.dir, samplePlace), "1\n")
	path, err = h.RestoreTranscript(Record{RolloutPath: `C:\codex\sessions\` + strings.ReplaceAll(samplePlace, "/", `\`)}, t.TempDir())
	check(t, err)
	equal(t, readFile(t, path), "1\n")

	writeFile(t, rec.RolloutPath, "1\n2\n")
	path, err = h.RestoreTranscript(rec, t.TempDir())
	check(t, err)
	equal(t, readFile(t, path), "1\n2\n")
}

func TestRestoreOverAnExistingCopy(t *testing.T) {
	h := acquire(t, newStore(t), "id")
	home := t.TempDir()
	rec := Record{RolloutPath: transcriptIn(home, samplePlace)}
	save(t, h, rec.RolloutPath, "one\ntwo\n")
	for _, c := range []struct{ existing, want, displaced string }{
		{"", "one\ntwo\n", ""},
		{"one\nt", "one\ntwo\n", ""},
		{"one\ntwo\nthree\n", "one\ntwo\nthree\n", ""},
		{"other\n", "one\ntwo\n", "other\n"},
		{"one\na turn that never ended\n", "one\ntwo\n", "one\na turn that never ended\n"},
	} {
		writeFile(t, rec.RolloutPath, c.existing)
		path, err := h.RestoreTranscript(rec, home)
		check(t, err)
		equal(t, readFile(t, path), c.want)
		if c.displaced != "" {
			equal(t, readFile(t, h.mirrorPath(samplePlace)+".displaced"), c.displaced)
		}
	}
}

func TestRestoreStaysInTheSessionsFolder(t *testing.T) {
	h := acquire(t, newStore(t), "id")
	root := t.TempDir()
	writeFile(t, filepath.Join(root, "from/2026/01/02/x.jsonl"), "x\n")
	before := tree(t, root)
	for _, path := range []string{
		"from/2026/01/02/../02/x.jsonl", "from/2026/01/02/..", `from/2026/01/02/..\..\..\..\x.jsonl`,
		"from/sessions/../../config.toml", "from/2026/01/02/x\x00.jsonl",
	} {
		if got, err := h.RestoreTranscript(Record{RolloutPath: root + "/" + path}, filepath.Join(root, "home")); err == nil {
			t.Errorf("restored %q to %q", path, got)
		}
	}
	equal(t, tree(t, root), before)
}
