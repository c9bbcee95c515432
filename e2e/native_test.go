package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func nativeStart(t *testing.T, opts harness.Options) *harness.Agent {
	t.Helper()
	opts.Args, opts.Visible = []string{"--native-shell"}, true
	return harness.Start(t, opts)
}

func TestNativeShellObeysTheMode(t *testing.T) {
	t.Parallel()
	// The first shows output as a terminal, and the second as text.
	for model, editor := range map[string]harness.Editor{scripted.PlainModel: harness.Zed, scripted.CodeModel: harness.CoCalc} {
		t.Run(editor.Name, func(t *testing.T) {
			t.Parallel()
			needSandbox(t)
			a := nativeStart(t, harness.Options{Editor: editor, Model: model})
			modeWantConfined(t, a)
			if calls := a.Calls("terminal/"); len(calls) > 0 || strings.Contains(a.Reply(), "--native-shell") {
				t.Errorf("want no terminal and no warning, got %d calls and %q", len(calls), a.Reply())
			}
		})
	}
}

func TestNativeShellRunsHereAndEditsThroughTheClient(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		needSandbox(t)
		a := nativeStart(t, harness.Options{Editor: harness.CodeCompanion, Model: model, Files: harness.Files{"a.txt": "one\n"}})
		s := a.NewSession()
		a.Type("a.txt", "one\ntyped\n")
		turn := s.Run(scripted.ReadFile("a.txt"), scripted.Patch("*** Update File: a.txt\n@@\n-one\n+two"),
			patientExec("cat a.txt; echo $"+harness.Canary+" >&2; exit 3"), patientExec("true", scripted.Workdir("nowhere")))
		harness.WantContains(t, "what was read", turn.Output(0).Text, "typed")
		harness.WantContains(t, "the output", turn.Output(2).Text, "two\ntyped\n", harness.Canary)
		harness.WantContains(t, "the tool call", turn.ToolCalls()[2].Text, "two\ntyped\n")
		harness.WantContains(t, "the error", turn.Output(3).Text, "/nowhere")
		if turn.Output(2).ExitCode != 3 || len(turn.Calls(harness.Write, "a.txt")) != 1 {
			t.Errorf("want exit code 3 and one write through the client: %+v", turn.Outputs())
		}
		cmdWantPrompt(t, s)
		cancelWantChildrenDead(t, a, s, a.Machine.Processes)
		modeWant(t, a.Workspace, "!.git", "!.codex") // the sandbox's mount points

		s.SetMode("full-access")
		cmdWantServer(t, s)

		s.SetMode("auto")
		cmdTalk(t, s, scripted.Exec("echo up; sleep 7020", cmdAtOnce), "up")
		a.CloseStdin()
		a.AwaitExit()
		modeWant(t, a.Workspace, "!.git", "!.codex")
	})
}

func TestNativeOutputKeepsLinesShort(t *testing.T) {
	t.Parallel()
	for _, editor := range []harness.Editor{harness.Zed, harness.CoCalc} {
		t.Run(editor.Name, func(t *testing.T) {
			t.Parallel()
			a := nativeStart(t, harness.Options{Editor: editor, Mode: "full-access"})
			// JSON spells each of these bytes with six.
			s := a.NewSession()
			cmdWantFlood(t, a, s, `echo START; head -c 1500000 /dev/zero; echo END`)
			call := s.AwaitToolCall("the command's end", func(c harness.ToolCall) bool { return c.Status == acp.ToolCallStatusCompleted })
			harness.WantContains(t, "what the user saw", strings.ReplaceAll(call.Screen+call.Text, "\x00", ""), "START", "END")
		})
	}
}

func TestWithNoTerminalNothingRuns(t *testing.T) {
	t.Parallel()
	for model, editor := range map[string]harness.Editor{scripted.PlainModel: harness.CodeCompanion, scripted.CodeModel: harness.CoCalc} {
		t.Run(editor.Name, func(t *testing.T) {
			t.Parallel()
			// The agent could reach this workspace by itself. The harness fails any call that the editor did not offer.
			a := harness.Start(t, harness.Options{Editor: editor, Model: model, Visible: true, Files: harness.Files{"secret": "sesame\n"}})
			s := a.NewSession()
			for i, mode := range []string{"auto", "full-access"} {
				s.SetMode(mode)
				turn := s.Run(patientExec("touch made"), patientExec("touch made", scripted.Escalate("It writes.")), scripted.ReadFile("secret"))
				harness.WantContains(t, "the refusal", turn.Output(0).Text+turn.Output(1).Text, "no terminal", "--native-shell")
				if told := strings.Contains(turn.Reply(), "--native-shell"); told != (i == 0) {
					t.Errorf("only the first reply should name the flag; reply %d is %q", i+1, turn.Reply())
				}
				if read := strings.Contains(turn.Output(2).Text, "sesame"); read == editor.NoFiles {
					t.Errorf("a file should be read only through the client: %q", turn.Output(2).Text)
				}
			}
			if editor.NoFiles {
				s.Run(scripted.Patch("*** Add File: made\n+text"))
			}
			a.Workspace.WantFiles(harness.Files{"secret": "sesame\n"})
		})
	}
}

// A quick command's output can overtake the answer that it has started.
func TestManyQuickNativeCommands(t *testing.T) {
	t.Parallel()
	s := nativeStart(t, harness.Options{Editor: harness.CoCalc, Mode: "full-access"}).NewSession()
	steps := slices.Repeat([]scripted.Step{patientExec("echo quick", scripted.Login(false))}, 40)
	turn := s.Run(scripted.Together(steps...))
	for i := range steps {
		turn.WantOutput(i, 0, "quick\n")
	}
}
