package e2e

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// whereAmI prints the command's folder, and a word more if it runs on the agent's machine.
const whereAmI = "pwd; printenv " + harness.Canary + " || true"

// inBackground starts a command that outlasts its turn. Its command line has mark.
func inBackground(mark string) scripted.Step {
	return scripted.Exec("sleep "+mark, scripted.Yield(250*time.Millisecond))
}

// wantAlive plays a turn, which must run in the project, with a model that remembers each of past.
func wantAlive(t *testing.T, a *harness.Agent, s *harness.Session, past ...string) *harness.Turn {
	t.Helper()
	turn := s.Run(scripted.Exec(whereAmI))
	turn.WantOutput(0, 0, a.Workspace.Dir+"\n")
	harness.WantContains(t, "what the model remembers", turn.Requests()[0].Text(), past...)
	return turn
}

func tryLoad(a *harness.Agent, id acp.SessionId) error {
	_, err := a.Client.LoadSession(a.Context(), acp.LoadSessionRequest{SessionId: id, Cwd: a.Workspace.Dir})
	return err
}

func tryNew(a *harness.Agent) error {
	_, err := a.Client.NewSession(a.Context(), acp.NewSessionRequest{Cwd: a.Workspace.Dir})
	return err
}

func tryDelete(a *harness.Agent, id acp.SessionId) error {
	_, err := a.Client.DeleteSession(a.Context(), acp.DeleteSessionRequest{SessionId: id})
	return err
}

// listAll returns every page of a folder's sessions, or of all if cwd is empty.
func listAll(t *testing.T, a *harness.Agent, cwd string) (all []acp.SessionInfo, pages int) {
	t.Helper()
	req := acp.ListSessionsRequest{}
	if cwd != "" {
		req.Cwd = &cwd
	}
	for {
		page, err := a.Client.ListSessions(a.Context(), req)
		must(t, err)
		if all, pages, req.Cursor = append(all, page.Sessions...), pages+1, page.NextCursor; req.Cursor == nil {
			return all, pages
		}
	}
}

// savedTitles returns the titles of all saved sessions.
func savedTitles(t *testing.T, a *harness.Agent) map[acp.SessionId]string {
	t.Helper()
	all, _ := listAll(t, a, "")
	titles := map[acp.SessionId]string{}
	for _, info := range all {
		if titles[info.SessionId] = ""; info.Title != nil {
			titles[info.SessionId] = *info.Title
		}
	}
	return titles
}

func sessionDir(a *harness.Agent) string { return filepath.Join(a.Machine.CodexHome, "sessions") }

func readOwnFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

// tracesOf returns the files under dir whose names or bytes have any of words.
func tracesOf(t *testing.T, dir string, words ...string) (paths []string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		data, err := os.ReadFile(path)
		if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(path, word) || bytes.Contains(data, []byte(word)) }) {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func threadOf(turn *harness.Turn) string { return turn.Requests()[0].ThreadID() }

// threadLoaded reports whether Codex has a thread loaded, which it shows by holding the transcript open.
func threadLoaded(a *harness.Agent, thread string) bool {
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", a.AppServer().PID))
	return slices.ContainsFunc(open, func(link string) bool {
		path, _ := os.Readlink(link) // it may have been closed
		return strings.HasSuffix(path, thread+".jsonl")
	})
}

// machineRuns reports whether a process on the agent's machine has word in its command line.
func machineRuns(a *harness.Agent, word string) bool {
	return slices.ContainsFunc(a.Machine.Processes(), func(p harness.Process) bool { return slices.Contains(p.Args, word) })
}

// wrappedCodex returns the flags for a Codex behind a shell script, in which $codex is the real one.
func wrappedCodex(t *testing.T, script string) []string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "codex")
	writeOwnFile(t, path+".txt", "#!/bin/sh\ncodex=$CODEX_PATH\n"+script+"\n")
	// A file that this process has written may still be open in one of its forks, and could then not be run.
	must(t, exec.Command("cp", path+".txt", path).Run())
	return []string{"--codex", path}
}
