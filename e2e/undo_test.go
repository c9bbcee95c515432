package e2e

import (
	"os"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestUndo(t *testing.T) {
	editEverywhere(t, []string{"zed", "toad", "native-files-only"},
		undoGoesBackTurnByTurn, undoKeepsLaterChanges, undoRefusesConflicts, undoIsOneTransaction, undoSparesOlderFiles, undoRestoresLinks)
}

func (r *editRig) undo(reply ...string) {
	r.Helper()
	harness.WantContains(r, "the reply to /undo", r.s.Prompt("/undo").Reply(), reply...)
}

func undoGoesBackTurnByTurn(r *editRig) {
	first, text := editMany("")
	r.begin("full-access", first)
	r.undo("no patches to undo")
	r.s.Run(scripted.Patch(text), scripted.Patch(editSwap("last", "y", "z")+editSwap("new/deep/file", "x", "y")))
	second := r.w.Files()
	r.s.Run(scripted.Exec(editHeredoc(editMove("moved", "last", "#!/bin/sh")+editAdd("doomed", "again")) + "true"))
	r.s.Run(scripted.Text("A turn with no patch."))

	r.restart()
	r.undo("moved", "last", "doomed", "Changes made by commands are not covered.")
	r.w.WantFiles(second)
	r.wantMode("moved", 0o755)
	r.wantMode("last", 0o644)

	r.restart()
	harness.WantContains(r, "what the model was told", firstRequestText(r.s.Run(scripted.Text("I see."))), "The user ran /undo", `"doomed"`)
	r.undo("dos")
	r.w.WantFiles(first)
	r.wantMode("script", 0o755)
	r.wantAbsent("new")
	r.undo("no patches to undo")
}

func undoKeepsLaterChanges(r *editRig) {
	r.begin("full-access", harness.Files{"later": "a\r\nb\r\nc\r\n", "from": "a\nb\n"})
	r.s.Run(scripted.Patch(editSwap("later", "b", "B")+"*** Update File: from\n*** Move to: to\n@@\n-a\n+A\n"), scripted.Exec("echo command >>to; echo x >made"))
	r.w.Write("later", "saved\r\na\r\nB\r\nc\r\n")
	r.undo("Undid")
	r.w.WantFiles(harness.Files{"later": "saved\r\na\r\nb\r\nc\r\n", "from": "a\nb\ncommand\n", "made": "x\n"})

	r.patch(editSwap("later", "c", "C"))
	r.a.Type("later", "typed\n"+r.a.Buffer("later"))
	r.undo("Undid")
	if got := strings.ReplaceAll(r.w.Read("later"), "\r", ""); got != "typed\nsaved\na\nb\nc\n" {
		r.Errorf("with unsaved text, /undo left %q", got)
	}
}

func undoRefusesConflicts(r *editRig) {
	before := harness.Files{"updated": "x\n", "deleted": "x\n", "source": "x\n", "calm": "x\n"}
	r.begin("auto", before)
	r.patch(editSwap("calm", "x", "y") + editSwap("updated", "x", "y") + editDelete("deleted") + editMove("source", "dest", "x") + editAdd("added", "x"))
	after := r.w.Files()
	for _, name := range []string{"updated", "deleted", "source", "added"} {
		r.w.Write(name, "mine\n")
		changed := r.w.Files()
		r.undo("Nothing was undone", r.w.Path(name))
		r.w.WantFiles(changed)
		r.begin("auto", after)
	}
	r.must(os.Remove(r.w.Path("updated")))
	r.undo("Nothing was undone", r.w.Path("updated"))

	r.begin("read-only", after) // the user's own command needs no question
	r.undo("Undid")
	r.w.WantFiles(before)
}

func undoIsOneTransaction(r *editRig) {
	before, text := editMany("whole-")
	r.begin("auto", before)
	r.patch(text)
	after := r.w.Files()
	hook := r.a.Fail(harness.On(harness.Write, "whole-last"), "the buffer is locked")
	r.undo("The undo failed", "the buffer is locked")
	r.w.WantFiles(after)
	hook.Release()
	r.undo("Undid")
	r.w.WantFiles(before)
}

func undoSparesOlderFiles(r *editRig) {
	r.begin("full-access", harness.Files{"overwritten": "old\n", "hollow": "", "redone": "old\n", "rm-ed": "old\n", "swept/file": "old\n"})
	r.s.Run(
		scripted.Patch(editAdd("overwritten", "new")+editAdd("hollow", "new")+editDelete("redone")),
		scripted.Exec("rm rm-ed; rm -r swe*"),
		scripted.Patch(editAdd("redone", "new")+editAdd("rm-ed", "new")+editAdd("swept/file", "new")+editAdd("fresh", "new")),
	)
	r.undo("Kept", "rm-ed", "swept/file")
	r.w.WantFiles(harness.Files{"overwritten": "old\n", "hollow": "", "redone": "old\n", "rm-ed": "new\n", "swept/file": "new\n"})
}

func undoRestoresLinks(r *editRig) {
	r.begin("auto", harness.Files{"target": "x\n"})
	links := []string{"link-deleted", "link-moved", "link-edited"}
	for _, name := range links {
		r.must(os.Symlink("target", r.w.Path(name)))
	}
	r.patch(editDelete("link-deleted") + editMove("link-moved", "copy", "x") + editSwap("link-edited", "x", "y"))
	r.w.WantFiles(harness.Files{"target": "y\n", "copy": "x\n"})
	r.undo("Undid")
	r.w.WantFiles(harness.Files{"target": "x\n"})
	for _, name := range links {
		if to, err := os.Readlink(r.w.Path(name)); to != "target" {
			r.Errorf("%s leads to %q: %v", name, to, err)
		}
	}
}

func TestUndoAfterTheEditorFormats(t *testing.T) {
	t.Parallel()
	editor := harness.Zed
	editor.Format = func(_, text string) string { return strings.NewReplacer("'", `"`, "; ", ";\n").Replace(text) }
	r := startEditRig(t, harness.Options{Editor: editor})
	before := harness.Files{"quoted": "a\r\nb\r\n", "spaced": "a\nb\n"}
	r.begin("auto", before)
	r.s.Run(
		scripted.Patch(editSwap("quoted", "a", "'a'")+editSwap("spaced", "a", "x; a")+editAdd("added", "'x'")),
		scripted.Patch(editSwap("added", `"x"`, "'y'")),
	)
	r.w.WantFiles(harness.Files{"quoted": "\"a\"\r\nb\r\n", "spaced": "x;\na\nb\n", "added": "\"y\"\n"})
	r.undo("Undid")
	r.w.WantFiles(before)
}
