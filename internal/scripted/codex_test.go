package scripted_test

import (
	"bytes"
	"image"
	"image/png"
	"net/http"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

// bench is the real Codex, with no agent in front of it.
type bench struct {
	*harness.Machine
	workspace *harness.Workspace
}

func newBench(t *testing.T, model string) bench {
	config := scripted.Config{Model: model, TOML: "features.shell_snapshot = false"}
	return bench{harness.NewMachine(t, config), harness.NewWorkspace(t, harness.System)}
}

// prompt returns Codex's events, which also tell of any failure.
func (b bench) prompt(t *testing.T, text string) string {
	out, _ := b.Command(harness.Codex(t), "exec", "--json", "--skip-git-repo-check", "-s", "danger-full-access", "-C", b.workspace.Dir, text).CombinedOutput()
	return string(out)
}

func TestToolCallsReadTheSameInBothModes(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		b := newBench(t, model)
		var picture bytes.Buffer
		if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 8, 8))); err != nil {
			t.Fatal(err)
		}
		b.workspace.Write("sub/a.png", picture.String())
		script := b.Model.Script("use the tools",
			scripted.Exec(`ls; printf '"<&>"\\'; exit 3`, scripted.Workdir("sub")),
			scripted.Together(scripted.Exec("echo one"), scripted.Exec("true")),
			scripted.Exec("read x; echo got $x", scripted.TTY(), scripted.Yield(250*time.Millisecond)),
			scripted.WriteStdin("it\n", scripted.Yield(30*time.Second)),
			scripted.Patch("*** Add File: new\n+text"),
			scripted.Patch("*** Delete File: missing"),
			scripted.ViewImage("sub/a.png"),
			scripted.Exec("seq 200000"),
		)
		events := b.prompt(t, "Please use the tools.")

		got := script.Outputs()
		if len(got) != 9 {
			t.Fatalf("got %d outputs, want 9\n%.3000s", len(got), events)
		}
		for i, want := range []scripted.Output{{Text: "a.png\n\"<&>\"\\", ExitCode: 3}, {Text: "one\n"}, {}} {
			if got[i].Text != want.Text || got[i].ExitCode != want.ExitCode {
				t.Errorf("output %d is %+v, want %+v", i, got[i], want)
			}
		}
		if got[3].SessionID == 0 || got[3].ExitCode != scripted.NoExit || got[4].ExitCode != 0 {
			t.Errorf("want a command that yields and then ends, got %+v", got[3:5])
		}
		harness.WantContains(t, "the answer to input", got[4].Text, "got it")
		harness.WantContains(t, "the new file", b.workspace.Read("new"), "text\n")
		harness.WantContains(t, "the failed patch", got[6].Text, "Failed to read")
		if len(got[7].Images) != 1 {
			t.Errorf("want an image, got %+v", got[7])
		}
		if got[8].ExitCode != 0 {
			t.Errorf("long output has code %d", got[8].ExitCode)
		}
		harness.WantContains(t, "long output", got[8].Text, "1\n2\n3\n", "199999\n200000\n")

		req := script.Requests()[0]
		if req.Model != model || req.CodeMode() != (model == scripted.CodeModel) || req.Reasoning.Effort == "" || req.ThreadID() == "" {
			t.Errorf("misread the request: model %q, code mode %v, effort %q, thread %q", req.Model, req.CodeMode(), req.Reasoning.Effort, req.ThreadID())
		}
		if tools := req.Tools(); !slices.Contains(tools, "exec_command") || !slices.Contains(tools, "apply_patch") {
			t.Errorf("the tools are %q", tools)
		}
		harness.WantContains(t, "the request", req.Text(), b.workspace.Dir, "Please use the tools.")
	})
}

func TestTextReasoningAndUsageReachCodex(t *testing.T) {
	t.Parallel()
	b := newBench(t, scripted.PlainModel)
	b.Model.Script("", scripted.Together(
		scripted.Reasoning("Let me ", "think."), scripted.Text("Hel", "lo."),
		scripted.Usage(scripted.Tokens{Input: 70, Cached: 30, Output: 12}),
	))
	harness.WantContains(t, "the events", b.prompt(t, "Anything."),
		"Let me think.", "Hello.", `"input_tokens":70`, `"cached_input_tokens":30`, `"output_tokens":12`)
}

func TestFailuresReachCodex(t *testing.T) {
	t.Parallel()
	b := newBench(t, scripted.PlainModel)
	for want, step := range map[string]scripted.Step{
		"the key has expired": scripted.HTTPError(http.StatusUnauthorized, "invalid_api_key", "the key has expired"),
		"context window":      scripted.StreamError("context_length_exceeded", "too long"),
		"stream disconnected": scripted.Disconnect(),
	} {
		b.Model.Script("fail", step)
		harness.WantContains(t, "the events", b.prompt(t, "fail"), "turn.failed", want)
	}
}

func TestASubagentFollowsItsOwnScript(t *testing.T) {
	t.Parallel()
	b := newBench(t, scripted.CodeModel)
	gate := scripted.NewGate()
	child := b.Model.Script("count the files", gate.Then(scripted.Exec("echo from the child")), scripted.Text("There are none."))
	parent := b.Model.Script("delegate",
		scripted.Spawn("counter", "Please count the files."),
		scripted.Func(func(*scripted.Request) scripted.Step {
			<-gate.Reached()
			gate.Open()
			return scripted.WaitAgent()
		}),
	)
	events := b.prompt(t, "Please delegate.")
	if got := child.Outputs(); len(got) != 1 || got[0].Text != "from the child\n" {
		t.Fatalf("the subagent got %+v\n%s", got, events)
	}
	requests := parent.Requests()
	harness.WantContains(t, "the parent's last request", requests[len(requests)-1].Text(), "There are none.")
}
