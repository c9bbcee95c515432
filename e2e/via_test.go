//go:build unix

package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
	"github.com/codexacpremote/codex-acp-remote/internal/sshtest"
)

// viaBox serves a workspace over a real sshd, and returns the flag that reaches it. Its shell starts in its home.
func viaBox(t *testing.T, w *harness.Workspace) (*sshtest.Server, string) {
	t.Helper()
	server := sshtest.New(t, sshtest.Options{})
	far := "cd " + shell.Quote(w.Home) + " && exec env -i " + shell.Join(w.Env...)
	return server, "--via=" + shell.Join(slices.Concat(server.Argv, []string{far})...)
}

// viaUser can reach a project, on a box that has only BusyBox, through SSH alone.
func viaUser(t *testing.T, model string) (u *cliUser, server *sshtest.Server, flag string) {
	t.Helper()
	u = &cliUser{Machine: harness.NewMachine(t, scripted.Config{Model: model}), t: t, project: harness.NewWorkspace(t, harness.BusyBox), hidden: true}
	server, flag = viaBox(t, u.project)
	return u, server, flag
}

func viaWantTidy(t *testing.T, w *harness.Workspace) {
	t.Helper()
	harness.Await(t, "the far side to tidy up", func() bool {
		left, _ := filepath.Glob(w.Home + "/.codex/*")
		return left == nil && cliEntries(t, w.Tmp) == nil && len(w.Processes()) == 0
	})
}

func TestViaRunMendsAFileOverSSH(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		u, server, flag := viaUser(t, model)
		for name, text := range (harness.Files{"sum.sh": brokenSum, "test.sh": ". ./sum.sh\n" + sumCheck, "TODO": "x\n", "AGENTS.md": "Far rules.\n"}) {
			u.project.Write(name, text)
		}
		script := u.Model.Script("mend it", scripted.ReadFile("sum.sh"), scripted.Exec("sh test.sh"), scripted.Patch(mendSum),
			scripted.Exec("sh test.sh"), scripted.Exec(`echo "[$`+harness.Canary+`]"`), scripted.Text("Mended."))
		p := u.with("TERM=xterm").terminal(u.command("run", flag, "--cwd=../project", "mend it"))
		p.sees(u.project.Dir + " through ssh").sees("Answer").types("a\r").sees("│ FAIL: got -1").sees("+sum adds.").sees("│ PASS")
		p.sees("│ []").sees("Mended.").exits(0)

		u.project.WantFiles(harness.Files{"lib/sum.sh": mendedSum, "test.sh": ". ./lib/sum.sh\n" + sumCheck, "docs/NEWS.md": "sum adds.\n", "AGENTS.md": "Far rules.\n"})
		harness.WantContains(t, "what the model was sent", script.Requests()[1].Text(), "Far rules.", "$1 - $2")
		if n := server.Connections(); n != 1 {
			t.Errorf("%d connections were made, want 1", n)
		}
		viaWantTidy(t, u.project)
	})
}

func TestViaFoldersDemoAndDoctor(t *testing.T) {
	t.Parallel()
	u, _, flag := viaUser(t, "")
	const odd = "it's $(odd) -dir"
	u.project.Write(u.project.Home+"/"+odd+"/a", "")
	opened := u.run(0, "run", flag, "--json", "--cwd=~/"+odd, "hi").events()[0]
	if opened.Cwd != u.project.Home+"/"+odd || opened.Via != "ssh" {
		t.Errorf("opened %+v", opened)
	}
	// A far session does not go on here by mistake, though the same folder is here too.
	here := *u
	here.hidden = false
	harness.WantContains(t, "the error", here.run(1, "run", "--resume", opened.SessionID, "go on").err, "another machine", "--via")
	harness.WantContains(t, "the error", here.run(1, "run", "--cwd", opened.Cwd, "--resume", "go on").err, "no session is saved")
	harness.WantContains(t, "the list", u.run(0, "sessions").stdout, opened.Cwd+" through ssh")
	if again := u.run(0, "run", flag, "--json", "--resume", opened.SessionID, "go on").events()[0]; again != opened {
		t.Errorf("resumed %+v, want %+v", again, opened)
	}

	harness.WantContains(t, "the error", u.run(1, "run", flag, "--cwd=absent", "hi").err, `"absent" through ssh`, "no such folder")
	harness.WantContains(t, "the error", u.run(1, "run", "--via=sh -c 'echo refused >&2; exit 255'", "hi").err, "cannot reach the workspace", "refused")

	harness.WantContains(t, "the demo", u.run(0, "run", flag, "--demo").stdout, "the demo answers for itself", "│ PASS")
	checks := u.doctor(map[string]string{"workspace": "ok", "sandbox": "warn", "proof": "ok"}, flag)
	harness.WantContains(t, "the far side", checks["workspace"].Detail, "through ssh", u.project.Shell)
	viaWantTidy(t, u.project)
}

func TestViaForAnEditorWithNoTerminals(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.BusyBox)
	w.Write("a.txt", "one\r\ntwo\r\n")
	server, flag := viaBox(t, w)
	a := harness.Start(t, harness.Options{Editor: harness.CodeCompanion, Workspace: w, Mode: "full-access", Args: []string{flag}, Leftovers: true})
	s := a.NewSession()
	turn := s.Run(scripted.Patch("*** Update File: a.txt\n@@\n-two\n+2\n"), scripted.Exec("wc -c <a.txt"))
	turn.WantOutput(1, 0, "8\n")
	harness.WantContains(t, "the command's call", turn.ToolCalls()[1].Text, "8")
	if n := server.Connections(); n != 1 {
		t.Errorf("%d connections were made, want 1", n)
	}

	// The connection drops under a command.
	turn = s.Start(scripted.Exec("touch begun; sleep 600"), scripted.Exec("rm begun; echo back"), scripted.Patch("*** Add File: b.txt\n+new\n"))
	a.Await("the command to begin", func() bool { return w.Exists("begun") })
	server.Drop()
	turn.Finish()
	if out := turn.Output(0); out.ExitCode == 0 || !strings.Contains(out.Text, "lost the connection to the workspace through ssh") {
		t.Errorf("the model was told %+v", out)
	}
	if call := turn.ToolCalls()[0]; call.Status != acp.ToolCallStatusFailed || !strings.Contains(call.Text, "ost the connection") {
		t.Errorf("the user saw %+v", call)
	}
	turn.WantOutput(1, 0, "back\n")
	if n := server.Connections(); n != 2 {
		t.Errorf("%d connections were made, want 2", n)
	}
	a.Await("the lost command to be stopped", func() bool { return !w.Running("sleep 600") })

	w.WantFiles(harness.Files{"a.txt": "one\r\n2\r\n", "b.txt": "new\n"})
	if calls := a.Calls("fs/"); len(calls) > 0 {
		t.Errorf("the editor's own files were used: %+v", calls[0])
	}
	a.Stop()
	viaWantTidy(t, w)
}

// The far side is not there yet when the editor opens a session, and later goes away.
func TestViaFailureReachesTheEditor(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.BusyBox)
	w.Write("AGENTS.md", "Far rules.\n")
	server, _ := viaBox(t, w)
	gate := `[ -e "$0" ] || { echo no route to box >&2; exit 255; }; exec "$@"`
	flag := "--via=" + shell.Join(slices.Concat([]string{"sh", "-c", gate, w.Outside + "/up"}, server.Argv, []string{"env", "-i"}, w.Env)...)
	a := harness.Start(t, harness.Options{Editor: harness.CodeCompanion, Workspace: w, Visible: true, Mode: "full-access", Args: []string{flag}, Leftovers: true})
	s := a.NewSession()
	turn := s.Start(scripted.Exec("echo hi"))
	_, err := turn.Wait()
	shown := turn.Reply()
	if err != nil {
		shown += err.Error()
	}
	for _, call := range turn.ToolCalls() {
		shown += call.Text
	}
	harness.WantContains(t, "what the user saw", shown, "no route to box", "AGENTS.md and skills are not loaded")

	w.Write(w.Outside+"/up", "")
	turn = s.Run(scripted.Exec("echo hi"))
	turn.WantOutput(0, 0, "hi\n")

	must(t, os.Remove(w.Outside+"/up"))
	server.Drop()
	turn = s.Run(scripted.ReadFile("AGENTS.md"), scripted.Patch("*** Update File: AGENTS.md\n@@\n-Far rules.\n+None.\n"), scripted.Patch("*** Add File: new\n+text\n"))
	for i, request := range turn.Requests()[1:] {
		news := strings.TrimPrefix(request.Text(), turn.Requests()[i].Text())
		harness.WantContains(t, "what the model was told", news, "the workspace through sh")
	}
	w.WantFiles(harness.Files{"AGENTS.md": "Far rules.\n"})
}

func TestViaSSHCanAskForAPassphrase(t *testing.T) {
	t.Parallel()
	u := &cliUser{Machine: harness.NewMachine(t, scripted.Config{}), t: t, project: harness.NewWorkspace(t, harness.BusyBox), hidden: true}
	server := sshtest.New(t, sshtest.Options{Passphrase: "open sesame"})
	flag := "--via=" + shell.Join(slices.Concat(server.Argv, []string{"env", "-i"}, u.project.Env)...)
	u = u.with("TERM=xterm")

	u.Model.Script("typed", scripted.Text("Heard you."))
	p := u.terminal(u.command("run", flag, "--cwd", u.project.Dir))
	p.sees("passphrase").types("open sesame\r").sees(cliPrompt).types("typed\r").sees("Heard you.").sees(cliPrompt).types("\x04").exits(0)

	u.Model.Script("piped", scripted.Text("Read you."))
	cmd := u.command("run", flag, "--cwd", u.project.Dir)
	cmd.Stdin = strings.NewReader("piped")
	u.terminal(cmd).sees("passphrase").types("open sesame\r").sees("Read you.").exits(0)
}

// A confined command may write to the temporary folder, so a link left there must not lead the connection's writes elsewhere.
func TestViaKeepsItsFilesFromConfinedCommands(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	flag := "--via=" + shell.Join(append([]string{"env", "-i"}, u.project.Env...)...)
	if u.doctor(nil, flag)["sandbox"].Status != "ok" {
		t.Skip("Codex's sandbox does not work on this system")
	}
	script := u.Model.Script("try", scripted.Exec(`touch here; for d in ~/.codex/codex-acp-remote.* "$TMPDIR"/codex-acp-remote.*; do
	[ ! -d "$d" ] || { touch "$d/planted" 2>/dev/null && echo wrote || echo kept out; }; done`))
	u.run(0, "run", flag, "--cwd", u.project.Home, "try")
	if _, err := os.Stat(u.project.Home + "/here"); err != nil || script.Outputs()[0].Text != "kept out\n" {
		t.Errorf("the command printed %q, and its own file: %v", script.Outputs()[0].Text, err)
	}
}
