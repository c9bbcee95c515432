package agent

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
)

// protectedNames are files and folders, at any depth, whose content can make programs run or widen what is allowed.
var protectedNames = []string{".git", ".agents", ".codex", ".aws"}

// Commit is part of execserver.Host.
func (t *thread) Commit(p execserver.Patch) error {
	t.noteSandbox(p.Sandbox)
	ctx, err := t.context(), p.Err
	if err == nil {
		err = t.edit(ctx, p.ID, p.Edits)
	}
	if err == nil {
		// Codex may be interrupted before it says so, but the files have changed.
		t.view.show(toolCall{ID: p.ID, Status: completed})
		return nil
	}
	t.view.fail(p.ID, sentence(err))
	if tellErr := t.tell(p.ThreadID, "The last patch failed. "+failure(err)); tellErr != nil {
		t.log.Warn("the model was not told why its patch failed", "error", tellErr)
	}
	return err
}

// failure tells the model the cause, as quoted data, and what became of the files.
func failure(err error) string {
	if _, partly := errors.AsType[*executor.RestoreError](err); partly {
		return fmt.Sprintf("The cause: %q.", err.Error())
	}
	return fmt.Sprintf("No file was changed. The cause: %q.", err.Error())
}

// approvePatch answers Codex's own question: before a patch that leaves its sandbox, or after one has failed.
func (t *thread) approvePatch(ctx context.Context, req codex.PatchApproval) (codex.Decision, error) {
	p, failed := t.env.Planned(req.ItemID)
	var err error
	switch {
	case failed && (errors.Is(p.Err, errRejected) || errors.Is(p.Err, errCancelled)):
		err = p.Err
	case p.Err == nil:
		t.state.Lock()
		turnMode := t.turnMode
		t.state.Unlock()
		// If the mode has changed in this turn, Codex's reason for asking may be gone.
		err = t.clearEdits(ctx, p.ID, p.Edits, turnMode == t.mode())
	}
	if err != nil {
		t.env.Finish(req.ItemID)
	}
	return t.decision(req.ItemID, err) // a patch that cannot be made goes on, to fail with its cause
}

// edit is the road that every patch takes: it is shown, cleared, committed and journalled.
func (t *thread) edit(ctx context.Context, callID string, edits []executor.Edit) error {
	if err := t.workspace.Check(edits); err != nil {
		return err
	}
	if !t.isApproved(callID) {
		if err := t.clearEdits(ctx, callID, edits, false); err != nil {
			return err
		}
	}
	t.state.Lock()
	turn := t.turn
	t.turn.edited = append(t.turn.edited, pathsOf(edits)...)
	t.state.Unlock()
	return t.commit(ctx, callID, edits, turn)
}

// commit leaves the call showing what has changed: the edits as they were made, or the files that could not be restored.
func (t *thread) commit(ctx context.Context, callID string, edits []executor.Edit, turn turnFacts) error {
	t.editing.RLock()
	finish := t.editing.RUnlock
	defer func() { finish() }()
	t.view.show(toolCall{ID: callID, Status: running})
	made, err := t.workspace.Commit(ctx, edits)
	if stuck, partly := errors.AsType[*executor.RestoreError](err); partly {
		made = slices.DeleteFunc(slices.Clone(edits), func(e executor.Edit) bool {
			return !slices.ContainsFunc(stuck.Files, func(f *executor.File) bool { return f.Path == e.File.Path || f.Path == e.Target().Path })
		})
		turn.id = ""
	} else if err != nil {
		t.view.showChanges(callID, changesOf(edits))
		return err
	}
	changes := changesOf(made)
	for i, c := range changes {
		changes[i].Replaces = turn.mayHaveRemoved(c)
	}
	t.view.showChanges(callID, changes)
	done := editEntry{Turn: turn.id, Call: callID, Changes: changes}
	t.view.journalChanges(done)
	if turn.id != "" {
		finish = func() {
			t.workspace.ReadBack(made, func(saved map[int]string) {
				defer t.editing.RUnlock()
				t.view.journalSaved(done, saved)
			})
		}
	}
	return err
}

// awaitEdits waits until every commit under way has been undone, or made and journalled.
func (t *thread) awaitEdits() {
	t.editing.Lock()
	t.editing.Unlock() //nolint:staticcheck // taking the lock is the wait
}

func pathsOf(edits []executor.Edit) (paths []string) {
	for _, e := range edits {
		for _, f := range e.Files() {
			paths = append(paths, f.Path)
		}
	}
	return paths
}

// clearEdits asks the user if the mode, or Codex, wants that.
func (t *thread) clearEdits(ctx context.Context, callID string, edits []executor.Edit, codexAsks bool) error {
	current := t.mode()
	if current == fullAccess {
		return nil
	}
	q := question{callID: callID, always: "Always allow edits to these files in this session"}
	var concerns, grants []string
	for _, e := range edits {
		for _, f := range e.Files() {
			concern, grant := t.concern(ctx, f.Info, f == e.File && (e.Delete || e.Dest != nil))
			if grants = append(grants, grant); concern != "" {
				concerns, q.grants = append(concerns, concern), append(q.grants, grant)
			}
		}
	}
	if current == readOnly || codexAsks && len(concerns) == 0 {
		q.grants = grants
	}
	if len(q.grants) == 0 {
		return nil
	}
	q.reason = strings.Join(slices.Compact(concerns), "\n")
	t.view.showChanges(callID, changesOf(edits))
	return t.allow(ctx, q)
}

// concern says why auto mode asks about a file, if it does, and what an "always" would cover.
func (t *thread) concern(ctx context.Context, f executor.Info, removed bool) (concern, grant string) {
	shown := executor.Native(f.Path)
	if f.Real == "" {
		rel, inside := executor.Rel(t.roots[0], f.Path)
		if inside && !isProtected(rel) && !t.workspace.SeesDisk() {
			return "With no terminal, it cannot be checked that no link leads this edit out of the workspace.", "edit the workspace"
		}
		return "It is not known where " + shown + " leads.", "edit " + f.Path
	}
	targets := []string{f.Real}
	if f.Link && removed { // the link itself goes, from wherever its folder is
		folder, _ := t.workspace.Stat(ctx, path.Dir(f.Path))
		targets = append(targets, folder.Real+"/"+path.Base(f.Path))
	}
	t.state.Lock()
	policy := t.sandbox
	t.state.Unlock()
	named, _ := executor.Rel(t.roots[0], f.Path)
	for _, target := range targets {
		switch rel, inside := t.workspace.Locate(ctx, target); {
		case !inside && target != f.Path:
			concern = shown + " leads to " + executor.Native(target) + ", outside the workspace."
		case !inside:
			concern = shown + " is outside the workspace."
		case isProtected(rel) || isProtected(named) || policy.Protects(target, rel) || t.behindProtectedLink(ctx, target) || t.workspace.OnPath(ctx, target):
			concern = shown + " is protected."
		}
	}
	return concern, "edit " + f.Real
}

// isProtected ignores case, as some disks do.
func isProtected(rel string) bool {
	return slices.ContainsFunc(strings.Split(strings.ToLower(rel), "/"), func(part string) bool { return slices.Contains(protectedNames, part) })
}

// behindProtectedLink reports whether a protected name at a root is a link to where the file is.
func (t *thread) behindProtectedLink(ctx context.Context, realPath string) bool {
	for _, root := range t.roots {
		for _, name := range protectedNames {
			info, _ := t.workspace.Landmark(ctx, executor.Resolve(root, name))
			if _, inside := executor.Rel(info.Real, realPath); inside {
				return true
			}
		}
	}
	return false
}

// noteSandbox keeps Codex's latest policy, which it does not send with a patch that it has asked about.
func (t *thread) noteSandbox(policy *execserver.Sandbox) {
	if policy.Writes() {
		t.state.Lock()
		defer t.state.Unlock()
		t.sandbox = policy
	}
}
