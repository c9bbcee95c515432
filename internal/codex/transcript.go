package codex

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"os"
	"regexp"
)

// Index has Codex enter the transcripts of a thread's subagents in its database. It cannot wake
// those that came from another machine until then. One that it cannot read costs only itself.
func (s *Server) Index(ctx context.Context, transcripts []string, mainThreadID string) {
	name := regexp.MustCompile(`([0-9a-f-]{36})\.jsonl$`)
	for _, path := range transcripts {
		if match := name.FindStringSubmatch(path); match != nil && match[1] != mainThreadID {
			_, _ = ReadThread.Call(ctx, s, ThreadRef{match[1]})
		}
	}
}

// LastToolCall returns the model's latest tool call in a transcript that is being written:
// an id, and its input or arguments. Codex records a call before it runs it, in a resumed
// thread too, so this is an early hint of what is coming. Both are empty if there is none.
func LastToolCall(transcript string) (id, input string) {
	file, err := os.Open(transcript)
	if err != nil {
		return "", ""
	}
	defer func() { _ = file.Close() }()
	size, _ := file.Seek(0, io.SeekEnd)
	for window := int64(16 << 10); window <= 64<<20; window *= 8 {
		data := make([]byte, min(window, size))
		if _, err := file.ReadAt(data, size-int64(len(data))); err != nil {
			return "", ""
		}
		for len(data) > 0 {
			start := bytes.LastIndexByte(data[:len(data)-1], '\n') + 1
			if id, input = toolCall(data[start:]); id != "" {
				return id, input
			}
			data = data[:start]
		}
		if window >= size {
			break
		}
	}
	return "", ""
}

func toolCall(line []byte) (id, input string) {
	head := line[:min(len(line), 256)]
	if !bytes.Contains(head, []byte(`"custom_tool_call"`)) && !bytes.Contains(head, []byte(`"function_call"`)) {
		return "", ""
	}
	var record struct {
		Payload struct {
			CallID    string `json:"call_id"`
			Input     string `json:"input"`
			Arguments string `json:"arguments"`
		} `json:"payload"`
	}
	if json.Unmarshal(line, &record) != nil {
		return "", ""
	}
	return record.Payload.CallID, record.Payload.Input + record.Payload.Arguments
}
