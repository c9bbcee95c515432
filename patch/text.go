package patch

import (
	"strings"
	"unicode/utf8"
)

// BOM is the UTF-8 byte order mark.
const BOM = "\uFEFF"

// Plain returns text as an editor that hides line endings shows it: with no
// byte order mark, and with every CRLF and lone CR as LF.
func Plain(text string) string {
	_, text = cutBOM(text)
	if !strings.Contains(text, "\r") {
		return text
	}
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\r", "\n")
}

// Conform gives text, an edited form of model, the byte order mark and line
// endings of model. A line that survives from model has the ending it had
// there, and a new line has model's first. Conform(Plain(x), x) is x.
func Conform(text, model string) string {
	bom, model := cutBOM(model)
	text = Plain(text)
	crs := strings.Count(model, "\r")
	if crs == 0 {
		return bom + text
	}
	if crs == strings.Count(model, "\n") && crs == strings.Count(model, "\r\n") {
		return bom + strings.ReplaceAll(text, "\n", "\r\n")
	}
	original, edited, eol := split(model), split(text), firstEnding(model)

	var out strings.Builder
	out.Grow(len(bom) + len(text) + len(edited))
	out.WriteString(bom)
	write := func(content, ending string) {
		if content == "" && ending == "\n" && strings.HasSuffix(out.String(), "\r") {
			ending = "\r\n" // a bare LF would join the CR above, and this line would vanish
		}
		out.WriteString(content)
		out.WriteString(ending)
	}
	at := 0
	keep := func(end int) {
		for _, line := range original[at:end] {
			write(cutEnding(line))
		}
	}
	for _, e := range diff(split(Plain(model)), edited) {
		keep(e.start)
		for _, line := range e.lines {
			content, ending := cutEnding(line)
			if ending != "" {
				ending = eol
			}
			write(content, ending)
		}
		at = e.end
	}
	keep(len(original))
	return out.String()
}

// Mend repairs updated, which Codex computed from old without its byte order
// mark. It puts the mark back, and if old had no final newline the result has
// none, whichever line is now last. An empty last line is the exception: it is
// nothing but its newline, so it keeps it.
func Mend(old, updated string) string {
	body, marked := strings.CutPrefix(old, BOM)
	if unterminated(body) {
		updated = unterminate(updated)
	}
	if !marked {
		return updated
	}
	if !strings.HasPrefix(body, BOM) {
		updated = strings.TrimPrefix(updated, BOM) // the patch brought a mark of its own
	}
	return BOM + updated
}

// cutBOM splits off the byte order mark, which careless tools may have doubled.
func cutBOM(text string) (bom, rest string) {
	rest = text
	for strings.HasPrefix(rest, BOM) {
		rest = rest[len(BOM):]
	}
	return text[:len(text)-len(rest)], rest
}

// split returns the lines of text, each with its ending.
func split(text string) []string {
	lines := make([]string, 0, strings.Count(text, "\n")+1)
	hasCR := strings.Contains(text, "\r")
	for line := range strings.Lines(text) {
		for hasCR {
			i := strings.IndexByte(line, '\r') + 1
			if i == 0 || i == len(line) || line[i] == '\n' {
				break
			}
			lines, line = append(lines, line[:i]), line[i:]
		}
		lines = append(lines, line)
	}
	return lines
}

// cutEnding splits the last line ending, if there is one, off text.
func cutEnding(text string) (content, ending string) {
	content = strings.TrimSuffix(strings.TrimSuffix(text, "\n"), "\r")
	return content, text[len(content):]
}

// firstEnding returns the first line ending in any of the texts, or LF.
func firstEnding(texts ...string) string {
	for _, text := range texts {
		if i := strings.IndexAny(text, "\r\n"); i >= 0 {
			if strings.HasPrefix(text[i:], "\r\n") {
				return "\r\n"
			}
			return text[i : i+1]
		}
	}
	return "\n"
}

// unterminated reports whether text has a last line that has no ending.
func unterminated(text string) bool {
	_, ending := cutEnding(text)
	return text != "" && ending == ""
}

// terminate gives the last line an ending, in place, if it has none.
func terminate(lines []string, eol string) []string {
	if n := len(lines); n > 0 && unterminated(lines[n-1]) {
		lines[n-1] += eol
	}
	return lines
}

// unterminate takes the ending off the last line, unless that line is empty.
func unterminate(text string) string {
	if content, _ := cutEnding(text); unterminated(content) {
		return content
	}
	return text
}

// Replace returns added, the text of a new file, as it should be written over old: with the
// byte order mark and line endings of old, unless it has its own or old is not UTF-8 text.
func Replace(old, added string) string {
	if Plain(added) != added || !utf8.ValidString(old) || strings.Contains(old, "\x00") {
		return added
	}
	return Conform(added, old)
}
