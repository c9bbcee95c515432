package e2e

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/coder/acp-go-sdk"
	"golang.org/x/sync/errgroup"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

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
	wantEqual(t, "whether the subagent is loaded", threadLoaded(a, child), false)
	must(t, tryDelete(a, s.ID))
	a.Stop()
	wantNoTrace(t, a.Machine.CodexHome, "walrus", string(s.ID))
	wantNoTrace(t, sessionDir(a), child)
	others := slices.DeleteFunc(tracesOf(t, sessionDir(a), "the heron"), func(path string) bool { return !strings.Contains(path, "rollout-") })
	wantEqual(t, "the number of transcripts of the other session and its review", len(others), 2)
}

func TestSessionDeletesBorrowASecondCodex(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access"})
	kept, gate := a.NewSession(), scripted.NewGate()
	held := kept.Start(gate.Then(scripted.Exec(whereAmI)))
	harness.AwaitClosed(t, "the held turn", gate.Reached())
	first := a.AppServer()
	for range 2 {
		var ids []acp.SessionId
		for range 3 {
			s := a.NewSession()
			s.Prompt("Remember the pelican.")
			ids = append(ids, s.ID)
		}
		var deleting errgroup.Group
		for _, id := range ids {
			deleting.Go(func() error { return tryDelete(a, id) })
		}
		must(t, deleting.Wait())
		a.Await("the second Codex to end", func() bool {
			return !slices.ContainsFunc(a.AppServers(), func(p harness.Process) bool { return p.PID != first.PID })
		})
	}
	gate.Open()
	held.Finish().WantOutput(0, 0, a.Workspace.Dir+"\n")

	must(t, tryDelete(a, kept.ID))
	a.Stop()
	harness.Await(t, "every child to end", func() bool { return len(a.Machine.Processes()) == 0 })
	wantNoTrace(t, a.Machine.CodexHome, "pelican")
}

// The log is what makes a busy Codex grow.
func TestSessionCodexWritesItsDiagnosticLogOnlyIfAsked(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Model: scripted.CodeModel, Mode: "full-access"})
	logs := func() []string {
		found, _ := filepath.Glob(filepath.Join(a.Machine.CodexHome, "logs_*.sqlite*"))
		return found
	}
	s := a.NewSession()
	thread := threadOf(wantAlive(t, a, s))
	wantEqual(t, "the log's files", strings.Join(logs(), " "), "")

	a = a.Restart(func(o *harness.Options) { o.Args = []string{"-c", "log_dir=" + a.Machine.CodexHome} })
	s = a.ResumeSession(s.ID)
	wantAlive(t, a, s)
	a.Await("the thread to be logged", func() bool {
		return slices.ContainsFunc(logs(), func(path string) bool {
			data, _ := os.ReadFile(path) // SQLite's files come and go
			return strings.Contains(string(data), thread)
		})
	})

	a = a.Restart(func(o *harness.Options) { o.Args = nil })
	must(t, tryDelete(a, s.ID))
	a.Stop()
	rows := fromDatabase(t, logs()[0], `execute("SELECT count(*) FROM logs WHERE thread_id = '`+thread+`'").fetchone()`)
	wantEqual(t, "the number of the deleted thread's rows in the log", rows, "0")
}

func TestSessionDeleteThatCodexRefusesIsReported(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access", Args: []string{"-c", "log_dir=" + os.DevNull}})
	s := a.NewSession()
	s.Prompt("Remember the pelican.")
	wantError(t, tryDelete(a, s.ID), -32603, os.DevNull, "delete the session again")
	wantEqual(t, "the number of sessions", len(savedTitles(t, a)), 1)

	a = a.Restart(func(o *harness.Options) { o.Args = nil })
	must(t, tryDelete(a, s.ID))
	a.Stop()
	wantNoTrace(t, a.Machine.CodexHome, "pelican")
}

func TestSessionDeleteMakesRoomOnAFullDisk(t *testing.T) {
	t.Parallel()
	if !harness.CanHide() {
		t.Skip("a small disk needs a mount namespace")
	}
	const onSmallDisk = `cp "$CODEX_HOME/config.toml" . && mount -t tmpfs -o size=32m small "$CODEX_HOME" && cp config.toml "$CODEX_HOME" && exec "$0" "$@"`
	a := harness.Start(t, harness.Options{Command: []string{"sh", "-c", onSmallDisk, harness.Binary(t)}})
	s := a.NewSession()
	s.Run(scripted.Text(strings.Repeat("A long reply. ", 1<<16)))
	s.Close()
	home := fmt.Sprintf("/proc/%d/root%s", a.PID(), a.Machine.CodexHome)
	if err := os.WriteFile(filepath.Join(home, "ballast"), make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	must(t, tryDelete(a, s.ID))
	wantEqual(t, "the number of sessions", len(savedTitles(t, a)), 0)
	wantNoTrace(t, filepath.Join(home, "sessions"), "A long reply.")
}

func TestSessionWithADamagedTranscriptCanBeDeleted(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Model: scripted.CodeModel})
	for name, damage := range map[string]func(text string) string{
		"empty":    func(string) string { return "" },
		"headless": func(text string) string { return text[100:] },
		"torn":     func(text string) string { return text[:len(text)-20] },
		"zeroed":   func(text string) string { return strings.Repeat("\x00", 4096) + text[4096:] },
	} {
		s := a.NewSession()
		a.Model.Script("Find the pelican when "+name, scripted.Text("Found."))
		s.Run(scripted.Spawn("finder", "Find the pelican when "+name), scripted.WaitAgent())
		s.Prompt("/review the pelican", scripted.Text("No findings."))
		s.Close()
		paths, _ := filepath.Glob(filepath.Join(sessionDir(a), "*/*/*/rollout-*.jsonl"))
		wantEqual(t, "the number of transcripts", len(paths), 3)
		for _, path := range paths[:2] { // the session's own, and its subagent's
			must(t, os.WriteFile(path, []byte(damage(readOwnFile(t, path))), 0o600))
		}
		if err := tryDelete(a, s.ID); err != nil {
			t.Errorf("with a transcript that is %s: %v", name, err)
		}
	}
	a.Stop()
	wantNoTrace(t, a.Machine.CodexHome, "pelican")
}

// wantNoTrace looks for words in files, and in the rows of Codex's databases. SQLite does not wipe the pages that it frees.
func wantNoTrace(t *testing.T, dir string, words ...string) {
	t.Helper()
	for _, path := range tracesOf(t, dir, words...) {
		name, _, isDatabase := strings.Cut(path, ".sqlite")
		if !isDatabase {
			t.Errorf("%s has one of %q", path, words)
			continue
		}
		for row := range strings.Lines(fromDatabase(t, name+".sqlite", "iterdump()")) {
			if slices.ContainsFunc(words, func(word string) bool { return strings.Contains(row, word) }) {
				t.Errorf("%s has one of %q: %.300s", path, words, row)
			}
		}
	}
}

// fromDatabase returns what a call on Python's connection to a database yields, one item a line.
func fromDatabase(t *testing.T, database, call string) string {
	t.Helper()
	program := "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1])." + call + `, sep='\n', end='')`
	items, err := exec.Command(testenv.Program(t, "python3"), "-c", program, database).Output()
	must(t, err)
	return string(items)
}
