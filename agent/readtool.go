package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/readfile"
)

const (
	readTool     = "read_file"
	readToolNote = " It sees the user's unsaved changes, which commands do not. Use it for skills' files too:" +
		" skills outside the project may be kept on another machine, where no command reaches them."
)

// callTool serves the one tool that we add to Codex's own.
func (t *thread) callTool(ctx context.Context, call codex.ToolCall) (codex.ToolResult, error) {
	text, err := t.read(ctx, call)
	if err != nil {
		text = err.Error()
	}
	return codex.ToolResult{Success: err == nil, Content: []codex.ToolContent{{Type: "inputText", Text: text}}}, nil
}

func (t *thread) read(ctx context.Context, call codex.ToolCall) (string, error) {
	if call.Tool != readTool {
		return "", fmt.Errorf("there is no tool %q", call.Tool)
	}
	var req readfile.Request
	if err := json.Unmarshal(call.Arguments, &req); err != nil {
		return "", fmt.Errorf("bad arguments: %w", err)
	}
	if req.FilePath == "" {
		return "", fmt.Errorf("%s needs a file_path", readTool)
	}
	path := executor.Resolve(t.roots[0], req.FilePath)
	text, ours, err := t.readOwnSkill(ctx, path)
	if !ours {
		text, err = t.workspace.ReadText(ctx, path)
	}
	if err != nil {
		return "", err
	}
	if strings.Contains(text, "\x00") {
		return "", fmt.Errorf("%s is not text: it is binary, or UTF-16", executor.Native(path))
	}
	return readfile.Render(text, req)
}
