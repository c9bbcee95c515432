package e2e

import (
	"os"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestEditsKeepToTheMode(t *testing.T) {
	editEverywhere(t, []string{"zed", "acpx", "native-nothing"},
		editAsksInReadOnly, editAsksAtTheEdges, editRemembersAlways, editNoticesALinkSwap)
}

// editWays are a tool call, a heredoc that Codex takes for one, and a heredoc that leads a script.
var editWays = map[string]func(string) scripted.Step{
	"tool":    scripted.Patch,
	"heredoc": func(body string) scripted.Step { return scripted.Exec(editHeredoc(body)) },
	"script":  func(body string) scripted.Step { return scripted.Exec(editHeredoc(body) + "pwd") },
}

// asked runs a step that must raise one question, and returns the turn and the question.
func (r *editRig) asked(answer acp.PermissionOptionKind, step scripted.Step) (*harness.Turn, harness.Asked) {
	r.Helper()
	r.a.Answer(answer)
	turn := r.s.Run(step, scripted.Text("Going on."))
	questions := turn.Questions()
	if len(questions) != 1 {
		r.Fatalf("got %d questions, want 1. The model was told: %s", len(questions), editNews(turn))
	}
	harness.WantContains(r, "the reply", turn.Reply(), "Going on.")
	return turn, questions[0]
}

func editAsksInReadOnly(r *editRig) {
	for name, way := range editWays {
		r.begin("read-only", harness.Files{name: "a\nb\nc\nd\ne\nf\n"})
		text := editSwap(name, "a", "A") + editAdd(name+".new", "x")
		turn, question := r.asked(harness.Reject, way(text))
		r.w.WantFiles(harness.Files{name: "a\nb\nc\nd\ne\nf\n"})
		r.wantFailure(turn, "rejected")
		r.wantDiff(question.ToolCall, name, "a\nb\nc\nd\ne\nf\n", "A\nb\nc\nd\ne\nf\n")
		r.wantDiff(question.ToolCall, name+".new", editNoFile, "x\n")
		for i, kind := range []acp.PermissionOptionKind{harness.AllowOnce, harness.AllowAlways, harness.Reject} {
			if question.Options[i].Kind != kind {
				r.Errorf("the question offers %+v", question.Options)
			}
		}

		r.asked(harness.AllowOnce, way(text))
		r.asked(harness.Dismiss, way(editDelete(name))) // once was once
		r.w.WantFiles(harness.Files{name: "A\nb\nc\nd\ne\nf\n", name + ".new": "x\n"})
	}
}

func editAsksAtTheEdges(r *editRig) {
	far := r.w.Outside + "/edge"
	files := harness.Files{"near": "x\n", ".git/config": "x\n", "sub/.git/hooks/x": "x\n", ".codex/config.toml": "x\n", far: "x\n"}
	r.begin("auto", files)
	for name, target := range map[string]string{
		"out": r.w.Outside, "far": far, "dangling": r.w.Outside + "/unborn", "git": ".git", "alias": "near", "sub/up": "../..",
	} {
		r.must(os.Symlink(target, r.w.Path(name)))
	}
	risky := []string{
		editSwap(far, "x", "y"), editSwap("../outside/edge", "x", "y"), editSwap("far", "x", "y"), editDelete("out/edge"),
		editAdd("out/new/file", "y"), editAdd("dangling", "y"), editAdd("sub/up/escaped", "y"), editMove("near", "out/moved", "x"),
		editSwap(".git/config", "x", "y"), editSwap("git/config", "x", "y"), editDelete("sub/.git/hooks/x"), editAdd(".GIT/x", "y"),
		editSwap(".codex/config.toml", "x", "y"), editAdd(".agents/skills/x/SKILL.md", "y"),
	}
	var steps []scripted.Step
	for _, text := range risky {
		steps = append(steps, editWays["tool"](editAdd("harmless", "x")+text), editWays["script"](editAdd("harmless", "x")+text))
		r.a.Answer(harness.Reject, harness.Reject)
	}
	turn := r.s.Run(steps...)
	r.wantFailure(turn, "rejected")
	if got := len(turn.Questions()); got != len(steps) {
		r.Fatalf("got %d questions for %d patches", got, len(steps))
	}
	for name, text := range files {
		r.wantText(name, text)
	}
	for _, name := range []string{"harmless", "out/new", "out/unborn", "out/moved", "../escaped", ".GIT", ".agents"} {
		r.wantAbsent(name)
	}

	r.patch(editSwap("alias", "x", "y") + editAdd(".github/x", "y")) // any question would fail the test
	r.wantText("near", "y\n")
	_, question := r.asked(harness.AllowOnce, scripted.Patch(editSwap("far", "x", "y")))
	harness.WantContains(r, "the question", question.Text, far, "outside the workspace")
	r.asked(harness.AllowOnce, scripted.Patch(editSwap(".git/config", "x", "y")))
	r.s.SetMode("full-access")
	r.patch(editSwap(far, "y", "z") + editSwap(".git/config", "y", "z"))
	r.wantText(far, "z\n")
	r.wantText(".git/config", "z\n")
}

func editRemembersAlways(r *editRig) {
	r.begin("read-only", harness.Files{"trusted": "0\n", "untrusted": "0\n"})
	r.asked(harness.AllowAlways, scripted.Patch(editSwap("trusted", "0", "1")))
	r.s.Run(scripted.Patch(editSwap("trusted", "1", "2")), editWays["script"](editSwap("trusted", "2", "3")))
	r.asked(harness.Reject, scripted.Patch(editSwap("trusted", "3", "4")+editSwap("untrusted", "0", "1")))

	other := *r
	other.s = r.a.NewSession()
	other.s.SetMode("read-only")
	other.asked(harness.Reject, scripted.Patch(editSwap("trusted", "3", "4")))
	r.w.WantFiles(harness.Files{"trusted": "3\n", "untrusted": "0\n"})
}

// What the user allowed is the file that the path led to then.
func editNoticesALinkSwap(r *editRig) {
	far := r.w.Outside + "/swapped"
	r.begin("read-only", harness.Files{"swapped": "x\n", far: "x\n"})
	turn := r.whileAsked(func() {
		if os.Remove(r.w.Path("swapped")) != nil || os.Symlink(far, r.w.Path("swapped")) != nil {
			r.Error("the link was not made")
		}
	}, scripted.Patch(editSwap("swapped", "x", "y")))
	r.wantText(far, "x\n")
	r.wantFailure(turn, "changed by someone else")
	// Codex tries an allowed patch again without asking, and the tool's own answer must then give the cause.
	harness.WantContains(r, "the tool's answer", turn.Output(0).Text, "changed by someone else")
}
