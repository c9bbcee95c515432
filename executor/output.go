package executor

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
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
)

// A batch is one poll's answer.
type batch struct {
	text   string
	offset int // where the next poll starts
	err    error
}

// follow passes on the command's output until its terminal has ended.
func (p *Process) follow(ctx context.Context, ended <-chan terminalResult) (code int, clean bool, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		offset  int
		heard   bool
		polling chan batch // nil between polls
		pause   = time.NewTimer(firstPause)
	)
	take := func(b batch) error {
		if polling = nil; b.err != nil {
			return fmt.Errorf("reading the command's output: %w", b.err)
		}
		if offset = b.offset; b.text != "" {
			heard = true
			p.cmd.Output(b.text)
		}
		return nil
	}
	for {
		select {
		case <-pause.C:
			polling = make(chan batch, 1)
			go func(into chan<- batch, offset int) { into <- p.poll(ctx, offset, false) }(polling, offset)
		case b := <-polling:
			if err := take(b); err != nil {
				return 0, false, err
			}
			pause.Reset(min(max(time.Since(*p.lastInput.Load())/4, minPause), maxPause))
		case end := <-ended:
			if end.err != nil {
				return 0, false, end.err
			}
			shown := p.parse(end.ending)
			if shown.whole {
				return shown.code, true, take(batch{text: shown.text[min(offset, len(shown.text)):]})
			}
			if polling != nil && shown.finished { // it may have emptied the spool
				err = take(<-polling)
			}
			if err == nil {
				err = take(p.poll(ctx, offset, true))
			}
			if err == nil && !heard { // the spool was never made, or went with a killed terminal
				err = take(batch{text: shown.text})
			}
			return shown.code, err == nil && shown.finished, err
		}
	}
}

func (p *Process) poll(ctx context.Context, offset int, final bool) batch {
	body := p.spool + assign("offset", offset) + assign("half", pollHalf) + assign("most", spoolLimit) + script("spool", "poll")
	var out string
	var err error
	if final {
		out, err = p.w.helper(ctx, "final=yes\n"+body)
	} else { // it waits for as long as the command is silent
		out, _, err = p.w.framed(ctx, "", "final=\n"+body, nil)
	}
	answer := fields{rest: out}
	size, _ := strconv.Atoi(answer.next())
	emptied := answer.next() != ""
	b := batch{text: answer.rest, offset: size, err: err}
	switch omitted := size - offset - len(b.text); {
	case len(b.text) == 2*pollHalf && omitted > 0:
		b.text = fmt.Sprintf("%s\n[%d bytes omitted]\n%s", b.text[:pollHalf], omitted, b.text[pollHalf:])
	case omitted != 0: // the spool is not there yet, or went meanwhile
		return batch{offset: offset, err: err}
	}
	if emptied {
		b.offset = 0
	}
	return b
}

// shown is what a command's terminal held at its end.
type shown struct {
	text string
	code int
	// finished is set if the script ran to its end, and whole if text is all the output.
	finished, whole bool
}

func (p *Process) parse(end ending) shown {
	s := shown{code: exitCode(end), finished: end.status.Signal == nil}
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
	s.text, s.code, s.finished = strings.TrimSuffix(text, "\n"), code, true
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
