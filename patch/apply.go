package patch

import (
	"fmt"
	"slices"
	"strings"
)

// Codex's words for a chunk that has no place.
const (
	anchorNotFound = "Failed to find context '%s' in %s"
	linesNotFound  = "Failed to find expected lines in %s:\n%s"
)

// Apply returns the file's text after the operation, given its text before.
// An Add gives its own text and a Delete gives "". An Update gives what Codex
// would, repaired as by [Mend]: context and untouched lines keep their bytes,
// and added lines take the file's first line ending.
func (op Op) Apply(old string) (string, error) {
	switch op.Kind {
	case Add:
		return splice(nil, []edit{{lines: withEnding(op.added, "\n")}}), nil
	case Delete:
		return "", nil
	case Update:
		return op.update(old)
	}
	return "", fmt.Errorf("unknown kind of operation %d on %s", op.Kind, op.Path)
}

func (op Op) update(old string) (string, error) {
	body, marked := strings.CutPrefix(old, BOM)
	eol := firstEnding(body)
	lines := terminate(split(body), eol)
	edits, err := place(op.Path, op.chunks, lines)
	if err != nil && marked {
		// A model that saw the file through cat may have copied the mark.
		edits, err = place(op.Path, withoutBOM(op.chunks), lines)
	}
	if err != nil {
		return "", err
	}
	for i := range edits {
		edits[i].lines = withEnding(edits[i].lines, eol)
	}
	return Mend(old, splice(lines, edits)), nil
}

// place finds every chunk among the original lines, each below the last, and
// returns the edits in order, their lines still without endings.
func place(path string, chunks []chunk, lines []string) ([]edit, error) {
	f := finder{lines: lines, chunks: chunks}
	var edits []edit
	cursor := 0
	for _, c := range chunks {
		if c.anchor != "" {
			at, ok := f.find([]string{c.anchor}, cursor, false)
			if !ok {
				return nil, fmt.Errorf(anchorNotFound, c.anchor, path) //nolint:staticcheck // Codex's wording
			}
			cursor = at + 1
		}
		if len(c.old) == 0 {
			// Codex appends such a chunk, whatever its anchor.
			edits = append(edits, edit{len(lines), len(lines), c.new})
			continue
		}
		wanted := c.old
		at, ok := f.find(c.old, cursor, c.atEnd)
		if !ok && c.old[len(c.old)-1] == "" {
			// The empty line may stand for the final newline, or separate two files.
			c.old, c.new = dropEmptyLast(c.old), dropEmptyLast(c.new)
			at, ok = f.find(c.old, cursor, c.atEnd)
		}
		if !ok {
			return nil, fmt.Errorf(linesNotFound, path, strings.Join(wanted, "\n")) //nolint:staticcheck // Codex's wording
		}
		edits = append(edits, c.edits(at)...)
		cursor = at + len(c.old)
	}
	slices.SortStableFunc(edits, func(a, b edit) int { return a.start - b.start })
	return edits, nil
}

// edits returns what lies between the context lines of a chunk found at the
// given line. Context is never rewritten, since it may have matched loosely.
func (c *chunk) edits(at int) []edit {
	var edits []edit
	var from pair
	upTo := func(to pair) {
		if to != from {
			edits = append(edits, edit{at + from.old, at + to.old, c.new[from.new:to.new]})
		}
		from = pair{to.old + 1, to.new + 1}
	}
	for _, p := range c.context {
		if p.old < len(c.old) && p.new < len(c.new) {
			upTo(p)
		}
	}
	upTo(pair{len(c.old), len(c.new)})
	return edits
}

// withoutBOM returns chunks with no byte order mark where line 1 could be quoted.
func withoutBOM(chunks []chunk) []chunk {
	if len(chunks) == 0 {
		return nil
	}
	chunks = slices.Clone(chunks)
	c := &chunks[0]
	c.anchor = strings.TrimPrefix(c.anchor, BOM)
	if len(c.old) > 0 {
		c.old = slices.Concat([]string{strings.TrimPrefix(c.old[0], BOM)}, c.old[1:])
	}
	return chunks
}

func dropEmptyLast(lines []string) []string {
	if n := len(lines); n > 0 && lines[n-1] == "" {
		return lines[:n-1]
	}
	return lines
}

func withEnding(lines []string, eol string) []string {
	ended := make([]string, len(lines))
	for i, line := range lines {
		ended[i] = line + eol
	}
	return ended
}
