package harness

import (
	"errors"
	"os"
	"os/exec"
)

// A workspace needs a POSIX shell, so the harness only compiles here.

func openPTY() (master, slave *os.File, err error) { return nil, nil, errors.ErrUnsupported }

func control(*exec.Cmd) {}

func signalNumber(string) int64 { return 0 }

func holdForks() (resume func()) { return func() {} }
