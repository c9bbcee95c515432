package patch

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const contextLines = 3

// Unified returns the change from old to updated as a unified diff with three
// lines of context, or "" if there is none. As in diff(1), only LF ends a line.
//
// The diff library's own printer is not used: it counts lines from the top of
// the file for every change.
func Unified(name, old, updated string) string {
	if old == updated {
		return ""
	}
	if strings.ContainsFunc(name, unicode.IsControl) {
		name = strconv.Quote(name)
	}
	var out strings.Builder
	fmt.Fprintf(&out, "--- %s\n+++ %s\n", name, name)
	write := func(prefix byte, lines []string) {
		for _, line := range lines {
			out.WriteByte(prefix)
			out.WriteString(line)
			if !strings.HasSuffix(line, "\n") {
				out.WriteString("\n\\ No newline at end of file\n")
			}
		}
	}

	lines := splitAtLF(old)
	shift := 0 // how far the hunks above have moved this one
	for edits := diff(lines, splitAtLF(updated)); len(edits) > 0; {
		n, growth := 0, 0
		for ; n == 0 || n < len(edits) && edits[n].start-edits[n-1].end <= 2*contextLines; n++ {
			growth += len(edits[n].lines) - (edits[n].end - edits[n].start)
		}
		at, end := max(edits[0].start-contextLines, 0), min(edits[n-1].end+contextLines, len(lines))
		fmt.Fprintf(&out, "@@ -%s +%s @@\n", hunkRange(at, end-at), hunkRange(at+shift, end-at+growth))
		for _, e := range edits[:n] {
			write(' ', lines[at:e.start])
			write('-', lines[e.start:e.end])
			write('+', e.lines)
			at = e.end
		}
		write(' ', lines[at:end])
		edits, shift = edits[n:], shift+growth
	}
	return out.String()
}

func splitAtLF(text string) []string {
	return slices.AppendSeq(make([]string, 0, strings.Count(text, "\n")+1), strings.Lines(text))
}

// hunkRange spells a range of lines. An empty one is named by the line above it.
func hunkRange(start, count int) string {
	switch count {
	case 0:
		return fmt.Sprintf("%d,0", start)
	case 1:
		return strconv.Itoa(start + 1)
	}
	return fmt.Sprintf("%d,%d", start+1, count)
}
