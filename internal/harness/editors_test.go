package harness

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

func TestTerminalHabits(t *testing.T) {
	t.Parallel()
	const raw = "10%\r\x1b[1m100%\x1b[0m  \n"
	want := map[string]struct{ output, cut, signalled string }{
		"plain":       {raw, "99\n100\n", "SIGTERM"},
		"zed":         {Banner + "\n100%" + strings.Repeat("\n", screenRows-1), Banner[:7], "1"},
		"acpx":        {raw, "99\n100\n", "SIGTERM"},
		"toad":        {strings.ReplaceAll(raw, "\n", "\r\n"), "\r\n100\r\n", "-15"},
		"cocalc-2025": {raw, "99\n100\n", "SIGTERM"},
	}
	EachEditor(t, func(t *testing.T, editor Editor) {
		p, want := startPuppet(t, Options{Editor: editor}), want[editor.Name]
		wantEqual(t, "output", p.run(`printf '10%%\r\033[1m100%%\033[0m  \n'`, 1000).Output, want.output)
		cut := p.run("seq 100", 7)
		wantEqual(t, "cut output", cut.Output, want.cut)
		wantEqual(t, "truncated", cut.Truncated, true)
		status := p.run("kill -TERM $$", 100).ExitStatus
		signalled := orZero(status.Signal)
		if status.ExitCode != nil {
			signalled = fmt.Sprint(*status.ExitCode)
		}
		wantEqual(t, "a signal", signalled, want.signalled)
		wantEqual(t, "input is /dev/null", *p.run("[ /dev/stdin -ef /dev/null ]", 100).ExitStatus.ExitCode == 0, editor.Name != "toad" && editor.Name != "cocalc-2025")
		wantEqual(t, "the agent's variables", strings.Contains(p.run("env", 1<<20).Output, Canary), false)
		wantEqual(t, "an early update", p.Reply() == "", editor.DropsEarlyUpdates)
	})
}

func TestWhatReleaseKills(t *testing.T) {
	t.Parallel()
	EachEditor(t, func(t *testing.T, editor Editor) {
		p := startPuppet(t, Options{Editor: editor})
		p.run(`trap '' HUP; mkfifo f; (read x <f; echo alive >f) &`, 100)
		if editor.Name == "toad" || editor.Name == "cocalc-2025" {
			wantEqual(t, "the child", p.Workspace.Sh("echo >f; cat f"), "alive\n")
		}
		p.Await("the child to end", func() bool { return len(p.Workspace.Processes()) == 0 })
	})
}

func TestFileHabits(t *testing.T) {
	t.Parallel()
	const dos, latin = "\ufeffa\r\nb\n", "caf\xe9"
	want := map[string]struct {
		missing, outside int
		dos, latin       string // once read and written back
	}{
		"plain":       {-32002, 0, dos, "caf\ufffd"},
		"zed":         {0, -32002, "\ufeffa\r\nb\r\n", latin},
		"acpx":        {-32002, -32603, dos, "caf\ufffd"},
		"toad":        {0, 0, "\ufeffa\nb\n", "caf"},
		"cocalc-2025": {-32603, -32603, dos, "caf\ufffd"},
	}
	EachEditor(t, func(t *testing.T, editor Editor) {
		p, want := startPuppet(t, Options{Editor: editor, Files: Files{"dos": dos, "latin": latin, "../outside/x": ""}}), want[editor.Name]
		_, err := p.read("missing")
		wantEqual(t, "a missing file", jsonrpc.Code(err), want.missing)
		_, err = p.read(filepath.Join(p.Workspace.Outside, "x"))
		wantEqual(t, "a file outside", jsonrpc.Code(err), want.outside)
		for _, name := range []string{"dos", "latin"} {
			text, err := p.read(name)
			check(t, err)
			check(t, p.write(name, text))
		}
		p.Workspace.WantFiles(Files{"dos": want.dos, "latin": want.latin})
		wantEqual(t, "a null result", string(p.Calls(Write)[0].Result) == "null", editor.Name == "toad")
		wantEqual(t, "refuses a new folder", p.write("new/file", "") != nil, editor.Name == "toad")
	})
}

func TestZedMergesAWriteIntoWhatWasTyped(t *testing.T) {
	t.Parallel()
	zed := Zed
	zed.Format = func(_, text string) string { return strings.ToUpper(text) }
	p := startPuppet(t, Options{Editor: zed, Files: Files{"f": "a\nb\nc\n"}})
	_, err := p.read("f")
	check(t, err)
	p.Type("f", "typed\na\nb\nc\n")
	check(t, p.write("f", "a\nb\nwritten\n"))
	p.Workspace.WantFiles(Files{"f": "TYPED\nA\nB\nWRITTEN\n"})
}

func TestABufferLags(t *testing.T) {
	t.Parallel()
	p := startPuppet(t, Options{Editor: Zed, Files: Files{"f": "old"}})
	p.Lag("f", 2)
	p.Workspace.Write("f", "new")
	for _, want := range []string{"old", "old", "new"} {
		got, _ := p.read("f")
		wantEqual(t, "the buffer", got, want)
	}
}

func TestSmallToolboxes(t *testing.T) {
	t.Parallel()
	for _, tools := range []Toolbox{Dash, BusyBox} {
		p := startPuppet(t, Options{Editor: Zed, Tools: tools})
		out := p.run(`sh -lc 'command -v bash || echo no bash | sed s/no/without/'`, 10000)
		WantContains(t, "the output", out.Output, Banner, "without bash")
	}
}
