// Package readfile renders part of a text for a model's read_file tool, as
// lines of the form "L12: text". It opens no file.
//
// Slice mode gives a run of lines. Indentation mode gives the block of code
// around one line, judged by indentation alone, so it works for any language.
//
// Whatever is left out is said in square brackets: the rest of a line over
// [MaxLineBytes], and the lines beyond the limit or beyond [MaxBytes], with the
// offset to go on from. Lines are numbered as package patch sees them; byte
// order marks and line endings are not shown.
package readfile

import (
	"cmp"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/codexacpremote/codex-acp-remote/patch"
)

const (
	// DefaultLimit is the most lines returned when a request sets no limit.
	DefaultLimit = 2000
	// MaxLineBytes is how much of one line is shown.
	MaxLineBytes = 500
	// MaxBytes is the most that Render returns. Codex cuts the middle out of a result
	// of more than about 40,000 bytes, and in code mode the model may wrap it in JSON.
	MaxBytes = 32 << 10

	// lineBudget leaves room for the note that follows the lines.
	lineBudget = MaxBytes - 256
	sizeCap    = "the 32 KiB cap on output"
)

// Request holds the tool's arguments. A zero value means the default.
type Request struct {
	FilePath    string      `json:"file_path"`        // for the caller, who reads the file
	Offset      int         `json:"offset,omitempty"` // the first line, from 1
	Limit       int         `json:"limit,omitempty"`  // the most lines to return
	Mode        string      `json:"mode,omitempty"`   // "slice", the default, or "indentation"
	Indentation Indentation `json:"indentation,omitzero"`
}

// Indentation holds the options of indentation mode.
type Indentation struct {
	AnchorLine      int   `json:"anchor_line,omitempty"`      // the line to grow from; Offset by default
	MaxLevels       int   `json:"max_levels,omitempty"`       // enclosing levels to include; 0 is all
	IncludeSiblings bool  `json:"include_siblings,omitempty"` // also the blocks beside the outermost one
	IncludeHeader   *bool `json:"include_header,omitempty"`   // also the comments above it; true by default
	MaxLines        int   `json:"max_lines,omitempty"`        // a second limit
}

// Render returns the part of text that req asks for. Its errors are meant for
// the model, and name the argument at fault.
func Render(text string, req Request) (string, error) {
	if err := req.check(); err != nil {
		return "", err
	}
	req.Offset, req.Limit = cmp.Or(req.Offset, 1), cmp.Or(req.Limit, DefaultLimit)
	text = patch.Plain(text)
	if text == "" {
		return "[The file is empty.]", nil
	}
	text = strings.TrimSuffix(text, "\n")
	total := strings.Count(text, "\n") + 1

	name, line := "offset", req.Offset
	if req.Mode == "indentation" && req.Indentation.AnchorLine != 0 {
		name, line = "anchor_line", req.Indentation.AnchorLine
	}
	if line > total {
		return "", fmt.Errorf("%s %d is past the end of the file, which has %s", name, line, count(total, "line"))
	}
	if req.Mode == "indentation" {
		return renderBlock(strings.Split(text, "\n"), line-1, req), nil
	}
	return renderSlice(text, total, req), nil
}

func (r Request) check() error {
	if r.Mode != "" && r.Mode != "slice" && r.Mode != "indentation" {
		return fmt.Errorf(`mode must be "slice" or "indentation", not %.40q`, r.Mode)
	}
	for _, arg := range []struct {
		name  string
		value int
	}{
		{"offset", r.Offset},
		{"limit", r.Limit},
		{"anchor_line", r.Indentation.AnchorLine},
		{"max_levels", r.Indentation.MaxLevels},
		{"max_lines", r.Indentation.MaxLines},
	} {
		if arg.value < 0 {
			return fmt.Errorf("%s must not be negative, but is %d", arg.name, arg.value)
		}
	}
	return nil
}

func renderSlice(text string, total int, req Request) string {
	var out strings.Builder
	n := 0
	for line := range strings.SplitSeq(text, "\n") {
		if n++; n < req.Offset {
			continue
		}
		shown := numbered(n, line)
		cause := ""
		if n-req.Offset == req.Limit {
			cause = "limit"
		} else if out.Len()+len(shown) > lineBudget {
			cause = sizeCap
		}
		if cause != "" {
			fmt.Fprintf(&out, "[Cut by %s: %s of %d. Continue with offset %d.]", cause, count(total-n+1, "more line"), total, n)
			break
		}
		out.WriteString(shown)
	}
	return strings.TrimSuffix(out.String(), "\n")
}

// numbered returns line n as it is shown, with a newline.
func numbered(n int, line string) string {
	note := ""
	if len(line) > MaxLineBytes {
		end := MaxLineBytes
		for end > MaxLineBytes-utf8.UTFMax+1 && !utf8.RuneStart(line[end]) {
			end--
		}
		line, note = line[:end], fmt.Sprintf(" [line cut: %s]", count(len(line)-end, "more byte"))
	}
	return fmt.Sprintf("L%d: %s%s\n", n, strings.ToValidUTF8(line, "\uFFFD"), note)
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
