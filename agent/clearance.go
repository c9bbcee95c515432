package agent

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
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
	case req.Sandbox.Restricts() && t.canConfine(ctx):
		c.clearance, req.Sandbox = confined, t.fitted(req.Sandbox, c.mode)
	case t.isApproved(c.id):
		c.clearance = allowed
	case !req.TTY && !req.Sandbox.HidesFiles() && t.isPlainShell(ctx, req.Argv) && shell.OnlyReads(script) && t.gitIsTame(ctx, script, req.Dir()):
		c.clearance = reading
	default:
		c.clearance = allowed
		return t.allow(ctx, commandQuestion(c.id, shell.Join(req.Argv...), req.Dir(), "No sandbox will confine this command."))
	}
	return nil
}

// fitted returns the policy for a mode. Codex keeps the one that its turn, or a subagent, began with.
func (t *thread) fitted(policy *execserver.Sandbox, m mode) *execserver.Sandbox {
	_, c := t.current()
	t.state.Lock()
	began := t.turnMode
	t.state.Unlock()
	switch {
	case m == readOnly && policy.Writes():
		return policy.Narrowed()
	case m == auto && began == readOnly && !policy.Writes():
		return policy.Widened(c.config, protectedNames)
	}
	return policy
}

// gitIsTame reports whether git, if the script calls it, will take its settings only from a folder named .git.
// One that is too old for shell.ReadEnv does so only if it starts beside that folder.
func (t *thread) gitIsTame(ctx context.Context, script, dir string) bool {
	names := shell.Names(script)
	if !slices.Contains(names, "git") {
		return true
	}
	if repository, _ := t.workspace.Landmark(ctx, executor.Resolve(dir, ".git")); repository.Kind != executor.Missing && !shell.ChangesFolder(script) {
		return true
	}
	version, _ := t.workspace.GitVersion(ctx) // with none, it is not known to obey
	return shell.GitObeysReadEnv(version)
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
		reason: fmt.Sprintf("%s\n\nWith %s, in %s:\n%s", reason, program, executor.Native(dir), fenced("sh", legible(script))),
		grants: []string{fmt.Sprintf("run %x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q", program, script, dir)))},
	}
}

// approveCommand answers Codex's own question, which it asks when the model wants to leave the sandbox.
func (t *thread) approveCommand(ctx context.Context, req codex.CommandApproval) (codex.Decision, error) {
	// Start refuses a command that has nowhere to run, with the reason. Write decides about input, which Codex asks about only at times.
	if t.mode() == fullAccess || !t.a.canRun() || req.Network == nil && t.isRunning(req.ItemID) {
		return t.decision(req.ItemID, nil)
	}
	q := commandQuestion(req.ItemID, req.Command, executor.Resolve(t.roots[0], req.Cwd),
		strings.TrimSpace(req.Reason+"\n\nIf you allow this command, it may run outside the sandbox."))
	if req.Network != nil {
		q.title, q.grants, q.always = "Connect to "+req.Network.Host, []string{"connect " + req.Network.Host}, "Always allow this host in this session"
	}
	return t.decision(req.ItemID, t.allow(ctx, q))
}

// clearInput asks the user unless the present mode would run the command unasked: input to a shell is as good as a command.
func (c *command) clearInput(data []byte) error {
	t, now := c.t, c.t.mode()
	if now == fullAccess || c.clearance == confined && (now == auto || !c.req.Sandbox.Writes()) || string(data) == "\x03" {
		return nil
	}
	script, typed := scriptOf(c.req.Argv), legible(string(data))
	q := question{
		callID: fmt.Sprint(c.id, "-input-", c.inputs.Add(1)), title: "Type into " + headline(script, maxTitle),
		reason: fmt.Sprintf("The command is not confined to %s mode, so what is typed into it could do anything.\n\n%s", now.id, fenced("", typed)),
		grants: []string{"type " + c.id}, always: "Always allow input to this command",
	}
	if t.granted(q) {
		return nil
	}
	t.view.show(toolCall{ID: q.callID, Kind: acp.ToolKindExecute, Title: q.title, RawInput: raw(commandInput{Command: shortened(typed), Cwd: executor.Native(c.req.Dir())})})
	if err := t.allow(t.context(), q); err != nil {
		t.view.fail(q.callID, sentence(err))
		return err
	}
	t.view.show(toolCall{ID: q.callID, Status: completed})
	return nil
}

// legible spells out the characters that would hide from the user what will run.
func legible(text string) string {
	var b strings.Builder
	for _, r := range text {
		if r == '\n' || r == '\t' || unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
