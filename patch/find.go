package patch

import (
	"strings"
	"unicode/utf8"
)

// comparisons are Codex's four ways to compare lines, strictest first. Two
// lines match when a function gives the same key for both.
var comparisons = [...]func(string) string{
	func(s string) string { return s },
	trimRight,
	strings.TrimSpace,
	foldPunctuation,
}

// foldPunctuation trims s and spells its typographic dashes, quotes and spaces in ASCII.
func foldPunctuation(s string) string {
	s = strings.TrimSpace(s)
	var out strings.Builder
	copied := 0
	for i, r := range s {
		var ascii byte
		switch {
		case r < utf8.RuneSelf:
			continue
		case 0x2010 <= r && r <= 0x2015, r == 0x2212:
			ascii = '-'
		case 0x2018 <= r && r <= 0x201B:
			ascii = '\''
		case 0x201C <= r && r <= 0x201F:
			ascii = '"'
		case r == 0xA0, 0x2002 <= r && r <= 0x200A, r == 0x202F, r == 0x205F, r == 0x3000:
			ascii = ' '
		default:
			continue
		}
		out.WriteString(s[copied:i])
		out.WriteByte(ascii)
		copied = i + utf8.RuneLen(r)
	}
	if copied == 0 {
		return s
	}
	return out.String() + s[copied:]
}

// A finder looks for the blocks of one Update in one file.
type finder struct {
	lines  []string
	chunks []chunk

	// last holds, for a comparison that has failed more than once, the last line
	// that has each key the chunks ask for. Without it, every chunk that matches
	// only loosely would first scan the rest of the file in vain.
	last   [len(comparisons)]map[string]int
	misses [len(comparisons)]int
}

// find returns the first place at or after line from where block matches under
// the strictest comparison that matches anywhere.
func (f *finder) find(block []string, from int, atEnd bool) (int, bool) {
	if len(block) == 0 {
		return from, true
	}
	if atEnd {
		from = max(from, len(f.lines)-len(block))
	}
	for pass, key := range comparisons {
		keys := make([]string, len(block))
		for i, line := range block {
			keys[i] = key(line)
		}
		if f.ruledOut(pass, keys, from) {
			continue
		}
		if at := index(f.lines[from:], keys, key); at >= 0 {
			return from + at, true
		}
		f.misses[pass]++
	}
	return 0, false
}

// ruledOut reports whether one of keys is known not to occur from a line onward.
func (f *finder) ruledOut(pass int, keys []string, from int) bool {
	if f.misses[pass] < 2 {
		return false
	}
	if f.last[pass] == nil {
		f.last[pass] = f.lastLines(comparisons[pass])
	}
	for _, k := range keys {
		if f.last[pass][k] < from {
			return true
		}
	}
	return false
}

func (f *finder) lastLines(key func(string) string) map[string]int {
	last := map[string]int{}
	for _, c := range f.chunks {
		last[key(c.anchor)] = -1
		for _, line := range c.old {
			last[key(line)] = -1
		}
	}
	for i, line := range f.lines {
		content, _ := cutEnding(line)
		k := key(content)
		if _, wanted := last[k]; wanted {
			last[k] = i
		}
	}
	return last
}

// index returns where keys first occur in a row among the keys of lines, or -1.
// It is Knuth-Morris-Pratt, so that a file of equal lines is read only once.
func index(lines, keys []string, key func(string) string) int {
	fallback := make([]int, len(keys))
	extend := func(matched int, k string) int {
		for keys[matched] != k {
			if matched == 0 {
				return 0
			}
			matched = fallback[matched-1]
		}
		return matched + 1
	}
	for i := 1; i < len(keys); i++ {
		fallback[i] = extend(fallback[i-1], keys[i])
	}
	matched := 0
	for i, line := range lines {
		content, _ := cutEnding(line)
		if matched = extend(matched, key(content)); matched == len(keys) {
			return i + 1 - matched
		}
	}
	return -1
}
