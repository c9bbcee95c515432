package e2e

import (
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
