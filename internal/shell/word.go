package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A piece is a run of a word's text that is quoted in one way.
type piece struct {
	text string
	kind kind
}

type kind int

const (
	bare      kind = iota
	weak           // in double quotes
	strong         // in single quotes or after a backslash
	expansion      // as written, with its $
)

// pieces removes a word's quotes. Its literal parts are of the given kind.
func pieces(script string, parts []syntax.WordPart, literal kind) []piece {
	var out []piece
	for _, part := range parts {
		text := source(script, part)
		switch part := part.(type) {
		case *syntax.Lit:
			out = append(out, unescape(text, literal)...)
			continue
		case *syntax.SglQuoted:
			if !part.Dollar && len(text) >= 2 {
				out = append(out, piece{text[1 : len(text)-1], strong})
				continue
			}
		case *syntax.DblQuoted:
			if !part.Dollar {
				out = append(out, pieces(script, part.Parts, weak)...)
				out = append(out, piece{"", strong}) // the closing quote
				continue
			}
		}
		out = append(out, piece{text, expansion})
	}
	return out
}

func unescape(text string, k kind) []piece {
	var out []piece
	for {
		before, after, _ := strings.Cut(text, `\`)
		if after == "" {
			return append(out, piece{text, k})
		}
		out = append(out, piece{before, k})
		switch c := after[:1]; {
		case c == "\n":
		case k == bare || strings.Contains("$`\"\\", c):
			out = append(out, piece{c, strong})
		default:
			out = append(out, piece{`\` + c, strong})
		}
		text = after[1:]
	}
}

// An arg is what is known of a word before the script runs.
type arg struct {
	// text is the word's value if exact. If not, the word becomes any number of arguments,
	// which all start with text.
	text  string
	exact bool
}

// operand reports whether nothing that the word becomes can be taken for an option.
func (a arg) operand() bool {
	if a.exact {
		return a.text == "-" || !strings.HasPrefix(a.text, "-")
	}
	return a.text != "" && a.text[0] != '-'
}

// readArg is false if expanding the word might, in some shell, do more than make arguments.
func readArg(script string, w *syntax.Word) (arg, bool) {
	var text, unquoted, doubleQuoted strings.Builder
	pattern, variable := -1, -1 // where the first of each is in text
	for _, p := range pieces(script, w.Parts, bare) {
		switch p.kind {
		case expansion:
			if !plainVariable(p.text) {
				return arg{}, false
			}
			if variable < 0 {
				variable = text.Len()
			}
		case bare:
			// ^ and ~ are patterns under zsh's extended_glob.
			if i := strings.IndexAny(p.text, "*?[{^~"); i >= 0 && pattern < 0 {
				pattern = text.Len() + i
			}
			unquoted.WriteString(p.text)
		case weak:
			doubleQuoted.WriteString(p.text)
		case strong:
			doubleQuoted.WriteString(" ")
		}
		text.WriteString(p.text)
	}
	value, raw := text.String(), source(script, w)
	switch {
	case strings.ContainsAny(unquoted.String(), "$#`"), hasSequence(unquoted.String()), !literalDollars(doubleQuoted.String()):
		return arg{}, false
	case strings.Contains(unquoted.String(), "~["): // zsh calls a function to name this folder
		return arg{}, false
	case variable >= 0: // zsh evaluates what follows in $a[b] and $a:b, and bash makes new names of $a{b,c}
		return arg{}, !strings.ContainsAny(value[variable:], "[:") && !strings.Contains(unquoted.String(), "{")
	case raw == "[", raw == "=":
		return arg{value, true}, true
	case raw == "~", strings.HasPrefix(raw, "~/"):
		return arg{text: "/"}, true
	case strings.HasPrefix(value, "=") && strings.HasPrefix(unquoted.String(), "="): // zsh's =program
		return arg{}, true
	case pattern >= 0:
		return arg{text: value[:pattern]}, true
	}
	return arg{value, true}, true
}

// plainVariable accepts $name, ${name} and $?.
func plainVariable(text string) bool {
	name, ok := strings.CutPrefix(text, "$")
	if inner, braced := strings.CutPrefix(name, "{"); braced {
		name = strings.TrimSuffix(inner, "}")
	}
	return ok && (name == "?" || syntax.ValidName(name))
}

// literalDollars accepts a $ in double quotes where regular expressions have one.
// Elsewhere zsh may see an expansion that the parser did not, such as $~a.
func literalDollars(text string) bool {
	for _, after := range strings.Split(text, "$")[1:] {
		if after == "" || !strings.Contains(" |)/", after[:1]) {
			return false
		}
	}
	return true
}

// hasSequence finds {a..b}. Bash expands {Z..a} to a backslash and a backquote among others,
// and then obeys them.
func hasSequence(unquoted string) bool {
	for _, after := range strings.Split(unquoted, "{")[1:] {
		if inside, _, _ := strings.Cut(after, "}"); strings.Contains(inside, "..") {
			return true
		}
	}
	return false
}
