//go:build unix

package e2e

import (
	"encoding/json"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestCLIRunShowsTheWork(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		u := cliStart(t, scripted.Config{Model: model}).with("OPENAI_API_KEY=sk-private")
		u.project.Write("my app/a.txt", "one\r\ntwo\r\n")
		gate := scripted.NewGate()
		script := u.Model.Script("-x marks it",
			scripted.Exec(`echo "key=$OPENAI_API_KEY"; seq 1000; exit 7`),
			scripted.Patch("*** Update File: a.txt\n@@\n one\n-two\n+2\n"),
			scripted.Together(scripted.Text("First half."), gate.Then(scripted.Text("Second half."))),
		)
		p := u.start("", "run", "--mode=full-access", "--cwd=my app", "--", "-x marks it")
		p.sees("First half.")
		gate.Open()
		p.exits(0)

		harness.WantContains(t, "the output", p.stdout, "my app · "+model, "full-access",
			"$ echo \"key=$OPENAI_API_KEY\"; seq 1000; exit 7\n  │ key=\n  │ 1\n", "981 more lines", "│ 1000\n  exit code 7\n",
			"• Edit a.txt", "   one\n  -two\n  +2\n", "Second half.\n")
		wantNone(t, "output that is no terminal", p.stdout+p.err, "\x1b", "\r", "Working")
		u.project.WantFiles(harness.Files{"my app/a.txt": "one\r\n2\r\n"})
		if out := script.Outputs()[0]; out.ExitCode != 7 {
			t.Errorf("the model was told %+v", out)
		}
	})
}

func TestCLIRunWithANativeShell(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	u.Model.Script("go", scripted.Patch("*** Add File: a.txt\n+made here\n"), scripted.Exec("rev a.txt >b.txt; cat b.txt"))
	p := u.run(0, "--native-shell", "--mode=full-access", "run", "go")
	harness.WantContains(t, "the output", p.stdout, "+made here", "│ ereh edam")
}

func TestCLIWithNoTerminalTheAnswerIsNo(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	steps := []scripted.Step{scripted.Patch("*** Add File: a.txt\n+one\n"), scripted.Text("I could ", "not.")}
	u.Model.Script("add it", steps...)
	p := u.start("y\ny\n", "run", "--mode=read-only", "add it").exits(4)
	harness.WantContains(t, "the output", p.stdout, "Edit a.txt", "Not allowed", "no terminal", "I could not.")
	harness.WantContains(t, "the error", p.err, "--mode")

	script := u.Model.Script("from a pipe", steps...)
	events := u.start("\ufefffrom a pipe\nin two lines\n", "run", "--mode=read-only", "--json").exits(4).events()
	harness.WantContains(t, "the prompt", script.Requests()[0].Text(), "from a pipe\nin two lines")
	first, last := events[0], events[len(events)-1]
	if first.Type != "session" || first.Cwd != u.project.Dir || first.Mode != "read-only" || first.SessionID == "" {
		t.Errorf("the first line is %+v", first)
	}
	if last.SessionID != first.SessionID || last.StopReason != "end_turn" || last.Text != "I could not." || last.ExitCode != 4 {
		t.Errorf("the last line is %+v", last)
	}
	if !slices.Contains(events, cliEvent{Type: "question", By: "nobody"}) ||
		!slices.ContainsFunc(events, func(e cliEvent) bool { return e.Update.SessionUpdate == "tool_call" }) {
		t.Error("want a tool call and a question that nobody answered")
	}
	u.project.WantFiles(nil)
}

func TestCLIExitCodes(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	u.project.Write("file", "")
	u.Model.Script("break", scripted.HTTPError(400, "bad_request", "out of \x1b[2Jorder"))
	u.Model.Script("overflow", scripted.StreamError("context_length_exceeded", "too long"))
	for _, c := range []struct {
		code int
		want string
		args []string
	}{
		{1, "out of", []string{"break"}},
		{5, "max_tokens", []string{"overflow"}},
		{3, "codex-acp-remote login", []string{"-c", "model_providers.scripted.requires_openai_auth=true", "hi"}},
		{1, "no such file", []string{"--cwd=absent", "hi"}},
		{1, "not a folder", []string{"--cwd=file", "hi"}},
		{1, "npm install", []string{"--codex=absent", "hi"}},
		{1, `no session "typo"`, []string{"--resume", "typo"}},
		{1, "no session is saved for /", []string{"--cwd=/", "--resume", "go on"}},
		{2, "there is no prompt", nil},
	} {
		stdin := map[bool]string{true: "hi"}[slices.Contains(c.args, "typo")]
		p := u.start(stdin, append([]string{"run", "--json"}, c.args...)...).exits(c.code)
		if result := p.result(); result.ExitCode != c.code || !strings.Contains(result.Error, c.want) {
			t.Errorf("%q: the result is %+v, want %q", c.args, result, c.want)
		}
		harness.WantContains(t, "the error", p.err, c.want)
		wantNone(t, "the output", p.stdout+p.err, "\x1b")
	}
	harness.WantContains(t, "the error", u.start(strings.Repeat("x", 5<<20), "run").exits(2).err, "longer than 4 MiB")
}

func TestCLIRunStopsItsCommands(t *testing.T) {
	t.Parallel()
	for name, stop := range map[string]os.Signal{"interrupt": os.Interrupt, "terminate": syscall.SIGTERM, "closed output": nil} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			u := cliStart(t, scripted.Config{})
			u.Model.Script("wait", scripted.Exec("seq 12 | while read n; do echo begun; sleep 1; done; sleep 600"), scripted.NewGate().Then())
			if stop == nil { // as under `| head -1`
				cmd := u.Command("sh", "-c", `{ "$@"; echo "code $?" >&2; } | head -1`, "sh", harness.Binary(t), "run", "--mode=full-access", "wait")
				out, err := cmd.CombinedOutput()
				must(t, err)
				harness.WantContains(t, "the error", string(out), "cannot write the output", "code 1")
			} else {
				p := u.start("", "run", "--mode=full-access", "wait").sees("│ begun")
				must(t, p.cmd.Process.Signal(stop))
				p.exits(130)
			}
			harness.Await(t, "Codex and the command to end", func() bool { return len(u.Processes()) == 0 })
		})
	}
}

func TestCLIResumeAndSessions(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	list := func(args ...string) (ids []string) {
		var infos []struct{ SessionID string }
		must(t, json.Unmarshal([]byte(u.with("CODEX_PATH=absent").run(0, append([]string{"sessions", "--json"}, args...)...).stdout), &infos))
		for _, info := range infos {
			ids = append(ids, info.SessionID)
		}
		return ids
	}
	harness.WantContains(t, "an empty list", u.run(0, "sessions").stdout, "No sessions")
	here := u.run(0, "run", "--json", "--mode=full-access", "Remember \u202ewalnut").result().SessionID
	there := u.run(0, "run", "--json", "--cwd", u.project.Outside, "Remember pecan").result().SessionID

	script := u.Model.Script("Which nut", scripted.Text("That one."))
	if got := u.run(0, "run", "--json", "--mode=read-only", "--resume", "Which nut?").events()[0]; got.SessionID != here || got.Mode != "read-only" {
		t.Errorf("--resume opened %+v, want this folder's session in the mode that was asked for", got)
	}
	harness.WantContains(t, "what the model was sent", script.Requests()[0].Text(), "walnut")
	if got := u.run(0, "run", "--json", "--resume", there, "again").events()[0]; got.SessionID != there || got.Cwd != u.project.Outside {
		t.Errorf("--resume ID opened %+v, want that session in its own folder", got)
	}
	if got := u.run(0, "run", "--json", "--resume", "--", "again").events()[0]; got.SessionID != here || got.Mode != "read-only" {
		t.Errorf("--resume -- WORD opened %+v, want this folder's session in its saved mode", got)
	}

	table := u.run(0, "sessions").stdout
	harness.WantContains(t, "the list", table, here, there, u.project.Outside, "Remember pecan")
	wantNone(t, "the list", table, "\u202e")
	if got := list("--cwd=."); !slices.Equal(got, []string{here}) {
		t.Errorf("this folder has the sessions %q, want %q", got, here)
	}
	p := u.run(1, "sessions", "delete", "absent", here)
	harness.WantContains(t, "the output", p.stdout+p.err, "Deleted "+here, "absent")
	if got := list(); !slices.Equal(got, []string{there}) {
		t.Errorf("the sessions left are %q, want %q", got, there)
	}
}

func TestCLIDemoTouchesNothingOfTheUsers(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	proxy := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("the proxy was asked for %s", r.URL) }))
	defer proxy.Close()
	p := u.with("HTTP_PROXY="+proxy.URL, "HTTPS_PROXY="+proxy.URL, "CODEX_SESSION_DIR="+u.Dir+"/sessions").run(0, "run", "--demo", "-c", "model_provider=absent")
	harness.WantContains(t, "the demo", p.stdout, "scripted model", "│ FAIL", "+  sum=$((sum + n))", "│ PASS", "The test passes")
	if n := len(u.Model.Requests()); n > 0 {
		t.Errorf("the user's own model got %d requests", n)
	}
	must(t, fs.WalkDir(os.DirFS(u.Dir), ".", func(name string, _ fs.DirEntry, err error) error {
		if strings.HasPrefix(name, "tmp/codex-bwrap-") { // a lock that all of Codex's sandboxes share
			return fs.SkipDir
		}
		if !slices.Contains([]string{".", "codex", "codex/config.toml", "home", "home/.cache", "home/Library", "home/Library/Caches", "tmp"}, name) {
			t.Errorf("the demo left %s", name)
		}
		return err
	}))
	u.project.WantFiles(nil)

	// It must not claim what did not happen.
	p = u.run(4, "run", "--demo", "--mode=read-only")
	harness.WantContains(t, "a demo that may not edit", p.stdout, "The test still does not pass.")
	if left, _ := filepath.Glob(u.Dir + "/tmp/codex-demo*"); left != nil {
		t.Errorf("the demo left %q", left)
	}
}
