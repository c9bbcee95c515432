package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestSessionLoadsAfterAKill(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		opts := harness.Options{Model: scripted.CodeModel, Files: harness.Files{"a.txt": "one\n"}}
		if model == scripted.CodeModel { // the configured model is not the one that is chosen
			opts.Model, opts.Editor = scripted.PlainModel, harness.Zed
		}
		a := harness.Start(t, opts)
		s, unprompted, reviewed, cut := a.NewSession(), a.NewSession(), a.NewSession(), a.NewSession()
		for _, each := range []*harness.Session{s, unprompted, reviewed, cut} {
			each.SetMode("full-access")
		}
		s.SetOption("model", model)
		s.SetOption("reasoning_effort", "high")
		s.Prompt("Count to two.",
			scripted.Together(scripted.Reasoning("Two follows ", "one."),
				scripted.Call("update_plan", json.RawMessage(`{"plan": [{"step": "Count", "status": "in_progress"}]}`))),
			scripted.Exec("echo ran >> runs; echo some output; exit 3"),
			scripted.Exec("echo first; seq 200000; echo last"),
			scripted.Patch("*** Update File: a.txt\n@@\n-one\n+two"),
			inBackground("7001"),
			scripted.Text("It is ", "two."),
		)
		reviewed.Run()
		gate := scripted.NewGate()
		cut.Send("Never finish.", scripted.Exec("echo half way"), gate.Then(scripted.Text("Too late.")))
		harness.AwaitClosed(t, "the last turn to be half done", gate.Reached())
		cut.AwaitToolCall("its command to end", func(c harness.ToolCall) bool { return c.Status == acp.ToolCallStatusCompleted })
		b := a.Another()
		b.AppServer()
		asked := len(a.Model.Requests())
		a.Kill()
		half := b.LoadSession(cut.ID) // the Codex that was at work on it is still there

		loaded := b.LoadSession(s.ID)
		wantReplay(t, loaded) // nothing has been awaited since the reply
		wantEqual(t, "the runs of the command", b.Workspace.Read("runs"), "ran\n")
		wantEqual(t, "the number of writes", len(loaded.Calls(harness.Write)), 0)
		wantEqual(t, "the number of requests to the model", len(b.Model.Requests()), asked)
		wantEqual(t, "the mode", loaded.Modes.CurrentModeId, "full-access")
		next := wantAlive(t, b, loaded, "Count to two.", "some output", "It is two.").Requests()[0]
		wantEqual(t, "the model", next.Model+"/"+next.Reasoning.Effort, model+"/high")
		harness.WantContains(t, "the file", loaded.Run(scripted.ReadFile("a.txt")).Output(0).Text, "L1: two")

		review := b.LoadSession(reviewed.ID).Prompt("/review", scripted.Exec(whereAmI), scripted.Text("No findings."))
		review.WantOutput(0, 0, b.Workspace.Dir+"\n")
		wantAlive(t, b, b.LoadSession(unprompted.ID))
		wantEqual(t, "the prompt of the cut turn", half.UserText(), "Never finish.")
		wantAlive(t, b, half, "Never finish.", "half way")
		for _, id := range []acp.SessionId{"unknown", "../manifest.jsonl", ""} {
			wantError(t, tryLoad(b, id), -32002, "no session")
		}
	})
}

// wantReplay checks the first turn of TestSessionLoadsAfterAKill. The harness itself fails a test that is shown a dead terminal.
func wantReplay(t *testing.T, s *harness.Session) {
	t.Helper()
	wantEqual(t, "the prompt", s.UserText(), "Count to two.")
	wantEqual(t, "the reasoning", s.Thoughts(), "Two follows one.")
	wantEqual(t, "the reply", s.Reply(), "It is two.")
	plan := lastOf(t, updatesOf(s.View, func(u acp.SessionUpdate) *acp.SessionUpdatePlan { return u.Plan }))
	wantEqual(t, "the plan", plan.Entries[0].Content, "Count")
	calls := s.ToolCalls()
	if len(calls) != 4 {
		t.Fatalf("got %d tool calls, want 4: %.3000v", len(calls), fmt.Sprint(calls))
	}
	failed, long, edit, background := calls[0], calls[1], calls[2], calls[3]
	wantEqual(t, "the failed command's status", failed.Status, acp.ToolCallStatusFailed)
	harness.WantContains(t, "its output", failed.Text+failed.Screen, "some output")
	if harness.WantContains(t, "the long output", long.Text+long.Screen, "first", "last"); len(long.Text+long.Screen) > 100_000 {
		t.Errorf("%d bytes of one command's output were replayed", len(long.Text+long.Screen))
	}
	if len(edit.Diffs) != 1 || !strings.HasSuffix(edit.Diffs[0].Path, "/a.txt") || *edit.Diffs[0].OldText != "one\n" || edit.Diffs[0].NewText != "two\n" {
		t.Errorf("the edit is replayed as %+v", edit)
	}
	wantEqual(t, "the status of the command that the kill cut off", background.Status, acp.ToolCallStatusCompleted)
}

func TestSessionLoadedWhileBusyCanBeStopped(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access"})
	s := a.NewSession()
	s.Prompt("Begin.", scripted.Text("Begun."))
	turn := s.Start(scripted.Exec("sleep 7002"))
	a.Await("the command", func() bool { return a.Workspace.Running("7002") })

	again := a.LoadSession(s.ID)
	harness.WantContains(t, "the replay", again.Reply(), "Begun.")
	wantEqual(t, "the running call's status", lastOf(t, again.ToolCalls()).Status, acp.ToolCallStatusInProgress)
	_, err := a.Client.LoadSession(a.Context(), acp.LoadSessionRequest{SessionId: s.ID, Cwd: a.Workspace.Outside})
	wantError(t, err, -32602, "is at work in")

	again.Cancel()
	turn.WaitFor(acp.StopReasonCancelled)
	a.Await("the command to be killed", func() bool { return !a.Workspace.Running("7002") })
	wantAlive(t, a, again, "Begun.")

	// An idle session follows the client to another folder.
	_, err = a.Client.ResumeSession(a.Context(), acp.ResumeSessionRequest{SessionId: s.ID, Cwd: a.Workspace.Outside})
	must(t, err)
	s.Run(scripted.Exec(whereAmI)).WantOutput(0, 0, a.Workspace.Outside+"\n")
}

func TestSessionSurveyWaitsForZed(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Editor: harness.Zed, Mode: "full-access", Files: harness.Files{"AGENTS.md": "Speak in rhyme.\n"}})
	prompt := a.NewSession()
	harness.WantContains(t, "the instructions", prompt.Run().Requests()[0].Text(), "Speak in rhyme.")
	for _, call := range prompt.Calls("") {
		if call.Err != nil {
			t.Errorf("%s was refused: %v", call.Method, call.Err)
		}
	}
	prompt.Close()

	// Zed has our reply, but has not yet registered the session.
	refusing := a.Instead(harness.On(harness.Create), harness.Message{
		Error: &jsonrpc.Error{Code: jsonrpc.CodeInternal, Message: "Internal error", Data: []byte(`"unknown session"`)},
	})
	slow := a.NewSession()
	a.Await("a second try", func() bool { return len(slow.Calls(harness.Create)) > 3 })
	refusing.Release()
	turn := wantAlive(t, a, slow, "Speak in rhyme.")
	wantEqual(t, "the reply", turn.Reply(), scripted.Done)
}
