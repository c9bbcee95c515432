package via

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

const (
	// maxInline is the most text that a request carries itself. Bash reads a request byte by byte,
	// so beyond this an upload's extra round trip is the cheaper.
	maxInline = 256 << 10
)

// ReadTextFile returns a file's exact bytes, or the lines of it that were asked for.
func (p *Provider) ReadTextFile(ctx context.Context, req acp.ReadTextFileRequest) (acp.ReadTextFileResponse, error) {
	id := p.ids.Add(1)
	f, err := p.fileCall(ctx, id, req.Path, request{
		script: fmt.Sprintf("via_spawn via_read %d %s %d", id, shell.Quote(req.Path), maxData+1),
	})
	switch {
	case err != nil:
		return acp.ReadTextFileResponse{}, fmt.Errorf("cannot read %q: %w", req.Path, err)
	case f.kind == kindMissing:
		return acp.ReadTextFileResponse{}, jsonrpc.Errorf(jsonrpc.CodeNotFound, "no such file: %q", req.Path)
	case len(f.data) > maxData:
		return acp.ReadTextFileResponse{}, fmt.Errorf("cannot read %q: it is larger than %d MiB", req.Path, maxData>>20)
	}
	text := string(f.data)
	if req.Line != nil {
		text = skipLines(text, *req.Line-1)
	}
	if req.Limit != nil {
		text = text[:len(text)-len(skipLines(text, *req.Limit))]
	}
	return acp.ReadTextFileResponse{Content: text}, nil
}

func skipLines(text string, n int64) string {
	for ; n > 0 && text != ""; n-- {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}

// WriteTextFile writes a file in place, in a folder that exists. The file is not touched until all
// the text has arrived, and then the write is finished even if the connection or the context ends.
func (p *Provider) WriteTextFile(ctx context.Context, req acp.WriteTextFileRequest) (acp.WriteTextFileResponse, error) {
	var r request
	id, file := p.ids.Add(1), shell.Quote(req.Path)
	if len(req.Content) > maxInline || strings.Contains(req.Content, "\x00") {
		r.script = fmt.Sprintf("via_upload %d %s %d", id, file, len(req.Content))
		r.upload = strings.NewReader(req.Content)
	} else {
		r.script = fmt.Sprintf("via_in_order via_write %d %s printf %%s %s", id, file, shell.Quote(req.Content))
	}
	if _, err := p.fileCall(ctx, id, req.Path, r); err != nil {
		return acp.WriteTextFileResponse{}, fmt.Errorf("cannot write %q: %w", req.Path, err)
	}
	return acp.WriteTextFileResponse{}, nil
}

func (p *Provider) fileCall(ctx context.Context, id uint64, file string, r request) (frame, error) {
	if !path.IsAbs(file) || strings.Contains(file, "\x00") {
		return frame{}, jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "not an absolute path")
	}
	l, err := p.connect(ctx, false)
	if err != nil {
		return frame{}, err
	}
	return l.call(ctx, id, r)
}
