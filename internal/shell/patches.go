package shell

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// ErrMisplacedPatch is the answer to a call of apply_patch that [LeadingPatches] cannot take out.
var ErrMisplacedPatch = errors.New("apply_patch is not a program here, so nothing in this script was run: " +
	"use the apply_patch tool to edit files, then run the other commands")

// A Patch is one call of apply_patch.
type Patch struct {
	Dir  string // where earlier cd commands lead, or ""
	Text string
}

func isApplyPatch(name string) bool { return name == "apply_patch" || name == "applypatch" }

// LeadingPatches takes the calls of apply_patch off the front of a script. Each has a heredoc,
// taken literally whatever its delimiter, or one quoted argument; cd and set commands may come
// before and between them. If the patches succeed, rest is left to run, from the folder where the
// script would have started. It is "" if there is nothing more to do.
func LeadingPatches(script string) (patches []Patch, rest string, err error) {
	if !strings.Contains(script, "apply_patch") && !strings.Contains(script, "applypatch") {
		return nil, script, nil
	}
	var (
		dir   string
		setup strings.Builder // the cd and set commands so far
		kept  int             // how much of setup precedes the last patch
		front = scanner{line: script}
		left  = front // what follows the last patch
	)
scan:
	for {
		words, ok := front.command()
		switch {
		case !ok:
			break scan
		case isApplyPatch(words[0].text) && len(words) == 2:
			patches = append(patches, Patch{Dir: dir, Text: words[1].text})
			left, kept = front, setup.Len()
		case words[0].text == "cd" && len(words) == 2 && !strings.HasPrefix(words[1].text, "-"):
			if path.IsAbs(words[1].text) {
				dir = ""
			}
			dir = path.Join(dir, words[1].text)
			setup.WriteString(Join("cd", words[1].text) + " || exit\n")
		case words[0].text == "set" && setReads(words[1:]):
			for _, w := range words {
				setup.WriteString(w.text + " ")
			}
			setup.WriteString("\n")
		default:
			break scan
		}
	}
	rest = script
	if len(patches) > 0 {
		if left.skipBlanks(); left.line == "" {
			return patches, "", nil
		}
		rest = setup.String()[:kept] + left.line + left.below
	}
	if slices.ContainsFunc(Names(rest), isApplyPatch) {
		return nil, "", ErrMisplacedPatch
	}
	return patches, rest, nil
}

// A scanner reads simple commands off the front of a script. The parser cannot do that job:
// it would look for expansions in a heredoc, and fail on a patch with one backquote.
type scanner struct {
	// The unread script is line + below. They are apart only where a heredoc's body was between them.
	line, below string
}

// token matches a word, the same after a heredoc's operator, or the end of a command.
var token = sync.OnceValue(func() *regexp.Regexp {
	const word = `(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^\s'"\\;&|<>()])+`
	return regexp.MustCompile(`(?s)^(?:[ \t\r]|\\\n)*(?:(?:#[^\n]*|&&|;|\n|$)|(<<-?)?[ \t]*(` + word + `))`)
})

func (s *scanner) skipBlanks() {
	for {
		s.line = strings.TrimLeft(s.line, " \t\r\n")
		switch {
		case strings.HasPrefix(s.line, "#"):
			_, s.line, _ = strings.Cut(s.line, "\n")
		case s.line == "" && s.below != "":
			s.line, s.below = s.below, ""
		default:
			return
		}
	}
}

// command reads literal words up to a newline, ; or &&. For apply_patch, a heredoc's body counts as one.
func (s *scanner) command() (words []arg, ok bool) {
	const most = 8 // no command that matters here has more
	for s.skipBlanks(); len(words) <= most; {
		m := token().FindStringSubmatch(s.line)
		if m == nil {
			return nil, false
		}
		s.line = s.line[len(m[0]):]
		operator, text := m[1], m[2]
		if text == "" {
			return words, len(words) > 0
		}
		parsed, err := parseWords(text)
		if err != nil || len(parsed) != 1 {
			return nil, false
		}
		word, ok := readArg(text, parsed[0])
		if !ok || !word.exact {
			return nil, false
		}
		if operator != "" {
			if len(words) != 1 || !isApplyPatch(words[0].text) {
				return nil, false
			}
			word.text = s.heredoc(word.text, operator == "<<-")
		}
		words = append(words, word)
	}
	return nil, false
}

// heredoc cuts out the body that starts on the next line. As in a shell, the script's end ends it too.
func (s *scanner) heredoc(delimiter string, stripTabs bool) string {
	if end := strings.IndexByte(s.line, '\n') + 1; s.below == "" && end > 0 {
		s.line, s.below = s.line[:end], s.line[end:]
	}
	var body strings.Builder
	for line := range strings.Lines(s.below) {
		s.below = s.below[len(line):]
		if stripTabs {
			line = strings.TrimLeft(line, "\t")
		}
		if strings.TrimRight(line, "\r\n") == delimiter {
			break
		}
		body.WriteString(line)
	}
	return body.String()
}
