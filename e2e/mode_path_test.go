package e2e

import (
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// A program put on the PATH would be run, unconfined, by the next helper or reading command.
func TestTheProjectsFoldersOnThePathAreProtected(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	w := harness.NewWorkspace(t, harness.System)
	w.Install("codex", harness.Codex(t))
	files := harness.Files{".venv/bin/tool": "#!/bin/sh\necho tool\n", "bin/other": "#!/bin/sh\n"}
	for name, text := range files {
		w.Write(name, text)
	}
	w.Write(w.Home+"/.profile", w.Read(w.Home+"/.profile")+"PATH="+w.Path(".venv/bin")+":./bin:$PATH:missing/bin:linked/bin:.\n")
	w.Sh("mkdir " + w.Outside + "/bin; ln -s " + w.Outside + " linked")
	a := harness.Start(t, harness.Options{Workspace: w})
	turn := modeAsks(t, a, a.NewSession(), modeAnswers(harness.Reject),
		patientExec("tool; touch made"),
		patientExec("cp .venv/bin/tool .venv/bin/tee; cp .venv/bin/tool bin/tee"),
		patientExec("mv .venv old"),
		patientExec("mkdir -p missing/bin; cp .venv/bin/tool missing/bin/tee"),
		scripted.Patch("*** Update File: .venv/bin/tool\n*** Move to: .venv/bin/ls\n@@\n-echo tool\n+echo ls"))
	turn.WantOutput(0, 0, "tool\n")
	files["made"] = ""
	w.WantFiles(files)
}

// A stray colon at the end of PATH means the current folder, Node's users put a relative folder first, and some tools a temporary one.
func TestALoosePathRunsNothingUnasked(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		tools   harness.Toolbox
		sandbox bool
		model   string
	}{
		"dash":    {harness.Dash, false, scripted.PlainModel},
		"bash":    {harness.System, false, scripted.PlainModel},
		"busybox": {harness.BusyBox, false, scripted.CodeModel},
		"sandbox": {harness.System, true, scripted.CodeModel},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t, c.tools)
			if c.sandbox {
				needSandbox(t)
				w.Install("codex", harness.Codex(t))
			}
			path := "node_modules/.bin:" + w.Tmp + "/bin:" + strings.TrimPrefix(w.Env[0], "PATH=") + ":" + w.Dir + ":"
			w.Env[0] = "PATH=" + path
			w.Write(w.Home+"/.profile", "PATH="+path+"\nls >/dev/null\npwd() { command pwd; }\n")
			// Each is a program that the agent's scripts, or a reading command, would look for.
			for name := range strings.FieldsSeq("codex setsid script python3 stat jq sub/jq sub/script sub/node_modules/.bin/sh sub/node_modules/.bin/ls") {
				w.Write(name, "#!/bin/sh\necho "+name+" >>"+w.Outside+"/ran\n")
			}
			w.Write("sub/node_modules/.bin/tool", "#!/bin/sh\necho the tool\n")
			w.Write("sub/a.txt", "one\n")
			w.Sh("chmod -R +x .")

			a := harness.Start(t, harness.Options{Workspace: w, Model: c.model})
			s, below := a.NewSession(), scripted.Workdir("sub")
			modeAsks(t, a, s, nil, patientExec("jq --version"), patientExec("ls; jq --version", below),
				patientExec("cd sub && ls", scripted.Login(false)), patientExec("pwd", below), patientExec("true", below, scripted.Shell("/bin/sh")), scripted.Patch(editSwap("sub/a.txt", "one", "two")))
			wantEqual(t, "the patched file", w.Read("sub/a.txt"), "two\n")

			// A command that is confined or allowed has the PATH that the user set.
			a.AnswerAll(harness.AllowOnce)
			turn := s.Run(patientExec("tool", below), patientExec("tool", below, scripted.TTY()), patientExec("tool", below, scripted.Login(false)))
			for i := range 3 {
				turn.WantOutput(i, 0, "the tool\n")
			}
			turn = s.Run(patientExec(`mkdir "$TMPDIR/bin" && cp jq "$TMPDIR/bin/tee"`), patientExec(`rm -r "$TMPDIR/bin"`))
			turn.WantOutput(0, 0, "")
			wantEqual(t, "what ran unconfined", w.Sh("cat "+w.Outside+"/ran 2>/dev/null || true"), "")
		})
	}
}
