package patch

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

// awkwardText returns a few lines that repeat, and that match each other
// loosely, with any mix of endings.
func awkwardText(r *rand.Rand) string {
	endings := pick(r, []string{"\n"}, []string{"\r\n"}, []string{"\n", "\r\n", "\r"})
	text := pick(r, "", "", BOM)
	for range r.IntN(9) {
		text += awkwardLine(r) + pick(r, endings...)
	}
	return text + pick(r, "", "", awkwardLine(r))
}

func awkwardLine(r *rand.Rand) string {
	return pick(r, "", "", " ", "a", "a", "a ", "\ta", "b", "c", "a\u00a0", "\u0085b",
		"x-'y' z", "x\u2014\u2018y\u2019\u2003z", `"é"`, "\u201cé\u201d")
}

// numberedLines returns n lines, no two alike.
func numberedLines(n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("line %d of a text of ordinary width\n", i)
	}
	return lines
}

func join(lines []string) string { return strings.Join(lines, "") }

func wrap(body string) string { return beginMarker + "\n" + body + "\n" + endMarker + "\n" }

// updateOf returns the operation that updates a file named f with the given chunks.
func updateOf(tb testing.TB, chunks string) Op {
	tb.Helper()
	ops, err := Parse(wrap(updateHeader + "f\n" + chunks))
	if err != nil {
		tb.Fatalf("Parse(%q): %v", chunks, err)
	}
	return ops[0]
}
