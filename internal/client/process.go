package client

import (
	"io"
	"os"
	"os/exec"

	"github.com/coder/acp-go-sdk"
)

// A Process is a running command whose output is being copied.
type Process struct {
	cmd    *exec.Cmd
	output *os.File
	done   chan struct{}
	status acp.TerminalExitStatus // set before done is closed
}

// StartProcess starts cmd in a process group of its own, with both its outputs going to sink.
func StartProcess(cmd *exec.Cmd, sink io.Writer) (*Process, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	return StartProcessOn(cmd, r, w, sink)
}

// StartProcessOn is StartProcess with the two ends of a pipe or pseudo-terminal, which it takes over.
// Reads from r must honour deadlines.
func StartProcessOn(cmd *exec.Cmd, r, w *os.File, sink io.Writer) (*Process, error) {
	defer func() { _ = w.Close() }()
	cmd.Stdout, cmd.Stderr = w, w
	detach(cmd)
	if err := cmd.Start(); err != nil {
		_ = r.Close()
		return nil, err
	}
	p := &Process{cmd: cmd, output: r, done: make(chan struct{})}
	catchUp := follow(r, sink)
	go func() {
		_ = cmd.Wait() // the status says how it ended
		catchUp()
		p.status = exitStatus(cmd.ProcessState)
		close(p.done)
	}()
	return p, nil
}

// Done is closed once the command has ended and all that it wrote has been copied.
// It does not wait for children, even those that hold the output open.
func (p *Process) Done() <-chan struct{} { return p.done }

// Status is nil until Done.
func (p *Process) Status() *acp.TerminalExitStatus {
	select {
	case <-p.done:
		return new(p.status)
	default:
		return nil
	}
}

// Close kills the process group and stops copying.
func (p *Process) Close() {
	p.Kill()
	_ = p.output.Close()
}
