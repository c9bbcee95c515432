package patch

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// ErrMismatch says that hunks were made from some other text.
var ErrMismatch = errors.New("the text is not the one that the change was made from")

// ApplyHunks applies the hunks of a unified diff, with no file header, that was made
// from Plain(old), with or without the byte order mark. Each must fit exactly where it says.
// The result is as with [Op.Apply]:
// lines that stay keep their bytes, and so do the byte order mark and a missing final newline.
func ApplyHunks(old, hunks string) (string, error) {
	bom, body := cutBOM(old)
	eol := firstEnding(body)
	lines := terminate(split(body), eol)
	var edits []edit
	at := 0 // the next old line
	for _, line := range split(hunks) {
		line, ending := cutEnding(line)
		if line == "" {
			return "", errors.New("a hunk has a line with no prefix")
		}
		switch sign, content := line[0], line[1:]; sign {
		case '@':
			start, err := hunkStart(line)
			if err != nil {
				return "", err
			}
			if start < at || start > len(lines) {
				return "", ErrMismatch
			}
			at = start
		case '+':
			if !strings.HasPrefix(ending, "\r") { // a CR is one that the patch itself brought
				ending = eol
			}
			edits = append(edits, edit{at, at, []string{content + ending}})
		case ' ', '-':
			if at == len(lines) {
				return "", ErrMismatch
			}
			if at == 0 {
				_, content = cutBOM(content)
			}
			if have, _ := cutEnding(lines[at]); have != content {
				return "", ErrMismatch
			}
			if sign == '-' {
				edits = append(edits, edit{at, at + 1, nil})
			}
			at++
		case '\\': // "No newline at end of file", which Mend sees to
		default:
			return "", fmt.Errorf("a hunk has a line that starts with %q", sign)
		}
	}
	updated := Mend(body, splice(lines, edits))
	if bom != "" {
		_, updated = cutBOM(updated)
	}
	return bom + updated, nil
}

// hunkStart returns the index of a hunk's first old line.
func hunkStart(header string) (int, error) {
	span, _, _ := strings.Cut(strings.TrimPrefix(header, "@@ -"), " ")
	first, count, _ := strings.Cut(span, ",")
	start, err := strconv.Atoi(first)
	if err != nil {
		return 0, fmt.Errorf("%q is not a hunk's header", header)
	}
	if count != "0" { // an empty span is named by the line before it
		start--
	}
	return start, nil
}
