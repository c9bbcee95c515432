// Package jsonrpc is the JSON-RPC 2.0 connection behind all three links: ACP,
// Codex's app-server and Codex's exec-server. Both ends of a link may send
// requests. docs/architecture.md says why no library does this job.
package jsonrpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"sync"

	fastjson "github.com/go-json-experiment/json/v1"
	"github.com/hashicorp/go-hclog"
)

// ErrClosed is the error of every call that the end of the connection cut off.
var ErrClosed = errors.New("the connection is closed")

// A Stream carries whole messages.
type Stream interface {
	// Read returns the next message, which is valid until the next Read.
	// After a *TooLongError the stream is still usable.
	Read() ([]byte, error)
	// Write sends one message. It may be called concurrently, and blocks while the peer is far behind.
	Write([]byte) error
	// Close sends what is queued, for a bounded time, and unblocks Write.
	Close() error
}

// Options configure a Conn. The zero value refuses every request.
type Options struct {
	// Handlers maps method names to their handlers. Other requests are refused, other notifications dropped.
	Handlers map[string]Handler
	// Bare leaves out the "jsonrpc" member, as Codex does.
	Bare bool
	// Log gets method names and panics, never parameters.
	Log hclog.Logger
}

// A Conn is one end of a link. Its methods may be called concurrently.
type Conn struct {
	stream Stream
	opts   Options
	ctx    context.Context // ends with the connection
	end    context.CancelFunc

	mu      sync.Mutex
	lastID  int64
	pending map[int64]chan<- *incoming
}

type incoming struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  *Error          `json:"error"`
}

type outgoing struct {
	Version string          `json:"jsonrpc,omitempty"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  any             `json:"params,omitempty"`
	Result  any             `json:"result,omitempty"`
	Error   *Error          `json:"error,omitempty"`
}

var nullID = json.RawMessage("null")

// NewConn returns a connection that can send at once, and receives once Serve runs.
func NewConn(stream Stream, opts Options) *Conn {
	if opts.Log == nil {
		opts.Log = hclog.NewNullLogger()
	}
	ctx, end := context.WithCancel(context.Background())
	return &Conn{stream: stream, opts: opts, ctx: ctx, end: end, pending: map[int64]chan<- *incoming{}}
}

// Serve reads and dispatches messages until the stream ends, which is not an error.
// Calls in flight then fail with ErrClosed, and handlers' contexts end.
func (c *Conn) Serve() error {
	defer c.end()
	for {
		data, err := c.stream.Read()
		var long *TooLongError
		switch {
		case errors.As(err, &long):
			c.refuse(long.Head, long.Tail, &Error{Code: CodeInvalidRequest, Message: long.Error()})
		case errors.Is(err, io.EOF) || c.ctx.Err() != nil:
			return nil
		case err != nil:
			return err
		default:
			c.dispatch(data)
		}
	}
}

// Close ends the connection and closes its stream.
func (c *Conn) Close() error {
	c.end()
	return c.stream.Close()
}

// Done is closed when the connection has ended.
func (c *Conn) Done() <-chan struct{} { return c.ctx.Done() }

// Call sends a request and decodes its answer into result, unless that is nil.
// Nothing is sent if ctx has ended already. A caller that must see a late
// answer passes a context that outlives its own wait.
func (c *Conn) Call(ctx context.Context, method string, params, result any) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	answer := make(chan *incoming, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.pending[id] = answer
	c.mu.Unlock()
	defer c.take(id)

	if err := c.send(outgoing{ID: strconv.AppendInt(nil, id, 10), Method: method, Params: params}); err != nil {
		return err
	}
	select {
	case msg := <-answer:
		return msg.decodeAnswer(method, result)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-c.ctx.Done():
		if len(answer) > 0 {
			return (<-answer).decodeAnswer(method, result)
		}
		return ErrClosed
	}
}

// Invoke is Call for a result of a known type.
func Invoke[R any](ctx context.Context, c *Conn, method string, params any) (R, error) {
	var result R
	err := c.Call(ctx, method, params, &result)
	return result, err
}

// Notify sends a notification.
func (c *Conn) Notify(method string, params any) error {
	return c.send(outgoing{Method: method, Params: params})
}

func (m *incoming) decodeAnswer(method string, result any) error {
	if m.Error != nil {
		return m.Error
	}
	if result == nil || len(m.Result) == 0 {
		return nil
	}
	if err := fastjson.Unmarshal(m.Result, result); err != nil {
		return fmt.Errorf("the answer to %s is malformed: %w", method, err)
	}
	return nil
}

func (c *Conn) take(id int64) chan<- *incoming {
	c.mu.Lock()
	defer c.mu.Unlock()
	answer := c.pending[id]
	delete(c.pending, id)
	return answer
}

func (c *Conn) send(msg outgoing) error {
	if !c.opts.Bare {
		msg.Version = "2.0"
	}
	var buf bytes.Buffer
	enc := fastjson.NewEncoder(&buf)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(msg); err != nil {
		return err
	}
	if c.opts.Log.IsTrace() {
		c.opts.Log.Trace("send", "method", msg.Method, "id", string(msg.ID), "bytes", buf.Len())
	}
	if err := c.stream.Write(buf.Bytes()[:buf.Len()-1]); err != nil {
		return fmt.Errorf("%w: %w", ErrClosed, err)
	}
	return nil
}

func (c *Conn) dispatch(data []byte) {
	msg := new(incoming)
	if err := fastjson.Unmarshal(data, msg); err != nil {
		code := CodeInvalidRequest
		if !json.Valid(data) {
			code = CodeParse
		}
		c.refuse(data, nil, &Error{Code: code, Message: "unreadable message: " + err.Error()})
		return
	}
	if c.opts.Log.IsTrace() {
		c.opts.Log.Trace("receive", "method", msg.Method, "id", string(msg.ID), "bytes", len(data))
	}
	switch handler := c.opts.Handlers[msg.Method]; {
	case handler != nil:
		handler(&request{conn: c, id: msg.ID, method: msg.Method, params: msg.Params})
	case msg.Method != "" && msg.ID != nil:
		go c.fail(msg.ID, Errorf(CodeMethodNotFound, "method not found: %s", msg.Method))
	case msg.Method != "":
	case msg.Result != nil || msg.Error != nil:
		c.deliver(msg)
	case msg.Params == nil && c.deliver(msg): // JavaScript leaves out a result that is undefined
	default:
		c.refuse(data, nil, Errorf(CodeInvalidRequest, "a message needs a method, a result or an error"))
	}
}

// deliver reports whether a call was waiting for the answer.
func (c *Conn) deliver(msg *incoming) bool {
	id, _ := strconv.ParseInt(string(msg.ID), 10, 64) // 0 is never pending
	answer := c.take(id)
	if answer != nil {
		answer <- msg
	}
	return answer != nil
}

// refuse handles a message that cannot be read whole. Its first or last members
// often say whose request or answer it was, and nobody should wait for it.
func (c *Conn) refuse(head, tail []byte, why *Error) {
	id, isAnswer := identify(head)
	if last := regexp.MustCompile(lastID).FindSubmatch(tail); last != nil && json.Valid(last[1]) {
		id = bytes.Clone(last[1])
	}
	if isAnswer {
		c.deliver(&incoming{ID: id, Error: why})
		return
	}
	if why.Code == CodeParse {
		id = nullID
	}
	go c.fail(id, why)
}

// lastID finds the id of a message that has it after the params or the result.
const lastID = `,\s*"id"\s*:\s*(-?\d+|"[^"\\]*")\s*(?:,\s*"\w+"\s*:\s*"[^"\\]*"\s*)*}\s*$`

func identify(head []byte) (id json.RawMessage, isAnswer bool) {
	id = nullID
	dec := json.NewDecoder(bytes.NewReader(head))
	if open, _ := dec.Token(); open != json.Delim('{') {
		return id, false
	}
	for {
		key, err := dec.Token()
		isAnswer = isAnswer || key == "result" || key == "error"
		var value json.RawMessage
		if err != nil || dec.Decode(&value) != nil {
			return id, isAnswer
		}
		if key == "id" {
			id = value
		}
	}
}

func (c *Conn) fail(id json.RawMessage, why *Error) {
	_ = c.send(outgoing{ID: id, Error: why}) // a broken stream ends Serve
}
