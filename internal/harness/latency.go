package harness

import (
	"bytes"
	"io"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// A slowStream delays each message, in both directions, without holding up the ones behind it.
type slowStream struct {
	delay   time.Duration
	in, out chan timed
	closed  chan struct{}
}

type timed struct {
	due  time.Time
	line []byte // nil closes the stream
}

func slowed(fast jsonrpc.Stream, roundTrip time.Duration) jsonrpc.Stream {
	const inFlight = 1 << 14
	s := &slowStream{delay: roundTrip / 2, in: make(chan timed, inFlight), out: make(chan timed, inFlight), closed: make(chan struct{})}
	go func() {
		defer close(s.in)
		for line, err := fast.Read(); err == nil; line, err = fast.Read() {
			s.in <- s.stamp(line)
		}
	}()
	go func() {
		defer close(s.closed)
		for line := (<-s.out).arrive(); line != nil; line = (<-s.out).arrive() {
			_ = fast.Write(line) // the agent may have gone
		}
		_ = fast.Close()
	}()
	return s
}

func (s *slowStream) stamp(line []byte) timed {
	return timed{time.Now().Add(s.delay), bytes.Clone(line)}
}

func (m timed) arrive() []byte {
	time.Sleep(time.Until(m.due))
	return m.line
}

func (s *slowStream) Read() ([]byte, error) {
	if m, ok := <-s.in; ok {
		return m.arrive(), nil
	}
	return nil, io.EOF
}

func (s *slowStream) Write(line []byte) error {
	select {
	case s.out <- s.stamp(line):
		return nil
	case <-s.closed:
		return io.ErrClosedPipe
	}
}

func (s *slowStream) Close() error { return s.Write(nil) }
