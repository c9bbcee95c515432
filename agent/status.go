package agent

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

// tellLimits says, in a session's first reply, what this client keeps it from doing.
func (t *thread) tellLimits() {
	t.mu.Lock()
	told := t.toldLimits
	t.toldLimits = true
	t.mu.Unlock()
	if told || t.a.canRun() {
		return
	}
	text := "This client offers no terminal, so Codex cannot run commands, and nothing runs on the agent's machine. "
	if !t.a.peer.Load().read {
		text += "It offers no files either. "
	}
	t.view.say(text + "Start the agent with `--native-shell` to work on the agent's machine, or with `--via` to reach another.\n\n")
}

func (in invocation) status() (acp.StopReason, error) {
	ctx := in.prompt.ctx
	current, c := in.current()
	signedIn, err := readAccount(ctx, in.codex)
	if err != nil {
		return "", err
	}
	if signedIn.outage == nil && signedIn.Account != nil && signedIn.Account.Type == "chatgpt" {
		if latest, err := codex.ReadRateLimits.Call(ctx, in.codex, nil); err == nil { // else those of the last turn will do
			in.a.rateLimitsUpdated(latest)
		}
	}
	var b strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&b, "- **%s:** %s\n", label, fmt.Sprintf(format, args...))
	}
	line("Model", "%s", modelID(current.model, current.effort)+map[bool]string{true: ", fast"}[current.fast])
	line("Mode", "%s", current.mode.id+map[string]string{"plan": ", planning"}[current.collaboration])
	line("Folder", "%s", executor.Native(strings.Join(in.roots, ", ")))
	line("Commands", "%s", in.whereCommandsRun(ctx, current.mode))
	line("Web search", "%s", c.webSearch(current))
	line("Account", "%s", signedIn)
	in.mu.Lock()
	usage := in.usage
	in.mu.Unlock()
	if usage != nil {
		line("Tokens", "%d in all", usage.Total.Total)
		if usage.ContextWindow != nil {
			line("Context", "%d of %d tokens", usage.Last.Total, *usage.ContextWindow)
		}
	}
	if limits := in.a.rateLimits.Load(); limits != nil {
		for _, window := range []*rateWindow{limits.Primary, limits.Secondary} {
			if window != nil {
				line("Rate limit", "%s", window)
			}
		}
	}
	line("Session", "%s", in.id)
	line("Versions", "%s %s, Codex %s", name, in.a.opts.Version, in.codex.Version)
	return in.reply(b.String())
}

func (t *thread) whereCommandsRun(ctx context.Context, m mode) string {
	where := "run in the client's terminals"
	switch {
	case !t.a.canRun():
		return "cannot run, because the client offers no terminal (see --native-shell and --via)"
	case t.a.opts.NativeShell:
		where = "run on the agent's machine (--native-shell)"
	case t.a.opts.Workspace != nil:
		where = "run in the workspace that the agent reaches by itself (--via)"
	}
	switch {
	case m == fullAccess:
		return where + ", not confined"
	case t.canConfine(ctx):
		return where + ", confined by Codex's sandbox"
	}
	return where + ", with no sandbox, so each one asks unless it provably just reads"
}

func (in invocation) listSkills() (acp.StopReason, error) {
	ctx := in.prompt.ctx
	<-in.lookedOver
	in.workspace.SurveyNow(ctx)
	in.env.OfferDocuments(true)
	skills, err := in.offerSkills(ctx, true)
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, skill := range skills {
		fmt.Fprintf(&b, "- `$%s`: %s\n", skill.Name, headline(skill.Description, 3*maxTitle))
	}
	return in.reply(cmp.Or(b.String(), "There are no skills."))
}
