package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

// A clearance is the ground on which a command may run.
type clearance int

const (
	unchecked clearance = iota // full access
	confined                   // a sandbox enforces the mode
	reading                    // its script provably just reads
	allowed                    // the user said so
)

// clear finds a ground for the command in the session's present mode, and asks the user if there is none.
// Codex's word that a command needs no sandbox is not one: only a question that we saw answered is.
func (c *command) clear(ctx context.Context) error {
	t, req := c.t, c.req
	script := scriptOf(req.Argv)
	switch c.mode = t.mode(); {
	case c.mode == fullAccess:
		c.clearance = unchecked
	case req.Sandbox.Restricts() && (c.mode == auto || !req.Sandbox.Writes()) && t.canConfine(ctx):
		c.clearance = confined
	case t.isApproved(c.id):
		c.clearance = allowed
	case !req.TTY && !req.Sandbox.HidesFiles() && t.isPlainShell(ctx, req.Argv) && shell.OnlyReads(script):
		c.clearance = reading
	default:
		c.clearance = allowed
		return t.allow(ctx, commandQuestion(c.id, shell.Join(req.Argv...), req.Dir(), "No sandbox will confine this command."))
	}
	return nil
}

func (t *thread) canConfine(ctx context.Context) bool {
	if t.a.opts.NativeShell {
		return t.a.native.Confines()
	}
	return t.workspace.Sandbox(ctx) != ""
}

// isPlainShell reports whether argv gives a script to one of the system's shells. The model may name any program as its shell.
func (t *thread) isPlainShell(ctx context.Context, argv []string) bool {
	if len(argv) != 3 || argv[1] != "-c" && argv[1] != "-lc" {
		return false
	}
	system, _ := t.workspace.System(ctx)
	dir, program := path.Split(argv[0])
	return argv[0] == system.Shell || (dir == "/bin/" || dir == "/usr/bin/") && slices.Contains([]string{"sh", "bash", "zsh", "dash"}, program)
}

// commandQuestion shows the whole command, because a title holds only the start of one.
func commandQuestion(id, line, dir, reason string) question {
	script, program := line, ""
	if argv, err := shell.Split(line); err == nil && len(argv) > 0 {
		script, program = scriptOf(argv), argv[0]
	}
	return question{
		callID: id, title: headline(script, 2*maxTitle), always: "Always allow this command in this session",
		reason: fmt.Sprintf("%s\n\nWith %s, in %s:\n%s", reason, program, executor.Native(dir), fenced("sh", script)),
		grants: []string{fmt.Sprintf("run %x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", program, script, dir)))},
	}
}

// approveCommand answers Codex's own question, which it asks when the model wants to leave the sandbox.
func (t *thread) approveCommand(ctx context.Context, req codex.CommandApproval) (codex.Decision, error) {
	if t.mode() == fullAccess || !t.a.canRun() { // Start refuses the second, with the reason
		return t.decision(req.ItemID, nil)
	}
	q := commandQuestion(req.ItemID, req.Command, executor.Resolve(t.roots[0], req.Cwd), req.Reason)
	if req.Network != nil {
		q.title, q.grants, q.always = "Connect to "+req.Network.Host, []string{"connect " + req.Network.Host}, "Always allow this host in this session"
	}
	return t.decision(req.ItemID, t.allow(ctx, q))
}
