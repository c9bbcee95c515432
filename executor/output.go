package executor

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
)

// A command's terminal is for the user. The model's copy comes from it only when the command
// is short and its output survives the client unchanged. Otherwise helpers read the spool
// from where the last one stopped, which no client's limit or rendering can spoil.
const (
	// The most output that is taken from a terminal that returns bytes, and from one that returns a screen.
	directLimit = 128 << 10
	screenLimit = 8 << 10
	// pollHalf is how much of each end of a flood one poll brings.
	pollHalf = answerLimit/2 - 64
	// spoolLimit is the size at which a poll empties the spool.
	spoolLimit = 32 << 20
	// A poll waits a quarter of the time since the command last got input, within these bounds.
	minPause = 20 * time.Millisecond
	maxPause = 2 * time.Second
	// firstPause lets a short command end with no helper at all.
	firstPause = 150 * time.Millisecond
	// maxPatience is the longest that one poll waits for a silent command.
	maxPatience = time.Hour
)

// A batch is one poll's answer.
type batch struct {
	text   string
	offset int // where the next poll starts
	// found is set if the spool is there, and running if the command's script is.
	found, running bool
	err            error
}

// A follower passes on a command's output, each byte once.
type follower struct {
	*Process
	offset  int
	heard   bool
	polling chan batch // nil between polls
	// patience is how long the next poll may wait for output. It grows with each silent one.
	patience time.Duration
	absent   time.Time // since when the polls have not found the command running
}

// follow passes on the command's output until its terminal has ended.
func (p *Process) follow(ctx context.Context, ended <-chan terminalResult) (code int, clean bool, err error) {
	f := &follower{Process: p, patience: p.w.cfg.Timeout}
	for pause := time.NewTimer(firstPause); ; {
		select {
		case <-pause.C:
			f.polling = make(chan batch, 1)
			go func(into chan<- batch, offset int, patience time.Duration) {
				into <- p.poll(ctx, offset, patience)
			}(f.polling, f.offset, f.patience)
		case b := <-f.polling:
			if err := errors.Join(f.take(b), f.watch(b)); err != nil {
				return 0, false, err
			}
			pause.Reset(min(max(time.Since(*p.lastInput.Load())/4, minPause), maxPause))
		case <-ctx.Done():
			return 0, false, context.Cause(ctx)
		case end := <-ended:
			if end.err != nil {
				return 0, false, end.err
			}
			return f.finish(ctx, end.ending)
		}
	}
}

func (f *follower) take(b batch) error {
	if f.polling = nil; b.err != nil {
		return fmt.Errorf("reading the command's output: %w", b.err)
	}
	f.offset = b.offset
	f.say(b.text)
	return nil
}

func (f *follower) say(text string) {
	if text != "" {
		f.heard = true
		f.cmd.Output(text)
	}
}

// watch gives up on a client that says nothing of a command which is not running.
// No time limit on the client's calls could do that, because they may last as long as the command.
func (f *follower) watch(b batch) error {
	switch timeout := f.w.cfg.Timeout; {
	case b.err != nil:
	case b.running:
		if f.absent = (time.Time{}); b.text == "" {
			f.patience = min(2*f.patience, maxPatience)
		}
	case f.absent.IsZero():
		f.absent = time.Now()
	case time.Since(f.absent) > timeout && f.created.Load() == nil:
		return fmt.Errorf("%w terminal/create within %s", errTimeout, timeout)
	case time.Since(f.absent) > timeout:
		return fmt.Errorf("the command is not running, and %w for its terminal within %s", errTimeout, timeout)
	}
	return nil
}

// finish passes on what the polls have not, once the terminal has ended.
func (f *follower) finish(ctx context.Context, end ending) (code int, clean bool, err error) {
	shown := f.parse(end)
	if shown.whole {
		f.say(shown.from(f.offset))
		return shown.code, true, nil
	}
	if f.polling != nil && !shown.killed { // it may have emptied the spool
		if err := f.take(<-f.polling); err != nil {
			return 0, false, err
		}
	}
	last := f.poll(ctx, f.offset, 0)
	switch err := f.take(last); {
	case err != nil:
		return 0, false, err
	case shown.killed && !f.heard: // the spool went with the terminal
		f.say(shown.text)
	case !shown.killed && !last.found:
		return 0, false, fmt.Errorf("the client's terminal ended with status %d and without the command's result, as it does "+
			"if the user stops it or the workspace has no POSIX sh (on Windows, use --native-shell). It showed %q", shown.code, lastWords(shown.text))
	}
	return shown.code, shown.finished || !shown.killed && !last.running, nil
}

// poll reads the spool from offset on. With no patience it is the last, and removes the spool.
func (p *Process) poll(ctx context.Context, offset int, patience time.Duration) batch {
	final := ""
	if patience == 0 {
		final = "yes"
	}
	patience = (patience + time.Second - 1).Truncate(time.Second) // not every sleep takes fractions
	body := p.spool + assign("offset", offset) + assign("half", pollHalf) + assign("most", spoolLimit) +
		assign("final", final) + assign("patience", int(patience.Seconds())) + script("spool", "poll")
	ctx, cancel := within(ctx, patience+p.w.cfg.Timeout)
	defer cancel()
	out, err := rescue.Call(p.w.cfg.Log, func() (string, error) {
		out, _, err := p.w.framed(ctx, "", body, nil)
		return out, err
	})
	answer := fields{rest: out}
	size, missing := strconv.Atoi(strings.TrimSpace(answer.next()))
	b := batch{offset: offset, found: missing == nil, running: answer.next() != "", err: err}
	emptied, text := answer.next() != "", answer.rest
	switch omitted := size - offset - len(text); {
	case len(text) == 2*pollHalf && omitted > 0:
		text = text[:pollHalf] + omission(omitted) + text[pollHalf:]
	case omitted != 0: // the spool is not there yet, or went meanwhile
		return b
	}
	if b.text, b.offset = text, size; emptied {
		b.offset = 0
	}
	return b
}

func omission(bytes int) string { return fmt.Sprintf("\n[%d bytes omitted]\n", bytes) }

// shown is what a command's terminal held at its end.
type shown struct {
	text string
	// size is how many bytes the command printed.
	code, size int
	// finished is set if the script ran to its end, and whole if it left no spool.
	killed, finished, whole bool
}

// from returns the output past offset. A client may have kept less of it than it was asked to.
func (s shown) from(offset int) string {
	lost := max(0, s.size-len(s.text))
	if strings.Contains(s.text, "\uFFFD") { // one may stand for a run of stray bytes
		lost = 0
	}
	if offset < lost {
		return omission(lost-offset) + s.text
	}
	return s.text[min(offset-lost, len(s.text)):]
}

func (p *Process) parse(end ending) shown {
	s := shown{code: exitCode(end), killed: end.status.Signal != nil || end.status.ExitCode != nil && *end.status.ExitCode < 0}
	text, trailer := end.output, ""
	if at := strings.LastIndex(text, "\n["+p.mark+" exit "); at >= 0 {
		text, trailer = text[:at+1], text[at+len("\n["+p.mark):]
	}
	// A terminal that added a CR to the line before the trailer added one to every line.
	if trailer == "" || strings.HasSuffix(text, "\r\n") && strings.Contains(trailer, "]\r") {
		text = strings.ReplaceAll(text, "\r\n", "\n")
	}
	if _, after, found := strings.Cut(text, "["+p.mark+"]\n"); found {
		text = after
	}
	var code, size int
	if _, err := fmt.Sscanf(trailer, " exit %d, %d bytes", &code, &size); err != nil {
		s.text = strings.TrimRight(text, " \n") + "\n"
		return s
	}
	s.text, s.code, s.size, s.finished, s.killed = strings.TrimSuffix(text, "\n"), code, size, true, false
	s.whole = strings.Contains(trailer, " bytes]")
	if len(s.text) > size { // the client replaced bytes that are not UTF-8; offsets count them as one
		s.text = strings.Replace(s.text, "\uFFFD", "\xff", (len(s.text)-size+1)/2)
	}
	return s
}

// exitCode gives one spelling to the ways in which clients report a signal.
func exitCode(end ending) int {
	code, signal := end.status.ExitCode, end.status.Signal
	switch {
	case signal != nil && *signal != "":
		for number, name := range []string{1: "HUP", 2: "INT", 3: "QUIT", 6: "ABRT", 11: "SEGV", 13: "PIPE", 15: "TERM"} {
			if name != "" && strings.HasSuffix(strings.ToUpper(*signal), name) {
				return 128 + number
			}
		}
		return KilledCode
	case code == nil:
		return KilledCode
	case *code < 0:
		return 128 - int(*code)
	}
	return int(*code)
}
