package e2e

import (
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// cmdSoon is long enough that a running command has usually spoken. cmdFollow waits if it has not.
var cmdSoon = scripted.Yield(time.Second)

// cmdAtOnce is the shortest wait that Codex takes.
var cmdAtOnce = scripted.Yield(250 * time.Millisecond)

// cmdFollow has the model poll a command until it has printed want or has ended. With no want, only the end counts.
// It returns all that the model was told, from last on, and the final answer.
func cmdFollow(s *harness.Session, last scripted.Output, want string) (string, scripted.Output) {
	text := last.Text
	for polls := 0; last.SessionID != 0 && (want == "" || !strings.Contains(text, want)) && polls < 12; polls++ {
		last = s.Run(scripted.WriteStdin("", scripted.Session(last.SessionID), scripted.Yield(5*time.Second))).Output(0)
		text += last.Text
	}
	return text, last
}

// cmdTalk plays a step, and follows its command until that has printed want.
func cmdTalk(t *testing.T, s *harness.Session, step scripted.Step, want string) (string, scripted.Output) {
	t.Helper()
	text, last := cmdFollow(s, s.Run(step).Output(0), want)
	harness.WantContains(t, "the command's output", text, want)
	return text, last
}

// awaitFile is a script's way to wait for a file.
func awaitFile(name string) string { return "until [ -e " + name + " ]; do sleep 0.1; done; " }

func cmdWantServer(t *testing.T, s *harness.Session) {
	t.Helper()
	text, server := cmdTalk(t, s, scripted.Exec("trap 'echo interrupted; exit 9' INT; echo listening; "+awaitFile("request")+
		"echo served; touch response; while :; do sleep 0.1; done", cmdSoon), "listening\n")
	if server.SessionID == 0 {
		t.Fatalf("the server should still run: %+v", server)
	}
	s.Run(patientExec("touch request; "+awaitFile("response")+"echo answered")).WantOutput(0, 0, "answered\n")
	rest, last := cmdFollow(s, s.Run(scripted.WriteStdin("\x03", scripted.Session(server.SessionID), patiently)).Output(0), "")
	if text += rest; text != "listening\nserved\ninterrupted\n" || last.ExitCode != 9 {
		t.Errorf("the server printed %q and ended with %d", text, last.ExitCode)
	}
}

func cmdWantPrompt(t *testing.T, s *harness.Session) {
	t.Helper()
	cmdTalk(t, s, scripted.Exec(`printf 'Name? '; read -r name; echo "Hello, $name."; exit 4`, scripted.TTY(), cmdSoon), "Name? ")
	_, last := cmdTalk(t, s, scripted.WriteStdin("it's $me\n", patiently), "Hello, it's $me.")
	if _, last = cmdFollow(s, last, ""); last.ExitCode != 4 {
		t.Errorf("the prompt ended with %+v", last)
	}
}

func TestLongCommands(t *testing.T) {
	cmdEachPlace(t, func(t *testing.T, a *harness.Agent) {
		s := a.NewSession()
		cmdWantServer(t, s)
		cmdWantPrompt(t, s)

		// A script too long for one argument still leaves the input free.
		cmdTalk(t, s, scripted.Exec(strings.Repeat("# padding\n", 5000)+`echo ready; read -r word; echo "$word$word"`, scripted.TTY(), cmdSoon), "ready")
		cmdTalk(t, s, scripted.WriteStdin("ha\n", patiently), "haha")

		// Ctrl-C as a key.
		cmdTalk(t, s, scripted.Exec("echo waiting; exec sleep 7002", scripted.TTY(), cmdSoon), "waiting")
		if _, last := cmdFollow(s, s.Run(scripted.WriteStdin("\x03", patiently)).Output(0), ""); last.ExitCode != 130 {
			t.Errorf("after Ctrl-C: %+v", last)
		}

		// Each of these ends only if the other two run.
		meet := func(name string) scripted.Step {
			return patientExec("touch " + name + "; " + awaitFile("a") + awaitFile("b") + awaitFile("c") + "echo " + name)
		}
		other := a.NewSession().Send("Meet the others.", meet("c"))
		turn := s.Run(scripted.Together(meet("a"), meet("b")))
		turn.WantOutput(0, 0, "a\n")
		turn.WantOutput(1, 0, "b\n")
		other.Finish().WantOutput(0, 0, "c\n")

		// Closing the session ends what still runs.
		s.Run(scripted.Exec("sleep 7003; true", cmdAtOnce))
		a.Await("the command", func() bool { return cmdSleeps(a.Workspace.Processes(), "7003") > 0 })
		s.Close()
		a.Await("the command's end", func() bool { return !a.Workspace.Running("sleep 7003") })
	})
}

// cmdSleeps counts the sleep programs that were given this many seconds.
func cmdSleeps(processes []harness.Process, seconds string) (n int) {
	for _, p := range processes {
		if len(p.Args) >= 2 && p.Args[0] == "sleep" && p.Args[1] == seconds {
			n++
		}
	}
	return n
}

func TestAPythonREPL(t *testing.T) {
	t.Parallel()
	// A version manager's stand-in would need programs that the workspace lacks.
	python, err := exec.Command(testenv.Program(t, "python3"), "-c", "import sys; print(sys.executable, end='')").Output()
	if err != nil {
		t.Fatal(err)
	}
	// The terminal comes from script in the first, and from Python in the second.
	for name, tools := range map[string]harness.Toolbox{"system": harness.System, "dash": harness.Dash} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := harness.Start(t, harness.Options{Editor: harness.Zed, Tools: tools, Mode: "full-access"})
			a.Workspace.Install("python3", string(python))
			s := a.NewSession()
			// Without exec, dash would stay and end with 130 for the Ctrl-C.
			cmdTalk(t, s, scripted.Exec("exec python3 -q", scripted.TTY(), cmdSoon), ">>> ")
			cmdTalk(t, s, scripted.WriteStdin("import os; print(6 * 7, os.isatty(0))\n", cmdSoon), "42 True")
			cmdTalk(t, s, scripted.WriteStdin("import time; print('a' + 'sleep'); time.sleep(7004)\n", cmdSoon), "asleep")
			cmdTalk(t, s, scripted.WriteStdin("\x03", cmdSoon), "KeyboardInterrupt")
			if _, last := cmdFollow(s, s.Run(scripted.WriteStdin("exit(5)\n", patiently)).Output(0), ""); last.ExitCode != 5 {
				t.Errorf("Python ended with %+v", last)
			}
		})
	}
}
