package scripted

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// idSeparator parts a response's id from the number of an item in it.
const idSeparator = "-"

// A response is the stream of events that answers one request.
type response struct {
	ctx context.Context
	w   http.ResponseWriter
	req *Request

	id     string // set once the stream has begun
	items  int
	nested []string // JavaScript for the calls that go through code mode's exec
	tokens Tokens
	ended  bool
}

type event struct {
	Type         string   `json:"type"`
	Response     *summary `json:"response,omitempty"`
	Item         any      `json:"item,omitempty"`
	Delta        string   `json:"delta,omitempty"`
	SummaryIndex *int     `json:"summary_index,omitempty"`
}

type summary struct {
	ID    string    `json:"id"`
	Usage *usage    `json:"usage,omitempty"`
	Error *apiError `json:"error,omitempty"`
}

type usage struct {
	Input        int `json:"input_tokens"`
	InputDetails struct {
		Cached int `json:"cached_tokens"`
	} `json:"input_tokens_details"`
	Output        int `json:"output_tokens"`
	OutputDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"output_tokens_details"`
	Total int `json:"total_tokens"`
}

type apiError struct {
	Type    string `json:"type"`
	Code    string `json:"code"`
	Message string `json:"message"`
}

// begin starts the stream if need be, and returns the response's id.
func (r *response) begin() string {
	if r.id == "" {
		r.id = rand.Text() // unique also in a thread that another server began
		r.w.Header().Set("Content-Type", "text/event-stream")
		r.send(event{Type: "response.created", Response: &summary{ID: r.id}})
	}
	return r.id
}

func (r *response) newID(kind string) string {
	r.items++
	return fmt.Sprint(kind, "_", r.begin(), idSeparator, r.items)
}

func (r *response) send(e event) {
	if r.ended {
		return
	}
	r.begin()
	_, err := fmt.Fprintf(r.w, "event: %s\ndata: %s\n\n", e.Type, encode(e))
	r.ended = err != nil
}

func (r *response) item(item any) { r.send(event{Type: "response.output_item.done", Item: item}) }

// flush sends what is buffered. Steps that wait call it first.
func (r *response) flush() {
	if r.id != "" {
		_ = http.NewResponseController(r.w).Flush() // the next write fails too
	}
}

func (r *response) finish() {
	if r.ended {
		return
	}
	if len(r.nested) > 0 {
		JavaScript(program(r.nested))(r)
	}
	u := &usage{Input: r.tokens.Input, Output: r.tokens.Output, Total: r.tokens.Input + r.tokens.Output}
	u.InputDetails.Cached, u.OutputDetails.Reasoning = r.tokens.Cached, r.tokens.Reasoning
	r.send(event{Type: "response.completed", Response: &summary{ID: r.begin(), Usage: u}})
}

// encode panics on a value that is not JSON, which is a mistake in the script.
func encode(v any) string {
	var text strings.Builder
	enc := json.NewEncoder(&text)
	enc.SetEscapeHTML(false)
	if err := enc.Encode(v); err != nil {
		panic(fmt.Errorf("scripted: %w", err))
	}
	return strings.TrimSuffix(text.String(), "\n")
}
