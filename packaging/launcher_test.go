//go:build unix

package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// The test's binary stands in for the program, and reports what reaches it through the launcher.
func TestMain(m *testing.M) {
	if os.Getenv("PLAY_THE_PROGRAM") == "" {
		os.Exit(m.Run())
	}
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		for sig := range signals {
			fmt.Println(sig)
		}
	}()
	fmt.Printf("%d\n%q\n", os.Getpid(), os.Args[1:])
	var code int
	_, _ = fmt.Scan(&code)
	os.Exit(code)
}

// A launch is the launcher, installed and running.
type launch struct {
	*exec.Cmd
	t      *testing.T
	output *bufio.Reader
}

// install returns the command of a launcher that has the native package beside it, or not.
func install(t *testing.T, node string, withNative bool, args ...string) *launch {
	t.Helper()
	modules := filepath.Join(t.TempDir(), "it's here", "node_modules")
	script := filepath.Join(modules, name, "bin", name+".js")
	check(t, os.MkdirAll(filepath.Dir(script), 0o755))
	check(t, os.WriteFile(script, launcher, 0o644))
	if withNative {
		bin := filepath.Join(modules, target{runtime.GOOS, runtime.GOARCH}.npmName(), "bin")
		self, err := os.Executable()
		check(t, err)
		check(t, os.MkdirAll(bin, 0o755))
		check(t, os.Symlink(self, filepath.Join(bin, name)))
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	l := &launch{Cmd: exec.CommandContext(ctx, node, append([]string{script}, args...)...), t: t}
	l.Env = append(os.Environ(), "PLAY_THE_PROGRAM=1")
	return l
}

// start returns the program's process id and its input.
func (l *launch) start() (pid int, input *os.File) {
	l.t.Helper()
	stdin, input, err := os.Pipe()
	check(l.t, err)
	l.t.Cleanup(func() { _, _ = stdin.Close(), input.Close() })
	if l.Stdin == nil {
		l.Stdin = stdin
	}
	stdout, err := l.StdoutPipe()
	check(l.t, err)
	check(l.t, l.Start())
	l.output = bufio.NewReader(stdout)
	_, err = fmt.Fscanln(l.output, &pid)
	check(l.t, err)
	return pid, input
}

func (l *launch) want(line string) {
	l.t.Helper()
	if got, err := l.output.ReadString('\n'); got != line+"\n" {
		l.t.Fatalf("got %q and %v, want %q", got, err, line)
	}
}

// eachWay runs the test where Node can become the program, and where it must stay as its parent.
func eachWay(t *testing.T, test func(t *testing.T, l *launch, replaces bool)) {
	for way, replaces := range map[string]bool{"replaced": true, "as a parent": false} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			node := testenv.Program(t, "../.cache/node22/bin/node")
			l := install(t, node, true, "--version", "a b", "$x", "")
			if !replaces {
				l.Env = append(l.Env, "NODE_OPTIONS=--import=data:text/javascript,process.execve=undefined")
			}
			test(t, l, replaces)
		})
	}
}

const launchArgs = `["--version" "a b" "$x" ""]`

func TestLauncherPassesArgumentsSignalsAndTheExitCode(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, l *launch, replaces bool) {
		var stderr bytes.Buffer
		l.Stderr = &stderr
		pid, input := l.start()
		if (pid == l.Process.Pid) != replaces {
			t.Errorf("the launcher is process %d, and the program %d", l.Process.Pid, pid)
		}
		l.want(launchArgs)
		for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT} {
			check(t, l.Process.Signal(sig))
			l.want(sig.String())
		}
		fmt.Fprintln(input, 7)
		if err := l.Wait(); l.ProcessState.ExitCode() != 7 || stderr.Len() > 0 {
			t.Errorf("got %v and %q, want code 7 and silence", err, &stderr)
		}
	})
}

func TestLauncherDiesAsTheProgramDid(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, l *launch, _ bool) {
		pid, _ := l.start()
		check(t, syscall.Kill(pid, syscall.SIGKILL))
		if err := l.Wait(); l.ProcessState.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
			t.Errorf("got %v", err)
		}
	})
}

func TestLauncherDoesNotDoubleCtrlC(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, l *launch, _ bool) {
		keys, terminal, err := pty.Open()
		check(t, err)
		defer func() { _, _ = keys.Close(), terminal.Close() }()
		l.Stdin, l.SysProcAttr = terminal, &syscall.SysProcAttr{Setsid: true, Setctty: true}
		l.start()
		l.want(launchArgs)
		fmt.Fprint(keys, "\x03")
		l.want("interrupt")
		check(t, l.Process.Signal(syscall.SIGTERM)) // a second interrupt would come before it
		l.want("terminated")
		fmt.Fprintln(keys, 0)
		check(t, l.Wait())
	})
}

func TestLauncherNamesAMissingPackage(t *testing.T) {
	t.Parallel()
	out, err := install(t, testenv.Program(t, "node"), false).CombinedOutput()
	if want := (target{runtime.GOOS, runtime.GOARCH}).npmName() + " is not installed"; err == nil || !strings.Contains(string(out), want) {
		t.Errorf("got %v and %q", err, out)
	}
}
