package harness

import (
	"bytes"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"
)

const screenRows = 24

// A screen renders a terminal's output, and keeps the head of it. The cursor never leaves the last row.
type screen struct {
	limit int

	mu      sync.Mutex
	above   []byte // the finished rows
	rows    int
	row     []rune
	column  int
	escape  []rune // the sequence that is being read
	partial []byte // the start of a character
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	rest := append(s.partial, p...)
	for utf8.FullRune(rest) {
		if len(s.above)+len(s.row) > s.limit {
			rest = nil
			break
		}
		r, size := utf8.DecodeRune(rest)
		s.put(r)
		rest = rest[size:]
	}
	s.partial = bytes.Clone(rest)
	return len(p), nil
}

func (s *screen) put(r rune) {
	switch {
	case len(s.escape) > 0 || r == '\x1b':
		s.putEscape(r)
	case r == '\n':
		s.above = append(s.above, s.lastRow()...)
		s.row, s.column, s.rows = s.row[:0], 0, s.rows+1
	case r == '\r':
		s.column = 0
	case r == '\b':
		s.column = max(0, s.column-1)
	case r < ' ' && r != '\t':
	case s.column < len(s.row):
		s.row[s.column] = r
		s.column++
	default:
		s.row = append(s.row, r)
		s.column++
	}
}

// putEscape swallows a sequence. Of them all, only erasing to the end of the row has an effect.
func (s *screen) putEscape(r rune) {
	s.escape = append(s.escape, r)
	n, over := len(s.escape), false
	switch {
	case n == 1:
	case s.escape[1] == '[':
		if over = n > 2 && r >= '@'; over && r == 'K' {
			s.row = s.row[:s.column]
		}
	case s.escape[1] == ']':
		over = r == '\a' || slices.Equal(s.escape[n-2:], []rune("\x1b\\"))
	default:
		over = r >= '0'
	}
	if over {
		s.escape = s.escape[:0]
	}
}

func (s *screen) lastRow() string { return strings.TrimRight(string(s.row), " ") + "\n" }

func (s *screen) Text(bool) (text string, truncated bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text = string(s.above) + s.lastRow() + strings.Repeat("\n", max(0, screenRows-s.rows-1))
	if len(text) > s.limit {
		return strings.ToValidUTF8(text[:s.limit], ""), true
	}
	return text, len(s.above)+len(s.row) > s.limit
}
