package console

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/patch"
)

const (
	indent = "  "
	gutter = "  │ "
)

// showDiffs shows every changed line, with paths as short as the folder cwd lets them be.
func (s *screen) showDiffs(cwd string, contents []content) {
	for _, c := range contents {
		if !c.isDiff() {
			continue
		} else if c.Type != "diff" {
			s.showTexts(plain, []content{c})
			continue
		}
		name := c.Path
		if rel, inside := executor.Rel(executor.Clean(cwd), executor.Clean(c.Path)); inside {
			name = rel
		}
		if c.OldText == nil {
			name += " (new)"
		} else if c.NewText == "" { // ACP does not say which
			name += " (deleted or emptied)"
		}
		s.lines(bold, indent, oneLine(name))
		old := *cmp.Or(c.OldText, new(""))
		hunks := strings.TrimPrefix(patch.Unified("", old, c.NewText), "--- \n+++ \n")
		if strings.Contains(old, "\r\n") { // the file's own line ends are no news
			hunks = strings.ReplaceAll(hunks, "\r\n", "\n")
		}
		for line := range strings.Lines(hunks) {
			s.lines(diffStyle(line[0]), indent, line)
		}
	}
}

func diffStyle(mark byte) style {
	switch mark {
	case '+':
		return green
	case '-':
		return red
	case '@':
		return cyan
	}
	return plain
}

// showTexts shows a call's Markdown, with a gutter in place of a code block's fences.
func (s *screen) showTexts(look style, contents []content) {
	for _, c := range contents {
		fence, isDiff := "", false
		for line := range strings.Lines(strings.Trim(c.Content.Text, "\n")) {
			ticks := line[:len(line)-len(strings.TrimLeft(line, "`"))]
			switch {
			case fence != "" && strings.TrimSuffix(line, "\n") == fence:
				fence = ""
			case fence == "" && opensBlock(line, ticks):
				fence, isDiff = ticks, line == ticks+"diff\n"
			case fence != "" && isDiff:
				s.lines(diffStyle(line[0]), indent, line)
			case fence != "":
				s.lines(look, gutter, line)
			default:
				s.lines(look, indent, line)
			}
		}
	}
}

// opensBlock knows only the agent's own fences, so that no other line is dropped.
func opensBlock(line, ticks string) bool {
	language := strings.TrimSuffix(line[len(ticks):], "\n")
	return len(ticks) >= 3 && (language == "" || language == "sh" || language == "diff" || language == "json")
}

const (
	headLines, tailLines = 12, 8
	maxLine              = 500
)

// An output shows the first lines of a command's output as they come, and the last ones at the end.
type output struct {
	partial string
	lines   int
	tail    []string
}

// add returns the lines to show now.
func (o *output) add(text string) (show string) {
	for piece := range strings.Lines(text) {
		body, ended := strings.CutSuffix(piece, "\n")
		if o.partial += body[:min(len(body), maxLine+1-len(o.partial))]; ended {
			show += o.endLine()
		}
	}
	return show
}

func (o *output) endLine() (show string) {
	line := strings.TrimSuffix(o.partial, "\r")
	if len(line) > maxLine {
		line = strings.ToValidUTF8(line[:maxLine], "") + "…"
	}
	o.partial = ""
	if o.lines++; o.lines <= headLines {
		return line + "\n"
	}
	o.tail = append(o.tail[max(0, len(o.tail)+1-tailLines):], line+"\n")
	return ""
}

// end returns the lines that are left to show.
func (o *output) end() (show string) {
	if o.partial != "" {
		show = o.endLine()
	}
	if o.lines > headLines+tailLines {
		show += fmt.Sprintf("… %d more lines\n", o.lines-headLines-tailLines)
	}
	return show + strings.Join(o.tail, "")
}
