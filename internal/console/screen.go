package console

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/term"
)

// A style is the parameter of a Select Graphic Rendition sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

const (
	eraseLine = "\r\x1b[K"
	// quietFor is how long nothing is shown before the sign of life appears, and beat how often it moves.
	quietFor = 400 * time.Millisecond
	beat     = 125 * time.Millisecond
)

// A screen writes text to an output, and never lets it be more than text. Its methods may be called concurrently.
type screen struct {
	out io.Writer
	// live is set for a terminal that can erase a line.
	live, colour bool
	// broken is called if the output fails.
	broken func(error)

	mu      sync.Mutex
	midLine bool
	spaced  bool // the last line was empty, or there was none
	wrote   time.Time
	waiting bool // the sign of life is showing
	held    *bytes.Buffer
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func newScreen(f *os.File, broken func(error)) *screen {
	live := isTerminal(f) && os.Getenv("TERM") != "dumb" && takesEscapes(f)
	return &screen{out: f, live: live, colour: live && os.Getenv("NO_COLOR") == "", broken: broken, spaced: true}
}

// write needs the mutex.
func (s *screen) write(raw string) {
	if s.held != nil {
		s.held.WriteString(raw)
		return
	}
	if s.waiting {
		raw, s.waiting = eraseLine+raw, false
	}
	if _, err := io.WriteString(s.out, raw); err != nil {
		s.broken(err)
	}
}

// put needs the mutex.
func (s *screen) put(look style, text string) {
	if text == "" {
		return
	}
	body, ended := strings.CutSuffix(Visible(text), "\n")
	s.spaced = ended && (strings.HasSuffix(body, "\n") || body == "" && !s.midLine)
	s.midLine, s.wrote = !ended, time.Now()
	if s.colour && look != plain && body != "" {
		body = "\x1b[" + string(look) + "m" + body + "\x1b[0m"
	}
	if ended {
		body += "\n"
	}
	s.write(body)
}

// print goes on where the last text ended.
func (s *screen) print(look style, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.put(look, text)
}

// lines prints each line of text on one of its own, after a margin.
func (s *screen) lines(look style, margin, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.midLine {
		s.put(plain, "\n")
	}
	for line := range strings.Lines(text) {
		s.put(look, margin+strings.TrimSuffix(line, "\n")+"\n")
	}
}

// space makes sure that an empty line comes before the next text.
func (s *screen) space() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for !s.spaced {
		s.put(plain, "\n")
	}
}

// lend holds back all text until the function is called. Meanwhile the screen that it returns has the output.
func (s *screen) lend() (*screen, func()) {
	s.lines(plain, "", "")
	s.mu.Lock()
	defer s.mu.Unlock()
	s.write("")
	s.held = new(bytes.Buffer)
	return &screen{out: s.out, live: s.live, colour: s.colour, broken: s.broken, spaced: s.spaced}, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		held := s.held.String()
		s.held, s.wrote, s.spaced = nil, time.Now(), s.spaced && held != ""
		s.write(held)
	}
}

// pulse shows a sign of life whenever the screen is quiet, until stop is called.
func (s *screen) pulse(what string) (stop func()) {
	if !s.live {
		return func() {}
	}
	began, done := time.Now(), make(chan struct{})
	var pulsing sync.WaitGroup
	pulsing.Go(func() {
		frames := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
		for i := 0; ; i++ {
			select {
			case <-time.After(beat):
				s.showLife(fmt.Sprintf("%c %s %s", frames[i%len(frames)], what, time.Since(began).Truncate(time.Second)))
			case <-done:
				return
			}
		}
	})
	return func() {
		close(done)
		pulsing.Wait()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.write("")
	}
}

func (s *screen) showLife(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	quiet := time.Since(s.wrote)
	if s.held != nil || quiet < quietFor || s.midLine && quiet < 5*quietFor { // a short pause does not break a sentence
		return
	}
	if s.midLine {
		s.midLine, text = false, "\n"+text
	}
	s.write(text)
	s.waiting = true
}
