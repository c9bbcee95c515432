package console

import (
	"encoding/json"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"
)

// events is the view for scripts: one JSON object a line. docs/run.md describes them.
type events struct {
	screen *screen

	mu      sync.Mutex
	session acp.SessionId
	// reply is the last message so far.
	replyID string
	reply   strings.Builder
}

type event struct {
	Type string `json:"type"`
}

// emit needs the mutex.
func (e *events) emit(value any) {
	var line strings.Builder
	_ = WriteJSON(&line, value) // our own values, and JSON that has been parsed
	e.screen.print(plain, line.String())
}

func (e *events) opening(string)  {}
func (e *events) asking(toolCall) {}
func (e *events) endTurn()        {}

func (e *events) opened(h header) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.session = h.SessionID
	e.emit(struct {
		event
		header
	}{event{"session"}, h})
}

func (e *events) update(raw json.RawMessage) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.session == "" { // only the list of commands can come this early
		return
	}
	var u update
	if json.Unmarshal(raw, &u) == nil && u.Kind == "agent_message_chunk" && u.text() != "" {
		if u.MessageID != e.replyID {
			e.replyID = u.MessageID
			e.reply.Reset()
		}
		e.reply.WriteString(u.text())
	}
	e.emit(struct {
		event
		notification
	}{event{"update"}, notification{raw}})
}

func (e *events) answered(q question, chosen *acp.PermissionOption, by string, _ bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.emit(struct {
		event
		question
		Allowed bool   `json:"allowed"`
		By      string `json:"by"`
	}{event{"question"}, q, allows(chosen), by})
}

// result is the last line, whatever has happened.
func (e *events) result(stop acp.StopReason, err error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	problem := ""
	if err != nil {
		problem = err.Error()
	}
	e.emit(struct {
		event
		SessionID  acp.SessionId  `json:"sessionId,omitempty"`
		StopReason acp.StopReason `json:"stopReason,omitempty"`
		Text       string         `json:"text"`
		ExitCode   int            `json:"exitCode"`
		Error      string         `json:"error,omitempty"`
	}{event{"result"}, e.session, stop, e.reply.String(), ExitCode(err), problem})
}
