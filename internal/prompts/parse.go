package prompts

import (
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/codexacpremote/codex-acp-remote/patch"
)

// parse reads the bytes of a prompt's file.
func parse(name string, data []byte) (Prompt, error) {
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	if err != nil || !utf8.ValidString(text) || strings.Contains(text, "\x00") {
		return Prompt{}, errors.New("the file is not UTF-8 text; save it as UTF-8")
	}
	fields, body, err := frontMatter(trimBlankLines(patch.Plain(text)))
	if err != nil {
		return Prompt{}, err
	}
	if body = trimBlankLines(body); body == "" {
		return Prompt{}, errors.New("the file has no prompt text")
	}
	return Prompt{name, scalar(fields["description"]), scalar(fields["argument-hint"]), body}, nil
}

// trimBlankLines trims text, but keeps the indentation of its first line.
func trimBlankLines(text string) string {
	trimmed := strings.TrimSpace(text)
	if trimmed == "" {
		return ""
	}
	start := strings.Index(text, trimmed)
	return text[strings.LastIndexByte(text[:start], '\n')+1 : start+len(trimmed)]
}

// frontMatter splits text into the lines of each field's value, and the body.
// Text that only opens with a Markdown rule is all body.
//
// No YAML parser is used, because the usual values are not YAML:
// "description: Fix: a bug", "argument-hint: [file] [focus]".
func frontMatter(text string) (fields map[string][]string, body string, err error) {
	fence, body, _ := strings.Cut(text, "\n")
	if strings.TrimSpace(fence) != "---" {
		return nil, text, nil
	}
	fields = map[string][]string{}
	key, keyIndent := "", 0
	prose, comments := false, false // signs of Markdown between two rules
	for body != "" {
		var line string
		line, body, _ = strings.Cut(body, "\n")
		content := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " \t"))
		name, value, isField := strings.Cut(content, ":")
		name = strings.Trim(name, "\"' \t")
		switch {
		case content == "---" || content == "...":
			if !known(fields) && (prose || len(fields) == 0 && comments) {
				return nil, text, nil
			}
			return fields, body, nil
		case content == "":
		case key != "" && indent > keyIndent && !knownKey(fieldKey(name)):
			fields[key] = append(fields[key], content)
		case content[0] == '#':
			comments = true
		case isField && !strings.Contains(fieldKey(name), " "):
			key, keyIndent = fieldKey(name), indent
			fields[key] = []string{strings.TrimSpace(value)}
		default:
			fields[key] = append(fields[key], content)
			prose = prose || key == "" || !strings.HasPrefix(content, "- ")
		}
	}
	if known(fields) {
		return nil, "", errors.New(`the front matter has no closing "---" line`)
	}
	return nil, text, nil
}

// fieldKey returns the one spelling of a field's name.
func fieldKey(name string) string {
	name = strings.ToLower(name)
	if name == "argument_hint" || name == "argument hint" || name == "argumenthint" {
		return "argument-hint"
	}
	return name
}

func knownKey(key string) bool { return key == "description" || key == "argument-hint" }

func known(fields map[string][]string) bool {
	for key := range fields {
		if knownKey(key) {
			return true
		}
	}
	return false
}

// scalar joins the lines of a value into one, without YAML's quotes or block marker.
func scalar(lines []string) string {
	if len(lines) > 1 {
		if marker := strings.TrimRight(lines[0], "+-"); marker == ">" || marker == "|" {
			return strings.Join(lines[1:], " ")
		}
	}
	value := strings.TrimSpace(strings.Join(lines, " "))
	if len(value) < 2 || value[0] != value[len(value)-1] {
		return value
	}
	switch inner := value[1 : len(value)-1]; value[0] {
	case '"':
		if unquoted, err := strconv.Unquote(value); err == nil {
			return unquoted
		}
		if !strings.Contains(inner, `"`) {
			return inner // a backslash that was meant as one
		}
	case '\'':
		return strings.ReplaceAll(inner, "''", "'")
	}
	return value
}

// Heading returns the name and the description in a document's front matter, such as a skill's. Either may be empty.
func Heading(text string) (name, description string) {
	fields, _, _ := frontMatter(trimBlankLines(patch.Plain(text))) // with an error there are none
	return scalar(fields["name"]), scalar(fields["description"])
}
