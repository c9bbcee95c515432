package jsonrpc

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"
)

const (
	// MaxLine is the longest message that is read from a stream of lines.
	MaxLine = 64 << 20
	// maxQueued is how far writers may run ahead of the peer before they block.
	maxQueued = 256 << 10
	// tailSize is how much of a skipped line's end is kept, at least.
	tailSize = 256
	// drainTime bounds how long Close waits for the peer to take what is queued.
	drainTime = 2 * time.Second
)

// A TooLongError reports a message that was skipped for its size.
type TooLongError struct {
	Head, Tail []byte // its first and last bytes
}

func (*TooLongError) Error() string {
	return fmt.Sprintf("the message is longer than the limit of %d MiB", MaxLine>>20)
}

// lines is a Stream of one message a line. One goroutine does the writing,
// so that a burst of messages costs few system calls.
type lines struct {
	in      *bufio.Reader
	drained chan struct{}

	mu      sync.Mutex
	changed *sync.Cond
	queued  []byte
	err     error // why nothing more is accepted
}

// Lines returns a Stream of one message a line. Closing it closes w, if that can be closed.
func Lines(r io.Reader, w io.Writer) Stream {
	s := &lines{in: bufio.NewReaderSize(r, 64<<10), drained: make(chan struct{})}
	s.changed = sync.NewCond(&s.mu)
	go s.pump(w)
	return s
}

func (s *lines) Read() ([]byte, error) {
	for {
		line, err := s.readLine()
		if line = bytes.TrimPrefix(line, []byte("\ufeff")); len(bytes.TrimSpace(line)) > 0 {
			return line, nil
		}
		if err != nil {
			return nil, err
		}
	}
}

func (s *lines) readLine() ([]byte, error) {
	part, err := s.in.ReadSlice('\n')
	if !errors.Is(err, bufio.ErrBufferFull) {
		return part, err
	}
	var parts [][]byte
	var tail []byte
	size := len(part)
	for errors.Is(err, bufio.ErrBufferFull) {
		if size <= MaxLine {
			parts = append(parts, bytes.Clone(part))
		}
		tail = append(tail[:0], part[len(part)-tailSize:]...)
		part, err = s.in.ReadSlice('\n')
		size += len(part)
	}
	if size > MaxLine+len("\n") {
		return nil, &TooLongError{Head: parts[0], Tail: append(tail, part...)}
	}
	return bytes.Join(append(parts, part), nil), err
}

func (s *lines) Write(msg []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil && len(s.queued) > maxQueued {
		s.changed.Wait()
	}
	if s.err != nil {
		return s.err
	}
	s.queued = append(append(s.queued, msg...), '\n')
	s.changed.Broadcast()
	return nil
}

func (s *lines) pump(w io.Writer) {
	defer close(s.drained)
	if closer, ok := w.(io.Closer); ok {
		defer func() { _ = closer.Close() }()
	}
	var batch []byte
	for {
		if batch = s.swap(batch); len(batch) == 0 {
			return
		}
		if _, err := w.Write(batch); err != nil {
			s.stop(err)
			return
		}
	}
}

// swap waits for queued messages, and trades the spent buffer for them.
func (s *lines) swap(spent []byte) []byte {
	if cap(spent) > maxQueued {
		spent = nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil && len(s.queued) == 0 {
		s.changed.Wait()
	}
	batch := s.queued
	s.queued = spent[:0]
	s.changed.Broadcast()
	return batch
}

func (s *lines) stop(why error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == nil {
		s.err = why
	}
	s.changed.Broadcast()
}

func (s *lines) Close() error {
	s.stop(io.ErrClosedPipe)
	select {
	case <-s.drained:
		return nil
	case <-time.After(drainTime):
		return errors.New("the peer did not read its last messages")
	}
}
