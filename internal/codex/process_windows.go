package codex

import (
	"os/exec"
	"syscall"
)

// isolate gives Codex a process group of its own, which a Ctrl-C meant for us does not reach.
func isolate(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

// guardGroup leaves Codex and its helpers to end with their pipes.
func guardGroup(*exec.Cmd) (kill func()) { return func() {} }
