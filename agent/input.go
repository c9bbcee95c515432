package agent

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
)

func textInput(text string) codex.InputItem { return codex.InputItem{Type: "text", Text: text} }

func mentionInput(name, uri string) codex.InputItem {
	return textInput(fmt.Sprintf("[@%s](%s)", name, reference(uri)))
}

func contextInput(uri, text string) codex.InputItem {
	return textInput(fmt.Sprintf("<context ref=%q>\n%s\n</context>", reference(uri), text))
}

// blobInput takes an attachment in base64.
func blobInput(uri, mimeType, data string) codex.InputItem {
	if data == "" {
		return mentionInput("attachment", uri)
	}
	if strings.HasPrefix(mimeType, "image/") && mimeType != "image/svg+xml" {
		return codex.InputItem{Type: "image", URL: "data:" + mimeType + ";base64," + data}
	}
	if text, err := base64.StdEncoding.DecodeString(data); err == nil && executor.IsText(string(text)) {
		return contextInput(uri, string(text))
	}
	return contextInput(uri, "A binary attachment, whose bytes are not shown.")
}

// toInput translates a prompt. It names no file to Codex, which would look for it on this machine.
func toInput(blocks []acp.ContentBlock) ([]codex.InputItem, error) {
	var input []codex.InputItem
	for _, block := range blocks {
		switch {
		case block.Text != nil:
			input = append(input, textInput(block.Text.Text))
		case block.Image != nil:
			input = append(input, blobInput(*cmp.Or(block.Image.Uri, new("image")), cmp.Or(block.Image.MimeType, "image/png"), block.Image.Data))
		case block.ResourceLink != nil:
			input = append(input, mentionInput(block.ResourceLink.Name, block.ResourceLink.Uri))
		case block.Resource != nil && block.Resource.Resource.TextResourceContents != nil:
			resource := block.Resource.Resource.TextResourceContents
			input = append(input, contextInput(resource.Uri, resource.Text))
		case block.Resource != nil && block.Resource.Resource.BlobResourceContents != nil:
			resource := block.Resource.Resource.BlobResourceContents
			input = append(input, blobInput(resource.Uri, *cmp.Or(resource.MimeType, new("")), resource.Blob))
		default:
			return nil, invalid("a prompt may hold text, images and resources, and nothing else")
		}
	}
	if len(input) == 0 {
		return nil, invalid("the prompt is empty")
	}
	return input, nil
}

// reference turns a file's URI into the path that the model's tools take, and keeps any line numbers.
func reference(uri string) string {
	path, err := execserver.PathOf(uri)
	if err != nil {
		return uri
	}
	if _, lines, found := strings.Cut(uri, "#"); found {
		return executor.Native(path) + "#" + lines
	}
	return executor.Native(path)
}

// fromInput translates a user's message in Codex's history.
func fromInput(content json.RawMessage) (blocks []acp.ContentBlock) {
	var input []codex.InputItem
	_ = json.Unmarshal(content, &input) // what cannot be read is not shown
	for _, item := range input {
		if mimeType, data, found := strings.Cut(strings.TrimPrefix(item.URL, "data:"), ";base64,"); found {
			blocks = append(blocks, acp.ImageBlock(data, mimeType))
		} else if item.Text != "" {
			blocks = append(blocks, acp.TextBlock(item.Text))
		}
	}
	return blocks
}

func firstText(blocks []acp.ContentBlock) string {
	for _, block := range blocks {
		if block.Text != nil && strings.TrimSpace(block.Text.Text) != "" {
			return block.Text.Text
		}
	}
	return ""
}
