package via

import (
	"os/exec"
	"syscall"
)

// detach keeps Ctrl-C from reaching the command, which can still ask for a password on the console.
func detach(cmd *exec.Cmd, _ bool) (takeBack func()) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return func() {}
}
