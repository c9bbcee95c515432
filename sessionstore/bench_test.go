package sessionstore

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func sampleID(i int) string { return fmt.Sprintf("019b7c00-0000-7000-8000-%012d", i) }

const sampleMicros = 1767e12

// sampleManifest has a line for each session: ours, or the fork's, whose order
// says nothing about time.
func sampleManifest(t testing.TB, sessions int, fork bool) string {
	random := rand.New(rand.NewPCG(1, 0))
	var text strings.Builder
	for i := range sessions {
		id := sampleID(i)
		micros := sampleMicros + int64(i)*1e6
		if fork {
			micros = sampleMicros + random.Int64N(1e13)
		}
		l := line(t, Record{
			SessionID: id, ConversationID: id, Cwd: fmt.Sprint("/home/dev/project-", i%100),
			RolloutPath: "/home/dev/.codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-" + id + ".jsonl",
			ModelID:     "gpt-5.5/high", ModeID: "auto", ReasoningEffort: "high", Title: "Fix the parser's handling of empty input",
		}, micros)
		if fork {
			l = strings.Replace(l, fmt.Sprint(`"last_updated_us":`, micros), `"mcp_servers":[]`, 1)
		}
		text.WriteString(l)
	}
	return text.String()
}

// Each operation opens its own store, as a new process would.
func BenchmarkManifest(b *testing.B) {
	for _, sessions := range []int{1000, 100_000} {
		ours, fork := sampleManifest(b, sessions, false), sampleManifest(b, sessions, true)
		page := func(cwd, cursor string) func(*testing.B, *Store) {
			return func(b *testing.B, s *Store) {
				_, _, err := s.List(cwd, cursor, DefaultLimit)
				check(b, err)
			}
		}
		for _, c := range []struct {
			name, manifest string
			reset          bool // Each run meets the manifest for the first time.
			run            func(*testing.B, *Store)
		}{
			{"first-page", ours, false, page("", "")},
			{"first-page-of-a-folder", ours, false, page("/home/dev/project-7", "")},
			{"last-page", ours, false, page("", rank{sampleMicros + 50e6, "0"}.cursor())},
			{"page-of-the-forks", fork, false, page("", "")},
			{"first-ever-page-of-the-forks", fork, true, page("", "")},
			{"page-when-compaction-is-due", ours + ours, true, page("", "")},
			{"release-that-compacts", ours + ours, true, func(b *testing.B, s *Store) { check(b, acquire(b, s, "new").Release()) }},
			{"get-newest", ours, false, func(b *testing.B, s *Store) { get(b, s, sampleID(sessions-1)) }},
			{"get-oldest", ours, false, func(b *testing.B, s *Store) { get(b, s, sampleID(0)) }},
			{"acquire-put-release", ours, false, func(b *testing.B, s *Store) { put(b, s, Record{SessionID: "new"}) }},
			{"delete", ours, true, func(b *testing.B, s *Store) { check(b, acquire(b, s, sampleID(1)).Delete()) }},
		} {
			b.Run(fmt.Sprint(sessions, "/", c.name), func(b *testing.B) {
				s := storeWith(b, c.manifest)
				put(b, s, Record{SessionID: "new"}) // Leaves the manifest synced and counted.
				for b.Loop() {
					if c.reset {
						b.StopTimer()
						check(b, os.RemoveAll(filepath.Join(s.dir, ownFolder)))
						writeFile(b, manifestOf(s), c.manifest)
						b.StartTimer()
					}
					c.run(b, Open(s.dir))
				}
			})
		}
	}
}
