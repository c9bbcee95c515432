package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

func sessRetitle(t *testing.T, a *harness.Agent, id acp.SessionId, title string) {
	t.Helper()
	_, err := a.Client.SetTitle(a.Context(), acp.UnstableSetSessionTitleRequest{SessionId: id, Title: title})
	featMust(t, err)
}

func TestSessionListAndTitles(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{})
	var old strings.Builder
	for i := range 120 {
		fmt.Fprintf(&old, `{"session_id":"old-%d","conversation_id":"","rollout_path":"","cwd":"/srv/%d","last_updated":%d}`+"\n", i, i%2, 1762074000+i)
	}
	featWrite(t, filepath.Join(sessHome(a), "manifest.jsonl"), old.String())
	first, second := a.NewSession(), a.NewSession()
	first.Prompt("Mend the build.")
	sessRetitle(t, a, second.ID, "A \"named\" one")
	featEqual(t, "the title that the client was told", featTitle(t, second.View), "A \"named\" one")

	here, _ := sessList(t, a, a.Workspace.Dir+"/")
	if len(here) != 2 || here[0].SessionId != second.ID || *here[0].Title != "A \"named\" one" || *here[1].Title != "Mend the build." || here[1].UpdatedAt == nil {
		t.Errorf("the project's sessions are %+v", here)
	}
	odd, pages := sessList(t, a, "/srv/1")
	if len(odd) != 60 || pages != 2 || odd[0].SessionId != "old-119" || odd[59].SessionId != "old-1" {
		t.Errorf("got %d sessions on %d pages: %+v", len(odd), pages, odd)
	}
	_, err := a.Client.ListSessions(a.Context(), acp.ListSessionsRequest{Cursor: new("nonsense")})
	featWantError(t, err, -32602, "cursor")

	first.Close()
	sessRetitle(t, a, first.ID, "Closed, then named")
	titles := sessTitles(t, a)
	featEqual(t, "the number of sessions", len(titles), 122)
	featEqual(t, "the closed session's title", titles[first.ID], "Closed, then named")
	a.ResumeSession(first.ID).Prompt("Go on.")
	featEqual(t, "its title after another prompt", sessTitles(t, a)[first.ID], "Closed, then named")
}

func TestSessionCloseResumeForkDelete(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		dir := t.TempDir()
		a := harness.Start(t, harness.Options{Model: model, Mode: "full-access", Args: []string{"--session-persist", dir}})
		s := a.NewSession(featWith(featStdio(t, "tools", "to-be-closed")))
		featConnected(a, s, 1)
		thread := sessThread(s.Prompt("Remember the pelican.", sessBackground("7003")))
		featEqual(t, "whether the thread is loaded", sessLoaded(a, thread), true)
		running := s.Start(scripted.Exec("sleep 7004"))
		a.Await("the commands", func() bool { return a.Workspace.Running("7003") && a.Workspace.Running("7004") })

		s.Close()
		running.WaitFor(acp.StopReasonCancelled)
		featEqual(t, "whether the closed thread is loaded", sessLoaded(a, thread), false)
		a.Await("all that the session held to be freed", func() bool {
			return len(a.Unreleased()) == 0 && !a.Workspace.Running("sleep") && !sessRuns(a, "to-be-closed")
		})
		_, err := s.Start().Wait()
		featWantError(t, err, -32002, "no session")

		s = a.ResumeSession(s.ID, featStdio(t, "tools", "sent-again"))
		featEqual(t, "what a resume replays", s.UserText()+s.Reply(), "")
		harness.WantContains(t, "the server's answer", s.Run(scripted.Call("mcp__tools.who", struct{}{})).Output(0).Text, "sent-again stdio-secret")

		fork := s.Fork()
		s.Prompt("Remember the ocelot.")
		forked := sessWantAlive(t, a, fork, "Remember the pelican.")
		if strings.Contains(forked.Requests()[0].Text(), "ocelot") || sessThread(forked) == thread {
			t.Error("the fork shares its parent's conversation")
		}
		harness.WantContains(t, "read_file's answer in the fork", fork.Run(scripted.ReadFile("absent")).Output(0).Text, "absent")

		// A fork that is never prompted stands alone too, and here its parent is closed.
		fork.Close()
		grandchild := fork.Fork()
		grandchild.Close()
		featMust(t, sessDelete(a, s.ID))
		featMust(t, sessDelete(a, fork.ID))
		featMust(t, sessDelete(a, s.ID)) // ACP asks for silence
		featWantError(t, sessLoad(a, s.ID), -32002)
		b := a.Restart(func(o *harness.Options) { o.Machine = nil })
		loaded := b.LoadSession(grandchild.ID)
		harness.WantContains(t, "the fork's replay", loaded.UserText(), "Remember the pelican.")
		sessWantAlive(t, b, loaded, "Remember the pelican.")
		a = b.Restart(func(o *harness.Options) { o.Machine = a.Machine })
		featMust(t, sessDelete(a, grandchild.ID))
		a.Stop()

		for _, place := range []string{dir, a.Machine.CodexHome} {
			sessWantNoTrace(t, place, "pelican", "ocelot", string(s.ID))
		}
	})
}

func TestSessionDeleteTakesSubagents(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Model: scripted.CodeModel, Mode: "full-access"})
	s, kept := a.NewSession(), a.NewSession()
	helper := a.Model.Script("Find the walrus.", scripted.Text("Found."))
	s.Run(scripted.Spawn("finder", "Find the walrus."), scripted.WaitAgent())
	s.Prompt("/review the walrus", scripted.Text("No findings."))
	kept.Prompt("/review the heron", scripted.Text("No findings."))
	child := helper.Requests()[0].ThreadID()
	s.Close()
	featEqual(t, "whether the subagent is loaded", sessLoaded(a, child), false)
	featMust(t, sessDelete(a, s.ID))
	a.Stop()
	sessWantNoTrace(t, a.Machine.CodexHome, "walrus", string(s.ID))
	sessWantNoTrace(t, sessHome(a), child)
	others := slices.DeleteFunc(sessTraces(t, sessHome(a), "the heron"), func(path string) bool { return !strings.Contains(path, "rollout-") })
	featEqual(t, "the number of transcripts of the other session and its review", len(others), 2)
}

// sessWantNoTrace looks for words in files, and in the rows of Codex's databases. SQLite does not wipe the pages that it frees.
func sessWantNoTrace(t *testing.T, dir string, words ...string) {
	t.Helper()
	const dump = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).iterdump(), sep='\\n')"
	for _, path := range sessTraces(t, dir, words...) {
		name, _, isDatabase := strings.Cut(path, ".sqlite")
		if !isDatabase {
			t.Errorf("%s has one of %q", path, words)
			continue
		}
		rows, err := exec.Command(testenv.Program(t, "python3"), "-c", dump, name+".sqlite").Output()
		featMust(t, err)
		for row := range strings.Lines(string(rows)) {
			if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(row, word) }) {
				t.Errorf("%s has one of %q: %.300s", path, words, row)
			}
		}
	}
}

func TestSessionWithoutPersistence(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access", Args: []string{"--no-session-persist", "--max-active-sessions", "1"}})
	s := a.NewSession()
	thread := sessThread(s.Prompt("Remember the pelican."))
	a.NewSession().Run()
	a.Await("the eviction", func() bool { return !sessLoaded(a, thread) })
	sessWantAlive(t, a, s, "Remember the pelican.")
	harness.WantContains(t, "the replay", a.LoadSession(s.ID).UserText(), "Remember the pelican.")
	s.Close()
	featWantError(t, sessLoad(a, s.ID), -32002)
	a.Stop()
	for _, name := range []string{"manifest.jsonl", "acp"} {
		if _, err := os.Stat(filepath.Join(sessHome(a), name)); err == nil {
			t.Errorf("%s was written", name)
		}
	}
}
