package sessionstore

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
)

const forkManifest = "testdata/fork-manifest.jsonl"

func TestForkManifest(t *testing.T) {
	clean := readFile(t, forkManifest)
	for name, text := range map[string]string{
		"clean":       clean,
		"BOM, CRLF":   "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"blank lines": "\n" + strings.ReplaceAll(clean, "\n", " \n\t\n  "),
		"no newline":  strings.TrimSpace(clean),
		"zeros":       "\x00\x00" + clean + "\x00\x00",
	} {
		t.Run(name, func(t *testing.T) {
			s := storeWith(t, text)
			equal(t, ids(listAll(t, s, "", 1)), []string{"b-newest", "a-middle", "c-oldest"})
			equal(t, ids(listAll(t, s, "/srv/api", 9)), []string{"b-newest", "c-oldest"})
			equal(t, get(t, s, "b-newest").Mode(), "read-only")
			rec := get(t, s, "a-middle")
			equal(t, rec, Record{
				Version: 1, SessionID: "a-middle", ConversationID: "thread-a", Cwd: "/srv/café",
				RolloutPath: "/home/dev/.codex/sessions/2025/11/02/rollout-2025-11-02T09-00-00-thread-a.jsonl",
				ModelID:     "gpt-5.5/high", ReasoningEffort: "high", LastUpdated: 1762074000,
				ApprovalPolicy: "on-request", SandboxPolicy: "workspace-write",
			})

			put(t, s, rec)
			added, ok := strings.CutPrefix(readFile(t, manifestOf(s)), text)
			if !ok || strings.Contains(added, "mcp") {
				t.Errorf("the manifest gained %q", added)
			}
			equal(t, get(t, s, "a-middle").ModeID, "auto")
			equal(t, ids(listAll(t, s, "", 1)), []string{"a-middle", "b-newest", "c-oldest"})
		})
	}
}

func TestImpliedMode(t *testing.T) {
	for _, c := range []struct{ approval, sandbox, want string }{
		{`"never"`, `{"type":"danger-full-access"}`, "full-access"},
		{`"on-request"`, `{"type":"danger-full-access"}`, "auto"},
		{`{"granular":{}}`, `"workspace-write"`, "auto"},
		{`"untrusted"`, `{"type":"workspace-write"}`, "read-only"},
		{`"never"`, `{"type":"read-only"}`, "read-only"},
		{`"never"`, `{"type":"novel"}`, ""},
		{`"never"`, `null`, ""},
		{`7`, `[]`, ""},
	} {
		s := storeWith(t, fmt.Sprintf(`{"session_id":"id","cwd":"/","approval_policy":%s,"sandbox_policy":%s}`, c.approval, c.sandbox))
		if got := get(t, s, "id").Mode(); got != c.want {
			t.Errorf("%s and %s imply %q, want %q", c.approval, c.sandbox, got, c.want)
		}
	}
}

func line(t testing.TB, rec Record, micros int64) string {
	data, err := rec.encode(time.UnixMicro(micros))
	check(t, err)
	return string(data)
}

func TestTornLineCostsOnlyItself(t *testing.T) {
	old := line(t, Record{SessionID: "id", Title: "old"}, 1)
	torn := line(t, Record{SessionID: "id", Title: "new"}, 2)
	s := newStore(t)
	other := acquire(t, s, "other")
	for cut := range len(torn) - 1 {
		writeFile(t, manifestOf(s), old+torn[:cut])
		equal(t, get(t, s, "id").Title, "old")
		check(t, other.Put(Record{}))
		equal(t, ids(listAll(t, s, "", 9)), []string{"other", "id"})
	}
}

func TestSkippedLinesAreReported(t *testing.T) {
	good := line(t, Record{SessionID: "good"}, 1)
	s := storeWith(t, good+"{\"session_id\":\"torn\",\"title\":\"secret\n\nsecret\n")
	var warnings []string
	s.Warn = func(err error) { warnings = append(warnings, err.Error()) }
	get(t, s, "good")
	equal(t, ids(listAll(t, s, "", 0)), []string{"good"})
	_, err := s.Get("torn")
	wantErr(t, err, ErrNotFound)
	equal(t, len(warnings), 2)
	for i, count := range []int{2, 1} {
		want := fmt.Sprintf("skipped %d line(s), the first at byte %d", count, len(good))
		if !strings.Contains(warnings[i], want) || strings.Contains(warnings[i], "secret") {
			t.Errorf("warned %q, want %q", warnings[i], want)
		}
	}
}

func TestCompactionKeepsWhatItDoesNotUnderstand(t *testing.T) {
	odd := line(t, Record{SessionID: "upgraded"}, 1) +
		"{\"version\":2,\"session_id\":\"upgraded\",\"folders\":[]}\n" +
		"{\"session_id\":\"odd\",\"cwd\":\"/\",\"title\":7,\"mode_id\":\"auto\",\"later\":true}\n" +
		"{\"session_id\":\"odd\"}\n{\"session_id\":\"odd\",\"cwd\":\"/torn\n[1]\n\xff\xfe\r\n" +
		"{\"deep\":" + strings.Repeat("[", 2*blockSize) + "\n"
	turn := line(t, Record{SessionID: "busy"}, 2)
	for name, use := range map[string]func(*Store){
		"Get":     func(s *Store) { get(t, s, "busy") },
		"List":    func(s *Store) { listAll(t, s, "", 0) },
		"Release": func(s *Store) { check(t, acquire(t, s, "x").Release()) },
	} {
		t.Run(name, func(t *testing.T) {
			s := storeWith(t, turn+odd+strings.Repeat(turn+"\n", 3000))
			use(s)
			equal(t, readFile(t, manifestOf(s)), odd+turn)
			equal(t, ids(listAll(t, s, "", 0)), []string{"busy", "odd"})
			equal(t, get(t, s, "odd").ModeID, "auto")
			_, err := s.Get("upgraded")
			wantErr(t, err, ErrNewer)
		})
	}
}

func TestCompactionIsRareAndBoundsTheManifest(t *testing.T) {
	s := newStore(t)
	title := strings.Repeat("x", 20_000)
	const sessions = 20
	size, rewrites := 0, 0
	for turn := range 10 * sessions {
		fresh := reopen(t, s.dir)
		put(t, fresh, Record{SessionID: fmt.Sprint(turn % sessions), Title: title})
		now := len(readFile(t, manifestOf(s)))
		if now < size {
			rewrites++
		}
		if size = now; size > (2*sessions+2)*len(title) {
			t.Fatalf("%d bytes after %d turns", size, turn)
		}
	}
	if rewrites > 10 {
		t.Errorf("%d rewrites", rewrites)
	}
}

func TestBadCursor(t *testing.T) {
	for _, cursor := range []string{"?", "12", "MTI", "YTpi", "MTI6"} {
		_, _, err := newStore(t).List("", cursor, 1)
		wantErr(t, err, ErrBadCursor)
	}
}

func TestPagingWhileOthersWrite(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		s := storeWith(t, readFile(t, forkManifest))
		untouched := []string{"b-newest", "a-middle", "c-oldest"}
		remove := func(id string) { untouched = slices.DeleteFunc(untouched, func(x string) bool { return x == id }) }
		for i := range int64(100) {
			id := fmt.Sprint(random.IntN(40))
			appendFile(t, manifestOf(s), line(t, Record{SessionID: id}, 1763e12+i))
			remove(id)
			untouched = slices.Insert(untouched, 0, id)
		}
		var listed []string
		for cursor := ""; ; {
			page, next, err := s.List("", cursor, 1+random.IntN(8))
			check(t, err)
			if listed, cursor = append(listed, ids(page)...), next; next == "" {
				break
			}
			// Deleting also compacts, here at the very line that the cursor came from.
			deleted, updated := listed[len(listed)-1], fmt.Sprint(random.IntN(50))
			check(t, acquire(t, s, deleted).Delete())
			put(t, s, Record{SessionID: updated})
			if !slices.Contains(listed, updated) {
				remove(updated)
			}
		}
		equal(t, listed, untouched)
	}
}

func TestPagingSurvivesAClockSetBack(t *testing.T) {
	var text string
	for i, micros := range []int64{50, 60, 70, 10, 10, 20} {
		text += line(t, Record{SessionID: fmt.Sprint(i)}, micros)
	}
	equal(t, ids(listAll(t, storeWith(t, text), "", 2)), []string{"5", "4", "3", "2", "1", "0"})
}

func textScan(text string) scan {
	return backwards(io.NewSectionReader(strings.NewReader(text), 0, int64(len(text))))
}

func TestBackwardsMatchesForwards(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	lengths := []int{0, 1, 300, blockSize - 2, blockSize - 1, blockSize, 3 * blockSize}
	for range 100 {
		var lines, got []string
		for i := range random.IntN(8) {
			lines = append(lines, strings.Repeat(fmt.Sprint(i), lengths[random.IntN(len(lengths))]))
		}
		text := strings.Join(lines, "\n")
		check(t, textScan(text)(func(line string, at span) bool {
			equal(t, strings.TrimSuffix(text[at.start:at.end], "\n"), line)
			got = append(got, line)
			return true
		}))
		slices.Reverse(got)
		if !slices.Equal(got, strings.Fields(text)) {
			t.Fatalf("wrong lines for a text of %d bytes", len(text))
		}
	}
}

// FuzzManifest checks that, whatever a manifest holds, paging, Get and
// compaction agree about it.
func FuzzManifest(f *testing.F) {
	f.Add(readFile(f, forkManifest))
	f.Add(line(f, Record{SessionID: "a"}, 9) + line(f, Record{SessionID: "b"}, 3) + `{"session_id":"a","cwd":"`)
	f.Add("\ufeff{\"session_id\":\"a\",\"cwd\":\"\",\"last_updated\":9223372036854775807}\r\n{\"version\":2,\"session_id\":\"b\"}")
	f.Fuzz(func(t *testing.T, text string) {
		pages := func(text string, limit int) (all []Record) {
			for cursor := ""; ; {
				after, err := parseCursor(cursor)
				check(t, err)
				page, next, err := list(textScan(text), func(span) {}, "", after, limit)
				check(t, err)
				if all, cursor = append(all, page...), next; next == "" {
					return all
				}
			}
		}
		all := pages(text, math.MaxInt)
		equal(t, pages(text, 1), all)
		for _, want := range all {
			got, err := find(textScan(text), func(span) {}, want.SessionID)
			check(t, err)
			equal(t, got, want)
		}
		keep, _, err := linesToKeep(textScan(text), "")
		check(t, err)
		var compacted strings.Builder
		check(t, copySpans(&compacted, strings.NewReader(text), keep))
		equal(t, pages(compacted.String(), 2), all)
	})
}
