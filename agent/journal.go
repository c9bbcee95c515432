package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"

	"github.com/coder/acp-go-sdk"
	fastjson "github.com/go-json-experiment/json/v1"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

// An entry is one line of a session's journal, which holds what a load replays and what /undo needs.
// It has one of its members. docs/session-format.md describes the format: released ones must stay readable.
type entry struct {
	Prompt []acp.ContentBlock `json:"prompt,omitempty"`
	Text   *textEntry         `json:"text,omitempty"`
	Plan   []planEntry        `json:"plan,omitzero"`
	Call   *toolCall          `json:"call,omitempty"`
	Edit   *editEntry         `json:"edit,omitempty"`
	// Undone names a turn whose edits were reversed.
	Undone string `json:"undone,omitempty"`
}

type textEntry struct {
	Text    string `json:"text"`
	Thought bool   `json:"thought,omitempty"`
	// Ours marks text that did not come from the model.
	Ours bool `json:"ours,omitempty"`
}

// An editEntry comes before the entry of its tool call, which takes its diffs from here.
type editEntry struct {
	// Turn is empty for an edit that cannot be undone.
	Turn    string   `json:"turn,omitempty"`
	Call    string   `json:"call"`
	Changes []change `json:"changes"`
}

// A journal writes each entry as it comes, and keeps those that it could not write for the next try.
// It is guarded by its view's mutex.
type journal struct {
	stored  *sessionstore.Session
	waiting [][]byte
	err     error
}

func (j *journal) add(e entry) {
	if j.waiting = append(j.waiting, raw(e)); j.err == nil {
		j.write()
	}
}

func (j *journal) write() {
	if len(j.waiting) == 0 {
		return
	}
	if j.err = j.stored.Append(j.waiting...); j.err == nil {
		j.waiting = nil
	}
}

func (v *view) flush() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.journal.write()
	return v.journal.err
}

func (v *view) record(e entry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.journal.add(e)
}

// entries passes over damaged ones, which cost only themselves.
func (v *view) entries() iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		for line, err := range v.s.stored.Entries() {
			var e entry
			if errors.Is(err, sessionstore.ErrDamaged) || err == nil && fastjson.Unmarshal(line, &e) != nil {
				v.s.log.Warn("passed over a damaged entry of the journal")
			} else if !yield(e, err) {
				return
			}
		}
	}
}

func (v *view) hasHistory() (bool, error) {
	for _, err := range v.entries() {
		return true, err
	}
	return false, nil
}

// keep journals a call without what will not outlive this process, or is journalled already.
func (v *view) keep(open *openCall) {
	call := open.toolCall
	call.Content = slices.DeleteFunc(slices.Clone(call.Content), func(c content) bool {
		return c.Type == "terminal" || open.output != nil || open.journalled && c.Type == "diff"
	})
	if !call.ended() {
		call.Status, call.RawOutput = completed, &commandResult{Output: open.output.all.String()}
	}
	v.journal.add(entry{Call: &call})
}

func (v *view) copyTo(other *view) error {
	for line, err := range v.s.stored.Entries() {
		if err == nil {
			err = other.s.stored.Append(line)
		}
		if err != nil && !errors.Is(err, sessionstore.ErrDamaged) {
			return err
		}
	}
	return nil
}

// replay sends the journal, then whatever is under way. Live updates wait meanwhile.
func (v *view) replay() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.journal.write()
	edits := map[string][]change{}
	seen := map[string]bool{}
	n := 0
	for e, err := range v.entries() {
		if err != nil {
			return fmt.Errorf("cannot read the session's history: %w", err)
		}
		n++
		switch id := "history-" + strconv.Itoa(n); {
		case e.Prompt != nil:
			v.replayPrompt(id, e.Prompt)
		case e.Text != nil && e.Text.Thought:
			v.sendText(agentThought, id, e.Text.Text)
		case e.Text != nil:
			v.sendText(agentMessage, id, e.Text.Text)
		case e.Plan != nil:
			v.send(planUpdate{"plan", e.Plan})
		case e.Edit != nil:
			edits[e.Edit.Call] = e.Edit.Changes
		case e.Call != nil && v.calls[e.Call.ID] == nil:
			v.replayCall(*e.Call, edits[e.Call.ID], seen[e.Call.ID])
			seen[e.Call.ID] = true
			delete(edits, e.Call.ID)
		}
	}
	for _, id := range v.order {
		call := v.calls[id].toolCall
		if call.Update = "tool_call"; v.calls[id].output != nil { // the client may have dropped its terminal
			call.Content = v.calls[id].output.text()
		}
		v.send(call)
	}
	for id, s := range v.streams {
		v.sendText(s.kind, id, s.text.String())
	}
	return nil
}

func (v *view) replayPrompt(id string, blocks []acp.ContentBlock) {
	for _, block := range blocks {
		switch encoded := raw(block); {
		case block.Text != nil:
			v.sendText(userMessage, id, block.Text.Text)
		case len(encoded) > maxShortLine && v.needsShortLines():
			v.sendText(userMessage, id, "[a large attachment]")
		default:
			v.send(chunk[json.RawMessage]{Kind: userMessage, Content: encoded, MessageID: id})
		}
	}
}

// replayCall sends a finished call. One that went on after its turn is in the journal twice.
func (v *view) replayCall(call toolCall, changes []change, again bool) {
	if call.Update = "tool_call"; again {
		call.Update = "tool_call_update"
	}
	if changes != nil {
		call.Content = append(v.diffs(changes), call.Content...)
	}
	result := call.RawOutput
	if result == nil {
		v.send(call)
		return
	}
	if v.foreignWay() == asText || again {
		if result.Output != "" {
			call.Content = append(call.Content, textContent(fenced("", result.Output)))
		}
		v.send(call)
		return
	}
	call.Content = append(call.Content, content{Type: "terminal", TerminalID: call.ID})
	call.Meta = &terminalMeta{Info: &terminalEvent{TerminalID: call.ID}}
	v.send(call)
	v.send(toolCall{Update: "tool_call_update", ID: call.ID, Meta: &terminalMeta{
		Output: &terminalEvent{TerminalID: call.ID, Data: result.Output},
		Exit:   &terminalEvent{TerminalID: call.ID, ExitCode: result.ExitCode},
	}})
}

// importHistory fills an empty journal from Codex's own record, for a session that another program began.
func (t *thread) importHistory(ctx context.Context) error {
	turns, err := codex.Pages(func(cursor string) (codex.Page[codex.Turn], error) {
		return codex.ListTurns.Call(ctx, t.codex, codex.TurnsParams{ThreadRef: t.ref, Cursor: cursor, Limit: 100, ItemsView: "full", SortDirection: "asc"})
	})
	if err != nil {
		return err
	}
	var history [][]byte
	add := func(e entry) { history = append(history, raw(e)) }
	for _, turn := range turns {
		for _, item := range turn.Items {
			if call, ok := t.describe(item); ok {
				add(entry{Call: &call})
			} else if kind, text := message(item); text != "" {
				add(entry{Text: &textEntry{Thought: kind == agentThought, Text: text}})
			} else if item.Type == "userMessage" {
				add(entry{Prompt: fromInput(item.Content)})
			}
		}
	}
	return t.stored.Append(history...) // all or none: a journal that has begun is never filled again
}
