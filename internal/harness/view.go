package harness

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
)

// A View is what the editor has seen so far of an agent, a session or a turn.
type View struct {
	agent   *Agent
	session acp.SessionId // empty for all
	from    int
	to      *int // nil or negative while it grows; guarded by the record's lock
}

func (v View) each(visit func(event)) {
	r := v.agent.record
	r.mu.Lock()
	defer r.mu.Unlock()
	events := r.events
	if v.to != nil && *v.to >= 0 {
		events = events[:*v.to]
	}
	for _, e := range events[v.from:] {
		if v.session == "" || v.session == e.session {
			visit(e)
		}
	}
}

// Updates returns the session updates, in order.
func (v View) Updates() (updates []acp.SessionUpdate) {
	v.each(func(e event) {
		if e.update != nil {
			updates = append(updates, *e.update)
		}
	})
	return updates
}

// Calls returns the agent's calls that On(method, texts...) picks. The empty method picks all.
func (v View) Calls(method string, texts ...string) (calls []Call) {
	match := On(method, texts...)
	v.each(func(e event) {
		if e.call != nil && match(*e.call) {
			calls = append(calls, *e.call)
		}
	})
	return calls
}

// Reply returns the agent's messages, joined.
func (v View) Reply() string {
	return v.join(func(u acp.SessionUpdate) acp.ContentBlock { return orZero(u.AgentMessageChunk).Content })
}

// Thoughts returns the agent's reasoning, joined.
func (v View) Thoughts() string {
	return v.join(func(u acp.SessionUpdate) acp.ContentBlock { return orZero(u.AgentThoughtChunk).Content })
}

// UserText returns the user's messages that the agent replayed, joined.
func (v View) UserText() string {
	return v.join(func(u acp.SessionUpdate) acp.ContentBlock { return orZero(u.UserMessageChunk).Content })
}

func (v View) join(pick func(acp.SessionUpdate) acp.ContentBlock) string {
	var text strings.Builder
	for _, u := range v.Updates() {
		text.WriteString(orZero(pick(u).Text).Text)
	}
	return text.String()
}

func orZero[T any](p *T) T { return *cmp.Or(p, new(T)) }

// A ToolCall is a tool call with all its updates applied.
type ToolCall struct {
	ID                  acp.ToolCallId
	Title               string
	Kind                acp.ToolKind
	Status              acp.ToolCallStatus
	Locations           []acp.ToolCallLocation
	RawInput, RawOutput json.RawMessage
	// Text, Diffs and Terminals are its content.
	Text      string
	Diffs     []acp.ToolCallContentDiff
	Terminals []acp.TerminalId
	// Screen is what its terminals show, whether the editor runs them or they are fed through _meta.
	Screen string
}

// An Asked is a permission question, with its tool call as the user saw it then.
type Asked struct {
	ToolCall
	Options []acp.PermissionOption
}

// ToolCalls returns the tool calls in the order in which they appeared.
func (v View) ToolCalls() []ToolCall {
	calls, _ := v.fold()
	return calls
}

// Questions returns the permission questions, in order.
func (v View) Questions() []Asked {
	_, questions := v.fold()
	return questions
}

// AwaitToolCall waits for a tool call that passes ok.
func (v View) AwaitToolCall(what string, ok func(ToolCall) bool) (call ToolCall) {
	v.agent.t.Helper()
	v.agent.Await(what, func() bool {
		calls := v.ToolCalls()
		i := slices.IndexFunc(calls, ok)
		if i >= 0 {
			call = calls[i]
		}
		return i >= 0
	})
	return call
}

func (v View) fold() (calls []ToolCall, questions []Asked) {
	index := map[[2]string]int{}
	fed := map[acp.TerminalId][]string{}
	apply := func(session acp.SessionId, change acp.SessionToolCallUpdate) ToolCall {
		key := [2]string{string(session), string(change.ToolCallId)}
		if _, ok := index[key]; !ok {
			index[key], calls = len(calls), append(calls, ToolCall{ID: change.ToolCallId, Status: acp.ToolCallStatusPending})
		}
		output := terminalMetaIn(change.Meta).Output
		fed[output.ID] = append(fed[output.ID], output.Data)
		calls[index[key]].apply(change)
		return calls[index[key]]
	}
	v.each(func(e event) {
		var q struct {
			ToolCall acp.ToolCallUpdate     `json:"toolCall"`
			Options  []acp.PermissionOption `json:"options"`
		}
		if change, ok := toolCallChange(orZero(e.update)); ok {
			apply(e.session, change)
		} else if e.call != nil && e.call.Method == Question && json.Unmarshal(e.call.Params, &q) == nil {
			questions = append(questions, Asked{apply(e.session, asChange(q.ToolCall)), q.Options})
		}
	})
	for i, call := range calls {
		for _, id := range call.Terminals {
			calls[i].Screen += v.agent.Screen(id) + strings.Join(fed[id], "")
		}
	}
	return calls, questions
}

func (c *ToolCall) apply(change acp.SessionToolCallUpdate) {
	set(&c.Title, change.Title)
	set(&c.Kind, change.Kind)
	set(&c.Status, change.Status)
	set(&c.Locations, change.Locations)
	set(&c.RawInput, change.RawInput)
	set(&c.RawOutput, change.RawOutput)
	content, ok := change.Content.Value()
	if !ok {
		return
	}
	c.Text, c.Diffs, c.Terminals = "", nil, nil
	for _, part := range content {
		switch {
		case part.Diff != nil:
			c.Diffs = append(c.Diffs, *part.Diff)
		case part.Terminal != nil:
			c.Terminals = append(c.Terminals, part.Terminal.TerminalId)
		case part.Content != nil:
			c.Text += orZero(part.Content.Content.Text).Text
		}
	}
}

func set[T any](field *T, change acp.Patch[T]) {
	if v, ok := change.Value(); ok {
		*field = v
	}
}

// toolCallChange reads a new tool call and an update to one alike.
func toolCallChange(u acp.SessionUpdate) (acp.SessionToolCallUpdate, bool) {
	if u.ToolCall != nil {
		return asChange(u.ToolCall), true
	}
	return orZero(u.ToolCallUpdate), u.ToolCallUpdate != nil
}

// asChange goes through JSON, where ACP's three forms of a tool call have the same members.
func asChange(call any) acp.SessionToolCallUpdate {
	var change acp.ToolCallUpdate
	data, _ := json.Marshal(call) // it has just been decoded
	_ = json.Unmarshal(data, &change)
	return acp.SessionToolCallUpdate{
		Meta: change.Meta, ToolCallId: change.ToolCallId, Title: change.Title, Kind: change.Kind, Status: change.Status,
		Content: change.Content, Locations: change.Locations, RawInput: change.RawInput, RawOutput: change.RawOutput,
	}
}

// terminalMeta is how Zed is shown output that none of its terminals holds.
type terminalMeta struct {
	Info, Output struct {
		ID   acp.TerminalId `json:"terminal_id"`
		Data string         `json:"data"`
	}
}

func terminalMetaIn(change acp.Patch[acp.Meta]) (m terminalMeta) {
	meta, _ := change.Value()
	_ = json.Unmarshal(meta["terminal_info"], &m.Info) // either may be absent
	_ = json.Unmarshal(meta["terminal_output"], &m.Output)
	return m
}
