package e2e

import (
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// editMany returns files, and a patch that changes them in every way before it updates p+"last".
func editMany(p string) (harness.Files, string) {
	return harness.Files{p + "dos": "\ufeffa\r\nb\nc", p + "script": "#!/bin/sh\n", p + "doomed": "x\n", p + "last": "x\n"},
		editSwap(p+"dos", "a", "A") + editAdd(p+"new/deep/file", "x") + editDelete(p+"doomed") +
			editMove(p+"script", p+"moved", "#!/bin/sh") + editSwap(p+"last", "x", "y")
}

func editUndoesAFailedFolder(r *editRig) {
	files, text := editMany("folder-")
	files["plain"] = "not a folder\n"
	r.begin("auto", files)
	turn := r.patch(text + editAdd("plain/sub/child", "x"))
	r.w.WantFiles(files)
	r.wantAbsent("folder-new")
	r.wantFailure(turn, "plain/sub/child", "not a directory")
}

func editUndoesARefusedWrite(r *editRig) {
	if r.opts.Editor.NoFiles {
		return
	}
	files, text := editMany("refused-")
	r.begin("full-access", files)
	defer r.a.Fail(harness.On(harness.Write, "refused-last"), "the buffer is locked").Release()
	turn := r.patch(text)
	r.w.WantFiles(files)
	r.wantAbsent("refused-new")
	r.wantMode("refused-script", 0o755)
	r.wantFailure(turn, "refused-last", "the buffer is locked")
}

func editUndoesOnCancel(r *editRig) {
	if r.opts.Editor.NoFiles {
		return
	}
	files, text := editMany("cancel-")
	r.begin("auto", files)
	held := r.a.Hold(harness.On(harness.Write, "cancel-last"))
	turn := r.s.Start(scripted.Patch(text))
	held.Await()
	r.s.Cancel()
	turn.WaitFor(acp.StopReasonCancelled)
	held.Release()
	next := r.s.Run(scripted.Text("Next.")) // it waits for the files to be restored
	r.w.WantFiles(files)
	r.wantAbsent("cancel-new")
	harness.WantContains(r, "the conversation", next.Requests()[0].Text(), `No file was changed. The cause: "the user cancelled`)
}

func TestEditsWithABadClient(t *testing.T) {
	t.Parallel()
	r := startEditRig(t, harness.Options{Tools: harness.Dash})
	editUndoesAFailedDelete(r)
	editNamesWhatStaysChanged(r)
	editKeepsTypingThroughAFailure(r)
	editSurvivesBadAnswers(r)
	editRefusesADivergedBuffer(r)
}

func editUndoesAFailedDelete(r *editRig) {
	files, text := editMany("")
	r.begin("auto", files)
	mv := strings.TrimSpace(r.w.Sh("command -v mv"))
	r.w.Sh("cp " + mv + " " + r.w.Outside + "/mv; rm -f " + r.w.Bin + "/mv")
	r.w.Write(r.w.Bin+"/mv", "#!/bin/sh\ncase $2 in */script) echo 'mv: the file is busy' >&2; exit 1;; esac\nexec "+r.w.Outside+"/mv \"$@\"\n")
	turn := r.patch(text)
	r.w.Sh("cp " + r.w.Outside + "/mv " + r.w.Bin + "/mv")
	r.w.WantFiles(files)
	r.wantFailure(turn, "the file is busy")

	// The removal happens, and its answer is lost.
	hook := r.a.Before(harness.On(harness.Create, "mv --").Nth(1), func(harness.Call) {
		r.a.Fail(harness.On(harness.WaitForExit).Nth(1), "the link broke")
	})
	turn = r.patch(text)
	hook.Release()
	r.w.WantFiles(files)
	r.wantMode("script", 0o755)
	r.wantFailure(turn, "the link broke")
}

func editNamesWhatStaysChanged(r *editRig) {
	r.begin("auto", harness.Files{"stuck": "precious\n", "fine": "x\n", "locked": "x\n"})
	defer r.a.Fail(harness.On(harness.Write, "/locked"), "the buffer is locked").Release()
	defer r.a.Fail(harness.On(harness.Write, "/stuck", "precious"), "the disk is full").Release()
	turn := r.patch(editSwap("stuck", "precious", "new") + editSwap("fine", "x", "y") + editSwap("locked", "x", "y"))
	r.w.WantFiles(harness.Files{"stuck": "new\n", "fine": "x\n", "locked": "x\n"})
	r.wantFailure(turn, "the buffer is locked", "stay changed: "+strings.ToLower(r.w.Path("stuck")))
	r.wantDiff(r.lastEdit(turn), "stuck", "precious\n", "new\n")
	if news := editNews(turn); strings.Contains(news, "No file was changed") {
		r.Errorf("the model is told that nothing was applied: %s", news)
	}
}

func editKeepsTypingThroughAFailure(r *editRig) {
	r.begin("auto", harness.Files{"busy": "a\nb\n"})
	defer r.a.Fail(func(c harness.Call) bool {
		writes := harness.On(harness.Write, "/busy", "theirs")(c)
		if writes {
			r.a.Type("busy", "mine\nb\ntyped\n")
		}
		return writes
	}, "the buffer has changed").Release()
	r.wantFailure(r.patch(editSwap("busy", "a", "theirs")), "the buffer has changed")
	if got := r.a.Buffer("busy"); got != "mine\nb\ntyped\n" {
		r.Errorf("after a refused write the editor shows %q", got)
	}
}

func editSurvivesBadAnswers(r *editRig) {
	files := harness.Files{"kept": "x\n"}
	r.begin("auto", files)
	const appendLine = "*** Update File: kept\n@@\n+y\n"
	reads := harness.On(harness.Read, "/kept")
	check := func(hook *harness.Hook, cause string) {
		r.Helper()
		turn := r.s.Run(scripted.ReadFile("kept"), scripted.Patch(appendLine))
		hook.Release()
		r.w.WantFiles(files)
		for _, output := range turn.Outputs() {
			harness.WantContains(r, "the failure", output.Text, cause)
		}
	}
	check(r.a.Fail(reads, "access is denied"), "access is denied")
	for _, nonsense := range []string{`{}`, `null`, `42`, `{"content":null}`, `{"content":["x"]}`} {
		check(r.a.Garble(reads, nonsense), "the client could not read")
	}

	hook := r.a.Fail(harness.On(harness.Create, "cksum"), "no more terminals")
	turn := r.patch(appendLine)
	hook.Release()
	harness.WantContains(r, "the failure", editNews(turn), "no more terminals")

	r.patch(appendLine)
	r.wantText("kept", "x\ny\n")
}

func editRefusesADivergedBuffer(r *editRig) {
	r.begin("full-access", harness.Files{"both": "a\nb\n"})
	r.a.Type("both", "a\nb\ntyped\n")
	turn := r.s.Run(scripted.Exec("echo command >>both"), scripted.Patch(editSwap("both", "a", "A")))
	harness.WantContains(r, "the refusal", editNews(turn), "save or reload")
	r.wantText("both", "a\nb\ncommand\n")
}

// A removal that the client starts late must not find the moved text gone from its new place.
func TestEditsWithALateTerminal(t *testing.T) {
	t.Parallel()
	r := startEditRig(t, harness.Options{Args: []string{"--client-timeout=8s"}})
	r.begin("auto", harness.Files{"early": "precious\n"})
	held := r.a.Hold(harness.On(harness.Create, "mv --").Nth(1))
	turn := r.patch(editMove("early", "late", "precious"))
	held.Release()
	r.wantFailure(turn, "did not answer within 8s", "may stay changed: "+strings.ToLower(r.w.Path("early")), "/late")
	r.a.Stop()
	r.wantText("late", "precious\n")
}

func TestEditsWithASilentClient(t *testing.T) {
	t.Parallel()
	// With --native-shell no helper has to meet the short limit.
	opts := editNative(harness.CodeCompanion, scripted.PlainModel)
	opts.Args = append(opts.Args, "--client-timeout=2s")
	r := startEditRig(t, opts)
	files := harness.Files{"unread": "x\n", "unwritten": "x\n", "other": "x\n"}
	r.begin("auto", files)
	r.a.Hold(harness.On(harness.Read, "/unread"))
	r.a.Hold(harness.On(harness.Write, "/unwritten"))

	turn := r.s.Run(scripted.Patch(editSwap("unread", "x", "y")))
	harness.WantContains(t, "the failure", turn.Output(0).Text, "did not answer within 2s")
	turn = r.patch(editSwap("other", "x", "y") + editSwap("unwritten", "x", "y"))
	r.wantFailure(turn, "did not answer within 2s", "may stay changed: "+strings.ToLower(r.w.Path("unwritten")))
	r.w.WantFiles(files)

	r.patch(editSwap("other", "x", "y"))
	r.wantText("other", "y\n")
}

// With file calls alone, and no --native-shell, nothing can look at the disk.
func TestEditsWithNoTerminal(t *testing.T) {
	t.Parallel()
	r := startEditRig(t, harness.Options{Editor: harness.CodeCompanion})
	r.begin("auto", harness.Files{"dos": "a\r\nb\r\n", "latin1": "caf\xe9\nx\n"})
	r.a.Answer(harness.AllowAlways) // links cannot be checked
	r.patch(editSwap("dos", "a", "A"))
	r.patch(editAdd("new/file", "x"))
	r.wantFailure(r.patch(editSwap("dos", "b", "B")+editDelete("new/file")), "no terminal")
	harness.WantContains(t, "the refusal", editNews(r.patch(editSwap("latin1", "x", "y"))), "UTF-8")
	r.w.WantFiles(harness.Files{"dos": "A\r\nb\r\n", "latin1": "caf\xe9\nx\n", "new/file": "x\n"})
	harness.WantContains(t, "a missing file", r.s.Run(scripted.ReadFile("absent")).Output(0).Text, "empty or does not exist")
}
