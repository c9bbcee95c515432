package agent

import (
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	fastjson "github.com/go-json-experiment/json/v1"
)

const (
	maxTitle = 100
	// maxShown is how much of a tool's output or input goes into its call and the journal.
	maxShown = 32 << 10
	// maxChunk keeps a line under 1 MiB even if JSON spells each byte with six.
	maxChunk = 128 << 10
)

// headline returns the first line of text that is not blank, cut to limit characters.
func headline(text string, limit int) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	line = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%.*s", limit+1, line))
	if runes := []rune(strings.TrimSpace(line)); len(runes) > limit || rest != "" {
		return string(runes[:min(len(runes), limit-1)]) + "…"
	}
	return strings.TrimSpace(line)
}

// sentence spells an error for the user.
func sentence(err error) string { return capitalized(strings.TrimSuffix(err.Error(), ".")) + "." }

func capitalized(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	return string(unicode.ToUpper(first)) + text[size:]
}

// fenced makes text a Markdown code block, whatever it holds.
func fenced(language, text string) string {
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + language + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence + "\n"
}

// pieces cuts text into chunks, between characters.
func pieces(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for text != "" {
			n := wholeRunes(text[:min(len(text), maxChunk)])
			if len(text) <= maxChunk {
				n = len(text)
			}
			if !yield(text[:n]) {
				return
			}
			text = text[n:]
		}
	}
}

// wholeRunes returns the length of text without a character that its end cuts short.
func wholeRunes(text string) int {
	for i := len(text) - 1; i >= max(0, len(text)-utf8.UTFMax); i-- {
		if utf8.RuneStart(text[i]) {
			if !utf8.FullRuneInString(text[i:]) {
				return i
			}
			break
		}
	}
	return len(text)
}

// An excerpt keeps the start and the end of any amount of text.
type excerpt struct {
	head, tail string
	total      int
}

func (e *excerpt) add(text string) {
	const half = maxShown / 2
	e.total += len(text)
	n := min(len(text), half-len(e.head))
	e.head, text = e.head+strings.Clone(text[:n]), text[n:]
	e.tail += text[max(0, len(text)-half):]
	e.tail = strings.Clone(e.tail[max(0, len(e.tail)-half):])
}

func (e *excerpt) String() string {
	if omitted := e.total - len(e.head) - len(e.tail); omitted > 0 {
		return fmt.Sprintf("%s\n[%d bytes omitted]\n%s", strings.ToValidUTF8(e.head, ""), omitted, strings.ToValidUTF8(e.tail, ""))
	}
	return e.head + e.tail
}

func shortened(text string) string {
	var e excerpt
	e.add(text)
	return e.String()
}

// raw encodes a value of ours, which cannot fail.
func raw(value any) json.RawMessage {
	data, _ := fastjson.Marshal(value)
	return data
}

func unlessEmpty(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
