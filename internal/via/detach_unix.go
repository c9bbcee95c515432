//go:build unix

package via

import (
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// detach keeps Ctrl-C at our terminal from reaching the command. If it may ask for a password and
// the terminal is ours to lend, the command is the foreground job until takeBack is called.
func detach(cmd *exec.Cmd, mayAsk bool) (takeBack func()) {
	// With no terminal at all, a question fails where it would have stopped a background job.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if !mayAsk {
		return func() {}
	}
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0) // standard input may be a pipe
	if err != nil {
		return func() {}
	}
	fd := int(tty.Fd())
	ours, _ := unix.Getpgid(0)
	if foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP); err != nil || foreground != ours {
		return func() { _ = tty.Close() }
	}
	cmd.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Ctty: fd}
	return func() {
		// Asking from the background would stop us with SIGTTOU. A child asks with signals blocked.
		child := exec.Command("/bin/sh", "-c", ":")
		child.SysProcAttr = &syscall.SysProcAttr{Foreground: true, Ctty: fd, Pgid: ours}
		_, _ = child.Run(), tty.Close()
	}
}
