package jsonrpc

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"testing"
	"testing/synctest"
)

// A peer is the other end of a Conn, which a test drives line by line.
// It runs in a synctest bubble, where waiting for something that never comes fails at once.
type peer struct {
	*Conn
	t      *testing.T
	input  *io.PipeWriter
	output *io.PipeReader
	lines  *bufio.Reader
	served chan error
}

// withPeer serves "echo" and "size". Before it says anything, the test may change the options.
func withPeer(t *testing.T, test func(*testing.T, *peer)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		r, input := io.Pipe()
		output, w := io.Pipe()
		conn := NewConn(Lines(r, w), Options{Handlers: map[string]Handler{
			"echo": Method(func(_ context.Context, text string) (string, error) { return text, nil }),
			"size": Method(func(_ context.Context, text string) (int, error) { return len(text), nil }),
		}})
		p := &peer{conn, t, input, output, bufio.NewReader(output), make(chan error, 1)}
		go func() { p.served <- p.Serve() }()
		defer func() { _, _, _ = input.Close(), output.Close(), p.Close() }()
		test(t, p)
	})
}

func (p *peer) say(lines ...string) {
	p.t.Helper()
	for _, line := range lines {
		if _, err := io.WriteString(p.input, line+"\n"); err != nil {
			p.t.Fatal(err)
		}
	}
}

func (p *peer) line() string {
	p.t.Helper()
	line, err := p.lines.ReadString('\n')
	if err != nil {
		p.t.Fatal(err)
	}
	return line[:len(line)-1]
}

func (p *peer) hear() (msg incoming) {
	p.t.Helper()
	if err := json.Unmarshal([]byte(p.line()), &msg); err != nil {
		p.t.Fatal(err)
	}
	return msg
}

func (p *peer) wantResult(id, result string) {
	p.t.Helper()
	if msg := p.hear(); string(msg.ID) != id || string(msg.Result) != result {
		p.t.Fatalf("got id %s, result %.100s and error %v; want id %s and result %s", msg.ID, msg.Result, msg.Error, id, result)
	}
}

func (p *peer) wantError(id string, code int) *Error {
	p.t.Helper()
	msg := p.hear()
	if string(msg.ID) != id || msg.Error == nil || msg.Error.Code != code {
		p.t.Fatalf("got id %s and error %#v; want id %s and code %d", msg.ID, msg.Error, id, code)
	}
	return msg.Error
}

// wantAlive also proves that nothing else was sent before.
func (p *peer) wantAlive() {
	p.t.Helper()
	synctest.Wait()
	p.say(`{"id":"alive","method":"echo","params":"yes"}`)
	p.wantResult(`"alive"`, `"yes"`)
}

type outcome struct {
	result string
	err    error
}

// call starts a call, and returns the id that it was sent with.
func (p *peer) call(ctx context.Context) (id string, done <-chan outcome) {
	p.t.Helper()
	answered := make(chan outcome, 1)
	go func() {
		result, err := Invoke[string](ctx, p.Conn, "ask", nil)
		answered <- outcome{result, err}
	}()
	return string(p.hear().ID), answered
}
