package e2e

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestSessionEviction(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		opts := harness.Options{Model: model, Env: []string{"COCALC_ACP_MAX_SESSIONS=2"}}
		if model == scripted.CodeModel {
			opts.Env = []string{"CODEX_MAX_ACTIVE_SESSIONS=2", "COCALC_ACP_MAX_SESSIONS=9"}
		}
		a := harness.Start(t, opts)
		open := func(first ...scripted.Step) (*harness.Session, string) {
			s := a.NewSession()
			s.SetMode("full-access")
			return s, threadOf(s.Run(first...))
		}
		awaitLoaded := func(what string, want map[string]bool) {
			t.Helper()
			a.Await(what, func() bool {
				for thread, loaded := range want {
					if threadLoaded(a, thread) != loaded {
						return false
					}
				}
				return true
			})
		}
		older, olderThread := open()
		slow := stdioServer(t, "tools", "to-be-evicted") // as one that npx starts
		slow.Stdio.Command, slow.Stdio.Args = "sh", append([]string{"-c", `sleep 1.5; exec "$0" "$@"`, slow.Stdio.Command}, slow.Stdio.Args...)
		unused := a.NewSession(withServers(slow))
		unused.SetMode("full-access")
		unused.SetOption("reasoning_effort", "high")
		awaitServers(a, unused, 1)
		unusedThread := threadOf(unused.Prompt("Remember the pelican."))
		older.Run()
		background, backgroundThread := open(inBackground("7005"))
		awaitLoaded("the least recently used to go", map[string]bool{unusedThread: false, olderThread: true, backgroundThread: true})
		a.Await("its MCP server to end", func() bool { return !machineRuns(a, "to-be-evicted") })

		// Two sessions at work fill the cap. Neither goes, though both are older than the third.
		gate := scripted.NewGate()
		held := older.Start(gate.Then(scripted.Exec(whereAmI)))
		harness.AwaitClosed(t, "the held turn", gate.Reached())
		back := wantAlive(t, a, unused, "Remember the pelican.")
		wantEqual(t, "the effort", back.Requests()[0].Reasoning.Effort, "high")
		wantEqual(t, "what the user was told", back.UserText()+back.Reply(), scripted.Done)
		harness.WantContains(t, "the tools", strings.Join(back.Requests()[0].Tools(), " "), "read_file")
		awaitLoaded("the only idle one to go", map[string]bool{unusedThread: false, olderThread: true, backgroundThread: true})
		harness.WantContains(t, "the server's answer", unused.Run(scripted.Call("mcp__tools.who", struct{}{})).Output(0).Text, "to-be-evicted")
		wantEqual(t, "whether the background command runs", a.Workspace.Running("7005"), true)
		gate.Open()
		held.Finish().WantOutput(0, 0, a.Workspace.Dir+"\n")
		background.Close()
	})
}

func TestSessionCapMustBeANumber(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t, scripted.Config{})
	for _, bad := range []string{"--max-active-sessions=-1", "--max-active-sessions=many", "CODEX_MAX_ACTIVE_SESSIONS=1.5", "COCALC_ACP_MAX_SESSIONS=ten"} {
		cmd := m.Command(harness.Binary(t), bad)
		if !strings.HasPrefix(bad, "-") {
			cmd.Args, cmd.Env = cmd.Args[:1], append(cmd.Env, bad)
		}
		out, err := cmd.CombinedOutput()
		if name, _, _ := strings.Cut(bad, "="); err == nil || !strings.Contains(string(out), name) {
			t.Errorf("%s gave %v and %q", bad, err, out)
		}
	}
}

// Codex never forgets an environment's id, so ids go from session to session, while transcripts keep naming the old ones.
func TestSessionWorkNeverReachesAnothersWorkspace(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{
		Model: scripted.CodeModel, Mode: "full-access", Args: []string{"--max-active-sessions", "2"},
		Files: harness.Files{"first/AGENTS.md": "Rules of the first.\n", "second/AGENTS.md": "Rules of the second.\n"},
	})
	open := func(dir string) *harness.Session {
		return a.NewSession(func(r *acp.NewSessionRequest) { r.Cwd = a.Workspace.Path(dir) })
	}
	first := open("first")
	a.Model.Script("Stand by.", scripted.Text("Standing by."))
	thread := threadOf(first.Run(scripted.Spawn("helper", "Stand by."), scripted.WaitAgent()))
	first.Close()

	second := open("second") // takes over the first one's id, and keeps it
	secondThread := threadOf(second.Run(inBackground("7006")))
	wantEqual(t, "the second session's environment", environmentOf(t, a, secondThread), environmentOf(t, a, thread))
	_, err := a.Client.ResumeSession(a.Context(), acp.ResumeSessionRequest{SessionId: first.ID, Cwd: a.Workspace.Path("first")})
	must(t, err)

	for _, name := range []string{"resumed", "evicted"} {
		work := func(who string) []scripted.Step {
			return []scripted.Step{scripted.Exec("pwd # of the first"), scripted.Patch("*** Add File: " + who + "-" + name + "\n+text"), scripted.Text("Worked.")}
		}
		helper := a.Model.Script("Work when "+name, work("helper")...)
		wake := scripted.Call("collaboration.followup_task", map[string]string{"target": "helper", "message": "Work when " + name})
		turn := first.Run(append([]scripted.Step{wake, scripted.WaitAgent()}, work("main")...)...)
		for _, asked := range append(helper.Requests(), turn.Requests()...) {
			if strings.Contains(asked.Text(), "Rules of the second.") {
				t.Errorf("when %s, the model was given the other session's instructions", name)
			}
		}
		if !a.Workspace.Exists("first/helper-"+name) || !a.Workspace.Exists("first/main-"+name) {
			t.Fatalf("when %s, work was not done: %v, %v", name, turn.Outputs(), helper.Outputs())
		}
		open(".").Run()
		a.Await("the eviction", func() bool { return !threadLoaded(a, thread) && !threadLoaded(a, helper.Requests()[0].ThreadID()) })
	}
	wantEqual(t, "the number of commands under the first session's name", len(first.Calls(harness.Create, "of the first")), 4)
	wantEqual(t, "the number of its calls under other names", len(a.Calls("", "/project/first"))-len(first.Calls("", "/project/first")), 0)
}

func TestSessionThatCodexKeepsLoadedKeepsItsEnvironmentID(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access", Args: rewritingCodex(t, "s|thread/unsubscribe|renamed|", "")})
	stuck := a.NewSession()
	thread := threadOf(stuck.Run())
	stuck.Close()
	if next := threadOf(a.NewSession().Run()); environmentOf(t, a, next) == environmentOf(t, a, thread) {
		t.Error("a thread that is still loaded shares its environment with another session")
	}
	wantAlive(t, a, a.ResumeSession(stuck.ID))
}

// environmentOf returns the first environment that a thread's transcript names.
func environmentOf(t *testing.T, a *harness.Agent, thread string) string {
	t.Helper()
	paths, _ := filepath.Glob(filepath.Join(sessionDir(a), "*/*/*/*"+thread+".jsonl"))
	return lastOf(t, regexp.MustCompile(`"(workspace-\d+)"`).FindStringSubmatch(readOwnFile(t, lastOf(t, paths))))
}
