package client

import (
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/coder/acp-go-sdk"
)

// lastWords is how long output is awaited after a command has ended while a child holds its pipe.
const lastWords = 250 * time.Millisecond

func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// Kill kills the command and its children.
func (p *Process) Kill() {
	if p.Status() == nil {
		_ = exec.Command("taskkill", "/F", "/T", "/PID", strconv.Itoa(p.cmd.Process.Pid)).Run() // it may be gone already
	}
}

func exitStatus(state *os.ProcessState) acp.TerminalExitStatus {
	return acp.TerminalExitStatus{ExitCode: new(int64(state.ExitCode()))}
}

// follow copies r to sink until it ends. A pipe has no deadlines here, so catchUp can only wait.
func follow(r *os.File, sink io.Writer) (catchUp func()) {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(sink, r)
	}()
	return func() {
		select {
		case <-ended:
		case <-time.After(lastWords):
		}
	}
}
