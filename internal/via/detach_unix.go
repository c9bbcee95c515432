//go:build unix

package via

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// detach keeps Ctrl-C at our terminal from reaching the command. If it may ask for a password and
// the terminal is ours to lend, the command is the foreground job until takeBack is called.
func detach(cmd *exec.Cmd, mayAsk bool) (takeBack func()) {
	ours, _ := unix.Getpgid(0)
	if foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP); !mayAsk || err != nil || foreground != ours {
		// With no terminal at all, a question fails where it would have stopped a background job.
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		return func() {}
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Ctty: unix.Stdin}
	return func() {
		// Asking from the background would stop us with SIGTTOU. A child asks with signals blocked.
		child := exec.Command("/bin/sh", "-c", ":")
		child.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Ctty: unix.Stdin, Pgid: ours}
		_ = child.Run()
	}
}
