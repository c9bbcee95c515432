package patch

import (
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// An edit replaces lines start to end, exclusive, with other lines.
type edit struct {
	start, end int
	lines      []string
}

// A pair is the index of one line on each side of a change.
type pair struct{ old, new int }

// splice joins lines with the edits made, which are in order and do not overlap.
func splice(lines []string, edits []edit) string {
	var parts [][]string
	at := 0
	for _, e := range edits {
		parts, at = append(parts, lines[at:e.start], e.lines), e.end
	}
	parts = append(parts, lines[at:])
	size := 0
	for _, part := range parts {
		for _, line := range part {
			size += len(line)
		}
	}
	var out strings.Builder
	out.Grow(size)
	for _, part := range parts {
		for _, line := range part {
			out.WriteString(line)
		}
	}
	return out.String()
}

// searchDepth is how many changed lines package lcs follows from each end of
// its input. That keeps it linear, but it reports all that lies beyond as one
// change, which would cost Merge false conflicts and Conform line endings.
const searchDepth = 50

// diff returns the edits that turn a into b, in order, no two of them touching.
func diff(a, b []string) []edit {
	changes := lcs.DiffLines(a, b)
	changed := 0
	for _, d := range changes {
		changed += width(d)
	}
	if changed > searchDepth {
		changes = diffLarge(a, b, changes)
	}
	var edits []edit
	for _, d := range settle(a, b, changes) {
		edits = append(edits, edit{d.Start, d.End, b[d.ReplStart:d.ReplEnd]})
	}
	return edits
}

func width(d lcs.Diff) int { return d.End - d.Start + d.ReplEnd - d.ReplStart }

// diffLarge improves on rough, a diff that may have run out of depth. It leaves
// out the lines that only one side has, pins those that each side has once, as
// patience diff does, and searches only between the pins.
func diffLarge(a, b []string, rough []lcs.Diff) []lcs.Diff {
	first, last := rough[0], rough[len(rough)-1]
	if len(rough) == 1 && (first.Start == first.End || first.ReplStart == first.ReplEnd) {
		return rough
	}
	type tally struct{ inA, inB, atB int }
	ids := make(map[string]rune, last.End-first.Start)
	var tallies []tally
	var x, y sequence
	for i := first.Start; i < last.End; i++ {
		id, ok := ids[a[i]]
		if !ok {
			id = rune(len(tallies))
			ids[a[i]], tallies = id, append(tallies, tally{})
		}
		tallies[id].inA++
		x.add(id, i)
	}
	for j := first.ReplStart; j < last.ReplEnd; j++ {
		if id, ok := ids[b[j]]; ok {
			tallies[id].inB++
			tallies[id].atB = len(y.ids)
			y.add(id, j)
		}
	}
	var shared sequence
	var unique []pair
	for i, id := range x.ids {
		t := tallies[id]
		if t.inA == 1 && t.inB == 1 {
			unique = append(unique, pair{len(shared.ids), t.atB})
		}
		if t.inB > 0 {
			shared.add(id, x.lines[i])
		}
	}

	var changes []lcs.Diff
	next := pair{first.Start, first.ReplStart}
	keepLine := func(p pair) {
		if p != next {
			changes = append(changes, lcs.Diff{Start: next.old, End: p.old, ReplStart: next.new, ReplEnd: p.new})
		}
		next = pair{p.old + 1, p.new + 1}
	}
	keep := func(p pair) { keepLine(pair{shared.lines[p.old], y.lines[p.new]}) }
	var from pair
	for _, pin := range longestRising(unique) {
		align(shared.ids, y.ids, from, pin, keep)
		keep(pin)
		from = pair{pin.old + 1, pin.new + 1}
	}
	align(shared.ids, y.ids, from, pair{len(shared.ids), len(y.ids)}, keep)
	keepLine(pair{last.End, last.ReplEnd})
	return changes
}

// A sequence is some of a text's lines. Equal lines have one id, which is a
// rune only because that is the kind of number that package lcs compares.
type sequence struct {
	ids   []rune
	lines []int
}

func (s *sequence) add(id rune, line int) {
	s.ids, s.lines = append(s.ids, id), append(s.lines, line)
}

// align calls keep, in order, for the elements that a and b have in common
// between two places. It searches again wherever a search ran out of depth.
func align(a, b []rune, from, to pair, keep func(pair)) {
	if from.old == to.old || from.new == to.new {
		return
	}
	x, y := a[from.old:to.old], b[from.new:to.new]
	at := from
	keepUpTo := func(old int) {
		for ; at.old < old; at = (pair{at.old + 1, at.new + 1}) {
			keep(at)
		}
	}
	if !slices.Equal(x, y) {
		for _, d := range lcs.DiffRunes(x, y) {
			keepUpTo(from.old + d.Start)
			end := pair{from.old + d.End, from.new + d.ReplEnd}
			if w := width(d); searchDepth < w && w < len(x)+len(y) {
				align(a, b, at, end, keep)
			}
			at = end
		}
	}
	keepUpTo(to.old)
}

// longestRising returns the most pairs, of those given in order of old, that
// are in order of new too.
func longestRising(pairs []pair) []pair {
	var tails []int // tails[n] ends the best run of n+1 pairs so far
	previous := make([]int, len(pairs))
	for i, p := range pairs {
		n := len(tails)
		if n == 0 || pairs[tails[n-1]].new < p.new {
			tails = append(tails, i)
		} else {
			n, _ = slices.BinarySearchFunc(tails, p.new, func(t, v int) int { return pairs[t].new - v })
			tails[n] = i
		}
		if n > 0 {
			previous[i] = tails[n-1]
		}
	}
	run := make([]pair, len(tails))
	for n := len(tails) - 1; n >= 0; n-- {
		run[n] = pairs[tails[n]]
		if n > 0 {
			tails[n-1] = previous[tails[n]]
		}
	}
	return run
}
