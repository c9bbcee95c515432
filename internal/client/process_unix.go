//go:build unix

package client

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/coder/acp-go-sdk"
	"golang.org/x/sys/unix"
)

// maxPipe is the most that a pipe can hold.
const maxPipe = 1 << 20

// detach uses a session, not just a group, so that a command cannot reach the user's terminal through /dev/tty.
func detach(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
}

// Kill kills the process group.
func (p *Process) Kill() {
	_ = unix.Kill(-p.cmd.Process.Pid, unix.SIGKILL) // it may be gone already
}

func exitStatus(state *os.ProcessState) acp.TerminalExitStatus {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return acp.TerminalExitStatus{Signal: new(unix.SignalName(status.Signal()))}
	}
	return acp.TerminalExitStatus{ExitCode: new(int64(state.ExitCode()))}
}

// follow copies r to sink until it ends. The function that it returns, to be
// called once, waits until what is in r at that moment has been copied.
func follow(r *os.File, sink io.Writer) (catchUp func()) {
	caughtUp := make(chan struct{})
	go func() {
		if _, err := io.Copy(sink, r); !errors.Is(err, os.ErrDeadlineExceeded) {
			close(caughtUp)
			return
		}
		_ = r.SetReadDeadline(time.Time{})
		drain(r, sink)
		close(caughtUp)
		_, _ = io.Copy(sink, r)
	}()
	return func() {
		_ = r.SetReadDeadline(time.Now()) // fails only once r is closed, which ends the copy too
		<-caughtUp
	}
}

// drain copies what can be read without waiting. It is bounded, because a child may write for ever.
func drain(r *os.File, sink io.Writer) {
	raw, err := r.SyscallConn()
	if err != nil {
		return
	}
	_ = raw.Control(func(fd uintptr) {
		buf := make([]byte, 32<<10)
		for left := maxPipe; left > 0; {
			n, _ := unix.Read(int(fd), buf)
			if n <= 0 {
				return
			}
			_, _ = sink.Write(buf[:n])
			left -= n
		}
	})
}
