package execserver

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/patch"
)

// codeNotFound is the protocol's error for a path that does not exist.
const codeNotFound = -32004

type pathParams struct {
	Path fileURI `json:"path"`
}

type metadata struct {
	IsDirectory  bool  `json:"isDirectory"`
	IsFile       bool  `json:"isFile"`
	IsSymlink    bool  `json:"isSymlink"`
	Size         int64 `json:"size"`
	CreatedAtMs  int64 `json:"createdAtMs"`
	ModifiedAtMs int64 `json:"modifiedAtMs"`
}

func wireError(err error) *jsonrpc.Error {
	if errors.Is(err, fs.ErrNotExist) {
		return &jsonrpc.Error{Code: codeNotFound, Message: "No such file or directory"}
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternal, Message: err.Error()}
}

// stat answers from a patch in progress, else the survey, else a read: Codex reads whatever else it asks about.
func (e *Environment) stat(ctx context.Context, p string) (executor.Info, error) {
	info, known := e.Workspace.Landmark(ctx, p)
	var err error
	if f := e.pinned(p); f != nil {
		info = f.Info
	} else if !known {
		f := e.read(p)
		if info = f.Info; info.Kind == executor.Missing {
			err = f.Err
		}
	}
	if err == nil && info.Kind == executor.Missing {
		err = fs.ErrNotExist
	}
	return info, err
}

func (e *Environment) getMetadata(ctx context.Context, params pathParams) (*metadata, error) {
	info, err := e.stat(ctx, string(params.Path))
	if err != nil {
		return nil, wireError(err)
	}
	return &metadata{IsDirectory: info.Kind == executor.Directory, IsFile: info.Kind == executor.Regular, IsSymlink: info.Link, Size: info.Size()}, nil
}

type batchParams struct {
	Paths []fileURI `json:"paths"`
}

type batchResult struct {
	Results []batchEntry `json:"results"`
}

type batchEntry struct {
	Ok  *metadata `json:"Ok,omitempty"`
	Err error     `json:"Err,omitempty"`
}

func (e *Environment) getMetadataBatch(ctx context.Context, params batchParams) (batchResult, error) {
	results := make([]batchEntry, len(params.Paths))
	var all sync.WaitGroup
	for i, p := range params.Paths {
		all.Go(func() { results[i].Ok, results[i].Err = e.getMetadata(ctx, pathParams{p}) })
	}
	all.Wait()
	return batchResult{results}, nil
}

func (e *Environment) canonicalize(ctx context.Context, params pathParams) (pathParams, error) {
	info, err := e.stat(ctx, string(params.Path))
	if err != nil {
		return params, wireError(err)
	}
	return pathParams{fileURI(cmp.Or(info.Real, info.Path))}, nil
}

type walkResult struct {
	Entries   []walkEntry `json:"entries"`
	Errors    []none      `json:"errors"`
	Truncated bool        `json:"truncated"`
}

type walkEntry struct {
	Path fileURI `json:"path"`
	Kind string  `json:"kind"`
}

// walk lists a tree of skills, the only kind that Codex walks.
func (e *Environment) walk(ctx context.Context, params pathParams) (walkResult, error) {
	entries, whole := e.Workspace.Tree(ctx, string(params.Path))
	result := walkResult{Entries: []walkEntry{}, Errors: []none{}, Truncated: !whole}
	for _, entry := range entries {
		kind := "file"
		if entry.Kind == executor.Directory {
			kind = "directory"
		}
		result.Entries = append(result.Entries, walkEntry{fileURI(entry.Path), kind})
	}
	return result, nil
}

type fileData struct {
	Data []byte `json:"dataBase64"`
}

// readFile gives text with LF endings, and a byte order mark only if the patch quotes it, which is
// all that Codex patches well. The real bytes are put together again when the patch is planned.
func (e *Environment) readFile(ctx context.Context, params pathParams) (fileData, error) {
	p := string(params.Path)
	if err := e.refail(p, true); err != nil {
		return fileData{}, wireError(err)
	}
	text, known := e.document(ctx, p)
	if !known {
		f := e.pinned(p)
		if f == nil {
			f = e.read(p)
		}
		var err error
		if text, err = f.Content(); err != nil {
			return fileData{}, wireError(err)
		}
	}
	if !executor.IsText(text) {
		return fileData{[]byte(text)}, nil
	}
	plain := patch.Plain(text)
	if strings.HasPrefix(text, patch.BOM) {
		if _, input := e.Host.LastToolCall(); patch.QuotesBOM(input, text) {
			plain = patch.BOM + plain
		}
	}
	return fileData{[]byte(plain)}, nil
}

// OfferDocuments says whether Codex is about to load instructions and skills. While it is, they are
// served from the survey. Every other read goes to the client, so no stale text is served.
func (e *Environment) OfferDocuments(loading bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.offered = loading
}

func (e *Environment) document(ctx context.Context, p string) (string, bool) {
	text, known := e.Workspace.Document(ctx, p)
	e.mu.Lock()
	defer e.mu.Unlock()
	return text, known && e.offered
}
