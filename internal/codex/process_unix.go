//go:build unix

package codex

import (
	"os/exec"
	"syscall"
)

// isolate gives Codex a process group of its own, which a Ctrl-C meant for us does not reach.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// killGroup ends the helpers that a crashed Codex left.
func killGroup(cmd *exec.Cmd) { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
