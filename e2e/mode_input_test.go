package e2e

import (
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// modeShell starts a command that runs each line typed into it, and returns a way to type one.
func modeShell(t *testing.T, s *harness.Session, opts ...scripted.Option) (typing func(line string) scripted.Step) {
	t.Helper()
	opts = append(opts, scripted.TTY(), cmdAtOnce)
	_, started := cmdTalk(t, s, scripted.Exec(`echo ready; while read -r line; do eval "$line"; done`, opts...), "ready")
	return func(line string) scripted.Step {
		return scripted.WriteStdin(line+"\n", scripted.Session(started.SessionID), cmdAtOnce)
	}
}

func TestInputToAnUnconfinedCommandAsks(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		a := harness.Start(t, harness.Options{Model: model, Mode: "full-access"})
		w, s := a.Workspace, a.NewSession()
		free := modeShell(t, s)
		s.SetMode("read-only")
		a.Answer(harness.AllowOnce, harness.AllowOnce)
		for name, typing := range map[string]func(string) scripted.Step{
			"free": free, "allowed": modeShell(t, s), "escalated": modeShell(t, s, scripted.Escalate("It is a shell.")),
		} {
			turn := modeAsks(t, a, s, modeAnswers(harness.Reject, harness.AllowOnce, harness.AllowAlways),
				typing("touch no"), typing("touch "+name+"1"), typing("touch "+name+"2"), typing("touch "+name+"3"))
			a.Await("the input's effect", func() bool { return w.Exists(name + "3") })
			modeWant(t, w, "!no", name+"1", name+"2")
			harness.WantContains(t, "the question", turn.Questions()[0].Text, "touch no")
			harness.WantContains(t, "the refusal", turn.Output(0).Text, "not sent", "rejected by the user")
		}
		for _, call := range s.ToolCalls() {
			if len(call.Terminals) > 0 && call.Status != acp.ToolCallStatusInProgress {
				t.Errorf("a refusal should leave its command running: %+v", call)
			}
		}
	})
}

func TestInputToAConfinedCommandStaysConfined(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	a := harness.Start(t, harness.Options{Sandbox: true})
	w, s := a.Workspace, a.NewSession()
	typing := modeShell(t, s)
	modeAsks(t, a, s, nil, typing("touch "+w.Outside+"/out; touch in"))
	a.Await("the input's effect", func() bool { return w.Exists("in") })
	modeWant(t, w, "!"+w.Outside+"/out")

	// That shell can write the workspace, which read-only does not allow, by write_stdin or through the shell's pipe.
	s.SetMode("read-only")
	pipe := strings.TrimSpace(w.Sh(`ls "$TMPDIR"/codex-acp-*/*/in`))
	turn := modeAsks(t, a, s, modeAnswers(harness.Reject, harness.AllowOnce),
		typing("touch typed"), patientExec("echo touch piped >"+pipe), typing("touch last"))
	a.Await("the input's effect", func() bool { return w.Exists("last") })
	if modeWant(t, w, "!typed", "!piped"); turn.Output(1).ExitCode == 0 {
		t.Errorf("a confined command reached another's input: %+v", turn.Output(1))
	}
}
