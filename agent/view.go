package agent

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

// A view is what the user sees of a session. It sends updates in order, and keeps
// each finished message and tool call in the journal. Its methods may be called
// concurrently, and block while the client is far behind.
type view struct {
	a *agent
	s *session
	// proposed is set when the model has proposed a plan, until the user is asked about it.
	proposed atomic.Bool
	// advertising keeps the lists of commands in order, and guards the skills in the last one.
	advertising sync.Mutex
	skills      []codex.Skill

	mu      sync.Mutex
	calls   map[string]*openCall
	order   []string        // of the open calls
	ended   map[string]bool // since the last prompt: Codex's own word on these comes late
	streams map[string]*stream
	journal journal
}

// An openCall is a tool call that has not ended.
type openCall struct {
	toolCall
	// ours is set once we have given the call content, which Codex's description then does not replace.
	ours bool
	// journalled is set once the journal has its edits.
	journalled bool
	output     *commandOutput
}

type stream struct {
	kind string
	text strings.Builder
}

func newView(a *agent, s *session) *view {
	return &view{a: a, s: s, calls: map[string]*openCall{}, ended: map[string]bool{}, streams: map[string]*stream{}, journal: journal{stored: s.stored}}
}

func (v *view) send(update any) {
	_ = v.a.conn.Notify("session/update", notification{v.s.id, update}) // if the client is gone, Serve ends
}

func (v *view) sendText(kind, id, text string) {
	for piece := range pieces(text) {
		v.send(textChunk(kind, id, piece))
	}
}

// prompted records what the user said, which the client has shown already.
func (v *view) prompted(blocks []acp.ContentBlock) {
	v.mu.Lock()
	defer v.mu.Unlock()
	clear(v.ended)
	v.journal.add(entry{Prompt: blocks})
}

// stream sends the next part of a message.
func (v *view) stream(kind, id, delta string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	s := v.streams[id]
	if s == nil {
		s = &stream{kind: kind}
		v.streams[id] = s
	}
	s.text.WriteString(delta)
	v.sendText(kind, id, delta)
}

// finish ends a message, and sends whatever of it was not streamed.
func (v *view) finish(kind, id, text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	sent := ""
	if s := v.streams[id]; s != nil {
		sent = s.text.String()
		delete(v.streams, id)
	}
	if rest, continues := strings.CutPrefix(text, sent); continues {
		v.sendText(kind, id, rest)
	} else {
		text = sent
	}
	if text != "" {
		v.journal.add(entry{Text: &textEntry{Thought: kind == agentThought, Text: text}})
	}
}

// say adds a message of our own to the conversation.
func (v *view) say(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.sendText(agentMessage, uuid.NewString(), text)
	v.journal.add(entry{Text: &textEntry{Text: text, Ours: true}})
}

func (v *view) notice(n notice) {
	if n.Title = shortened(n.Title); v.a.peer.Load().notices {
		v.send(n)
	} else {
		v.sendText(agentMessage, uuid.NewString(), n.Title+"\n\n")
	}
}

func (v *view) plan(entries []planEntry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.send(planUpdate{"plan", entries})
	v.journal.add(entry{Plan: entries})
}

// show starts or changes a tool call as Codex describes it.
func (v *view) show(call toolCall) {
	v.with(call.ID, func(open *openCall) toolCall {
		if open.ours {
			call.Content, call.RawOutput = nil, nil
		}
		if open.output != nil && call.ended() {
			open.output.end(open, &call)
		}
		return call
	})
}

// with sends the change that f returns, unless the call has ended. f runs under the view's mutex.
func (v *view) with(id string, f func(*openCall) toolCall) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.ended[id] {
		return
	}
	open := v.calls[id]
	if open == nil {
		open = &openCall{}
		v.calls[id], v.order = open, append(v.order, id)
	}
	change := f(open)
	change.ID = id
	v.apply(open, change)
}

func (v *view) apply(open *openCall, change toolCall) {
	if change.Update = "tool_call_update"; open.ID == "" {
		change.Update, change.Title, change.Status = "tool_call", cmp.Or(change.Title, "Tool call"), cmp.Or(change.Status, pending)
	}
	if open.merge(&change) {
		v.send(change)
	}
	if open.ended() {
		v.keep(open)
		v.ended[open.ID] = true
		delete(v.calls, open.ID)
		v.order = slices.DeleteFunc(v.order, func(id string) bool { return id == open.ID })
	}
}

// merge takes over a change, strips it of what is not new, and reports whether anything is left.
func (c *toolCall) merge(change *toolCall) (changed bool) {
	changed = c.ID == "" || change.Content != nil || change.RawOutput != nil || change.Meta != nil
	c.ID = change.ID
	changed = take(&c.Title, &change.Title) || changed
	changed = take(&c.Kind, &change.Kind) || changed
	changed = take(&c.Status, &change.Status) || changed
	if change.Locations == nil || slices.Equal(change.Locations, c.Locations) {
		change.Locations = nil
	} else {
		c.Locations, changed = change.Locations, true
	}
	if c.RawInput != nil {
		change.RawInput = nil
	} else if change.RawInput != nil {
		c.RawInput, changed = change.RawInput, true
	}
	if change.Content != nil {
		c.Content = change.Content
	}
	c.RawOutput = cmp.Or(change.RawOutput, c.RawOutput)
	return changed
}

func take[T comparable](have, change *T) bool {
	var zero T
	if *change == zero || *change == *have {
		*change = zero
		return false
	}
	*have = *change
	return true
}

// snapshot returns an open call as it stands, for a question about it.
func (v *view) snapshot(id string) toolCall {
	v.mu.Lock()
	defer v.mu.Unlock()
	if open := v.calls[id]; open != nil {
		return open.toolCall
	}
	return toolCall{ID: id}
}

// fail ends a call, and adds the reason to what it shows.
func (v *view) fail(id, reason string) {
	v.with(id, func(open *openCall) toolCall {
		return toolCall{Status: failed, Content: append(slices.Clone(open.Content), textContent(shortened(reason)))}
	})
}

// settle ends what a turn left open, except for the calls that go on. Those are kept as they stand, in case we die.
func (v *view) settle(goesOn func(id string) bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for id, s := range v.streams {
		v.journal.add(entry{Text: &textEntry{Thought: s.kind == agentThought, Text: s.text.String()}})
		delete(v.streams, id)
	}
	for _, id := range slices.Clone(v.order) {
		open := v.calls[id]
		if goesOn(id) {
			if open.output != nil && !open.output.kept {
				open.output.kept = true
				v.keep(open)
			}
			continue
		}
		end := toolCall{ID: id, Status: failed}
		if open.output != nil {
			open.output.end(open, &end)
		}
		v.apply(open, end)
	}
}
