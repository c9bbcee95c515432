package shell

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// madeOf reports whether s has no characters but those in set.
func madeOf(s, set string) bool { return strings.Trim(s, set) == "" }

// Quote returns a word that a POSIX shell reads as s, which may hold any byte but NUL.
// (syntax.Quote refuses newlines and other control characters for such a shell.)
func Quote(s string) string {
	if s != "" && madeOf(s, letters+digits+"_-+./:,@") && !syntax.IsKeyword(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}

// Join returns a command line of the quoted words.
func Join(words ...string) string {
	quoted := make([]string, len(words))
	for i, w := range words {
		quoted[i] = Quote(w)
	}
	return strings.Join(quoted, " ")
}

// Split returns the words of a line of UTF-8 with their quotes removed. Expansions such as $HOME,
// ~ and * stay as they were written. An operator such as ; or | is an error.
func Split(line string) ([]string, error) {
	parsed, err := parseWords(line)
	if err != nil {
		return nil, fmt.Errorf("cannot split into words: %w", err)
	}
	var words []string
	for _, w := range parsed {
		var text strings.Builder
		for _, p := range pieces(line, w.Parts, bare) {
			text.WriteString(p.text)
		}
		words = append(words, text.String())
	}
	return words, nil
}
