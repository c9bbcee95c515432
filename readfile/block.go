package readfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

const tabWidth = 4

// renderBlock shows the block around lines[anchor], or as much of it as fits,
// taken evenly from above and below the anchor.
func renderBlock(lines []string, anchor int, req Request) string {
	first, last := source(lines).block(anchor, req.Indentation)
	limit, cause := req.Limit, "limit"
	if n := req.Indentation.MaxLines; n != 0 && n <= limit {
		limit, cause = n, "max_lines"
	}

	top, bottom := anchor, anchor
	size := len(numbered(anchor+1, lines[anchor]))
	for (first < top || bottom < last) && bottom-top+1 < limit {
		next := bottom + 1
		if bottom == last || first < top && anchor-top <= bottom-anchor {
			next = top - 1
		}
		if size += len(numbered(next+1, lines[next])); size > lineBudget {
			cause = sizeCap
			break
		}
		top, bottom = min(top, next), max(bottom, next)
	}

	var out strings.Builder
	for i := top; i <= bottom; i++ {
		out.WriteString(numbered(i+1, lines[i]))
	}
	if first < top || bottom < last {
		fmt.Fprintf(&out, "[Cut by %s: the block is lines %d to %d. Read the rest in slice mode.]", cause, first+1, last+1)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// A source is the lines of a file, seen as nested blocks.
type source []string

// block returns the first and last lines to show for an anchor.
func (s source) block(anchor int, opt Indentation) (first, last int) {
	head := s.opener(s.subject(anchor))
	for level := 0; opt.MaxLevels == 0 || level < opt.MaxLevels; level++ {
		parent := s.above(head, s.indent(head)-1)
		if parent < 0 {
			break
		}
		head = s.opener(parent)
	}
	depth := s.indent(head)

	first, last = head, head
	for i := head + 1; i < len(s); i++ {
		if s.blank(i) || s.comment(i) && s.indent(i) <= depth {
			continue // these belong to the block only if more of it follows
		}
		if d := s.indent(i); d < depth || d == depth && !opt.IncludeSiblings && !s.continues(i) {
			break
		}
		if !s.starred(i) || last == i-1 {
			last = i
		}
	}
	if opt.IncludeSiblings {
		first = s.above(head, depth-1) + 1
		for first < head && (s.blank(first) || s.comment(first)) {
			first++
		}
	}
	if opt.IncludeHeader == nil || *opt.IncludeHeader {
		for first > 0 && s.comment(first-1) && (s.indent(first-1) == depth || s.starred(first-1)) {
			first--
		}
	}
	return min(first, anchor), max(last, anchor)
}

// subject returns the line of code that an anchor stands for: a blank line goes
// with the line above it, and a comment with the code directly below.
func (s source) subject(anchor int) int {
	for anchor > 0 && s.blank(anchor) {
		anchor--
	}
	i := anchor
	for i < len(s) && s.comment(i) {
		i++
	}
	if i == len(s) || s.blank(i) || s.indent(i) < s.indent(anchor) && !s.starred(anchor) {
		return anchor
	}
	return i
}

// opener goes from a line such as "} else {" back to where its statement starts.
func (s source) opener(i int) int {
	for s.continues(i) {
		j := s.above(i, s.indent(i))
		if j < 0 || s.indent(j) < s.indent(i) {
			break
		}
		i = j
	}
	return i
}

// above returns the nearest line of code above i that is indented by at most
// depth, or -1. Comments do not count, since they often sit at the margin.
func (s source) above(i, depth int) int {
	if depth < 0 {
		return -1
	}
	for i--; i >= 0; i-- {
		if s.indent(i) <= depth && !s.blank(i) && !s.comment(i) {
			break
		}
	}
	return i
}

func (s source) text(i int) string { return strings.TrimLeft(s[i], " \t") }

func (s source) blank(i int) bool { return strings.TrimSpace(s[i]) == "" }

func (s source) indent(i int) int {
	margin := s[i][:len(s[i])-len(s.text(i))]
	return len(margin) + (tabWidth-1)*strings.Count(margin, "\t")
}

// comment reports whether line i is a comment, an attribute or a decorator.
func (s source) comment(i int) bool {
	return s.startsWith(i, "#", "//", "/*", "--", ";", "@") || s.starred(i)
}

// starred reports whether line i is inside a /* comment whose lines start with a star.
func (s source) starred(i int) bool {
	return s.startsWith(i, "* ", "*/") || s.text(i) == "*"
}

// continues reports whether line i carries on or closes a statement that began
// at the same indentation.
func (s source) continues(i int) bool {
	word := s.text(i)
	if end := strings.IndexFunc(word, func(r rune) bool { return unicode.IsSpace(r) || r == ':' || r == ';' }); end >= 0 {
		word = word[:end]
	}
	return s.startsWith(i, "}", ")", "]", "</") || slices.Contains([]string{
		"{", "else", "elif", "elsif", "except", "catch", "finally", "rescue", "end", "fi", "done", "esac",
	}, word)
}

func (s source) startsWith(i int, prefixes ...string) bool {
	text := s.text(i)
	return slices.ContainsFunc(prefixes, func(p string) bool { return strings.HasPrefix(text, p) })
}
