package harness

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// fileHabits say how an editor's file calls stray from the obvious.
type fileHabits struct {
	// Error codes. With zero, a missing file or line is empty and any path is allowed.
	missing, outside, pastEnd int

	decode     decoder // nil passes the bytes on
	merges     bool    // a write is diffed against the last read and merged into the buffer
	noFolders  bool
	nullResult bool
}

// buffers serve an editor's file calls.
type buffers struct {
	editor Editor

	mu    sync.Mutex
	roots []string
	open  map[string]*buffer
}

type buffer struct {
	text     string
	encode   func(string) string
	unsaved  bool
	lastRead *string
	disk     *string // the file when it was last loaded or saved; nil if missing
	lag      int     // how many stale reads follow a change on disk
	stale    int     // how many there have been
}

func (b *buffers) addRoots(roots ...string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.roots = append(b.roots, roots...)
}

// with calls use with the buffer for path, brought up to date unless it is unsaved or lagging.
func (b *buffers) with(path string, use func(*buffer) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	habits := b.editor.files
	inside := func(root string) bool { return strings.HasPrefix(filepath.Clean(path), root+"/") }
	if !filepath.IsAbs(path) {
		return jsonrpc.Errorf(jsonrpc.CodeInvalidParams, "%s is not absolute", path)
	}
	if habits.outside != 0 && !slices.ContainsFunc(b.roots, inside) {
		return jsonrpc.Errorf(habits.outside, "%s is not in the project", path)
	}
	var disk *string
	data, err := os.ReadFile(path)
	if err == nil {
		disk = new(string(data))
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}

	buf, wasOpen := b.open[path]
	if !wasOpen {
		buf = &buffer{lag: b.editor.Lag}
	}
	if wasOpen && (buf.unsaved || buf.holds(disk) || buf.stale < buf.lag) {
		if !buf.holds(disk) {
			buf.stale++
		}
		return use(buf)
	}
	text, encode := string(data), unchanged
	if habits.decode != nil {
		if text, encode, err = habits.decode(text); err != nil {
			return err
		}
	}
	buf.text, buf.encode, buf.disk, buf.stale = text, encode, disk, 0
	b.open[path] = buf
	return use(buf)
}

func (buf *buffer) holds(disk *string) bool {
	return disk == buf.disk || disk != nil && buf.disk != nil && *disk == *buf.disk
}

func (b *buffers) ReadTextFile(_ context.Context, req acp.ReadTextFileRequest) (resp acp.ReadTextFileResponse, err error) {
	habits := b.editor.files
	err = b.with(req.Path, func(buf *buffer) error {
		if buf.disk == nil && !buf.unsaved && habits.missing != 0 {
			return jsonrpc.Errorf(habits.missing, "%s: no such file", req.Path)
		}
		if habits.pastEnd != 0 && req.Line != nil && *req.Line > int64(strings.Count(buf.text, "\n"))+1 {
			return jsonrpc.Errorf(habits.pastEnd, "line %d is past the end of %s", *req.Line, req.Path)
		}
		buf.lastRead = new(buf.text)
		resp.Content = client.SelectLines(buf.text, req)
		return nil
	})
	return resp, err
}

func (b *buffers) WriteTextFile(_ context.Context, req acp.WriteTextFileRequest) (resp acp.WriteTextFileResponse, err error) {
	habits := b.editor.files
	return resp, b.with(req.Path, func(buf *buffer) error {
		text := req.Content
		if habits.merges {
			if text = toLF(text); buf.lastRead != nil {
				text = merge(*buf.lastRead, buf.text, text)
			}
		}
		if b.editor.Format != nil {
			text = b.editor.Format(req.Path, text)
		}
		if !habits.noFolders {
			if err := os.MkdirAll(filepath.Dir(req.Path), 0o755); err != nil {
				return err
			}
		}
		data := buf.encode(text)
		defer holdForks()()
		if err := os.WriteFile(req.Path, []byte(data), 0o644); err != nil {
			return err
		}
		buf.text, buf.disk, buf.unsaved, buf.stale = text, &data, false, 0
		if !habits.merges {
			delete(b.open, req.Path) // the next read decodes what was saved
		}
		return nil
	})
}

func (a *Agent) withBuffer(name string, use func(*buffer)) {
	a.t.Helper()
	err := a.buffers.with(a.Workspace.Path(name), func(buf *buffer) error {
		use(buf)
		return nil
	})
	if err != nil {
		a.t.Error(err) // not Fatal: a hook may be calling
	}
}

// Type makes text a file's unsaved text in the editor.
func (a *Agent) Type(name, text string) {
	a.t.Helper()
	a.withBuffer(name, func(buf *buffer) { buf.text, buf.unsaved = text, true })
}

// Buffer returns the text that the editor shows for a file.
func (a *Agent) Buffer(name string) (text string) {
	a.t.Helper()
	a.withBuffer(name, func(buf *buffer) { text = buf.text })
	return text
}

// Lag opens a file in the editor. After each change on disk, that many file calls still find the old text.
func (a *Agent) Lag(name string, calls int) {
	a.t.Helper()
	a.withBuffer(name, func(buf *buffer) { buf.lag = calls })
}
