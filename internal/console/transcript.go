package console

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"
)

// A view shows a session. Its methods may be called concurrently.
type view interface {
	opening(cwd string)
	opened(header)
	update(json.RawMessage)
	// asking comes before a question. If the user is to see it where the view is, answered gets seen.
	asking(toolCall)
	// answered comes after a question, with the option that was chosen, if any, and by whom.
	answered(q question, chosen *acp.PermissionOption, by string, seen bool)
	endTurn()
}

// A header says which session is open, and where.
type header struct {
	SessionID acp.SessionId `json:"sessionId"`
	Cwd       string        `json:"cwd"`
	Via       string        `json:"via,omitempty"`
	Model     string        `json:"model"`
	Mode      string        `json:"mode"`
	// Demo is the demo's label.
	Demo string `json:"demo,omitempty"`
}

// A transcript is the view for people.
type transcript struct {
	screen *screen

	mu  sync.Mutex
	cwd string
	// last is the id of the message or call that the screen ends with.
	last  string
	calls map[string]*shownCall
}

type shownCall struct {
	toolCall
	output output
	// titled is set once the title has been shown, and diffs are those that have been.
	titled, refused bool
	diffs           []content
}

func (t *transcript) opening(cwd string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.cwd = cwd
}

func (t *transcript) opened(h header) {
	t.screen.space()
	if h.Demo != "" {
		t.screen.lines(yellow, "", h.Demo)
		t.screen.space()
		return
	}
	t.screen.lines(dim, "", oneLine(fmt.Sprintf("%s · %s · %s", located(h.Cwd, h.Via), h.Model, h.Mode)))
}

func located(cwd, via string) string {
	if via == "" {
		return cwd
	}
	return cwd + " through " + via
}

func (t *transcript) update(raw json.RawMessage) {
	var u update
	if json.Unmarshal(raw, &u) != nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	switch u.Kind {
	case "agent_message_chunk":
		t.stream(u, plain, "")
	case "agent_thought_chunk":
		t.stream(u, dim, "")
	case "user_message_chunk":
		t.stream(u, bold, "> ")
	case "notice":
		t.turnTo("")
		t.screen.lines(yellow, "", u.Title)
	case "plan":
		t.turnTo("")
		for _, step := range u.Entries {
			mark := map[acp.PlanEntryStatus]string{"completed": "x", "in_progress": ">"}[step.Status]
			t.screen.lines(cyan, "", fmt.Sprintf("[%1s] %s", mark, oneLine(step.Content)))
		}
	case "tool_call", "tool_call_update":
		var change toolCall
		if json.Unmarshal(raw, &change) == nil {
			t.change(change)
		}
	}
}

// turnTo starts a paragraph, unless the screen ends with the same message or call.
func (t *transcript) turnTo(id string) (started bool) {
	if started = id != t.last || id == ""; started {
		t.screen.space()
	}
	t.last = id
	return started
}

func (t *transcript) stream(u update, look style, mark string) {
	text := strings.ReplaceAll(u.text(), "\r\n", "\n")
	if text != "" && t.turnTo(u.Kind+u.MessageID) {
		text = mark + text
	}
	t.screen.print(look, text)
}

func (t *transcript) call(id string) *shownCall {
	if t.calls[id] == nil {
		t.calls[id] = &shownCall{toolCall: toolCall{ID: id}}
	}
	return t.calls[id]
}

// title makes the screen end with the call. Calls run side by side, so it may have to be named again.
func (t *transcript) title(c *shownCall) {
	if !t.turnTo(c.ID) && c.titled {
		return
	}
	switch command := c.command(); {
	case c.titled:
		t.screen.lines(dim, "", "… "+oneLine(c.Title))
	case command != "":
		t.screen.lines(bold, "", "$ "+strings.ReplaceAll(strings.TrimSpace(command), "\n", "\n"+indent))
	default:
		t.screen.lines(bold, "", "• "+oneLine(c.Title))
	}
	c.titled = true
}

func (t *transcript) change(change toolCall) {
	c := t.call(change.ID)
	c.merge(change)
	if change.Meta.Info != nil && c.Status != acp.ToolCallStatusInProgress {
		return
	}
	failed := c.Status == acp.ToolCallStatusFailed
	ended := failed || c.Status == acp.ToolCallStatusCompleted
	if !c.titled && (ended || c.Status == acp.ToolCallStatusInProgress) {
		t.title(c)
	}
	// An edit shows once it is made. A script's edits are made before the rest of it runs.
	if diffs := diffsOf(c.Content); diffs != nil && (ended && !failed || change.Meta.Output.Data != "") && !reflect.DeepEqual(diffs, c.diffs) {
		t.title(c)
		t.screen.showDiffs(t.cwd, diffs)
		c.diffs = diffs
	}
	lines := c.output.add(change.Meta.Output.Data)
	if ended {
		lines += c.output.end()
		delete(t.calls, c.ID)
	}
	// What was only read is left out, unless it says why that failed.
	if reads := c.Kind == acp.ToolKindRead || c.Kind == acp.ToolKindSearch; lines != "" && (!reads || failed) {
		t.title(c)
		t.screen.lines(dim, gutter, lines)
	}
	if failed && !c.refused {
		t.showFailure(c)
	}
}

func (t *transcript) showFailure(c *shownCall) {
	t.title(c)
	t.screen.showTexts(red, c.Content)
	if code := c.exitCode(); code != 0 {
		t.screen.lines(red, indent, fmt.Sprintf("exit code %d", code))
	} else if !slices.ContainsFunc(c.Content, func(c content) bool { return c.Content.Text != "" }) {
		t.screen.lines(red, indent, "did not finish")
	}
}

func diffsOf(contents []content) (diffs []content) {
	for _, c := range contents {
		if c.isDiff() {
			diffs = append(diffs, c)
		}
	}
	return diffs
}

func (t *transcript) asking(call toolCall) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = call.ID
}

func (t *transcript) answered(q question, chosen *acp.PermissionOption, by string, seen bool) {
	call, _ := q.call() // it was read to be asked
	t.mu.Lock()
	defer t.mu.Unlock()
	c := t.call(call.ID)
	c.refused = !allows(chosen)
	if seen {
		c.titled, c.diffs = true, diffsOf(call.Content)
		return
	}
	t.last = ""
	c.merge(call)
	t.title(c)
	if c.refused {
		t.screen.lines(yellow, indent, "Not allowed: "+reasons[by])
	} else {
		t.screen.lines(yellow, indent, "Allowed: "+reasons[by])
	}
}

func (t *transcript) endTurn() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = ""
	t.screen.lines(plain, "", "")
}
