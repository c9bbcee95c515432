package console

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/term"
)

var errCtrlC = errors.New("Ctrl-C") //nolint:staticcheck // a key's name

const (
	ctrlC                = 3
	pasteStart, pasteEnd = "\x1b[200~", "\x1b[201~"
	// pastedNewline stands for a newline while a line is edited, so that a paste is one prompt.
	pastedNewline = "␤"
)

// A keyboard reads lines from the terminal, one caller at a time. Between lines it reads nothing.
type keyboard struct {
	screen *screen
	// history is that of prompts.
	history term.History
}

// prompt reads a line, which may have been typed ahead.
func (k *keyboard) prompt(ctx context.Context) (string, error) { return k.read(ctx, "> ", false) }

// answer reads a line that is typed after the question was shown.
func (k *keyboard) answer(ctx context.Context, question string) (string, error) {
	return k.read(ctx, question, true)
}

// read fails with errCtrlC, with io.EOF for Ctrl-D, or when ctx ends.
func (k *keyboard) read(ctx context.Context, label string, isAnswer bool) (string, error) {
	stdin := int(os.Stdin.Fd())
	cooked, err := term.MakeRaw(stdin)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(stdin, cooked) }()
	in := &keys{ctx: ctx}
	editor := term.NewTerminal(struct {
		io.Reader
		io.Writer
	}{in, k.screen.out}, label)
	if width, height, err := term.GetSize(stdin); err == nil && width > 0 {
		_ = editor.SetSize(width, height)
	}
	switch {
	case isAnswer:
		dropKeys()
	case k.history == nil:
		k.history = editor.History
	default:
		editor.History = k.history
	}
	if k.screen.live {
		editor.SetBracketedPasteMode(true)
		defer editor.SetBracketedPasteMode(false)
	}
	line, err := editor.ReadLine()
	if err != nil && !errors.Is(err, term.ErrPasteIndicator) {
		_, _ = io.WriteString(k.screen.out, "\r\n")
		if in.typed && !isAnswer && errors.Is(err, errCtrlC) {
			err = nil // as in a shell, it only drops the line
		}
		return "", err
	}
	return strings.ReplaceAll(line, pastedNewline, "\n"), nil
}

// keys hands the line editor one byte at a time, so that it never reads past its line.
type keys struct {
	ctx            context.Context
	recent         string
	pasting, typed bool
}

func (k *keys) Read(p []byte) (int, error) {
	for !keysWaiting(50 * time.Millisecond) {
		if k.ctx.Err() != nil {
			return 0, context.Cause(k.ctx)
		}
	}
	if _, err := os.Stdin.Read(p[:1]); err != nil {
		return 0, err
	}
	k.recent = k.recent[max(0, len(k.recent)+1-len(pasteStart)):] + string(p[:1])
	k.pasting = k.recent == pasteStart || k.pasting && k.recent != pasteEnd
	switch {
	case k.pasting && strings.HasSuffix(k.recent, "\r\n"):
		return 0, nil
	case k.pasting && (p[0] == '\r' || p[0] == '\n'):
		return copy(p, pastedNewline), nil
	case p[0] == ctrlC:
		return 0, errCtrlC
	}
	k.typed = true
	return 1, nil
}
