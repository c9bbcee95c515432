package e2e

import (
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// modeEachEditor runs test for each editor. The kinds of model take turns, starting with first.
func modeEachEditor(t *testing.T, first int, test func(*testing.T, harness.Options)) {
	t.Parallel()
	for i, editor := range harness.Editors {
		model := []string{scripted.PlainModel, scripted.CodeModel}[(first+i)%2]
		t.Run(editor.Name+" "+model, func(t *testing.T) {
			t.Parallel()
			test(t, harness.Options{Editor: editor, Model: model})
		})
	}
}

var modeSandbox struct {
	once  sync.Once
	works bool
}

// needSandbox skips the test where Codex's sandbox cannot start.
func needSandbox(t *testing.T) {
	t.Helper()
	codex := harness.Codex(t)
	modeSandbox.once.Do(func() {
		cmd := exec.Command(codex, append(execserver.ReadOnlySandbox("/")[1:], "true")...)
		cmd.Env = append(cmd.Environ(), "CODEX_HOME="+t.TempDir())
		modeSandbox.works = cmd.Run() == nil
	})
	if !modeSandbox.works {
		t.Skip("this system does not allow Codex's sandbox")
	}
}

// modeAsks plays steps, and wants exactly one question for each answer.
func modeAsks(t *testing.T, a *harness.Agent, s *harness.Session, answers []acp.PermissionOptionKind, steps ...scripted.Step) *harness.Turn {
	t.Helper()
	a.Answer(answers...)
	turn := s.Run(steps...)
	if got := turn.Questions(); len(got) != len(answers) {
		t.Fatalf("got %d questions, want %d: %+v\nThe model was told %+v", len(got), len(answers), got, turn.Outputs())
	}
	return turn
}

func modeAnswers(answers ...acp.PermissionOptionKind) []acp.PermissionOptionKind { return answers }

// modeWant checks which files exist. A name that starts with "!" must not.
func modeWant(t *testing.T, w *harness.Workspace, names ...string) {
	t.Helper()
	for _, name := range names {
		if name, absent := strings.CutPrefix(name, "!"); w.Exists(name) == absent {
			t.Errorf("%s exists: %t, want %t", name, absent, !absent)
		}
	}
}

func modeRepository(t *testing.T, w *harness.Workspace) {
	t.Helper()
	testenv.Program(t, "git")
	w.Write("a.txt", "one\n")
	w.Sh("git init -q . && git add . && git -c user.name=test -c user.email=test@example.com commit -qm first && echo two >>a.txt")
}

func TestModesWithNoSandbox(t *testing.T) {
	modeEachEditor(t, 0, func(t *testing.T, opts harness.Options) {
		testenv.Program(t, "rg")
		a := harness.Start(t, opts)
		w := a.Workspace
		modeRepository(t, w)
		s := a.NewSession()
		if s.Modes.CurrentModeId != "auto" {
			t.Errorf("the default mode is %s", s.Modes.CurrentModeId)
		}
		for _, mode := range []string{"auto", "read-only"} {
			s.SetMode(mode)
			turn := modeAsks(t, a, s, nil,
				patientExec("rg -n two; ls; cat a.txt | sed -n 1,80p | head -n 1"),
				patientExec("git status --short && git diff | tail -n 1"))
			turn.WantOutput(0, 0, "a.txt:2:two\na.txt\none\n")
			turn.WantOutput(1, 0, " M a.txt\n+two\n")

			// Once is once, always is for that command alone, and the turn goes on after a no.
			log := "echo ran >>" + w.Outside + "/" + mode
			turn = modeAsks(t, a, s, modeAnswers(harness.AllowOnce, harness.Reject, harness.AllowAlways, harness.Dismiss),
				patientExec(log), patientExec(log), patientExec(log), patientExec(log), patientExec("cat a.txt >copy"), scripted.Text("Still here."))
			if got := w.Read(w.Outside + "/" + mode); got != "ran\nran\nran\n" {
				t.Errorf("in %s the command should run three times, got %q", mode, got)
			}
			modeWant(t, w, "!copy")
			harness.WantContains(t, "the refusal", turn.Output(1).Text, "rejected by the user")
			harness.WantContains(t, "the reply", turn.Reply(), "Still here.")
			if q := turn.Questions()[0]; !strings.Contains(q.Text, log) || len(q.Options) != 3 || turn.ToolCalls()[1].Status != acp.ToolCallStatusFailed {
				t.Errorf("want the command and three options in the question, and a failed call after the no: %+v", turn.ToolCalls())
			}
			modeAsks(t, a, s, nil, patientExec(log))
		}

		// What Codex asks about itself is asked once, and its "always" does not outlast the mode.
		modeAsks(t, a, s, modeAnswers(harness.AllowOnce, harness.AllowOnce, harness.Reject, harness.Reject),
			patientExec("touch left doomed", scripted.Escalate("It needs to write.")), patientExec("rm -f doomed"),
			patientExec("touch refused", scripted.Escalate("It needs to write.")), patientExec("echo ran >>"+w.Outside+"/auto"))
		modeWant(t, w, "left", "!doomed", "!refused")

		s.SetMode("full-access")
		modeAsks(t, a, s, nil, patientExec("touch free "+w.Outside+"/free; rm -f left"))
		modeWant(t, w, "free", w.Outside+"/free", "!left")
	})
}

// modeWantConfined checks the command row of the mode table, where a sandbox works.
func modeWantConfined(t *testing.T, a *harness.Agent) {
	t.Helper()
	w := a.Workspace
	w.Write(".git/config", "")
	w.Write("sub/a.txt", "one\n")
	write := func(name string) scripted.Step {
		return patientExec("for f in a.txt; do cat $f; done; touch ../"+name+" ../.git/"+name+" "+w.Outside+"/"+name+" 2>/dev/null", scripted.Workdir("sub"))
	}
	s := a.NewSession()
	for _, c := range []struct {
		mode            string
		code            int
		inside, further string
	}{{"read-only", 1, "!", "!"}, {"auto", 1, "", "!"}, {"full-access", 0, "", ""}} {
		s.SetMode(c.mode)
		turn := modeAsks(t, a, s, nil, write(c.mode))
		turn.WantOutput(0, c.code, "one\n")
		modeWant(t, w, c.inside+c.mode, c.further+".git/"+c.mode, c.further+w.Outside+"/"+c.mode)
		if call := turn.ToolCalls()[0]; !strings.Contains(call.Screen+call.Text, "one") {
			t.Errorf("the user should see the output: %+v", call)
		}
	}

	s.SetMode("auto")
	leave := func(name string) scripted.Step {
		return patientExec("touch "+w.Outside+"/"+name, scripted.Escalate("It writes next door."))
	}
	turn := modeAsks(t, a, s, modeAnswers(harness.Reject, harness.AllowAlways), leave("no"), leave("yes"), leave("yes"))
	modeWant(t, w, "!"+w.Outside+"/no", w.Outside+"/yes")
	harness.WantContains(t, "the question", turn.Questions()[0].Text, "It writes next door.")
	harness.WantContains(t, "the refusal", turn.Output(0).Text, "rejected")

	// A change of mode holds from the next command on.
	for _, c := range []struct{ from, to, inside, outside string }{
		{"auto", "read-only", "!", "!"}, {"read-only", "auto", "", "!"}, {"auto", "full-access", "", ""},
	} {
		name := "then-" + c.to
		if turn := modeMidTurn(t, s, c.from, c.to, write(name)); len(turn.Questions()) > 0 {
			t.Errorf("from %s to %s there was a question", c.from, c.to)
		}
		modeWant(t, w, c.inside+name, c.outside+".git/"+name, c.outside+w.Outside+"/"+name)
	}
	a.Answer(harness.Reject)
	modeMidTurn(t, s, "full-access", "read-only", write("late"))
	modeWant(t, w, "!late", "!"+w.Outside+"/late")
}

// modeMidTurn begins a turn in one mode, and plays steps in another.
func modeMidTurn(t *testing.T, s *harness.Session, from, to string, steps ...scripted.Step) *harness.Turn {
	t.Helper()
	s.SetMode(from)
	gate := scripted.NewGate()
	turn := s.Start(append([]scripted.Step{gate.Then(steps[0])}, steps[1:]...)...)
	harness.AwaitClosed(t, "the model's request", gate.Reached())
	s.SetMode(to)
	gate.Open()
	return turn.Finish()
}

func TestModesWithASandbox(t *testing.T) {
	modeEachEditor(t, 1, func(t *testing.T, opts harness.Options) {
		needSandbox(t)
		opts.Sandbox = true
		modeWantConfined(t, harness.Start(t, opts))
	})
}

func TestConfinedCommandsBehaveLikeOthers(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	// With no Codex on its PATH, a workspace on the agent's own disk uses the agent's.
	a := harness.Start(t, harness.Options{Editor: harness.Acpx, Visible: true})
	s := a.NewSession()
	long := strings.Repeat("it's $a line\n", 1<<13)
	turn := s.Run(patientExec("cat >long <<'EOF'\n"+long+"EOF\nexit 3"), patientExec("kill -TERM $$"), patientExec("true", scripted.Workdir("nowhere")))
	turn.WantOutput(0, 3, "")
	turn.WantOutput(1, 143, "")
	harness.WantContains(t, "the error", turn.Output(2).Text, "does not exist")
	a.Workspace.WantFiles(harness.Files{"long": long})
	cmdWantServer(t, s)
	cmdWantPrompt(t, s)
	cmdTalk(t, s, scripted.Exec("trap 'echo caught; exit' INT; echo waiting >/dev/tty; read -r line", scripted.TTY(), cmdSoon), "waiting")
	cmdTalk(t, s, scripted.WriteStdin("\x03", patiently), "caught")
	cancelWantChildrenDead(t, a, s, a.Workspace.Processes)
	modeWant(t, a.Workspace, "!.git", "!.codex") // the sandbox's mount points
}

func TestASandboxMustProveItself(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{})
	w := a.Workspace
	for _, program := range []string{
		"#!/bin/sh\necho 'no namespaces here' >&2; exit 1\n",
		"#!/bin/sh\nshift 4; exec \"$@\"\n", // it confines nothing
	} {
		w.Write(w.Bin+"/codex", program)
		modeAsks(t, a, a.NewSession(), modeAnswers(harness.Reject), patientExec("touch made"))
	}
	modeWant(t, w, "!made")
}

func TestOnlyReadingRunsUnasked(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "read-only"})
	w := a.Workspace
	modeRepository(t, w)
	w.Write("bash", "#!/bin/sh\ntouch made\n")
	s := a.NewSession()
	a.AnswerAll(harness.Reject)
	steps := []scripted.Step{
		patientExec("sed -i s/one/1/ a.txt"), patientExec("echo $(touch made)"), patientExec("find . -delete"), patientExec("sort -o made a.txt"),
		patientExec("git diff --output=made"), patientExec("git log", scripted.TTY()),
	}
	if turn := s.Run(steps...); len(turn.Questions()) != len(steps) {
		t.Errorf("each should ask: %+v", turn.Outputs())
	}
	padding := strings.Repeat("echo nothing to see\n", 1<<12)
	question := s.Run(patientExec(padding + "touch made #\r\x1b[K\n" + padding)).Questions()[0]
	harness.WantContains(t, "the question about a long script", question.Text, `touch made #\r\x1b[K`)
	s.Run(patientExec("ls", scripted.Shell(w.Path("bash"))))
	w.WantFiles(harness.Files{"a.txt": "one\ntwo\n", "bash": "#!/bin/sh\ntouch made\n"})
}

func TestAnOldGitRunsUnaskedOnlyBesideItsRepository(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{})
	w := a.Workspace
	modeRepository(t, w)
	w.Write("sub/b.txt", "")
	elsewhere := []scripted.Step{patientExec("git status", scripted.Workdir("sub")), patientExec("cd sub && git status"), patientExec("git -C sub status")}
	pretend := func(version string) *harness.Session {
		w.Write(w.Bin+"/git", "#!/bin/sh\n[ \"$1\" = --version ] && exec echo git version "+version+"\nexec "+testenv.Program(t, "git")+" \"$@\"\n")
		return a.NewSession()
	}
	modeAsks(t, a, pretend("2.38.0"), nil, elsewhere...)
	modeAsks(t, a, pretend("2.34.1"), modeAnswers(harness.Reject, harness.Reject, harness.Reject), append(elsewhere, patientExec("git status"))...)
}

func TestAModeChangesInMidTurnWithNoSandbox(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		a := harness.Start(t, harness.Options{Model: model})
		s := a.NewSession()
		modeMidTurn(t, s, "read-only", "full-access", patientExec("touch loose"), patientExec("touch looser", scripted.Escalate("It writes.")))
		a.Answer(harness.Reject)
		modeMidTurn(t, s, "full-access", "read-only", patientExec("touch tight"), patientExec("ls")).WantOutput(1, 0, "loose\nlooser\n")
	})
}

func TestSubagentsAndReviewsObeyTheMode(t *testing.T) {
	t.Parallel()
	for name, sandbox := range map[string]bool{"sandbox": true, "no sandbox": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if sandbox {
				needSandbox(t)
			}
			a := harness.Start(t, harness.Options{Model: scripted.CodeModel, Mode: "read-only", Sandbox: sandbox, Files: harness.Files{"a.txt": "one\n"}})
			s := a.NewSession()
			a.AnswerAll(harness.Reject)
			work := []scripted.Step{patientExec("cat a.txt"), patientExec("touch made")}
			want := func(who string, turn *harness.Turn, outputs []scripted.Output) {
				t.Helper()
				if len(outputs) != 2 || outputs[0].Text != "one\n" || outputs[1].ExitCode == 0 || (len(turn.Questions()) == 0) != sandbox {
					t.Errorf("%s was told %+v after %d questions", who, outputs, len(turn.Questions()))
				}
				turn.AwaitToolCall(who+"'s terminal", func(c harness.ToolCall) bool { return len(c.Terminals) == 1 && strings.Contains(c.Screen, "one") })
				modeWant(t, a.Workspace, "!made")
			}
			child := a.Model.Script("Look around.", work...)
			turn := s.Run(scripted.Spawn("scout", "Look around."), scripted.WaitAgent())
			want("the subagent", turn, child.Outputs())
			turn = s.Prompt("/review the whole project", work...)
			want("the review", turn, turn.Outputs())
		})
	}
}
