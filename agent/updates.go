package agent

import (
	"encoding/json"

	"github.com/coder/acp-go-sdk"
)

// ACP's session updates, as plain structs: the SDK's unions take 25 times as long to encode,
// and a reply is thousands of them. Tests hold each line that we send against ACP's schema.

type notification struct {
	SessionID string `json:"sessionId"`
	Update    any    `json:"update"`
}

// The kinds of chunk.
const (
	userMessage  = "user_message_chunk"
	agentMessage = "agent_message_chunk"
	agentThought = "agent_thought_chunk"
)

type chunk[C any] struct {
	Kind      string     `json:"sessionUpdate"`
	Content   C          `json:"content"`
	MessageID string     `json:"messageId,omitempty"`
	Meta      *usageMeta `json:"_meta,omitempty"`
}

type textBlock struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textChunk(kind, id, text string) chunk[textBlock] {
	return chunk[textBlock]{Kind: kind, Content: textBlock{"text", text}, MessageID: id}
}

// The states of a tool call.
const (
	pending   = "pending"
	running   = "in_progress"
	completed = "completed"
	failed    = "failed"
)

// A toolCall is a whole call, or the members of one that have changed.
type toolCall struct {
	Update    string          `json:"sessionUpdate,omitempty"`
	ID        string          `json:"toolCallId"`
	Title     string          `json:"title,omitempty"`
	Kind      acp.ToolKind    `json:"kind,omitempty"`
	Status    string          `json:"status,omitempty"`
	Content   []content       `json:"content,omitzero"`
	Locations []location      `json:"locations,omitempty"`
	RawInput  json.RawMessage `json:"rawInput,omitempty"`
	RawOutput *commandResult  `json:"rawOutput,omitempty"`
	Meta      *terminalMeta   `json:"_meta,omitempty"`
}

func (c toolCall) ended() bool { return c.Status == completed || c.Status == failed }

// content is text, a diff or a terminal.
type content struct {
	Type       string     `json:"type"`
	Content    *textBlock `json:"content,omitempty"`
	Path       string     `json:"path,omitempty"`
	OldText    *string    `json:"oldText,omitempty"`
	NewText    *string    `json:"newText,omitempty"`
	TerminalID string     `json:"terminalId,omitempty"`
}

func textContent(text string) content {
	return content{Type: "content", Content: &textBlock{"text", text}}
}

type location struct {
	Path string `json:"path"`
	Line int    `json:"line,omitempty"`
}

type commandInput struct {
	Command string `json:"command"`
	Cwd     string `json:"cwd"`
}

type commandResult struct {
	ExitCode *int   `json:"exit_code,omitempty"`
	Output   string `json:"output"`
}

// terminalMeta shows output in Zed as if a terminal held it.
type terminalMeta struct {
	Info   *terminalEvent `json:"terminal_info,omitempty"`
	Output *terminalEvent `json:"terminal_output,omitempty"`
	Exit   *terminalEvent `json:"terminal_exit,omitempty"`
}

type terminalEvent struct {
	TerminalID string `json:"terminal_id"`
	Cwd        string `json:"cwd,omitempty"`
	Data       string `json:"data,omitempty"`
	ExitCode   *int   `json:"exit_code,omitempty"`
}

type planUpdate struct {
	Kind    string      `json:"sessionUpdate"`
	Entries []planEntry `json:"entries"`
}

type planEntry struct {
	Content  string `json:"content"`
	Priority string `json:"priority"`
	Status   string `json:"status"`
}

type notice struct {
	Kind     string `json:"sessionUpdate"`
	Severity string `json:"severity"`
	Title    string `json:"title"`
}

type infoUpdate struct {
	Kind  string `json:"sessionUpdate"`
	Title string `json:"title"`
}

type modeUpdate struct {
	Kind   string `json:"sessionUpdate"`
	ModeID string `json:"currentModeId"`
}

type optionsUpdate struct {
	Kind    string         `json:"sessionUpdate,omitempty"`
	Options []configOption `json:"configOptions"`
}

type commandsUpdate struct {
	Kind     string                 `json:"sessionUpdate"`
	Commands []acp.AvailableCommand `json:"availableCommands"`
}

type usageUpdate struct {
	Kind string `json:"sessionUpdate"`
	Used int64  `json:"used"`
	Size int64  `json:"size"`
}
