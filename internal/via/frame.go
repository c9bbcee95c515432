package via

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode"
)

const (
	maxData  = 128 << 20 // of a file or of a command's output
	maxFrame = 2 * maxData
	maxNoise = 1 << 20

	failed = "via-failed" // in a frame's detail, if its data is not whole
)

// The kinds of frame. A request gets one of the first three, and a terminal the next two in order.
const (
	kindData    = "data"
	kindMissing = "missing"
	kindError   = "error"
	kindExit    = "exit" // the command has ended
	kindEnd     = "end"  // so has its output
	kindNext    = "next" // an upload may take its next step
	kindGone    = "gone" // the shell has ended and left nothing behind
)

type frame struct {
	id     uint64
	kind   string
	data   []byte
	detail string
}

func (f frame) err() error {
	if f.kind != kindError && !strings.Contains(f.detail, failed) {
		return nil
	}
	if why := oneLine(strings.ReplaceAll(f.detail, failed, "")); why != "" {
		return errors.New(why)
	}
	return errors.New("a utility on the far side failed")
}

// A frameReader reads the far side's output in bounded memory.
type frameReader struct {
	limit *io.LimitedReader
	*bufio.Reader
}

func newFrameReader(r io.Reader) frameReader {
	limit := &io.LimitedReader{R: r, N: maxNoise}
	return frameReader{limit, bufio.NewReaderSize(limit, 64<<10)}
}

// skipTo copies what precedes the greeting to noise.
func (r frameReader) skipTo(greeting string, noise io.Writer) error {
	for {
		text, err := r.ReadBytes(0)
		if bytes.HasSuffix(text, []byte(greeting+"\x00")) {
			return nil
		}
		_, _ = noise.Write(text)
		if err != nil {
			return err
		}
	}
}

func (r frameReader) next() (f frame, err error) {
	r.limit.N = maxFrame
	var fields [3][]byte
	for i := range fields {
		if fields[i], err = r.ReadBytes(0); err != nil {
			return f, err
		}
		fields[i] = fields[i][:len(fields[i])-1]
	}
	if _, err = fmt.Sscanf(string(fields[0]), "%d %s", &f.id, &f.kind); err == nil {
		f.data, err = base64.StdEncoding.AppendDecode(nil, fields[1])
	}
	if err != nil {
		return f, fmt.Errorf("garbled answer %.40q: %w", fields[0], err)
	}
	f.detail = string(fields[2])
	return f, nil
}

// lastWords keeps the end of what is written to it.
type lastWords struct {
	mu   sync.Mutex
	text []byte
}

func (w *lastWords) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = tail(append(w.text, tail(p, 500)...), 500)
	return len(p), nil
}

func (w *lastWords) reset() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.text = nil
}

func (w *lastWords) String() string {
	w.mu.Lock()
	defer w.mu.Unlock()
	return oneLine(string(w.text))
}

func tail(b []byte, n int) []byte { return b[max(0, len(b)-n):] }

// oneLine makes the far side's words safe to show.
func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(s, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) }), " ")
}
