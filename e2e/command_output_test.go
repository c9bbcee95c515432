package e2e

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// patiently keeps a command from yielding on a loaded machine.
var patiently = scripted.Yield(30 * time.Second)

func patientExec(script string, opts ...scripted.Option) scripted.Step {
	return scripted.Exec(script, append([]scripted.Option{patiently}, opts...)...)
}

// A cmdPlace is an editor, a kind of model and a workspace.
type cmdPlace struct {
	harness.Options
	// sh and shell replace the workspace's sh and the user's shell.
	sh, shell string
}

// cmdPlaces has each editor, each toolbox, each shell and each kind of model. Like macOS, the dash toolbox has no setsid.
var cmdPlaces = map[string]cmdPlace{
	"plain code mode": {Options: harness.Options{Editor: harness.Plain, Model: scripted.CodeModel}},
	"zed":             {Options: harness.Options{Editor: harness.Zed}},
	"zed like a mac":  {Options: harness.Options{Editor: harness.Zed, Tools: harness.Dash, Model: scripted.CodeModel}, sh: "bash", shell: "zsh"},
	"acpx busybox":    {Options: harness.Options{Editor: harness.Acpx, Tools: harness.BusyBox}},
	"toad dash":       {Options: harness.Options{Editor: harness.Toad, Tools: harness.Dash}},
	"cocalc-2025":     {Options: harness.Options{Editor: harness.CoCalc2025}},
}

func (p cmdPlace) start(t *testing.T) *harness.Agent {
	t.Helper()
	w := harness.NewWorkspace(t, p.Tools)
	if p.sh != "" {
		if err := os.Remove(w.Bin + "/sh"); err != nil {
			t.Fatal(err)
		}
		w.Install("sh", testenv.Program(t, p.sh))
	}
	if p.shell != "" {
		w.Shell = testenv.Program(t, p.shell)
		w.Env = append(w.Env, "SHELL="+w.Shell)
		w.Write(w.Home+"/.zshrc", "echo '"+harness.Banner+"'\n")
	}
	p.Workspace, p.Mode = w, "full-access"
	return harness.Start(t, p.Options)
}

// cmdEachPlace runs test in full access in each of cmdPlaces.
func cmdEachPlace(t *testing.T, test func(*testing.T, *harness.Agent)) {
	t.Parallel()
	for name, place := range cmdPlaces {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, place.start(t))
		})
	}
}

func TestCommandsGiveTheirOwnOutput(t *testing.T) {
	const odd = "it's \"quoted\" $HOME `id` \\n \\\\ %s ! * é\n\tindented\n"
	long := strings.Repeat("a line with 'quotes' and $signs\n", 1<<15)
	cmdEachPlace(t, func(t *testing.T, a *harness.Agent) {
		a.Workspace.Write("it's a $dir/here", "found\n")
		cases := []struct {
			script, want string
			code         int
			opts         []scripted.Option
		}{
			{script: "echo hello", want: "hello\n"},
			{script: "true"},
			{script: `printf 'no newline'`, want: "no newline"},
			{script: `printf '\n\nblank\n\n\n'`, want: "\n\nblank\n\n\n"},
			{script: `printf 'a\r\nb\rc\td  \n\033[1mé\033[0m\r'`, want: "a\r\nb\rc\td  \n\x1b[1mé\x1b[0m\r"},
			{script: "echo out; echo err >&2; exit 3", want: "out\nerr\n", code: 3},
			{script: "cat <<'EOF'\n" + odd + "EOF", want: odd},
			{script: "cat; read x; echo ended $?", want: "ended 1\n"},
			{script: "echo dying; kill -TERM $$", want: "dying\n", code: 143},
			{script: "kill -KILL $$", code: 137},
			{script: "echo early; sleep 0.5; echo late", want: "early\nlate\n"},
			{script: "sleep 7001 & echo left", want: "left\n"},
			{script: `printf 'a\377b\0c\n'; sleep 0.4; echo d`, want: "a\uFFFDb\x00c\nd\n"},
			{script: `awk 'BEGIN { while (i++ < 5000) print "line" }'`, want: strings.Repeat("line\n", 5000)},
			{script: "cat here", want: "found\n", opts: []scripted.Option{scripted.Workdir("it's a $dir")}},
			{script: "cat >long <<'EOF'\n" + long + "EOF\necho written", want: "written\n"},
		}
		var steps []scripted.Step
		for _, c := range cases {
			steps = append(steps, patientExec(c.script, c.opts...))
		}
		s := a.NewSession()
		turn := s.Run(steps...)
		for i, c := range cases {
			turn.WantOutput(i, c.code, c.want)
		}
		if a.Workspace.Read("long") != long {
			t.Error("the 1 MB script did not arrive intact")
		}
		calls := turn.ToolCalls()
		for _, call := range calls {
			if len(call.Terminals) != 1 || call.Status != acp.ToolCallStatusCompleted && call.Status != acp.ToolCallStatusFailed {
				t.Errorf("%q should have ended, with one terminal: %s, %v", call.Title, call.Status, call.Terminals)
			}
		}
		harness.WantContains(t, "the first terminal", calls[0].Screen, "hello")

		// More than any terminal is asked to keep.
		text := s.Run(patientExec(`awk 'BEGIN { while (i++ < 50000) print "line " i }'`)).Output(0).Text
		harness.WantContains(t, "a long output", text, "line 1\nline 2\n", "line 49999\nline 50000\n")

		turn = s.Run(patientExec("touch ran", scripted.Workdir("nowhere")), patientExec("env"))
		harness.WantContains(t, "the error", turn.Output(0).Text, "does not exist", "/nowhere")
		if turn.Output(0).ExitCode == 0 || a.Workspace.Exists("ran") {
			t.Error("a command ran though its folder is missing")
		}
		env := turn.Output(1).Text
		harness.WantContains(t, "the environment", env, "HOME="+a.Workspace.Home+"\n")
		if strings.Contains(env, harness.Canary) || strings.Contains(env, a.Machine.Dir) || len(a.Calls("", harness.Canary)) > 0 {
			t.Errorf("the agent's environment reached a command:\n%s", env)
		}
		a.Await("every terminal's release", func() bool { return len(a.Unreleased()) == 0 })
	})
}

// peakMemory returns the most memory that a process has held, in MiB.
func peakMemory(t *testing.T, pid int) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		t.Skip("memory is measured through /proc")
	}
	kib, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	return kib >> 10
}

// cmdFloods print 100 MB, as lines and as one line.
var cmdFloods = map[string]string{
	"lines":    `echo START; awk 'BEGIN { s = sprintf("%999s", "x"); for (i = 0; i < 100000; i++) print s }'; echo END`,
	"one line": `printf START; awk 'BEGIN { s = sprintf("%1000s", "x"); for (i = 0; i < 100000; i++) printf "%s", s }'; echo END`,
}

// cmdWantFlood runs a flood, and checks what the model and the editor get of it.
func cmdWantFlood(t *testing.T, a *harness.Agent, s *harness.Session, script string) {
	t.Helper()
	turn := s.Run(scripted.Exec(script, patiently))
	text, last := cmdFollow(s, turn.Output(0), "")
	if last.ExitCode != 0 || !strings.Contains(text[:min(len(text), 200)], "START") || !strings.HasSuffix(text, "END\n") {
		t.Errorf("exit code %d, and the model saw %.200q … %q", last.ExitCode, text, text[max(0, len(text)-100):])
	}
	moved := 0
	for _, call := range turn.Calls(harness.Output) {
		moved += len(call.Result)
	}
	t.Logf("%d KiB came from %d terminals", moved>>10, len(turn.Calls(harness.Create)))
	if moved > 30<<20 {
		t.Errorf("%d MiB of output were fetched", moved>>20)
	}
	for _, line := range a.Lines() {
		if len(line) > 1<<20 {
			t.Errorf("the agent sent a line of %d bytes", len(line))
		}
	}
}

func TestAFloodShowsItsStartAndEnd(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]harness.Options{
		"keeps the head": {Editor: harness.Zed, Mode: "full-access"},
		"keeps the tail": {Editor: harness.Acpx, Tools: harness.BusyBox, Mode: "full-access", Model: scripted.CodeModel},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := harness.Start(t, opts)
			s := a.NewSession()
			before := peakMemory(t, a.PID())
			for _, script := range cmdFloods {
				cmdWantFlood(t, a, s, script)
			}
			grown := peakMemory(t, a.PID()) - before
			if t.Logf("memory grew by %d MiB", grown); grown > 90 {
				t.Error("the agent's memory grew with the output")
			}
		})
	}
}

func TestTheLoginShellRunsOnce(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access"})
	w := a.Workspace
	w.Write(w.Outside+"/tool", "#!/bin/sh\necho from the tool\n")
	w.Write(w.Home+"/.profile", w.Read(w.Home+"/.profile")+
		"echo login >>~/logins; echo Welcome\nPATH=$PATH:"+w.Outside+"\nexport GREETING='two\nlines'\ngreet() { echo \"hello $1\"; }\n")
	s := a.NewSession()

	turn := s.Run(patientExec("tool"), patientExec(`echo "$GREETING"`), patientExec("tool | cat"))
	turn.WantOutput(0, 0, "from the tool\n")
	turn.WantOutput(1, 0, "two\nlines\n")
	turn.WantOutput(2, 0, "from the tool\n")
	if logins := w.Read(w.Home + "/logins"); logins != "login\n" {
		t.Errorf("the profile should run once, got %q", logins)
	}
	harness.WantContains(t, "a function's output", s.Run(patientExec("greet you")).Output(0).Text, "hello you\n")
}

func TestTheUsersEnvironmentPolicyApplies(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		policy     string
		kept, gone []string
	}{
		"exclude": {`exclude = ["deploy_*"]` + "\nignore_default_excludes = false\nset = { DEPLOY_STAGE = \"test\" }",
			[]string{"COLOUR=red", "DEPLOY_STAGE=test", "PATH="}, []string{"DEPLOY_HOST", "DEPLOY_USER", "MY_TOKEN"}},
		"core": {`inherit = "core"`, []string{"HOME=", "PATH="}, []string{"COLOUR", "DEPLOY_HOST", "DEPLOY_USER", "MY_TOKEN"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := harness.NewWorkspace(t, harness.System)
			w.Env = append(w.Env, "DEPLOY_HOST=box", "MY_TOKEN=1", "COLOUR=red")
			w.Write(w.Home+"/.profile", w.Read(w.Home+"/.profile")+"export DEPLOY_USER=me\n")
			a := harness.Start(t, harness.Options{Workspace: w, Mode: "full-access", Config: scripted.Config{TOML: "[shell_environment_policy]\n" + c.policy}})
			env := "\n" + a.NewSession().Run(patientExec("env")).Output(0).Text
			for _, variable := range c.kept {
				harness.WantContains(t, "the environment", env, "\n"+variable)
			}
			for _, name := range c.gone {
				if strings.Contains(env, "\n"+name+"=") {
					t.Errorf("%s reached the command", name)
				}
			}
		})
	}
}
