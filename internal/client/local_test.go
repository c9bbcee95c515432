//go:build unix

package client

import (
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// run starts a script, and returns once its shell has ended.
func run(t *testing.T, l *Local, script string, limit int64) (acp.TerminalId, acp.TerminalOutputResponse) {
	t.Helper()
	t.Cleanup(l.Close)
	made, err := l.CreateTerminal(t.Context(), acp.CreateTerminalRequest{
		Command: "sh", Args: []string{"-c", script}, Cwd: new("/"), OutputByteLimit: &limit,
		Env: []acp.EnvVariable{{Name: "GREETING", Value: "hello"}},
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := l.WaitForTerminalExit(t.Context(), acp.WaitForTerminalExitRequest{TerminalId: made.TerminalId}); err != nil {
		t.Fatal(err)
	}
	out, err := l.TerminalOutput(t.Context(), acp.TerminalOutputRequest{TerminalId: made.TerminalId})
	if err != nil {
		t.Fatal(err)
	}
	return made.TerminalId, out
}

func TestACommandGetsItsFolderAndVariablesButNoInput(t *testing.T) {
	_, out := run(t, new(Local), `cat; pwd; echo "$GREETING" >&2; exit 7`, 100)
	if out.Output != "/\nhello\n" || out.Truncated || *out.ExitStatus.ExitCode != 7 {
		t.Errorf("got %+v with code %d", out, *out.ExitStatus.ExitCode)
	}
}

func TestASignalIsNamed(t *testing.T) {
	_, out := run(t, new(Local), "kill -TERM $$", 100)
	if s := out.ExitStatus; s.ExitCode != nil || *s.Signal != "SIGTERM" {
		t.Errorf("got %+v", s)
	}
}

func TestTheExitComesWithAllOutputThoughAChildHoldsThePipe(t *testing.T) {
	for range 20 {
		_, out := run(t, new(Local), "sleep 600 & seq 20000", 12)
		if out.Output != "19999\n20000\n" || !out.Truncated {
			t.Fatalf("got %+v", out)
		}
	}
}

func TestTheExitComesThoughAChildNeverStopsWriting(t *testing.T) {
	if _, out := run(t, new(Local), "yes & exit 4", 10); *out.ExitStatus.ExitCode != 4 {
		t.Errorf("got code %d", *out.ExitStatus.ExitCode)
	}
}

func TestReleaseKillsChildren(t *testing.T) {
	fifo := filepath.Join(t.TempDir(), "fifo")
	l := &Local{Env: append(os.Environ(), "FIFO="+fifo)}
	id, _ := run(t, l, `mkfifo "$FIFO"; sleep 3600 >"$FIFO" &`, 100)
	held, err := os.Open(fifo)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = held.Close() }()
	if _, err := l.ReleaseTerminal(t.Context(), acp.ReleaseTerminalRequest{TerminalId: id}); err != nil {
		t.Fatal(err)
	}
	if n, _ := held.Read(make([]byte, 1)); n != 0 { // it ends when the child does
		t.Error("read from a silent child")
	}
	if _, err := l.TerminalOutput(t.Context(), acp.TerminalOutputRequest{TerminalId: id}); jsonrpc.Code(err) != jsonrpc.CodeNotFound {
		t.Errorf("a released terminal gave %v", err)
	}
}

func TestTailKeepsTheLongestWholeSuffix(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		var all []byte
		for range random.IntN(60) {
			all = utf8.AppendRune(all, []rune("aé€😀")[random.IntN(4)])
		}
		tail := &Tail{Limit: random.IntN(40)}
		for rest := all; len(rest) > 0; {
			n := 1 + random.IntN(min(len(rest), 9))
			_, _ = tail.Write(rest[:n])
			rest = rest[n:]
			if text, _ := tail.Text(false); !utf8.ValidString(text) {
				t.Fatalf("%q is cut inside a character", text)
			}
		}
		want := []rune(string(all))
		for len(string(want)) > tail.Limit {
			want = want[1:]
		}
		if got, truncated := tail.Text(true); got != string(want) || truncated != (len(all) > tail.Limit) {
			t.Fatalf("the last %d bytes of %q: got %q, truncated %v", tail.Limit, all, got, truncated)
		}
	}
}

func TestFiles(t *testing.T) {
	l, dir := new(Local), t.TempDir()
	path := filepath.Join(dir, "new folder", "é.sh")
	write := func(text string) {
		if _, err := l.WriteTextFile(t.Context(), acp.WriteTextFileRequest{Path: path, Content: text}); err != nil {
			t.Fatal(err)
		}
	}
	write(strings.Repeat("long\n", 100))
	if err := os.Chmod(path, 0o750); err != nil {
		t.Fatal(err)
	}
	write("\ufeffone\r\ntwo\nthree")
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o750 {
		t.Errorf("the mode became %v", info.Mode())
	}
	for want, req := range map[string]acp.ReadTextFileRequest{
		"\ufeffone\r\ntwo\nthree": {Path: path},
		"two\n":                   {Path: path, Line: new(int64(2)), Limit: new(int64(1))},
		"":                        {Path: path, Line: new(int64(9))},
	} {
		if got, err := l.ReadTextFile(t.Context(), req); err != nil || got.Content != want {
			t.Errorf("got %q and %v, want %q", got.Content, err, want)
		}
	}

	write("caf\xe9")
	for path, want := range map[string]int{
		path: jsonrpc.CodeInternal, dir: jsonrpc.CodeInternal, path + ".missing": jsonrpc.CodeNotFound, "relative": jsonrpc.CodeInvalidParams,
	} {
		if _, err := l.ReadTextFile(t.Context(), acp.ReadTextFileRequest{Path: path}); jsonrpc.Code(err) != want {
			t.Errorf("reading %s gave %v, want code %d", path, err, want)
		}
	}
}
