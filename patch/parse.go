package patch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// Kind says what an operation does to its file.
type Kind int

// The kinds of operation. A move is an Update with a MoveTo.
const (
	Add Kind = iota + 1
	Update
	Delete
)

// Op is what a patch does to one file. Paths are spelled as in the patch.
type Op struct {
	Kind   Kind
	Path   string
	MoveTo string // where an Update puts its result, if not at Path

	added  []string // an Add's lines
	chunks []chunk  // an Update's changes, in order
}

// A chunk is one place that an Update changes. Its lines have no endings.
type chunk struct {
	anchor   string   // a line somewhere above the chunk, or ""
	old, new []string // the lines before and after, with context in both
	context  []pair   // where each context line is in old and in new
	atEnd    bool     // old must end the file
}

func (c *chunk) empty() bool { return len(c.old)+len(c.new) == 0 }

const (
	beginMarker       = "*** Begin Patch"
	endMarker         = "*** End Patch"
	endOfFileMarker   = "*** End of File"
	environmentHeader = "*** Environment ID:"
	addHeader         = "*** Add File: "
	updateHeader      = "*** Update File: "
	deleteHeader      = "*** Delete File: "
	moveHeader        = "*** Move to: "
)

// The errors below are worded as Codex words them, capitals and all, because
// its models have learnt to act on those words.
const (
	badHeader = "'%s' is not a valid hunk header. Valid hunk headers: " +
		"'*** Add File: {path}', '*** Delete File: {path}', '*** Update File: {path}'"
	badLine = "Unexpected line found in update hunk: '%s'. " +
		"Every line should start with ' ' (context line), '+' (added line), or '-' (removed line)"
	missingMarker = "Expected update hunk to start with a @@ context marker, got: '%s'"
	emptyUpdate   = "Update file hunk for path '%s' is empty"
	emptyChunk    = "Update hunk does not contain any lines"
	badFirstLine  = "invalid patch: The first line of the patch must be '" + beginMarker + "'"
	badLastLine   = "invalid patch: The last line of the patch must be '" + endMarker + "'"
)

// Parse reads a patch in the format of Codex's apply_patch tool. It accepts
// what Codex accepts, and its errors are in Codex's words. A patch with no
// operation is an error. Whether two operations name one file is left to the
// caller, who can resolve paths.
func Parse(text string) ([]Op, error) {
	lines, err := envelope(text)
	if err != nil {
		return nil, err
	}
	p := parser{lines: lines, at: 1}
	if err := p.environment(); err != nil {
		return nil, err
	}
	var ops []Op
	for strings.TrimSpace(p.line()) != endMarker {
		op, err := p.op()
		if err != nil {
			return nil, err
		}
		ops = append(ops, op)
	}
	// Only a second End marker may follow the first.
	if rest := strings.TrimSpace(strings.Join(lines[p.at+1:], "\n")); rest != "" && rest != endMarker {
		return nil, errors.New(badLastLine)
	}
	if len(ops) == 0 {
		return nil, errors.New("patch rejected: empty patch")
	}
	return ops, nil
}

// envelope returns the lines of a patch, from its Begin marker to its End marker.
func envelope(text string) ([]string, error) {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	for i, line := range lines {
		// Codex drops a CR at each of two stages.
		lines[i] = strings.TrimSuffix(strings.TrimSuffix(line, "\r"), "\r")
	}
	// Some models leave a shell's heredoc around the patch.
	if n := len(lines); n >= 4 && strings.HasSuffix(lines[n-1], "EOF") &&
		slices.Contains([]string{"<<EOF", "<<'EOF'", `<<"EOF"`}, lines[0]) {
		lines = lines[1 : n-1]
	}
	if strings.TrimSpace(lines[0]) != beginMarker {
		return nil, errors.New(badFirstLine)
	}
	if strings.TrimSpace(lines[len(lines)-1]) != endMarker {
		return nil, errors.New(badLastLine)
	}
	lines[len(lines)-1] = endMarker
	return lines, nil
}

// A parser walks the lines of a patch. The last is the End marker, which stops
// every loop.
type parser struct {
	lines []string
	at    int
}

func (p *parser) line() string { return p.lines[p.at] }

func (p *parser) errorf(format string, args ...any) error {
	return fmt.Errorf("invalid hunk at line %d, %s", p.at+1, fmt.Sprintf(format, args...))
}

// environment skips the name of the environment: there is only ever one.
func (p *parser) environment() error {
	for seen := false; ; seen = true {
		id, ok := strings.CutPrefix(strings.TrimSpace(p.line()), environmentHeader)
		switch {
		case !ok:
			return nil
		case seen:
			return errors.New("invalid patch: apply_patch environment_id cannot be specified more than once")
		case id == "":
			return errors.New("invalid patch: apply_patch environment_id cannot be empty")
		}
		p.at++
	}
}

// header reads a line that opens an operation.
func header(line string) (Op, bool) {
	for kind, prefix := range [...]string{Add: addHeader, Update: updateHeader, Delete: deleteHeader} {
		if path, ok := strings.CutPrefix(line, prefix); ok && prefix != "" {
			return Op{Kind: Kind(kind), Path: path}, true
		}
	}
	return Op{}, false
}

func (p *parser) op() (Op, error) {
	line := strings.TrimSpace(p.line())
	op, ok := header(line)
	if !ok {
		return Op{}, p.errorf(badHeader, line)
	}
	p.at++
	if op.Kind == Update {
		err := p.update(&op)
		return op, err
	}
	for ; op.Kind == Add && strings.HasPrefix(p.line(), "+"); p.at++ {
		op.added = append(op.added, p.line()[1:])
	}
	return op, nil
}

// update reads the body of an Update. Leading space counts here, because it
// marks a context line.
func (p *parser) update(op *Op) error {
	headerAt := p.at - 1
	for ; ; p.at++ {
		line := trimRight(p.line())
		if _, next := header(line); !next && line != endMarker {
			if err := p.updateLine(op, line); err != nil {
				return err
			}
			continue
		}
		switch {
		case len(op.chunks) == 0:
			p.at = headerAt
			return p.errorf(emptyUpdate, op.Path)
		case !op.chunks[len(op.chunks)-1].empty():
			return nil
		case line == endMarker:
			return p.errorf(emptyChunk)
		default:
			return p.errorf(badLine, line)
		}
	}
}

// updateLine takes in the current line, given without its trailing space.
func (p *parser) updateLine(op *Op, line string) error {
	opensChunk := line == "@@" || strings.HasPrefix(line, "@@ ")
	if len(op.chunks) == 0 {
		if path, ok := strings.CutPrefix(line, moveHeader); ok && op.MoveTo == "" {
			op.MoveTo = path
			return nil
		}
		if line == endOfFileMarker {
			return nil
		}
		if !opensChunk {
			op.chunks = append(op.chunks, chunk{})
		}
	}
	if opensChunk {
		if n := len(op.chunks); n > 0 && op.chunks[n-1].empty() {
			return p.errorf(badLine, p.line())
		}
		op.chunks = append(op.chunks, chunk{anchor: strings.TrimPrefix(line[2:], " ")})
		return nil
	}

	c := &op.chunks[len(op.chunks)-1]
	switch {
	case c.atEnd && line == "":
	case c.atEnd:
		return p.errorf(missingMarker, p.line())
	case line == endOfFileMarker && c.empty():
		return p.errorf(emptyChunk)
	case line == endOfFileMarker:
		c.atEnd = true
	case c.add(p.line()):
	case c.empty():
		return p.errorf(badLine, p.line())
	default:
		return p.errorf(missingMarker, p.line())
	}
	return nil
}

// add appends a context, added or removed line, and reports whether it was one.
func (c *chunk) add(line string) bool {
	if line == "" {
		line = " "
	}
	switch text := line[1:]; line[0] {
	case ' ':
		c.context = append(c.context, pair{len(c.old), len(c.new)})
		c.old, c.new = append(c.old, text), append(c.new, text)
	case '-':
		c.old = append(c.old, text)
	case '+':
		c.new = append(c.new, text)
	default:
		return false
	}
	return true
}

func trimRight(s string) string { return strings.TrimRightFunc(s, unicode.IsSpace) }
