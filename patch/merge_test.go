package patch

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMerge(t *testing.T) {
	const conflict = "conflict"
	for _, c := range []struct{ name, base, ours, theirs, want string }{
		{"adjacent lines", "a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"},
		{"an insertion beside a change", "a\nb\n", "a\nx\nb\n", "A\nb\n", "A\nx\nb\n"},
		{"a deletion beside a change", "a\nb\nc\n", "a\nc\n", "a\nb\nC\n", "a\nC\n"},
		{"one change on both sides", "a\nb\nc\n", "A\nb\nC\n", "A\nb\nc\n", "A\nb\nC\n"},
		{"one change and its neighbour", "a\nb\n", "A\nB\n", "A\nb\n", "A\nB\n"},
		{"one insertion and its neighbour", "a\nb\n", "a\nx\nB\n", "a\nx\nb\n", "a\nx\nB\n"},
		{"one deletion and its neighbour", "a\nb\nc\n", "c\n", "a\nc\n", "c\n"},
		{"an insertion that can slide", "a\n\nb\n", "a\n\nx\n\nb\n", "A\n\nx\n\nb\n", "A\n\nx\n\nb\n"},
		{"equal lines", "a\nx\nx\nx\nb\n", "A\nx\ny\nx\nb\n", "a\nx\nx\nz\nB\n", "A\nx\ny\nz\nB\n"},
		{"below an unended line", "a\r\nb", "a\r\nB", "a\r\nb\r\nc", "a\r\nB\r\nc"},
		{"the final newline removed", "a\n", "a", "a\nb\n", "a\nb"},
		{"the final newline added", "a", "a\n", "A", "A\n"},
		{"a BOM added", "a\n", BOM + "a\n", "z\na\n", BOM + "z\na\n"},
		{"above line 1 with a BOM", BOM + "a\n", BOM + "A\n", BOM + "z\na\n", BOM + "z\nA\n"},
		{"not UTF-8", "\xff\nb\n", "\xfe\nb\n", "\xff\nB\n", "\xfe\nB\n"},
		{"one line two ways", "a\n", "b\n", "c\n", conflict},
		{"changed and deleted", "a\nb\n", "b\n", "A\nb\n", conflict},
		{"two insertions at one place", "a\n", "a\nb\n", "a\nc\n", conflict},
		{"an insertion in a deleted block", "a\nb\n", "", "a\nx\nb\n", conflict},
		{"two new files", "", "a\n", "b\n", conflict},
	} {
		for _, sides := range [][2]string{{c.ours, c.theirs}, {c.theirs, c.ours}} {
			got, err := Merge(c.base, sides[0], sides[1])
			if errors.Is(err, ErrConflict) {
				got = conflict
			}
			if got != c.want {
				t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
			}
		}
	}
}

// Each line is changed by at most one side, at sizes on both sides of searchDepth.
func TestMergeAndUndoSeparateChanges(t *testing.T) {
	for seed := range uint64(300) {
		r := seeded(seed)
		base := numberedLines(pick(r, 3, 10, 80, 1000))
		sides := [][]string{slices.Clone(base), slices.Clone(base)}
		both := slices.Clone(base)
		for i := range base {
			if r.IntN(3) == 0 {
				both[i] = strings.Repeat(fmt.Sprintln("new", i), 1+r.IntN(2))
				pick(r, sides...)[i] = both[i]
			}
		}
		bom, eol, cut := pick(r, "", BOM), pick(r, "\n", "\r\n", "\r"), pick(r, "", "\n")
		text := func(lines []string) string {
			return bom + strings.ReplaceAll(strings.TrimSuffix(join(lines), cut), "\n", eol)
		}
		if got, err := Merge(text(base), text(sides[0]), text(sides[1])); got != text(both) {
			t.Fatalf("seed %d: merging gave %q, %v", seed, got, err)
		}
		if got, err := Merge(text(sides[0]), text(base), text(both)); got != text(sides[1]) {
			t.Fatalf("seed %d: undoing gave %q, %v", seed, got, err)
		}
	}
}

// scramble inserts, deletes and moves lines. Those it invents start with tag.
func scramble(r *rand.Rand, lines []string, times int, tag string) []string {
	lines = slices.Clone(lines)
	for n := range times {
		i := r.IntN(len(lines) + 1)
		j := min(i+r.IntN(3), len(lines))
		cut := slices.Clone(lines[i:j])
		lines = slices.Delete(lines, i, j)
		added := pick(r, nil, cut, []string{"0\n"}, []string{fmt.Sprintln(tag, n)})
		lines = slices.Insert(lines, pick(r, i, r.IntN(len(lines)+1)), added...)
	}
	return lines
}

func randomLines(r *rand.Rand, n, kinds int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintln(r.IntN(kinds))
	}
	return lines
}

func TestMergeKeepsEveryNewLine(t *testing.T) {
	for seed := range uint64(5000) {
		r := seeded(seed)
		base := randomLines(r, r.IntN(12), pick(r, 2, 5, 100))
		ours, theirs := scramble(r, base, 2, "new ours"), scramble(r, base, 2, "new theirs")
		got, err := Merge(join(base), join(ours), join(theirs))
		if swapped, err2 := Merge(join(base), join(theirs), join(ours)); swapped != got || (err == nil) != (err2 == nil) {
			t.Fatalf("seed %d: %q, %v one way but %q, %v the other", seed, got, err, swapped, err2)
		}
		for _, line := range slices.Concat(ours, theirs) {
			if err == nil && strings.HasPrefix(line, "new") && strings.Count(got, line) != 1 {
				t.Fatalf("seed %d: %q is not in %q once", seed, line, got)
			}
		}
	}
}

func TestDiffRebuildsTheText(t *testing.T) {
	for seed := range uint64(1000) {
		r := seeded(seed)
		a := randomLines(r, r.IntN(pick(r, 10, 1000)), pick(r, 1, 2, 20, 5000))
		b := scramble(r, a, pick(r, 1, 5, 60, 300), "new")
		edits := diff(a, b)
		if splice(a, edits) != join(b) {
			t.Fatalf("seed %d: the edits do not give the text", seed)
		}
		for i := 1; i < len(edits); i++ {
			if edits[i].start <= edits[i-1].end {
				t.Fatalf("seed %d: edits %d and %d touch", seed, i-1, i)
			}
		}
	}
}

func TestDiffStaysSmallWithNoUniqueLine(t *testing.T) {
	r := seeded(1)
	a := randomLines(r, 20000, 4)
	const times = 400
	changed := 0
	for _, e := range diff(a, scramble(r, a, times, "new")) {
		changed += e.end - e.start + len(e.lines)
	}
	if changed > 4*times {
		t.Errorf("%d changes of at most 4 lines were reported as %d lines", times, changed)
	}
}

func FuzzMerge(f *testing.F) {
	f.Add("a\nb\nc", "A\nb\r\nc", BOM+"a\nb\nc\nd\r")
	f.Fuzz(func(t *testing.T, base, ours, theirs string) {
		if _, err := Merge(base, ours, theirs); err != nil && !errors.Is(err, ErrConflict) {
			t.Fatal(err)
		}
		if got, err := Merge(ours, base, ours); got != base || err != nil {
			t.Fatalf("undoing gave %q, %v", got, err)
		}
		if got := splice(split(base), diff(split(base), split(ours))); got != ours {
			t.Fatalf("the diff gives %q", got)
		}
	})
}
