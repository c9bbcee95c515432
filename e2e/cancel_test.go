package e2e

import (
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// cancelTurn cancels, and wants the answer although whatever the turn waits for is still held.
func cancelTurn(t *testing.T, s *harness.Session, turn *harness.Turn) {
	t.Helper()
	began := time.Now()
	s.Cancel()
	turn.WaitFor(acp.StopReasonCancelled)
	t.Logf("cancelled in %d ms", time.Since(began).Milliseconds())
}

func cancelWantNextPrompt(t *testing.T, a *harness.Agent, s *harness.Session) {
	t.Helper()
	s.Run(patientExec("echo next")).WantOutput(0, 0, "next\n")
	a.Await("every terminal's release", func() bool { return len(a.Unreleased()) == 0 })
	for _, call := range s.ToolCalls() {
		if call.Status != acp.ToolCallStatusCompleted && call.Status != acp.ToolCallStatusFailed {
			t.Errorf("%q was left %s", call.Title, call.Status)
		}
	}
}

// cancelWantChildrenDead cancels a turn with two commands: one that has yielded, and one with a child that ignores signals.
func cancelWantChildrenDead(t *testing.T, a *harness.Agent, s *harness.Session, processes func() []harness.Process) {
	t.Helper()
	turn := s.Start(
		scripted.Exec("sleep 7010; true", scripted.TTY(), cmdAtOnce),
		patientExec("(trap '' TERM HUP INT; sleep 7010; true) & sleep 7010; true"))
	a.Await("the commands", func() bool { return cmdSleeps(processes(), "7010") == 3 })
	cancelTurn(t, s, turn)
	a.Await("the commands' end", func() bool { return cmdSleeps(processes(), "7010") == 0 })
	cancelWantNextPrompt(t, a, s)
}

func TestCancelAtAnyMoment(t *testing.T) {
	cmdEachPlace(t, func(t *testing.T, a *harness.Agent) {
		w := a.Workspace

		// Before the turn has started: the session is still surveying the workspace.
		survey := a.Hold(harness.On(harness.Create))
		s := a.NewSession()
		cancelTurn(t, s, s.Start(patientExec("touch early")))
		survey.Release()
		cancelWantNextPrompt(t, a, s)

		// While the model thinks.
		gate := scripted.NewGate()
		turn := s.Start(gate.Then(patientExec("touch thought")))
		harness.AwaitClosed(t, "the model's request", gate.Reached())
		cancelTurn(t, s, turn)
		gate.Open()

		cancelWantChildrenDead(t, a, s, w.Processes)

		// During terminal/create, before and after the client has started the command.
		create := a.Hold(harness.On(harness.Create, "sleep 7011"))
		turn = s.Start(patientExec("sleep 7011; true"))
		create.Await()
		cancelTurn(t, s, turn)
		create.Release()
		a.Await("the late terminal", func() bool { return a.Calls(harness.Create, "sleep 7011")[0].Result != nil })
		create = a.HoldAnswer(harness.On(harness.Create, "sleep 7012"))
		turn = s.Start(patientExec("sleep 7012; true"))
		a.Await("the command", func() bool { return cmdSleeps(w.Processes(), "7012") == 1 })
		cancelTurn(t, s, turn)
		a.Await("the commands' end", func() bool { return !w.Running("sleep 7011") && !w.Running("sleep 7012") })
		create.Release()
		a.Await("the late terminal", func() bool { return a.Calls(harness.Create, "sleep 7012")[0].Result != nil })

		// During a question, ours or Codex's. A yes that comes late runs nothing.
		s.SetMode("auto")
		a.AnswerAll(harness.AllowOnce)
		for _, step := range []scripted.Step{patientExec("touch asked"), patientExec("touch asked", scripted.Escalate("It writes."))} {
			question := a.Hold(harness.On(harness.Question))
			turn = s.Start(step)
			question.Await()
			cancelTurn(t, s, turn)
			question.Release()
		}
		cancelWantNextPrompt(t, a, s)
		w.WantFiles(nil)
	})
}

// With neither setsid nor job control a command has no process group, and its children must be found one by one.
func TestCancelCatchesChildrenThatStartMeanwhile(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "ps")
	w := harness.NewWorkspace(t, harness.Dash)
	a := harness.Start(t, harness.Options{Editor: harness.Toad, Workspace: w, Mode: "full-access"})
	s := a.NewSession()
	turn := s.Start(patientExec(`sleep 7014 & : >begun; while :; do last=$!; sleep 7014 & kill -9 $last; wait $last; done 2>/dev/null`))
	a.Await("the command", func() bool { return w.Exists("begun") })
	cancelTurn(t, s, turn)
	a.Await("the children's end", func() bool { return !w.Running("7014") })
}

func TestCancelReachesWhatTheTurnStartedAndNoMore(t *testing.T) {
	t.Parallel()
	testenv.Program(t, "setsid")
	testenv.Program(t, "ps")
	a := harness.Start(t, harness.Options{Editor: harness.Toad, Model: scripted.CodeModel, Mode: "full-access"})
	s := a.NewSession()
	sleeps := func(seconds string) int { return cmdSleeps(a.Workspace.Processes(), seconds) }
	s.Run(scripted.Exec("sleep 7013", cmdAtOnce))
	a.Model.Script("Wait a while.", patientExec("sleep 7014"))
	turn := s.Start(scripted.Spawn("waiter", "Wait a while."), patientExec("setsid sleep 7014 & timeout 1h sleep 7014 | cat"))
	a.Await("the commands", func() bool { return sleeps("7013") == 1 && sleeps("7014") == 3 })
	cancelTurn(t, s, turn)
	a.Await("the commands' end", func() bool { return sleeps("7014") == 0 })
	s.Run(patientExec("echo next")).WantOutput(0, 0, "next\n")
	if sleeps("7013") != 1 {
		t.Error("an earlier turn's server should go on")
	}
}

// The command is held just before it starts, and let go by the first thing that the clean-up removes.
func TestCancelReachesACommandThatIsJustStarting(t *testing.T) {
	t.Parallel()
	w := harness.NewWorkspace(t, harness.System)
	a := harness.Start(t, harness.Options{Editor: harness.CoCalc2025, Workspace: w, Mode: "full-access"})
	s := a.NewSession()
	s.Run(patientExec("true"))
	held, freed, running := w.Outside+"/held", w.Outside+"/freed", w.Outside+"/running"
	await := func(file string) string { return "until [ -e " + file + " ]; do sleep 0.01; done; " }
	w.Write(w.Bin+"/setsid", "#!/bin/sh\n: >"+held+"; "+await(freed)+"exec "+testenv.Program(t, "setsid")+` "$@"`)
	w.Write(w.Bin+"/rm", "#!/bin/sh\n: >"+freed+"; "+await(running)+"exec "+testenv.Program(t, "rm")+` "$@"`)

	turn := s.Start(patientExec(": >" + running + "; sleep 7015; true"))
	a.Await("the command to be held", func() bool { return w.Exists(held) })
	cancelTurn(t, s, turn)
	a.Await("the command's start and end", func() bool { return w.Exists(running) && !w.Running("sleep 7015") })
	cancelWantNextPrompt(t, a, s)
}
