package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// A Call is a request from the agent to the editor.
type Call struct {
	Method string
	Params json.RawMessage
	// Session, Path and Terminal are from Params. For terminal/create, Terminal is from Result.
	Session  acp.SessionId
	Path     string
	Terminal acp.TerminalId
	// Result or Err is set once the call has been answered.
	Result json.RawMessage
	Err    *jsonrpc.Error
	// Depth is the call's place in a chain of round trips, if they are counted.
	Depth int

	id   json.RawMessage
	hook *Hook
}

// An event is an update or a call.
type event struct {
	session acp.SessionId
	update  *acp.SessionUpdate
	call    *Call
}

// A line came from the agent. For an answer, method is its request's.
type line struct {
	text   []byte
	method string
}

type request struct {
	method string
	ours   bool // sent by the client, not as a raw line
}

// A record is all that has passed over a link.
type record struct {
	mu       sync.Mutex
	lines    []line
	events   []event
	problems []string

	requests  map[string]request // to the agent and unanswered, by id
	calls     map[string]*Call   // from the agent, by id
	sessions  map[acp.SessionId]bool
	prompts   map[acp.SessionId]int    // how many have been written
	terminals map[acp.TerminalId]*Call // those not released, and what made them
	displayed map[acp.TerminalId]bool  // those that exist only in _meta
}

func newRecord() *record {
	return &record{
		requests: map[string]request{}, calls: map[string]*Call{},
		sessions: map[acp.SessionId]bool{}, prompts: map[acp.SessionId]int{},
		terminals: map[acp.TerminalId]*Call{}, displayed: map[acp.TerminalId]bool{},
	}
}

func (r *record) locked(f func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	f()
}

func (r *record) problem(format string, args ...any) {
	r.locked(func() { r.problems = append(r.problems, fmt.Sprintf(format, args...)) })
}

func (r *record) know(session acp.SessionId) {
	if session != "" {
		r.locked(func() { r.sessions[session] = true })
	}
}

func (r *record) knownSessions() (ids []acp.SessionId) {
	r.locked(func() { ids = slices.Collect(maps.Keys(r.sessions)) })
	return ids
}

func (r *record) request(msg Message, ours bool) {
	if msg.ID != nil {
		r.locked(func() { r.requests[string(msg.ID)] = request{msg.Method, ours} })
	}
}

func (r *record) sent(method string, session acp.SessionId) {
	if method == acp.AgentMethodSessionPrompt {
		r.locked(func() { r.prompts[session]++ })
	}
}

func (r *record) promptsSent(session acp.SessionId) (n int) {
	r.locked(func() { n = r.prompts[session] })
	return n
}

// received records a line, and says whether it answers a request of the client's.
func (r *record) received(text []byte, msg Message) (method string, ours bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	req := request{method: msg.Method}
	if msg.Method == "" {
		req = r.requests[string(msg.ID)]
		delete(r.requests, string(msg.ID))
	}
	r.lines = append(r.lines, line{bytes.TrimSpace(text), req.method})
	return req.method, req.ours
}

func (r *record) update(params json.RawMessage, dropEarly bool) {
	var n acp.SessionNotification
	if err := json.Unmarshal(params, &n); err != nil {
		r.problem("an unreadable update: %v: %.300s", err, params)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if dropEarly && !r.sessions[n.SessionId] {
		return
	}
	r.events = append(r.events, event{session: n.SessionId, update: &n.Update})
	if change, ok := toolCallChange(n.Update); ok {
		r.displayed[terminalMetaIn(change.Meta).Info.ID] = true
		content, _ := change.Content.Value()
		for _, c := range content {
			if t := c.Terminal; t != nil && r.terminals[t.TerminalId] == nil && !r.displayed[t.TerminalId] {
				r.problems = append(r.problems, fmt.Sprintf("tool call %s shows %q, which is released or never was", change.ToolCallId, t.TerminalId))
			}
		}
	}
}

// call records a call, and says whether the editor knows its session.
func (r *record) call(c *Call) (known bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.events = append(r.events, event{session: c.Session, call: c})
	r.calls[string(c.id)] = c
	if c.Method == Release {
		delete(r.terminals, c.Terminal)
	}
	return r.sessions[c.Session]
}

func (r *record) serving(id json.RawMessage) (c *Call) {
	r.locked(func() { c = r.calls[string(id)] })
	return c
}

func (r *record) answered(c *Call, answer Message) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c.Result, c.Err = answer.Result, answer.Error
	if c.Method == Create {
		if c.Terminal = namesIn(answer.Result).TerminalID; c.Terminal != "" {
			r.terminals[c.Terminal] = c
		}
	}
}

func (r *record) length() (n int) {
	r.locked(func() { n = len(r.events) })
	return n
}

// Unreleased returns the terminal/create calls whose terminals the agent still holds.
func (a *Agent) Unreleased() (calls []Call) {
	a.record.locked(func() {
		for _, c := range a.record.terminals {
			calls = append(calls, *c)
		}
	})
	return calls
}

// Lines returns every line that the agent has sent.
func (a *Agent) Lines() (lines []string) {
	a.record.locked(func() {
		for _, l := range a.record.lines {
			lines = append(lines, string(l.text))
		}
	})
	return lines
}
