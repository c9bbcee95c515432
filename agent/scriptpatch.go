package agent

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
	"github.com/codexacpremote/codex-acp-remote/patch"
)

// applyLeadingPatches does the work of the apply_patch calls at the start of a script, for which a
// workspace has no program, and leaves the rest of the script in req. It returns what they would print.
// They are one transaction, and if it fails nothing else runs.
func (t *thread) applyLeadingPatches(ctx context.Context, req *execserver.StartRequest) (summary string, done bool, err error) {
	if len(req.Argv) != 3 || scriptOf(req.Argv) != req.Argv[2] {
		return "", false, nil
	}
	patches, rest, err := shell.LeadingPatches(req.Argv[2])
	if err != nil || len(patches) == 0 {
		return "", false, err
	}
	edits, summary, err := t.planPatches(ctx, req.Dir(), patches)
	if err != nil {
		return "", false, fmt.Errorf("apply_patch verification failed, and nothing was changed or run: %w", err)
	}
	if len(edits) > 0 {
		call := toolCall{ID: req.Metadata.ToolCallID + "-patch"}
		call.Title, call.Kind, call.Locations = t.summarize(changesOf(edits))
		t.view.show(call)
		if t.isApproved(req.Metadata.ToolCallID) { // the user has seen and allowed the whole script
			t.approve(call.ID)
		}
		if err := t.edit(ctx, call.ID, edits); err != nil {
			t.view.fail(call.ID, sentence(err))
			return "", false, fmt.Errorf("the patch failed, and nothing was run. %s", failure(err))
		}
		t.view.show(toolCall{ID: call.ID, Status: completed})
	}
	if req.Argv[2] = rest; rest != "" {
		t.view.show(commandCall(req.Metadata.ToolCallID, rest, req.Dir()))
	}
	return summary, rest == "", nil
}

func (t *thread) planPatches(ctx context.Context, cwd string, patches []shell.Patch) (edits []executor.Edit, summary string, err error) {
	var ops []patch.Op
	var paths []string
	for _, p := range patches {
		parsed, err := patch.Parse(p.Text)
		if err != nil {
			return nil, "", err
		}
		summary += successText(parsed)
		dir := executor.Resolve(cwd, p.Dir)
		for _, op := range parsed {
			op.Path = executor.Resolve(dir, op.Path)
			if paths = append(paths, op.Path); op.MoveTo != "" {
				op.MoveTo = executor.Resolve(dir, op.MoveTo)
				paths = append(paths, op.MoveTo)
			}
			ops = append(ops, op)
		}
		if p.Dir != "" { // a cd that fails must not be made good by the folders that a patch makes
			if info, err := t.workspace.Stat(ctx, dir); err != nil || info.Kind != executor.Directory {
				return nil, "", fmt.Errorf("cannot enter %s", executor.Native(dir))
			}
		}
	}
	draft, err := t.draft(ctx, paths)
	if err != nil {
		return nil, "", err
	}
	for _, op := range ops {
		if err := applyOp(draft, op); err != nil {
			return nil, "", err
		}
	}
	return draft.Edits(), summary, nil
}

func (t *thread) draft(ctx context.Context, paths []string) (*executor.Draft, error) {
	slices.Sort(paths)
	return executor.NewDraft(t.workspace.Read(ctx, slices.Compact(paths)...))
}

func applyOp(draft *executor.Draft, op patch.Op) error {
	old, exists := draft.Text(op.Path)
	if !exists && op.Kind != patch.Add {
		return &fs.PathError{Op: "read", Path: executor.Native(op.Path), Err: fs.ErrNotExist}
	}
	if err := executor.Patchable(op.Path, old); err != nil && op.Kind == patch.Update {
		return err
	}
	text, err := op.Apply(old)
	switch {
	case err != nil:
		return err
	case op.Kind == patch.Delete:
		draft.Remove(op.Path)
	case op.Kind == patch.Add:
		draft.Write(op.Path, patch.Replace(old, text), "")
	default:
		if draft.Write(op.Path, text, ""); op.MoveTo != "" {
			draft.Move(op.Path, op.MoveTo)
		}
	}
	return nil
}

// successText is what Codex's own program prints.
func successText(ops []patch.Op) string {
	var b strings.Builder
	b.WriteString("Success. Updated the following files:\n")
	for i, kind := range []patch.Kind{patch.Add, patch.Update, patch.Delete} {
		for _, op := range ops {
			if op.Kind == kind {
				fmt.Fprintf(&b, "%c %s\n", "AMD"[i], cmp.Or(op.MoveTo, op.Path))
			}
		}
	}
	return b.String()
}
