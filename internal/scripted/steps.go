package scripted

import (
	"encoding/json"
	"io"
	"strings"
	"sync"
)

// A Step is the model's answer to one request. The turn goes on only if it calls a tool.
type Step func(*response)

// Together makes one response of several steps. Its tool calls run in parallel.
func Together(steps ...Step) Step {
	return func(r *response) {
		for _, step := range steps {
			step(r)
		}
	}
}

// Func works out its step from the request.
func Func(choose func(*Request) Step) Step {
	return func(r *response) { choose(r.req)(r) }
}

// Text streams a message, one delta for each argument. For many, pass slices.Repeat.
func Text(deltas ...string) Step {
	return func(r *response) {
		item := Item{Type: "message", ID: r.newID("msg"), Role: "assistant", Content: Parts{}}
		r.send(event{Type: "response.output_item.added", Item: item})
		for _, delta := range deltas {
			r.send(event{Type: "response.output_text.delta", Delta: delta})
		}
		item.Content = Parts{{Type: "output_text", Text: strings.Join(deltas, "")}}
		r.item(item)
	}
}

// Reasoning streams a summary of the model's thoughts. It goes Together with what follows them.
func Reasoning(deltas ...string) Step {
	return func(r *response) {
		item := Item{Type: "reasoning", ID: r.newID("rs"), Summary: Parts{}}
		r.send(event{Type: "response.output_item.added", Item: item})
		r.send(event{Type: "response.reasoning_summary_part.added", SummaryIndex: new(0)})
		for _, delta := range deltas {
			r.send(event{Type: "response.reasoning_summary_text.delta", Delta: delta, SummaryIndex: new(0)})
		}
		item.Summary = Parts{{Type: "summary_text", Text: strings.Join(deltas, "")}}
		r.item(item)
	}
}

// Raw sends an output item, given as JSON.
func Raw(item string) Step {
	return func(r *response) { r.item(json.RawMessage(item)) }
}

// Tokens are a response's usage. Cached is part of Input, and Reasoning of Output.
type Tokens struct{ Input, Cached, Output, Reasoning int }

// Usage sets the tokens that the response reports. It goes Together with other steps.
func Usage(tokens Tokens) Step {
	return func(r *response) { r.tokens = tokens }
}

// Header sets a header of the response, such as a rate limit. It goes first in Together.
func Header(name, value string) Step {
	return func(r *response) { r.w.Header().Set(name, value) }
}

// HTTPError refuses the request with an error of the API, such as 429 and "usage_limit_reached".
func HTTPError(status int, code, message string) Step {
	return func(r *response) {
		r.w.Header().Set("Content-Type", "application/json")
		r.w.WriteHeader(status)
		_, _ = io.WriteString(r.w, `{"error":`+encode(apiError{code, code, message})+`}`)
		r.ended = true
	}
}

// StreamError fails a response that has begun, with a code such as "context_length_exceeded".
func StreamError(code, message string) Step {
	return func(r *response) {
		r.send(event{Type: "response.failed", Response: &summary{ID: r.begin(), Error: &apiError{code, code, message}}})
		r.ended = true
	}
}

// Disconnect ends the stream before the response is complete.
func Disconnect() Step {
	return func(r *response) {
		r.begin()
		r.ended = true
	}
}

// A Gate holds responses back until it is opened.
type Gate struct {
	reached, opened chan struct{}
	reach, open     sync.Once
}

// NewGate returns a closed gate.
func NewGate() *Gate { return &Gate{reached: make(chan struct{}), opened: make(chan struct{})} }

// Then waits until the gate is open and plays steps. It gives up when Codex does.
func (g *Gate) Then(steps ...Step) Step {
	return func(r *response) {
		r.flush()
		g.reach.Do(func() { close(g.reached) })
		select {
		case <-g.opened:
			Together(steps...)(r)
		case <-r.ctx.Done():
			r.ended = true
		}
	}
}

// Reached is closed once a response has come to the gate.
func (g *Gate) Reached() <-chan struct{} { return g.reached }

// Open lets responses through, now and later.
func (g *Gate) Open() { g.open.Do(func() { close(g.opened) }) }
