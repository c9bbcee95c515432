package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestSessionOutlivesCodex(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		a := harness.Start(t, harness.Options{Model: model, Mode: "full-access", Args: wrappedCodex(t, `echo 'my last words' >&2; exec "$codex" "$@"`)})
		idle, running, asking, unprompted := a.NewSession(withServers(stdioServer(t, "tools", "orphan"))), a.NewSession(), a.NewSession(), a.NewSession()
		awaitServers(a, idle, 1)
		idle.Prompt("Remember the pelican.", inBackground("7007"))
		asking.SetMode("read-only")
		question := a.Hold(harness.On(harness.Question))
		inFlight := []*harness.Turn{running.Send("Remember the ocelot.", scripted.Exec("sleep 7008")), asking.Start(scripted.Exec("touch late"))}
		question.Await()
		a.Await("the commands", func() bool { return a.Workspace.Running("7007") && a.Workspace.Running("7008") })

		a.AppServer().Kill()
		for _, turn := range inFlight {
			_, err := turn.Wait()
			wantError(t, err, -32603, "Codex stopped (signal: killed)", "my last words")
			wantEqual(t, "the cut call's status", lastOf(t, turn.ToolCalls()).Status, "failed")
		}
		a.Await("all that the sessions held to be freed", func() bool {
			return len(a.Unreleased()) == 0 && !a.Workspace.Running("sleep") && !machineRuns(a, "orphan")
		})
		a.Answer(harness.AllowOnce)
		question.Release()

		wantAlive(t, a, idle, "Remember the pelican.")
		wantAlive(t, a, running, "Remember the ocelot.")
		wantAlive(t, a, unprompted)
		asking.Run()
		wantEqual(t, "the number of commands that a late answer started", len(a.Calls(harness.Create, "touch late")), 0)
	})
}

func TestSessionGoalIsPausedByACrash(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{})
	s, gate := a.NewSession(), scripted.NewGate()
	turn := s.Send("/goal Paint the fence", scripted.Text("One coat."), gate.Then())
	harness.AwaitClosed(t, "the goal's second turn", gate.Reached())
	a.AppServer().Kill()
	_, err := turn.Wait()
	wantError(t, err, -32603, "Codex stopped")
	asked := len(a.Model.Requests())
	harness.WantContains(t, "/goal", s.Prompt("/goal").Reply(), "paused", "Paint the fence")
	wantEqual(t, "the number of requests to the model", len(a.Model.Requests()), asked)
}

func TestSessionCrashLoopBacksOff(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Args: wrappedCodex(t, `echo >> starts; echo 'no such setting' >&2; exit 3`)})
	starts := func() int { return len(readOwnFile(t, filepath.Join(a.Machine.Dir, "starts"))) }
	for tries := 0; tries < 12; tries++ {
		err := tryNew(a)
		wantError(t, err, -32603, "exit status 3", "no such setting")
		if !strings.Contains(err.Error(), "try again in") {
			continue
		}
		before := starts()
		for range 20 {
			wantError(t, tryNew(a), -32603, "no such setting")
		}
		if after := starts(); after > before+1 {
			t.Errorf("20 more requests started Codex %d times", after-before)
		}
		return
	}
	t.Errorf("Codex was started %d times, and the agent never backed off", starts())
}

func TestSessionNoChildOutlivesTheAgent(t *testing.T) {
	t.Parallel()
	for name, end := range map[string]func(*harness.Agent){
		"closed input": (*harness.Agent).CloseStdin,
		"TERM":         func(a *harness.Agent) { a.Signal(syscall.SIGTERM) },
		"KILL":         func(a *harness.Agent) { a.Signal(os.Kill) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stubborn := wrappedCodex(t, `sleep 7013 >/dev/null 2>&1 & exec "$codex" "$@"`) // a helper that would never end by itself
			a := harness.Start(t, harness.Options{Model: scripted.CodeModel, Mode: "full-access", Args: append(stubborn, "--native-shell"), Visible: true})
			s := a.NewSession(withServers(stdioServer(t, "tools", "child")))
			awaitServers(a, s, 1)
			s.Run(inBackground("7009"))
			s.Start(scripted.Exec("trap '' TERM HUP; sleep 7010 & sleep 7011"))
			gate := scripted.NewGate()
			a.NewSession().Start(gate.Then())
			harness.AwaitClosed(t, "a request to the model", gate.Reached())
			a.Await("the commands", func() bool { return machineRuns(a, "7009") && machineRuns(a, "7010") && machineRuns(a, "7011") })

			end(a)
			if code := a.AwaitExit(); code != 0 && name != "KILL" {
				t.Errorf("the exit code is %d", code)
			}
			harness.Await(t, "every child to end", func() bool { return len(a.Machine.Processes()) == 0 })
		})
	}
}

func TestSessionEndFreesTheClientsTerminals(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access"})
	s := a.NewSession()
	s.Run(inBackground("7012"))
	a.Await("the command", func() bool { return a.Workspace.Running("7012") })
	a.Signal(syscall.SIGTERM)
	a.AwaitExit()
	a.Await("the terminals to be released", func() bool { return len(a.Unreleased()) == 0 && !a.Workspace.Running("7012") })
}
