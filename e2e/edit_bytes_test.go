package e2e

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestEditsInEveryEditor(t *testing.T) {
	editEverywhere(t, nil,
		editKeepsSavedForms, editKeepsFormsHoweverWritten, editMendsCodexFaults, editSparesOtherEncodings, editTakesOddNames,
		editTellsMissingFromEmpty, editReachesOutside, editViewsImages,
		editUndoesAFailedFolder, editUndoesARefusedWrite, editUndoesOnCancel,
		editKeepsTyping, editOutwaitsLag, editRunsLeadingPatches,
	)
}

// editForms are files as people save them, before and after "one" becomes "1" and a line follows "three".
var editForms = map[string][2]string{
	"lf":         {"one\ntwo\nthree\n", "1\ntwo\nthree\nfour\n"},
	"crlf":       {"one\r\ntwo\r\nthree\r\n", "1\r\ntwo\r\nthree\r\nfour\r\n"},
	"cr":         {"one\rtwo\rthree\r", "1\rtwo\rthree\rfour\r"},
	"mixed":      {"one\r\ntwo\nthree\r\nend\n", "1\r\ntwo\nthree\r\nfour\r\nend\n"},
	"mixed-lf":   {"one\ntwo\r\nthree\n50%\r100%\n", "1\ntwo\r\nthree\nfour\n50%\r100%\n"},
	"bom":        {"\ufeffone\ntwo\nthree\n", "\ufeff1\ntwo\nthree\nfour\n"},
	"bom-crlf":   {"\ufeffone\r\ntwo\r\nthree", "\ufeff1\r\ntwo\r\nthree\r\nfour"},
	"two-boms":   {"\ufeff\ufeffone\ntwo\nthree\n", "\ufeff\ufeff1\ntwo\nthree\nfour\n"},
	"no-newline": {"one\ntwo\nthree", "1\ntwo\nthree\nfour"},
	"blanks":     {"\n\none\ntwo \t\nthree\n\n\n", "\n\n1\ntwo \t\nthree\nfour\n\n\n"},
	"unusual":    {"one\ntwo\nthree\n\f\u2028e\u0301\u00a0\ufffd\u0085😀\n\x1a", "1\ntwo\nthree\nfour\n\f\u2028e\u0301\u00a0\ufffd\u0085😀\n\x1a"},
}

func editKeepsSavedForms(r *editRig) {
	before, after, text := harness.Files{}, harness.Files{}, ""
	for name, form := range editForms {
		before[name], after[name] = form[0], form[1]
		text += "*** Update File: " + name + "\n@@\n-one\n+1\n two\n three\n+four\n"
	}
	r.begin("auto", before)
	turn := r.patch(text)
	r.w.WantFiles(after)
	r.wantDiff(r.lastEdit(turn), "lf", before["lf"], after["lf"])
	r.s.Prompt("/undo")
	r.w.WantFiles(before)
}

// A model may write a whole file anew, quote the byte order mark, or put a CR in a line.
func editKeepsFormsHoweverWritten(r *editRig) {
	for _, way := range []string{"tool", "script"} {
		r.begin("full-access", harness.Files{
			way + "-anew": "\ufeffold\r\n", way + "-quoted": "\ufeffusing\r\n", way + "-above": "\ufeffspace\n", way + "-unquoted": "\ufeffother\n", way + "-cr": "a\nb\n",
		})
		r.s.Run(editWays[way](editAdd(way+"-anew", "new") + editSwap(way+"-quoted", "\ufeffusing", "\ufeffused") +
			"*** Update File: " + way + "-above\n@@\n+top\n \ufeffspace\n" + editSwap(way+"-unquoted", "other", "same") + editSwap(way+"-cr", "b", "50%\r100%")))
		r.w.WantFiles(harness.Files{
			way + "-anew": "\ufeffnew\r\n", way + "-quoted": "\ufeffused\r\n", way + "-above": "\ufefftop\nspace\n", way + "-unquoted": "\ufeffsame\n", way + "-cr": "a\n50%\r100%\n",
		})
	}
}

func editMendsCodexFaults(r *editRig) {
	before := harness.Files{
		"run.sh": "#!/bin/sh\r\nrun\n", "key": "secret\n", "self": "a\nb\n", "taken": "old\n", "from": "new\n", "onto": "lost\n", "gone": "bye",
	}
	r.begin("auto", before)
	r.must(os.Chmod(r.w.Path("key"), 0o600))
	// The secret must never be in a file that others can read.
	hook := r.a.Before(harness.On(harness.Write, "keys/key"), func(harness.Call) {
		if info, err := os.Stat(r.w.Path("keys/key")); err != nil || info.Mode().Perm() != 0o600 {
			r.Errorf("a private file's text is about to be written to %v, %v", info, err)
		}
	})
	turn := r.patch(editMove("run.sh", "bin/run.sh", "run") + editMove("key", "keys/key", "secret") +
		"*** Update File: self\n*** Move to: ./self\n@@\n-a\n+A\n" + editAdd("taken", "mine") + editMove("from", "onto", "new") + editDelete("gone"))
	hook.Release()
	r.w.WantFiles(harness.Files{"bin/run.sh": before["run.sh"], "keys/key": "secret\n", "self": "A\nb\n", "taken": "mine\n", "onto": "new\n"})
	r.wantMode("bin/run.sh", 0o755)
	r.wantMode("keys/key", 0o600)
	call := r.lastEdit(turn)
	r.wantDiff(call, "self", "a\nb\n", "A\nb\n")
	r.wantDiff(call, "taken", "old\n", "mine\n")
	r.wantDiff(call, "onto", "lost\n", "new\n")
	r.wantDiff(call, "keys/key", editNoFile, "secret\n")
	r.wantDiff(call, "gone", "bye", "")

	r.s.Prompt("/undo")
	r.w.WantFiles(before)
	r.wantMode("run.sh", 0o755)
	r.wantMode("key", 0o600)
}

func editSparesOtherEncodings(r *editRig) {
	files := harness.Files{"latin1": "caf\xe9\nx\n", "utf16": "\xff\xfex\x00\n\x00", "bare-utf16": "x\x00\n\x00"}
	r.begin("auto", files)
	var steps []scripted.Step
	for name := range files {
		steps = append(steps, scripted.Patch("*** Update File: "+name+"\n@@\n+more\n"))
	}
	turn := r.s.Run(steps...)
	r.w.WantFiles(files)
	for _, output := range turn.Outputs() {
		harness.WantContains(r, "the refusal", strings.ToLower(output.Text), "utf-8")
	}

	r.patch(editAdd("latin1", "café"))
	r.wantText("latin1", "café\n")
	r.s.Prompt("/undo")
	r.w.WantFiles(files)
}

func editTakesOddNames(r *editRig) {
	before, after, text := harness.Files{}, harness.Files{}, ""
	for _, name := range []string{"a b", `it's "so"`, "-rf", "100%20", "#1?", "déjà vu", "$(echo x)`y`", `*[a]\n`} {
		before[name], before[name+".old"] = "x\r\n", "x\n"
		after[name], after[name+".d/"+name+"/"+name] = "y\r\n", "x\n"
		text += editSwap(name, "x", "y") + editMove(name+".old", name+".d/"+name+"/"+name, "x")
	}
	r.begin("auto", before)
	r.patch(text)
	r.w.WantFiles(after)
}

func editTellsMissingFromEmpty(r *editRig) {
	r.begin("auto", harness.Files{"empty": ""})
	turn := r.s.Run(
		scripted.ReadFile("absent"), scripted.ReadFile("empty"),
		scripted.Patch("*** Update File: absent\n@@\n+x\n"), scripted.Patch(editDelete("absent")),
		scripted.Patch("*** Update File: empty\n@@\n+x\n*** Add File: blank\n"),
	)
	r.w.WantFiles(harness.Files{"empty": "x\n", "blank": ""})
	harness.WantContains(r, "a missing file", turn.Output(0).Text, "does not exist")
	harness.WantContains(r, "an empty file", turn.Output(1).Text, "is empty")
	harness.WantContains(r, "updating a missing file", turn.Output(2).Text, "No such file")
	harness.WantContains(r, "deleting a missing file", turn.Output(3).Text, "No such file")
	r.wantDiff(r.lastEdit(turn), "empty", "", "x\n")
	r.wantDiff(r.lastEdit(turn), "blank", editNoFile, "")
}

func editReachesOutside(r *editRig) {
	far, made := r.w.Outside+"/far", r.w.Outside+"/new/made"
	body := strings.Repeat("a line that 'fills' $the \\ file\t\r\n", 25_000) // more than one terminal carries, either way
	r.begin("auto", harness.Files{far: "\ufefftop\r\n" + body})
	r.a.Answer(harness.AllowOnce)
	turn := r.s.Run(scripted.Call("read_file", map[string]any{"file_path": far, "limit": 1}), scripted.Patch(editSwap(far, "top", "TOP")+editAdd(made, "x")))
	harness.WantContains(r, "the file", turn.Output(0).Text, "L1: top")
	if r.w.Read(far) != "\ufeffTOP\r\n"+body {
		r.Errorf("the file outside was not edited byte for byte: %s", editNews(turn))
	}
	r.wantText(made, "x\n")
}

func editViewsImages(r *editRig) {
	picture := image.NewGray(image.Rect(0, 0, 64, 64))
	_, _ = rand.NewChaCha8([32]byte{}).Read(picture.Pix)
	var file bytes.Buffer
	r.must(png.Encode(&file, picture))
	r.begin("read-only", harness.Files{"a shot.png": file.String()})
	turn := r.s.Run(scripted.ViewImage("a shot.png"), scripted.ViewImage("absent.png"))
	if want := "data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()); !slices.Contains(turn.Output(0).Images, want) {
		r.Errorf("the model did not get the image's bytes: %.300v", turn.Output(0))
	}
	harness.WantContains(r, "a missing image", turn.Output(1).Text, "No such file")
}

// editKeepsTyping covers unsaved text, and what is typed while a question is open.
func editKeepsTyping(r *editRig) {
	if r.opts.Editor.NoFiles {
		return
	}
	r.begin("read-only", harness.Files{"draft": "a\nb\nc\n"})
	r.a.Type("draft", "a\nb\nc\nunsaved\n")
	turn := r.whileAsked(func() { r.a.Type("draft", "typed\na\nb\nc\nunsaved\n") },
		scripted.ReadFile("draft"), scripted.Patch(editSwap("draft", "unsaved", "patched")))
	harness.WantContains(r, "the file", turn.Output(0).Text, "L4: unsaved")
	r.wantText("draft", "typed\na\nb\nc\npatched\n")
	r.wantDiff(turn.Questions()[0].ToolCall, "draft", "a\nb\nc\nunsaved\n", "a\nb\nc\npatched\n")
	r.wantDiff(r.lastEdit(turn), "draft", "typed\na\nb\nc\nunsaved\n", "typed\na\nb\nc\npatched\n")

	turn = r.whileAsked(func() { r.a.Type("draft", "typed\na\nmine\nc\npatched\n") }, scripted.Patch(editSwap("draft", "b", "theirs")))
	r.wantFailure(turn, "draft", "changed")
	if got := r.a.Buffer("draft"); got != "typed\na\nmine\nc\npatched\n" {
		r.Errorf("after a conflict the editor shows %q", got)
	}
}

func editOutwaitsLag(r *editRig) {
	if r.opts.Editor.NoFiles {
		return
	}
	r.begin("full-access", harness.Files{"slow": "a\nb\n"})
	r.a.Lag("slow", 2)
	r.s.Run(scripted.Exec("echo command >>slow"), scripted.Patch(editSwap("slow", "a", "A")))
	r.wantText("slow", "A\nb\ncommand\n")
}
