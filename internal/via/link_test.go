//go:build unix

package via

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/shell"
	"github.com/codexacpremote/codex-acp-remote/internal/sshtest"
	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

func TestDroppedLinkKillsCommandsAndReconnects(t *testing.T) {
	eachShell(t, func(t *testing.T, f *far) {
		id, awaitDeath := f.sleeper("fifo")
		f.drop()
		awaitDeath()
		<-f.link.done
		// The command's death may be reported before the link's.
		if exit, err := f.WaitForTerminalExit(f.ctx, acp.WaitForTerminalExitRequest{TerminalId: id}); err == nil && *exit.ExitCode != 143 {
			t.Errorf("exit code %d", *exit.ExitCode)
		} else if err != nil || f.server != nil {
			wantError(t, err, "lost the connection")
		}
		f.release(id)
		f.expect(f.start("echo again"), "again\n", 0)
		if f.server != nil && f.server.Connections() != 2 {
			t.Errorf("made %d connections", f.server.Connections())
		}
	})
}

func TestEmptiedTemporaryFolder(t *testing.T) {
	f := reach(t, "dash")
	check(t, f.Connect(f.ctx))
	check(t, errors.Join(os.RemoveAll(f.tmp), os.Mkdir(f.tmp, 0o700)))
	f.expect(f.start("echo fine"), "fine\n", 0)
}

func TestNoiseIsSkippedAndKeysStayHere(t *testing.T) {
	t.Setenv("CODEX_API_KEY", "secret")
	t.Setenv("OPENAI_API_KEY", "secret")
	t.Setenv("OTHER", "kept")
	f := reach(t, "dash", "sh", "-c", `printf 'Welcome\n1 data\000\000no newline'; echo warning >&2; exec "$@"`, "sh")
	f.expect(f.start(`echo "$CODEX_API_KEY$OPENAI_API_KEY$OTHER"`), "kept\n", 0)
}

func TestFailureToConnectSaysWhy(t *testing.T) {
	ssh := sshtest.Start(t)
	for want, argv := range map[string][]string{
		"no-such-command":              {"no-such-command"},
		"exit status 3: [31m no route": {"sh", "-c", `printf '\033[31m\nno route\n' >&2; exit 3`},
		"no such container":            {"sh", "-c", "echo no such container"},
		"/no/tmp":                      {"env", "TMPDIR=/no/tmp"},
		"base64 is not installed":      {"sh", "-c", "PATH=/none exec /bin/sh"},
		"Permission denied":            append([]string{ssh[0], "-o", "PubkeyAuthentication=no"}, ssh[1:]...),
	} {
		p := New(argv, nil)
		wantError(t, p.Connect(t.Context()), want)
		_, err := p.ReadTextFile(t.Context(), acp.ReadTextFileRequest{Path: "/f"})
		wantError(t, err, want)
		check(t, p.Close())
	}
}

func TestConnectEndsWithItsContext(t *testing.T) {
	p := New([]string{"sh", "-c", "exec sleep 100"}, nil)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if err := p.Connect(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	check(t, p.Close())
}

// The test runs itself on a terminal that script provides.
func TestPasswordThenCtrlC(t *testing.T) {
	if os.Getenv("VIA_TEST_ON_TERMINAL") != "" {
		f := reach(t, "dash", "sh", "-c", `echo password: >/dev/tty; read -r PASSWORD </dev/tty; export PASSWORD; exec "$@"`, "sh")
		interrupted, stop := signal.NotifyContext(f.ctx, os.Interrupt)
		defer stop()
		check(t, f.Connect(f.ctx))
		fmt.Println("connected:")
		<-interrupted.Done()
		f.expect(f.start(`echo "$PASSWORD"`), "typed\n", 0)
		return
	}
	if runtime.GOOS != "linux" {
		t.Skip("needs util-linux's script")
	}
	cmd := exec.CommandContext(t.Context(), testenv.Program(t, "script"), "-qec", "exec "+shell.Join(os.Args[0], "-test.run=^"+t.Name()+"$"), "/dev/null")
	cmd.Env = append(os.Environ(), "VIA_TEST_ON_TERMINAL=1")
	keys, err := cmd.StdinPipe()
	check(t, err)
	screen, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	var shown strings.Builder
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		fmt.Fprintln(&shown, lines.Text())
		_, _ = io.WriteString(keys, map[string]string{"password:": "typed\n", "connected:": "\x03"}[lines.Text()])
	}
	if err := cmd.Wait(); err != nil || !strings.Contains(shown.String(), "connected:") {
		t.Errorf("%v\n%s", err, &shown)
	}
}
