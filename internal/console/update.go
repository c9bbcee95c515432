package console

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/coder/acp-go-sdk"
)

// These hold what we show of ACP's updates. The SDK's unions are too slow for a reply's thousands of chunks.

type notification struct {
	Update json.RawMessage `json:"update"`
}

// An update is any session update. One about a tool call is decoded again, as that.
type update struct {
	Kind      string          `json:"sessionUpdate"`
	MessageID string          `json:"messageId"`
	Content   json.RawMessage `json:"content"`
	Title     string          `json:"title"`
	Entries   []acp.PlanEntry `json:"entries"`
}

type block struct {
	Text string `json:"text"`
}

// text returns that of a chunk.
func (u update) text() string {
	var b block
	_ = json.Unmarshal(u.Content, &b) // an image has none
	return b.Text
}

type toolCall struct {
	ID      string             `json:"toolCallId"`
	Title   string             `json:"title"`
	Kind    acp.ToolKind       `json:"kind"`
	Status  acp.ToolCallStatus `json:"status"`
	Content []content          `json:"content"`
	// RawInput and RawOutput are a command's, or anything for another tool.
	RawInput  json.RawMessage `json:"rawInput"`
	RawOutput json.RawMessage `json:"rawOutput"`
	Meta      struct {
		// Info announces a terminal. In a call that has ended, which is a replay, its output is still to come.
		Info   *struct{} `json:"terminal_info"`
		Output struct {
			Data string `json:"data"`
		} `json:"terminal_output"`
	} `json:"_meta"`
}

type content struct {
	Type    string  `json:"type"`
	Content block   `json:"content"`
	Path    string  `json:"path"`
	OldText *string `json:"oldText"`
	NewText string  `json:"newText"`
}

// isDiff also knows the hunks that stand in for the texts of a large file.
func (c content) isDiff() bool {
	caption, block, fenced := strings.Cut(c.Content.Text, "```")
	return c.Type == "diff" || fenced && strings.Count(caption, "\n") <= 1 && strings.HasPrefix(strings.TrimLeft(block, "`"), "diff\n")
}

func (c *toolCall) merge(change toolCall) {
	c.ID, c.Title, c.Kind, c.Status = change.ID, cmp.Or(change.Title, c.Title), cmp.Or(change.Kind, c.Kind), cmp.Or(change.Status, c.Status)
	if change.Content != nil {
		c.Content = change.Content
	}
	if change.RawInput != nil {
		c.RawInput = change.RawInput
	}
	if change.RawOutput != nil {
		c.RawOutput = change.RawOutput
	}
}

// command returns "" for a call that is none.
func (c *toolCall) command() string {
	var input struct {
		Command string `json:"command"`
	}
	if c.Kind == acp.ToolKindExecute {
		_ = json.Unmarshal(c.RawInput, &input)
	}
	return input.Command
}

func (c *toolCall) exitCode() int {
	var output struct {
		ExitCode int `json:"exit_code"`
	}
	_ = json.Unmarshal(c.RawOutput, &output) // there may be none
	return output.ExitCode
}

type question struct {
	ToolCall json.RawMessage        `json:"toolCall"`
	Options  []acp.PermissionOption `json:"options"`
}

// call returns the call that the question is about.
func (q question) call() (call toolCall, err error) {
	err = json.Unmarshal(q.ToolCall, &call)
	return call, err
}
