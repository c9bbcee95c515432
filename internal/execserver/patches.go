package execserver

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/patch"
)

// Codex applies a patch file by file and never undoes one. But it announces the whole
// patch first, over its other link. So each patch is planned from its announcement and
// committed whole at Codex's first write; the rest of Codex's calls touch nothing.

// A Patch is what Codex asked for, ready to commit.
type Patch struct {
	// ID and ThreadID name Codex's item.
	ID, ThreadID string
	Edits        []executor.Edit
	// Sandbox is nil if Codex thinks that the user allowed the patch.
	Sandbox *Sandbox
	// Err says why there are no Edits.
	Err error
}

type transaction struct {
	id, threadID string
	changes      []codex.FileChange

	planned chan struct{}
	files   map[string]*executor.File // by path; complete once planned is closed
	edits   []executor.Edit
	planErr error

	commit sync.Once
	// These are guarded by the environment's mutex.
	steps    []step // the writes and removals that Codex has yet to ask for
	err      error  // why the commit failed
	retrying bool   // Codex runs the failed patch again
}

type step struct {
	path   string
	remove bool
}

// Announce registers a patch that Codex is about to apply. It does not block.
func (e *Environment) Announce(threadID string, item codex.Item) {
	t := &transaction{id: item.ID, threadID: threadID, changes: item.Changes, planned: make(chan struct{}), files: map[string]*executor.File{}}
	e.mu.Lock()
	defer e.mu.Unlock()
	// Codex has just read what it updates or deletes, and its hunks fit that text, however old. Other files are read now.
	var unread []string
	expect := func(p string, remove, seen bool) {
		p = executor.Clean(p)
		if t.steps = append(t.steps, step{p, remove}); !seen || e.reads[p] == nil {
			unread = append(unread, p)
		}
	}
	for _, c := range t.changes {
		if c.Kind.MovePath != "" {
			expect(c.Kind.MovePath, false, executor.Clean(c.Kind.MovePath) == executor.Clean(c.Path))
		}
		expect(c.Path, c.Kind.Type == "delete" || c.Kind.MovePath != "", c.Kind.Type != "add")
	}
	e.startReads(unread)
	reads := map[string]*read{}
	for _, s := range t.steps {
		reads[s.path] = e.reads[s.path]
	}
	e.patches = append(e.patches, t)
	close(e.announced)
	e.announced = make(chan struct{})
	go func() {
		defer close(t.planned)
		for p, r := range reads {
			t.files[p] = r.wait()
		}
		if t.edits, t.planErr = t.plan(); t.planErr == nil {
			t.planErr = e.Workspace.Check(t.edits)
		}
	}()
}

func (t *transaction) plan() (edits []executor.Edit, err error) {
	for _, c := range t.changes {
		edit := executor.Edit{File: t.files[executor.Clean(c.Path)]}
		switch c.Kind.Type {
		case "add":
			edit.Text = c.Diff
		case "delete":
			edit.Delete = true
		case "update":
			hunks := c.Diff
			if c.Kind.MovePath != "" {
				edit.Dest = t.files[executor.Clean(c.Kind.MovePath)]
				hunks = hunks[:max(0, strings.LastIndex(hunks, "\n\nMoved to: "))]
			}
			if edit.Text, err = edit.File.Content(); err != nil {
				return nil, err
			}
			if edit.Text, err = patch.ApplyHunks(edit.Text, hunks); err != nil {
				return nil, fmt.Errorf("%s changed while the patch was checked: %w", c.Path, err)
			}
		default:
			return nil, fmt.Errorf("unknown kind of change %q to %s", c.Kind.Type, c.Path)
		}
		edits = append(edits, edit)
	}
	return edits, nil
}

// Planned returns an announced patch, for a question about it. If its commit has failed, Err
// says why; Codex then offers to run it again, which fails in the same way, with the cause.
func (e *Environment) Planned(id string) (p Patch, failed bool) {
	e.mu.Lock()
	i := slices.IndexFunc(e.patches, func(t *transaction) bool { return t.id == id })
	if i < 0 {
		e.mu.Unlock()
		return Patch{ID: id, Err: errors.New("the patch was not announced")}, false
	}
	t := e.patches[i]
	err := t.err
	t.retrying = err != nil
	e.mu.Unlock()
	if err != nil {
		return Patch{ID: id, Err: err}, true
	}
	<-t.planned
	return Patch{ID: id, ThreadID: t.threadID, Edits: t.edits, Err: t.planErr}, false
}

// Finish forgets a patch that Codex has ended or will not go on with.
func (e *Environment) Finish(id string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.patches = slices.DeleteFunc(e.patches, func(t *transaction) bool { return t.id == id })
}

// Abandon forgets a thread's patches, when its turn has ended.
func (e *Environment) Abandon(threadID string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.patches = slices.DeleteFunc(e.patches, func(t *transaction) bool { return t.threadID == threadID })
}

func (t *transaction) awaits(p string) bool {
	return slices.ContainsFunc(t.steps, func(s step) bool { return s.path == p })
}

// patchAt returns the patch that is still at work on a file, if there is one. It needs e.mu.
func (e *Environment) patchAt(p string) *transaction {
	for _, t := range e.patches {
		if (t.err == nil || t.retrying) && t.awaits(p) {
			return t
		}
	}
	return nil
}

// pinned returns a file as it was before the patch that is still at work on it, if there is one.
func (e *Environment) pinned(p string) *executor.File {
	e.mu.Lock()
	t := e.patchAt(p)
	e.mu.Unlock()
	if t == nil {
		return nil
	}
	<-t.planned
	return t.files[p]
}

// refail ends the second run of a failed patch. It does so at a read that
// Codex cannot do without, if there is one, because the model sees a read's error.
func (e *Environment) refail(p string, reading bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, t := range e.patches {
		if t.retrying && t.awaits(p) && (!reading || slices.ContainsFunc(t.changes, func(c codex.FileChange) bool {
			return c.Kind.Type == "update" && executor.Clean(c.Path) == p
		})) {
			t.retrying = false
			return errors.New(t.err.Error()) // never "not found", whatever it wraps
		}
	}
	return nil
}

type changeParams struct {
	Path    fileURI  `json:"path"`
	Data    []byte   `json:"dataBase64"`
	Sandbox *Sandbox `json:"sandbox"`
}

func (e *Environment) writeFile(ctx context.Context, params changeParams) (none, error) {
	return none{}, e.advance(ctx, step{path: string(params.Path)}, params)
}

func (e *Environment) remove(ctx context.Context, params changeParams) (none, error) {
	return none{}, e.advance(ctx, step{path: string(params.Path), remove: true}, params)
}

// advance takes one of Codex's steps. The first of a patch commits it.
func (e *Environment) advance(ctx context.Context, s step, params changeParams) error {
	if err := e.refail(s.path, false); err != nil {
		return err
	}
	t, err := e.claim(ctx, s, string(params.Data))
	if t == nil {
		return err
	}
	t.commit.Do(func() {
		p := Patch{ID: t.id, ThreadID: t.threadID, Edits: t.edits, Sandbox: params.Sandbox, Err: errors.Join(t.planErr, err)}
		err = e.Host.Commit(p)
		e.mu.Lock()
		defer e.mu.Unlock()
		t.err = err
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	if i := slices.Index(t.steps, s); i >= 0 && err == nil {
		t.steps = slices.Delete(t.steps, i, i+1)
	}
	return err
}

// claim finds the patch that a step belongs to. A write that none announced is refused.
func (e *Environment) claim(ctx context.Context, s step, data string) (*transaction, error) {
	timeout := time.After(e.Timeout)
	for {
		e.mu.Lock()
		candidates := slices.DeleteFunc(slices.Clone(e.patches), func(t *transaction) bool { return t.err != nil || !slices.Contains(t.steps, s) })
		announced := e.announced
		e.mu.Unlock()
		for _, t := range candidates {
			if <-t.planned; t.planErr == nil && (s.remove || t.writes(s.path, data)) {
				return t, nil
			}
		}
		if len(candidates) > 0 && candidates[0].planErr != nil {
			return candidates[0], nil
		}
		if len(candidates) > 0 { // another thread's announcement may be on its way
			timeout = time.After(time.Second)
		}
		select {
		case <-announced:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-timeout:
			err := fmt.Errorf("what Codex would write to %s is not what it announced; the file may have changed meanwhile", s.path)
			if len(candidates) > 0 {
				return candidates[0], err
			}
			return nil, err
		}
	}
}

// writes reports whether data is the text planned for p, apart from what Codex was not shown.
func (t *transaction) writes(p, data string) bool {
	plain := func(text string) string { return strings.TrimSuffix(patch.Plain(text), "\n") }
	return slices.ContainsFunc(t.edits, func(e executor.Edit) bool { return e.Target().Path == p && plain(e.Text) == plain(data) })
}
