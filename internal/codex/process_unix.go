//go:build unix

package codex

import (
	"os/exec"
	"syscall"
)

// isolate gives Codex a process group of its own, which a Ctrl-C meant for us does not reach.
func isolate(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

// guardGroup has Codex's process group killed two seconds after we die, however that happens: a Codex in the middle of a turn
// stays for ten, and a stuck one for ever. The function that it returns kills the group at once, with any helpers that a crash left.
func guardGroup(cmd *exec.Cmd) (kill func()) {
	guard := exec.Command("/bin/sh", "-c", "trap '' HUP TERM; read -r _; sleep 2; kill -9 0")
	guard.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: cmd.Process.Pid}
	if _, err := guard.StdinPipe(); err == nil { // it stays open until Wait, or our death
		_ = guard.Start() // a machine with no shell does without
	}
	return func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		_ = guard.Wait()
	}
}
