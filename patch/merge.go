package patch

import (
	"errors"
	"fmt"
	"slices"
)

// ErrConflict means that two edits change the same lines in different ways.
var ErrConflict = errors.New("conflicting changes")

// Merge returns base with both the changes that made ours and those that made
// theirs. Changes to different lines merge, even adjacent ones, and a change
// that both sides made is made once. Different changes to one line, or different
// insertions at one place, give an error that wraps [ErrConflict] and names the
// line in base. The byte order mark and the final newline merge on their own,
// apart from the first and last lines.
func Merge(base, ours, theirs string) (string, error) {
	if ours == base {
		return theirs, nil
	}
	if theirs == base || theirs == ours {
		return ours, nil
	}
	baseBOM, base := cutBOM(base)
	ourBOM, ours := cutBOM(ours)
	theirBOM, theirs := cutBOM(theirs)

	// With every line ended, no insertion can run into the line above it.
	eol := firstEnding(base, ours, theirs)
	lines := terminate(split(base), eol)
	edits, err := interleave(diff(lines, terminate(split(ours), eol)), diff(lines, terminate(split(theirs), eol)))
	if err != nil {
		return "", err
	}
	merged := splice(lines, edits)
	open := func(text string) bool { return unterminated(text) || text == "" && unterminated(base) }
	if changedOf(open(base), open(ours), open(theirs)) {
		merged = unterminate(merged)
	}
	return changedOf(baseBOM, ourBOM, theirBOM) + merged, nil
}

// changedOf returns whichever of ours and theirs differs from base.
func changedOf[T comparable](base, ours, theirs T) T {
	if ours != base {
		return ours
	}
	return theirs
}

// interleave puts two lists of edits to one text in one order.
func interleave(ours, theirs []edit) ([]edit, error) {
	var all []edit
	for len(ours) > 0 && len(theirs) > 0 {
		switch a, b := ours[0], theirs[0]; {
		case a.includes(b):
			theirs = theirs[1:]
		case b.includes(a):
			ours = ours[1:]
		case a.precedes(b):
			all, ours = append(all, a), ours[1:]
		case b.precedes(a):
			all, theirs = append(all, b), theirs[1:]
		default:
			return nil, fmt.Errorf("%w at line %d", ErrConflict, max(a.start, b.start)+1)
		}
	}
	return slices.Concat(all, ours, theirs), nil
}

// precedes reports whether e lies wholly above other. Two insertions at one
// place have no order.
func (e edit) precedes(other edit) bool { return e.end <= other.start && e.start < other.end }

// includes reports whether making e also makes part: they are the same change,
// or e is that change run together with one next to it.
func (e edit) includes(part edit) bool {
	if part.start < e.start || e.end < part.end {
		return false
	}
	n, spare := len(part.lines), len(e.lines)-len(part.lines)
	if spare == 0 {
		sameLines := part.start == e.start && part.end == e.end
		return (sameLines || n == 0) && slices.Equal(e.lines, part.lines)
	}
	// Only for an insertion, or a line-for-line change, is it plain which of
	// e's lines should be the same.
	if replaced := part.end - part.start; spare < 0 || replaced != 0 && replaced != n {
		return false
	}
	return part.start == e.start && slices.Equal(e.lines[:n], part.lines) ||
		part.end == e.end && slices.Equal(e.lines[spare:], part.lines)
}
