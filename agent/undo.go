package agent

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/patch"
)

const undoCaveat = "Changes made by commands are not covered."

// undo reverses the patches of the last turn that has any left, as one transaction.
func (in invocation) undo() (acp.StopReason, error) {
	turn, changes, err := in.view.lastEdits()
	if err != nil {
		return "", err
	}
	if turn == "" {
		return in.reply("There are no patches to undo. " + undoCaveat)
	}
	var paths, kept []string
	for _, c := range changes {
		paths = append(paths, c.Path, cmp.Or(c.MoveTo, c.Path))
	}
	draft, err := in.draft(in.prompt.ctx, paths)
	for _, c := range slices.Backward(changes) {
		if err == nil {
			err = reverse(draft, c)
		}
		if c.Replaces {
			kept = append(kept, in.short(cmp.Or(c.MoveTo, c.Path)))
		}
	}
	if err != nil {
		return in.reply("Nothing was undone: " + err.Error() + ".")
	}

	edits := draft.Edits()
	var names []string
	for _, p := range pathsOf(edits) {
		names = append(names, in.short(p))
	}
	if len(edits) > 0 {
		call := toolCall{ID: "undo-" + in.prompt.id, Title: "Undo the last patches", Kind: acp.ToolKindEdit}
		_, _, call.Locations = in.summarize(changesOf(edits))
		in.view.show(call)
		if err := in.commit(in.prompt.ctx, call.ID, edits, turnFacts{}); err != nil {
			in.view.fail(call.ID, sentence(err))
			return in.reply("The undo failed. " + failure(err))
		}
		in.view.show(toolCall{ID: call.ID, Status: completed})
	}
	in.view.record(entry{Undone: turn})
	if err := in.tell(in.ref.ThreadID, fmt.Sprintf(
		"The user ran /undo, which reversed the patches of your latest turn that still had any. Files changed back: %q. %s", names, undoCaveat)); err != nil {
		in.notify("warning", "The model could not be told of the undo: "+err.Error())
	}
	reply := "Undid the last turn's patches to " + strings.Join(names, ", ") + ". "
	if len(names) == 0 {
		reply = "The last turn's patches left nothing to undo. "
	}
	if len(kept) > 0 {
		reply += "Kept " + strings.Join(kept, ", ") + ", because a command may have removed an earlier file of that name. "
	}
	return in.reply(reply + undoCaveat)
}

// lastEdits returns the latest turn whose edits stand, and those edits in order.
func (v *view) lastEdits() (turn string, changes []change, err error) {
	if err := v.flush(); err != nil {
		return "", nil, err
	}
	// Two passes, so that only one turn's texts are held.
	var turns []string
	for e, err := range v.entries() {
		switch {
		case err != nil:
			return "", nil, err
		case e.Edit != nil && e.Edit.Turn != "":
			turns = append(turns, e.Edit.Turn)
		case e.Undone != "":
			turns = slices.DeleteFunc(turns, func(turn string) bool { return turn == e.Undone })
		}
	}
	if len(turns) == 0 {
		return "", nil, nil
	}
	turn = turns[len(turns)-1]
	for e, err := range v.entries() {
		if err != nil {
			return "", nil, err
		}
		if e.Edit != nil && e.Edit.Turn == turn {
			changes = append(changes, e.Edit.Changes...)
		}
	}
	return turn, changes, nil
}

// reverse takes one change out of a draft, and keeps what has changed elsewhere in the file since.
func reverse(draft *executor.Draft, c change) error {
	target := cmp.Or(c.MoveTo, c.Path)
	conflict := func(p, how string) error {
		return fmt.Errorf("%s has been %s since the patch", executor.Native(p), how)
	}
	now, exists := draft.Text(target)
	switch {
	case c.After == nil: // it was deleted
		if exists && now != c.Before.String() {
			return conflict(target, "made again")
		}
		draft.Write(target, c.Before.String(), c.Mode)
		return nil
	case c.Before == nil: // it was added
		if exists && !c.Replaces && patch.Plain(now) != patch.Plain(c.After.String()) {
			return conflict(target, "changed")
		}
		if !c.Replaces {
			draft.Remove(target)
		}
		return nil
	case !exists:
		return conflict(target, "deleted")
	}
	text, err := patch.Merge(c.After.String(), c.Before.String(), now)
	if err != nil {
		return conflict(target, "changed in the same lines")
	}
	if draft.Write(target, text, ""); c.MoveTo == "" {
		return nil
	}
	if _, taken := draft.Text(c.Path); taken {
		return conflict(c.Path, "made again")
	}
	if draft.Move(c.MoveTo, c.Path); c.Overwritten != nil {
		draft.Write(c.MoveTo, c.Overwritten.String(), c.OverwrittenMode)
	} else if c.Replaces {
		draft.Write(c.MoveTo, now, c.Mode)
	}
	return nil
}

// mayHaveRemoved reports whether a change makes a file where an earlier command of the turn may have
// removed one. /undo leaves such a file, because deleting it would delete one that the user had before the turn.
func (f turnFacts) mayHaveRemoved(c change) bool {
	if c.MoveTo == "" && c.Before != nil || c.Overwritten != nil {
		return false
	}
	parts := strings.Split(cmp.Or(c.MoveTo, c.Path), "/")
	return slices.ContainsFunc(f.scripts, func(script string) bool {
		words := strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"", r) })
		removes := slices.ContainsFunc(words, func(word string) bool {
			return slices.Contains([]string{"rm", "mv", "unlink", "trash", "-delete"}, path.Base(word))
		})
		return removes && (strings.Contains(script, parts[len(parts)-1]) || slices.ContainsFunc(words, func(word string) bool {
			return slices.ContainsFunc(parts[1:], func(part string) bool { // the file by a pattern, or a folder above it
				matches, _ := path.Match(path.Base(word), part)
				return matches
			})
		}))
	})
}
