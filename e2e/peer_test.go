package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// wantFailedCall wants a turn's tool call to fail with its reason, and then releases the hook that caused that.
func wantFailedCall(t *testing.T, hook *harness.Hook, turn *harness.Turn, reason string) {
	t.Helper()
	turn.Finish()
	hook.Release()
	call := turn.ToolCalls()[0]
	harness.WantContains(t, "what the model was told", turn.Output(0).Text, reason)
	harness.WantContains(t, "what the user was told", call.Text, reason)
	if call.Status != acp.ToolCallStatusFailed || turn.Output(0).ExitCode == 0 {
		t.Errorf("the call should fail for %q: %s, %+v", reason, call.Status, turn.Output(0))
	}
}

func TestAClientThatErrsOrTalksNonsense(t *testing.T) {
	modeEachEditor(t, 0, func(t *testing.T, opts harness.Options) {
		opts.Files = harness.Files{"a.txt": "one\n"}
		a := harness.Start(t, opts)
		s := a.NewSession()
		read, cat, touch := scripted.ReadFile("a.txt"), patientExec("cat a.txt"), patientExec("touch made")
		s.Run(cat).WantOutput(0, 0, "one\n")
		for _, c := range []struct {
			method, result, reason string
			step                   scripted.Step
		}{
			{harness.Create, "", "out of order", cat},
			{harness.Create, `{}`, "names no terminal", cat},
			{harness.Create, `[7]`, "malformed", cat},
			{harness.WaitForExit, "", "out of order", cat},
			{harness.WaitForExit, `"fine"`, "malformed", cat},
			{harness.Output, "", "out of order", cat},
			{harness.Output, `{}`, "no readable answer", cat},
			{harness.Output, `{"output":"Bonjour","exitStatus":{"exitCode":0}}`, "Bonjour", cat},
			{harness.Read, `{"content":7}`, "malformed", read},
			{harness.Read, `null`, "no content", read},
			{harness.Question, "", "out of order", touch},
			{harness.Question, `{"outcome":"yes"}`, "could not ask", touch},
			{harness.Question, `{"outcome":{"outcome":"selected","optionId":"sure"}}`, "ejected", touch},
		} {
			var hook *harness.Hook
			if c.result == "" {
				hook = a.Fail(harness.On(c.method), "out of order")
			} else {
				hook = a.Garble(harness.On(c.method), c.result)
			}
			wantFailedCall(t, hook, s.Start(c.step), c.reason)
		}
		s.Run(cat).WantOutput(0, 0, "one\n")
		modeWant(t, a.Workspace, "!made")
	})
}

func TestAClientThatFallsSilent(t *testing.T) {
	t.Parallel()
	cat := patientExec("cat a.txt")
	a := harness.Start(t, harness.Options{Args: []string{"--client-timeout=8s"}, Files: harness.Files{"a.txt": "one\n"}})
	var checks []func() // the sessions wait side by side
	for _, c := range []struct {
		method, text string
		step         scripted.Step
	}{
		{harness.Read, "a.txt", scripted.ReadFile("a.txt")},
		{harness.Create, "cat a.txt", cat},
		{harness.WaitForExit, "", cat},
		{harness.Output, "", cat},
		{"terminal/", "", cat},
	} {
		s := a.NewSession()
		s.Run(cat).WantOutput(0, 0, "one\n")
		hook := a.Hold(harness.On(c.method, c.text, string(s.ID)))
		turn := s.Start(c.step)
		checks = append(checks, func() {
			wantFailedCall(t, hook, turn, "client did not answer")
			s.Run(cat).WantOutput(0, 0, "one\n")
		})
	}
	for _, check := range checks {
		check()
	}
}

func TestTheTimeoutIsNoLimitOnACommandOrTheUser(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Editor: harness.CoCalc2025, Args: []string{"--client-timeout=6s"}})
	s := a.NewSession()
	a.AnswerAll(harness.AllowOnce)
	typing := modeShell(t, s)
	question := a.Hold(harness.On(harness.Question, "touch typed"))
	waiting := s.Start(typing("touch typed"))
	question.Await()
	other := a.NewSession()
	other.Run(patientExec("exec >/dev/null 2>&1; sleep 14; exit 3")).WantOutput(0, 3, "")
	question.Release()
	waiting.Finish()
	a.Await("the input's effect", func() bool { return a.Workspace.Exists("typed") })
}

func TestBadLinesLeaveTheConnectionAlive(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Editor: harness.Acpx})
	s := a.NewSession()
	padded := func(size int) string {
		head := fmt.Sprintf(`{"jsonrpc":"2.0","id":"%d","method":"session/set_mode","params":{"sessionId":%q,"modeId":"auto"}`, size, s.ID)
		return head + strings.Repeat(" ", size-len(head)-1) + "}"
	}
	for _, c := range []struct {
		line string
		code int
	}{
		{`{"jsonrpc":"2.0","id":"cut","method":`, jsonrpc.CodeParse},
		{`{"jsonrpc":"2.0","id":"a","method":"session/dance"}`, jsonrpc.CodeMethodNotFound},
		{`{"jsonrpc":"2.0","id":"b","method":"session/prompt","params":{"prompt":7}}`, jsonrpc.CodeInvalidParams},
		{padded(64 << 20), 0},
		{padded(64<<20 + 1), jsonrpc.CodeInvalidRequest},
	} {
		got := 0
		if answer := a.Exchange(c.line); answer.Error != nil {
			got = answer.Error.Code
		}
		if got != c.code {
			t.Errorf("%.80s got the code %d, want %d", c.line, got, c.code)
		}
	}
	s.Run(patientExec("echo alive")).WantOutput(0, 0, "alive\n")
	harness.WantContains(t, "the log", a.Stderr(), "read_text_file=true", "write_text_file=true", "terminal=true", "terminal_output=false")
}

func TestAWorkspaceWithNoShSaysWhatItNeeds(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access"})
	a.Workspace.Write(a.Workspace.Bin+"/sh", "#!/bin/sh\necho \"'sh' is not recognized as a command\"; exit 1\n")
	turn := a.NewSession().Run(patientExec("echo hello"))
	harness.WantContains(t, "the error", turn.Output(0).Text, "Windows", "--native-shell", "not recognized")
}
