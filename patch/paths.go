package patch

import (
	"encoding/json"
	"math/bits"
	"strings"
	"unicode"
)

// Paths returns the paths that the file headers in text name, each once and in
// order. The text may be a patch, or hold one: a shell script, JSON, or
// JavaScript with the patch in a string literal. The result is only a hint of
// what will be read, and may have too much or too little in it.
func Paths(text string) []string {
	const stars = "*** "
	var paths []string
	seen := map[string]bool{}
	before, first := "", true
	for part := range strings.SplitSeq(text, stars) {
		for _, h := range [...]string{addHeader, updateHeader, deleteHeader, moveHeader} {
			rest, ok := strings.CutPrefix(part, h[len(stars):])
			if !ok || first {
				continue
			}
			if path := headerPath(before, rest); path != "" && !seen[path] {
				seen[path] = true
				paths = append(paths, path)
			}
		}
		before, first = part, false
	}
	return paths
}

// headerPath reads the path that starts rest. What comes before the header
// tells how it is quoted, so that C:\new in a bare patch is left alone.
func headerPath(before, rest string) string {
	before = strings.TrimRight(before, " \t")
	path := firstLine(rest)
	if lead, ok := strings.CutSuffix(before, `\n`); ok {
		// Each string literal around the patch doubles the newline's backslash.
		backslashes := 1 + len(lead) - len(strings.TrimRight(lead, `\`))
		for range 1 + bits.TrailingZeros(uint(backslashes)) {
			path = firstLine(unescape(path, '"'))
		}
	} else if n := len(before); n > 0 && strings.Contains("\"'`", before[n-1:]) {
		if strings.HasSuffix(before, `\"`) {
			path = unescape(path, '"')
		}
		path = firstLine(unescape(path, before[n-1]))
	}
	return strings.TrimSpace(path)
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return line
}

// unescape decodes the inside of a string literal, up to its closing quote.
func unescape(s string, quote byte) string {
	const unicodeEscape = len(`\u0000`)
	var out strings.Builder
	for s != "" && s[0] != quote {
		n := 0
		for strings.HasPrefix(s[n:], `\u`) && n+unicodeEscape <= len(s) {
			n += unicodeEscape // a whole run, which may hold surrogate pairs
		}
		switch {
		case s[0] != '\\' || len(s) == 1:
			n = 1
			out.WriteByte(s[0])
		default:
			n = max(n, 2)
			var decoded string
			if json.Unmarshal([]byte(`"`+s[:n]+`"`), &decoded) != nil {
				decoded = s[1:n] // as for \' in JavaScript
			}
			out.WriteString(decoded)
		}
		s = s[n:]
	}
	return out.String()
}

// QuotesBOM guesses whether a patch in text, which is as for [Paths], quotes the
// byte order mark that file starts with, as a model does that has seen it through cat.
func QuotesBOM(text, file string) bool {
	bom, body := cutBOM(file)
	if bom == "" {
		return false
	}
	// Letters are spelled alike in any kind of string.
	start := body[:len(body)-len(strings.TrimLeftFunc(body, unicode.IsLetter))]
	for _, mark := range []string{BOM, `\ufeff`, `\uFEFF`} {
		if strings.Contains(text, "-"+mark+start) || strings.Contains(text, " "+mark+start) {
			return true
		}
	}
	return false
}
