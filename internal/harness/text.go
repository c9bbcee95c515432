package harness

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/aymanbagabas/go-udiff"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
)

// A decoder turns a file into an editor's text, and says how such text is saved.
type decoder func(data string) (text string, encode func(string) string, err error)

func unchanged(text string) string { return text }

func toLF(text string) string { return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) }

func decodeLikeToad(data string) (string, func(string) string, error) {
	return toLF(strings.ToValidUTF8(data, "")), unchanged, nil
}

// decodeLikeZed guesses the encoding, and saves every line with the ending of the first.
func decodeLikeZed(data string) (string, func(string) string, error) {
	guess := unicode.UTF8
	switch {
	case strings.HasPrefix(data, "\xff\xfe"):
		guess = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case strings.HasPrefix(data, "\xfe\xff"):
		guess = unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	case strings.Contains(data, "\x00"):
		return "", nil, errors.New("binary files are not supported")
	case strings.HasPrefix(data, "\ufeff"):
		guess = unicode.UTF8BOM
	case !utf8.ValidString(data):
		guess = charmap.Windows1252
	}
	text, err := guess.NewDecoder().String(data)
	first, _, _ := strings.Cut(text, "\n")
	return toLF(text), func(text string) string {
		if strings.HasSuffix(first, "\r") {
			text = strings.ReplaceAll(text, "\n", "\r\n")
		}
		data, _ := encoding.HTMLEscapeUnsupported(guess.NewEncoder()).String(text) // nothing is left that could fail
		return data
	}, err
}

// merge applies to live the changes from base to written. Like an editor's, it has
// no conflicts: where both changed a line, both new versions stay.
func merge(base, live, written string) string {
	if live == base {
		return written
	}
	edits := slices.Concat(udiff.Lines(base, live), udiff.Lines(base, written))
	udiff.SortEdits(edits)
	var merged strings.Builder
	at := 0
	for _, edit := range edits {
		merged.WriteString(base[at:max(at, edit.Start)] + edit.New)
		at = max(at, edit.End)
	}
	return merged.String() + base[at:]
}
