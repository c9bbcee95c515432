//go:build unix

package via

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/sshtest"
	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// A far is a Provider whose far side is this machine, so that tests can look at it.
type far struct {
	*Provider
	t        testing.TB
	ctx      context.Context
	dir, tmp string
	server   *sshtest.Server // nil for a local shell
}

var shells = []string{"dash", "bash", "busybox", "ssh"}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one with %q", err, text)
	}
}

// reach connects to a shell, with any words put before it, and checks at the end that it left nothing.
func reach(t testing.TB, shell string, before ...string) *far {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	f := &far{t: t, ctx: ctx, dir: t.TempDir(), tmp: t.TempDir()}
	argv := append(before, "env", "TMPDIR="+f.tmp)
	if shell == "ssh" {
		f.server = sshtest.New(t, sshtest.Options{})
		argv = append(f.server.Argv, argv...)
	} else {
		program := testenv.Program(t, shell)
		bin := t.TempDir()
		path := bin + ":" + os.Getenv("PATH")
		if shell == "busybox" {
			check(t, exec.Command(program, "--install", "-s", bin).Run())
			path = bin
		} else {
			check(t, os.Symlink(program, filepath.Join(bin, "sh")))
		}
		argv = append(argv, "PATH="+path)
	}
	f.Provider = New(argv, nil)
	t.Cleanup(func() {
		defer cancel()
		check(t, f.Close())
		f.until("the temporary folder is empty", func() bool {
			left, err := os.ReadDir(f.tmp)
			return err == nil && len(left) == 0
		})
	})
	return f
}

func eachShell(t *testing.T, test func(*testing.T, *far)) {
	for _, shell := range shells {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			test(t, reach(t, shell))
		})
	}
}

// until awaits something that another process does and does not announce.
func (f *far) until(what string, holds func() bool) {
	f.t.Helper()
	for tick := time.Tick(2 * time.Millisecond); !holds(); {
		select {
		case <-tick:
		case <-f.ctx.Done():
			f.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (f *far) read(name string) (string, error) {
	resp, err := f.ReadTextFile(f.ctx, acp.ReadTextFileRequest{Path: f.dir + "/" + name})
	return resp.Content, err
}

func (f *far) write(name, text string) error {
	_, err := f.WriteTextFile(f.ctx, acp.WriteTextFileRequest{Path: f.dir + "/" + name, Content: text})
	return err
}

func (f *far) start(script string, env ...acp.EnvVariable) acp.TerminalId {
	f.t.Helper()
	resp, err := f.CreateTerminal(f.ctx, acp.CreateTerminalRequest{
		Command: "sh", Args: []string{"-c", script}, Cwd: &f.dir, Env: env, OutputByteLimit: new(int64(1 << 20)),
	})
	check(f.t, err)
	return resp.TerminalId
}

func (f *far) output(id acp.TerminalId) acp.TerminalOutputResponse {
	f.t.Helper()
	resp, err := f.TerminalOutput(f.ctx, acp.TerminalOutputRequest{TerminalId: id})
	check(f.t, err)
	return resp
}

func (f *far) finish(id acp.TerminalId) (output string, code int64) {
	f.t.Helper()
	exit, err := f.WaitForTerminalExit(f.ctx, acp.WaitForTerminalExitRequest{TerminalId: id})
	check(f.t, err)
	resp := f.output(id)
	if resp.ExitStatus == nil || *resp.ExitStatus.ExitCode != *exit.ExitCode {
		f.t.Fatalf("the output has status %+v after exit code %d", resp.ExitStatus, *exit.ExitCode)
	}
	f.release(id)
	return resp.Output, *exit.ExitCode
}

func (f *far) release(id acp.TerminalId) {
	f.t.Helper()
	_, err := f.ReleaseTerminal(f.ctx, acp.ReleaseTerminalRequest{TerminalId: id})
	check(f.t, err)
}

func (f *far) expect(id acp.TerminalId, output string, code int64) {
	f.t.Helper()
	if got, gotCode := f.finish(id); got != output || gotCode != code {
		f.t.Errorf("got %.200q (%d bytes) and code %d, want %.200q (%d bytes) and %d", got, len(got), gotCode, output, len(output), code)
	}
}

func (f *far) fifo(name string) string {
	path := filepath.Join(f.dir, name)
	check(f.t, syscall.Mkfifo(path, 0o600))
	return path
}

// sleeper starts a command that runs until it is killed, and returns a function that awaits that.
func (f *far) sleeper(name string) (id acp.TerminalId, awaitDeath func()) {
	path := f.fifo(name)
	id = f.start("exec sleep 100 >" + name)
	pipe, err := os.Open(path)
	check(f.t, err)
	return id, func() {
		f.t.Helper()
		_, err := io.ReadAll(pipe)
		check(f.t, errors.Join(err, pipe.Close(), f.ctx.Err()))
	}
}

// drop ends the connection with no warning to either side.
func (f *far) drop() {
	if f.server != nil {
		f.server.Drop()
		return
	}
	check(f.t, f.link.send(f.ctx, request{script: "kill -9 $$"}))
}
