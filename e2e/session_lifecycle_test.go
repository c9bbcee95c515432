package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func retitle(t *testing.T, a *harness.Agent, id acp.SessionId, title string) {
	t.Helper()
	_, err := a.Client.SetTitle(a.Context(), acp.UnstableSetSessionTitleRequest{SessionId: id, Title: title})
	must(t, err)
}

func TestSessionListAndTitles(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{})
	var old strings.Builder
	for i := range 120 {
		fmt.Fprintf(&old, `{"session_id":"old-%d","conversation_id":"","rollout_path":"","cwd":"/srv/%d","last_updated":%d}`+"\n", i, i%2, 1762074000+i)
	}
	writeOwnFile(t, filepath.Join(sessionDir(a), "manifest.jsonl"), old.String())
	first, second := a.NewSession(), a.NewSession()
	first.Prompt("Mend the build.")
	retitle(t, a, second.ID, "A \"named\" one")
	wantEqual(t, "the title that the client was told", sessionTitle(t, second.View), "A \"named\" one")

	here, _ := listAll(t, a, a.Workspace.Dir+"/")
	if len(here) != 2 || here[0].SessionId != second.ID || *here[0].Title != "A \"named\" one" || *here[1].Title != "Mend the build." || here[1].UpdatedAt == nil {
		t.Errorf("the project's sessions are %+v", here)
	}
	odd, pages := listAll(t, a, "/srv/1")
	if len(odd) != 60 || pages != 2 || odd[0].SessionId != "old-119" || odd[59].SessionId != "old-1" {
		t.Errorf("got %d sessions on %d pages: %+v", len(odd), pages, odd)
	}
	_, err := a.Client.ListSessions(a.Context(), acp.ListSessionsRequest{Cursor: new("nonsense")})
	wantError(t, err, -32602, "cursor")

	first.Close()
	retitle(t, a, first.ID, "Closed, then named")
	titles := savedTitles(t, a)
	wantEqual(t, "the number of sessions", len(titles), 122)
	wantEqual(t, "the closed session's title", titles[first.ID], "Closed, then named")
	a.ResumeSession(first.ID).Prompt("Go on.")
	wantEqual(t, "its title after another prompt", savedTitles(t, a)[first.ID], "Closed, then named")
}

func TestSessionCloseResumeForkDelete(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		dir := t.TempDir()
		a := harness.Start(t, harness.Options{Model: model, Mode: "full-access", Args: []string{"--session-persist", dir}})
		s := a.NewSession(withServers(stdioServer(t, "tools", "to-be-closed")))
		awaitServers(a, s, 1)
		thread := threadOf(s.Prompt("Remember the pelican.", inBackground("7003")))
		wantEqual(t, "whether the thread is loaded", threadLoaded(a, thread), true)
		running := s.Start(scripted.Exec("sleep 7004"))
		a.Await("the commands", func() bool { return a.Workspace.Running("7003") && a.Workspace.Running("7004") })

		s.Close()
		running.WaitFor(acp.StopReasonCancelled)
		wantEqual(t, "whether the closed thread is loaded", threadLoaded(a, thread), false)
		a.Await("all that the session held to be freed", func() bool {
			return len(a.Unreleased()) == 0 && !a.Workspace.Running("sleep") && !machineRuns(a, "to-be-closed")
		})
		_, err := s.Start().Wait()
		wantError(t, err, -32002, "no session")

		s = a.ResumeSession(s.ID, stdioServer(t, "tools", "sent-again"))
		wantEqual(t, "what a resume replays", s.UserText()+s.Reply(), "")
		harness.WantContains(t, "the server's answer", s.Run(scripted.Call("mcp__tools.who", struct{}{})).Output(0).Text, "sent-again stdio-secret")

		fork := s.Fork()
		s.Prompt("Remember the ocelot.")
		forked := wantAlive(t, a, fork, "Remember the pelican.")
		if strings.Contains(forked.Requests()[0].Text(), "ocelot") || threadOf(forked) == thread {
			t.Error("the fork shares its parent's conversation")
		}
		harness.WantContains(t, "read_file's answer in the fork", fork.Run(scripted.ReadFile("absent")).Output(0).Text, "absent")

		// A fork that is never prompted stands alone too, and here its parent is closed.
		fork.Close()
		grandchild := fork.Fork()
		grandchild.Close()
		must(t, tryDelete(a, s.ID))
		must(t, tryDelete(a, fork.ID))
		must(t, tryDelete(a, s.ID)) // ACP asks for silence
		wantError(t, tryLoad(a, s.ID), -32002)
		b := a.Restart(func(o *harness.Options) { o.Machine = nil })
		loaded := b.LoadSession(grandchild.ID)
		harness.WantContains(t, "the fork's replay", loaded.UserText(), "Remember the pelican.")
		wantAlive(t, b, loaded, "Remember the pelican.")
		a = b.Restart(func(o *harness.Options) { o.Machine = a.Machine })
		must(t, tryDelete(a, grandchild.ID))
		a.Stop()

		for _, place := range []string{dir, a.Machine.CodexHome} {
			wantNoTrace(t, place, "pelican", "ocelot", string(s.ID))
		}
	})
}

func TestSessionWithoutPersistence(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access", Args: []string{"--no-session-persist", "--max-active-sessions", "1"}})
	s := a.NewSession()
	thread := threadOf(s.Prompt("Remember the pelican."))
	a.NewSession().Run()
	a.Await("the eviction", func() bool { return !threadLoaded(a, thread) })
	wantAlive(t, a, s, "Remember the pelican.")
	harness.WantContains(t, "the replay", a.LoadSession(s.ID).UserText(), "Remember the pelican.")
	s.Close()
	wantError(t, tryLoad(a, s.ID), -32002)
	a.Stop()
	for _, name := range []string{"manifest.jsonl", "acp"} {
		if _, err := os.Stat(filepath.Join(sessionDir(a), name)); err == nil {
			t.Errorf("%s was written", name)
		}
	}
}
