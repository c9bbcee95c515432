package client

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// ReadTextFile returns a file's exact text. It refuses what JSON could not carry unchanged.
func (*Local) ReadTextFile(_ context.Context, req acp.ReadTextFileRequest) (resp acp.ReadTextFileResponse, err error) {
	if err := checkPath(req.Path); err != nil {
		return resp, err
	}
	data, err := os.ReadFile(req.Path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return resp, jsonrpc.Errorf(jsonrpc.CodeNotFound, "%v", err)
	case err != nil:
		return resp, err
	case !utf8.Valid(data):
		return resp, jsonrpc.Errorf(jsonrpc.CodeInternal, "%s is not UTF-8 text", req.Path)
	}
	return acp.ReadTextFileResponse{Content: SelectLines(string(data), req)}, nil
}

// WriteTextFile writes in place, so a file keeps its mode, owner and links. It makes missing folders.
func (*Local) WriteTextFile(_ context.Context, req acp.WriteTextFileRequest) (resp acp.WriteTextFileResponse, err error) {
	if err := checkPath(req.Path); err != nil {
		return resp, err
	}
	if err := os.MkdirAll(filepath.Dir(req.Path), 0o777); err != nil {
		return resp, err
	}
	f, err := os.OpenFile(req.Path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return resp, err
	}
	// Cutting last keeps the file's blocks, so that its old text fits back on a full disk.
	if _, err = f.WriteString(req.Content); err == nil {
		err = f.Truncate(int64(len(req.Content)))
	}
	return resp, errors.Join(err, f.Close())
}

// checkPath also refuses pipes and devices, which may never answer or end.
func checkPath(path string) error {
	if !filepath.IsAbs(path) {
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%q is not an absolute path", path)
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return jsonrpc.Errorf(jsonrpc.CodeInternal, "%s is not a regular file", path)
	}
	return nil
}

// SelectLines returns the lines of text that req asks for.
func SelectLines(text string, req acp.ReadTextFileRequest) string {
	if req.Line != nil {
		text = afterLines(text, *req.Line-1)
	}
	if req.Limit != nil {
		text = text[:len(text)-len(afterLines(text, *req.Limit))]
	}
	return text
}

func afterLines(text string, n int64) string {
	for ; n > 0 && text != ""; n-- {
		_, text, _ = strings.Cut(text, "\n")
	}
	return text
}
