//go:build unix

package harness

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

// openPTY returns the two ends of a pseudo-terminal. Reads from the first honour deadlines.
func openPTY() (master, slave *os.File, err error) {
	blocking, slave, err := pty.Open()
	if err != nil {
		return nil, nil, err
	}
	defer func() { _ = blocking.Close() }()
	_ = pty.Setsize(blocking, &pty.Winsize{Rows: screenRows, Cols: 100}) // programs have a default
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err == nil {
		err = unix.SetNonblock(fd, true)
	}
	if err != nil {
		_ = slave.Close()
		return nil, nil, err
	}
	return os.NewFile(uintptr(fd), "pty"), slave, nil
}

// control makes the command's input its controlling terminal.
func control(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setctty: true} }

func signalNumber(name string) int64 { return int64(unix.SignalNum(name)) }

func holdForks() (resume func()) {
	syscall.ForkLock.RLock()
	return syscall.ForkLock.RUnlock
}
