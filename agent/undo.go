package agent

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/patch"
)

const undoCaveat = "Changes made by commands are not covered."

// undo reverses the patches of the last turn that has any left, as one transaction.
func (in invocation) undo() (acp.StopReason, error) {
	in.awaitEdits()
	turn, changes, err := in.view.lastEdits()
	if err != nil {
		return "", err
	}
	if turn == "" {
		return in.reply("There are no patches to undo. " + undoCaveat)
	}
	var paths, folders, kept []string
	for _, c := range changes {
		paths, folders = append(paths, c.Path, cmp.Or(c.MoveTo, c.Path)), append(folders, c.Folders...)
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
	in.workspace.RemoveEmptyFolders(in.prompt.ctx, folders)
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
	starts := map[string]int{} // by call, which is journalled again if the editor formatted a file
	for e, err := range v.entries() {
		if err != nil {
			return "", nil, err
		}
		if e.Edit == nil || e.Edit.Turn != turn {
			continue
		}
		if start, again := starts[e.Edit.Call]; again {
			copy(changes[start:], e.Edit.Changes)
		} else {
			starts[e.Edit.Call], changes = len(changes), append(changes, e.Edit.Changes...)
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
	case c.Link != "":
		if _, taken := draft.Text(c.Path); taken {
			return conflict(c.Path, "made again")
		}
		if draft.Link(c.Path, c.Link, c.Before.String()); c.MoveTo == "" {
			return nil
		}
		return reverse(draft, change{Path: c.MoveTo, Before: c.Overwritten, After: c.After, Saved: c.Saved, Replaces: c.Replaces})
	case c.After == nil: // it was deleted
		if exists && now != c.Before.String() {
			return conflict(target, "made again")
		}
		draft.Write(target, c.Before.String(), c.Mode)
		return nil
	case c.Before == nil: // it was added
		if exists && !c.Replaces && !slices.ContainsFunc(c.results(), func(text string) bool { return patch.Plain(text) == patch.Plain(now) }) {
			return conflict(target, "changed")
		}
		if !c.Replaces {
			draft.Remove(target)
		}
		return nil
	case !exists:
		return conflict(target, "deleted")
	}
	text, err := c.takenOutOf(now)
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

// results returns the texts that the change may be said to have left, the best first. What the editor
// saved can hold the user's typing as well as its own formatting, so it leads only if just the spacing differs.
func (c change) results() []string {
	after, saved := c.After.String(), c.Saved.String()
	squeezed := func(text string) string { return strings.Join(strings.Fields(text), "") }
	switch {
	case c.Saved == nil:
		return []string{after}
	case squeezed(saved) == squeezed(after):
		return []string{saved, after}
	}
	return []string{after, saved}
}

func (c change) takenOutOf(now string) (text string, err error) {
	for _, result := range c.results() {
		if text, err = patch.Merge(result, c.Before.String(), now); err == nil {
			break
		}
	}
	return text, err
}

var (
	// removal finds the programs and functions that remove a file by name, and sweep those that need none.
	removal = regexp.MustCompile(`(?i)\b(rm|mv|unlink|trash|delete|remove|rename|move)(tree|sync|file|all)?\b`)
	sweep   = regexp.MustCompile(`\bgit\s+(clean|stash)\b`)
)

// mayHaveRemoved reports whether a change makes a file where an earlier command of the turn may have
// removed one. /undo leaves such a file, because deleting it would delete one that the user had before the turn.
func (f turnFacts) mayHaveRemoved(c change) bool {
	if c.MoveTo == "" && c.Before != nil || c.Overwritten != nil {
		return false
	}
	parts := strings.Split(cmp.Or(c.MoveTo, c.Path), "/")
	names := func(word string) bool { // the file by a pattern, or a folder above it
		return slices.ContainsFunc(parts[1:], func(part string) bool {
			matches, _ := path.Match(path.Base(word), part)
			return matches
		})
	}
	return slices.ContainsFunc(f.scripts, func(script string) bool {
		words := strings.FieldsFunc(script, func(r rune) bool { return strings.ContainsRune(" \t\n;&|()'\"", r) })
		return sweep.MatchString(script) ||
			removal.MatchString(script) && (strings.Contains(script, parts[len(parts)-1]) || slices.ContainsFunc(words, names))
	})
}
