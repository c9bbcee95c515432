package execserver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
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

	// These are complete once planned is closed.
	planned  chan struct{}
	files    map[string]*executor.File // by path
	edits    []executor.Edit
	byTarget map[string]executor.Edit
	planErr  error

	commit sync.Once
	// These are guarded by the environment's mutex.
	steps    map[step]bool  // the writes and removals that Codex has yet to ask for
	awaited  map[string]int // how many of them each path has
	begun    bool           // the commit is under way or over
	writing  string         // the path of the step that waits for it, which Codex will not read again
	err      error          // why the commit failed
	asked    bool           // Codex has asked about the patch, and will not ask before it tries again
	retrying bool           // Codex runs the failed patch again
}

type step struct {
	path   string
	remove bool
}

// Announce registers a patch that Codex is about to apply. It does not block.
func (e *Environment) Announce(threadID string, item codex.Item) {
	t := &transaction{
		id: item.ID, threadID: threadID, changes: item.Changes, planned: make(chan struct{}),
		files: map[string]*executor.File{}, byTarget: map[string]executor.Edit{}, steps: map[step]bool{}, awaited: map[string]int{},
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	// Codex has read what it updates or deletes, and the patch fits that text, however old. Other files are read now.
	var unread []string
	expect := func(p string, remove, seen bool) {
		s := step{executor.Clean(p), remove}
		if !t.steps[s] {
			t.steps[s] = true
			t.awaited[s.path]++
		}
		if !seen || len(e.reads[s.path]) == 0 {
			unread = append(unread, s.path)
		}
	}
	for _, c := range t.changes {
		if c.Kind.MovePath != "" {
			expect(c.Kind.MovePath, false, false)
		}
		expect(c.Path, c.Kind.Type == "delete" || c.Kind.MovePath != "", c.Kind.Type != "add")
	}
	e.patches = append(e.patches, t)
	close(e.announced)
	e.announced = make(chan struct{})
	e.startReads(unread)
	reads := map[string][]*read{}
	for p := range t.awaited {
		reads[p] = e.reads[p]
	}
	go func() {
		defer close(t.planned)
		t.edits, t.planErr = rescue.Call(e.Workspace.Log(), func() ([]executor.Edit, error) { return t.plan(reads) })
		t.planErr = cmp.Or(t.planErr, e.Workspace.Check(t.edits))
	}()
}

func (t *transaction) plan(reads map[string][]*read) (edits []executor.Edit, err error) {
	for p := range reads {
		t.files[p] = reads[p][0].wait()
	}
	for _, c := range t.changes {
		p := executor.Clean(c.Path)
		edit := executor.Edit{File: t.files[p]}
		switch c.Kind.Type {
		case "add":
			edit.Text = patch.Replace(edit.File.Text, c.Diff)
		case "delete":
			edit.Delete = true
		case "update":
			if edit.File, edit.Text, err = updated(reads[p], c); err != nil {
				return nil, err
			}
			if t.files[p] = edit.File; c.Kind.MovePath != "" {
				edit.Dest = t.files[executor.Clean(c.Kind.MovePath)]
			}
		default:
			return nil, fmt.Errorf("unknown kind of change %q to %s", c.Kind.Type, c.Path)
		}
		edits, t.byTarget[edit.Target().Path] = append(edits, edit), edit
	}
	return edits, nil
}

// updated returns the newest reading of a file that a change's hunks fit, and what they make of it.
func updated(reads []*read, c codex.FileChange) (f *executor.File, text string, first error) {
	hunks := c.Diff
	if c.Kind.MovePath != "" {
		hunks = hunks[:max(0, strings.LastIndex(hunks, "\n\nMoved to: "))]
	}
	for _, r := range reads {
		f = r.wait()
		old, err := f.Content()
		if err = cmp.Or(err, executor.Patchable(c.Path, old)); err != nil {
			return nil, "", err
		}
		if text, err = patch.ApplyHunks(old, hunks); err == nil {
			return f, text, nil
		}
		first = cmp.Or(first, err)
	}
	return nil, "", fmt.Errorf("%s changed while the patch was checked: %w", c.Path, first)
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
	t.asked, t.retrying = true, err != nil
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

// refail ends the second run of a failed patch. It does so at a read that
// Codex cannot do without, if there is one, because the model sees a read's error.
func (e *Environment) refail(p string, reading bool) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, t := range e.patches {
		if t.retrying && t.awaited[p] > 0 && (!reading || slices.ContainsFunc(t.changes, func(c codex.FileChange) bool {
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
		e.mu.Lock()
		t.begun, t.writing = true, s.path
		e.mu.Unlock()
		p := Patch{ID: t.id, ThreadID: t.threadID, Edits: t.edits, Sandbox: params.Sandbox, Err: errors.Join(t.planErr, err)}
		err = e.Host.Commit(p)
		e.mu.Lock()
		defer e.mu.Unlock()
		t.err, t.retrying = err, err != nil && t.asked
	})
	e.mu.Lock()
	defer e.mu.Unlock()
	t.writing = ""
	if err = cmp.Or(err, t.err); err == nil && t.steps[s] {
		delete(t.steps, s)
		t.awaited[s.path]--
	}
	return err
}

// claim finds the patch that a step belongs to. A write that none announced is refused.
func (e *Environment) claim(ctx context.Context, s step, data string) (*transaction, error) {
	timeout := time.After(e.Timeout)
	for {
		e.mu.Lock()
		candidates := slices.DeleteFunc(slices.Clone(e.patches), func(t *transaction) bool { return t.err != nil || !t.steps[s] })
		failed := slices.ContainsFunc(e.patches, func(t *transaction) bool { return t.err != nil && t.steps[s] })
		announced := e.announced
		e.mu.Unlock()
		for _, t := range candidates {
			if <-t.planned; t.planErr == nil && (s.remove || sameText(t.byTarget[s.path].Text, data)) {
				return t, nil
			}
		}
		for _, t := range candidates {
			if t.planErr == nil && e.reapplied(t.byTarget[s.path], data) {
				return t, nil
			}
		}
		if len(candidates) > 0 && candidates[0].planErr != nil {
			return candidates[0], nil
		}
		if len(candidates) > 0 || failed { // another thread's announcement may be on its way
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

// sameText ignores what Codex was not shown, and the final newline that it adds.
func sameText(planned, written string) bool {
	bare := func(text string) string {
		return strings.TrimSuffix(strings.ReplaceAll(patch.Plain(text), patch.BOM, ""), "\n")
	}
	return bare(planned) == bare(written)
}

// reapplied reports whether data is the edit made to another text of the file that Codex was given.
func (e *Environment) reapplied(edit executor.Edit, data string) bool {
	e.mu.Lock()
	reads := e.reads[edit.File.Path]
	e.mu.Unlock()
	return slices.ContainsFunc(reads, func(r *read) bool {
		merged, err := patch.Merge(edit.File.Text, edit.Text, r.wait().Text)
		return err == nil && sameText(merged, data)
	})
}
