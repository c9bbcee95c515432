package agent

import (
	"context"
	"fmt"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
)

// codexHandlers is the table of all that Codex may tell or ask us. Any other request is refused.
func (a *agent) codexHandlers() map[string]jsonrpc.Handler {
	h := map[string]jsonrpc.Handler{}
	codex.TurnStarted.Handle(h, anyThread(a, func(t *thread, e codex.TurnEvent) { t.turnChanged(e.ThreadID, turnSignal{e.Turn, false}) }))
	codex.TurnCompleted.Handle(h, anyThread(a, func(t *thread, e codex.TurnEvent) { t.turnChanged(e.ThreadID, turnSignal{e.Turn, true}) }))
	codex.ItemStarted.Handle(h, anyThread(a, (*thread).itemStarted))
	codex.ItemCompleted.Handle(h, anyThread(a, (*thread).itemCompleted))

	codex.MessageDelta.Handle(h, mainThread(a, streamAs(agentMessage)))
	codex.PlanDelta.Handle(h, mainThread(a, streamAs(agentMessage)))
	codex.SummaryDelta.Handle(h, mainThread(a, streamAs(agentThought)))
	codex.ReasoningDelta.Handle(h, mainThread(a, streamAs(agentThought)))
	codex.SummaryPartAdded.Handle(h, mainThread(a, func(t *thread, e codex.SummaryPart) {
		if e.Index > 0 {
			t.view.stream(agentThought, e.ItemID, "\n\n")
		}
	}))
	codex.PlanUpdated.Handle(h, mainThread(a, func(t *thread, e codex.PlanEvent) { t.view.plan(planEntries(e)) }))
	codex.UsageUpdated.Handle(h, mainThread(a, (*thread).usageUpdated))
	codex.GoalUpdated.Handle(h, mainThread(a, func(t *thread, e codex.GoalEvent) { t.setGoal(e.Goal) }))
	codex.GoalCleared.Handle(h, mainThread(a, func(t *thread, _ codex.ThreadRef) { t.setGoal(nil) }))
	codex.MCPStatusUpdated.Handle(h, mainThread(a, (*thread).serverChanged))
	codex.Warned.Handle(h, mainThread(a, func(t *thread, e codex.WarningEvent) {
		if !strings.Contains(e.Message, "`log_dir` is overridden") { // an administrator's setting has beaten ours, not the user's
			t.notify("warning", e.Message)
		}
	}))
	codex.TurnFailed.Handle(h, mainThread(a, func(t *thread, e codex.ErrorEvent) {
		if e.WillRetry { // the last failure comes with the turn's end
			t.notify("warning", e.Error.Error())
		}
	}))
	codex.ModelRerouted.Handle(h, mainThread(a, func(t *thread, e codex.RerouteEvent) {
		t.notify("info", fmt.Sprintf("%s is answering in place of %s.", e.ToModel, e.FromModel))
	}))

	codex.ThreadClosed.Handle(h, a.threadClosed)
	codex.RateLimitsUpdated.Handle(h, a.rateLimitsUpdated)
	codex.LoginCompleted.Handle(h, a.loginCompleted)
	codex.ConfigWarned.Handle(h, func(e codex.ConfigWarning) {
		if a.opts.NativeShell || !strings.Contains(e.Summary, "bubblewrap") { // this machine's sandbox is not otherwise used
			a.log.Warn("Codex's settings", "warning", e.Summary)
		}
	})

	codex.ApproveCommand.Handle(h, asked(a, (*thread).approveCommand))
	codex.ApprovePatch.Handle(h, asked(a, (*thread).approvePatch))
	codex.CallTool.Handle(h, asked(a, (*thread).callTool))
	codex.AskUser.Handle(h, asked(a, (*thread).askUser))
	codex.Elicit.Handle(h, asked(a, (*thread).elicit))
	return h
}

type threaded interface{ Thread() string }

// anyThread serves the events of a session's own thread and of its subagents.
func anyThread[E threaded](a *agent, serve func(*thread, E)) func(E) {
	return func(e E) {
		a.deliver(e.Thread(), func(t *thread) { serve(t, e) })
	}
}

// mainThread leaves out subagents, whose words are for the model that started them.
func mainThread[E threaded](a *agent, serve func(*thread, E)) func(E) {
	return anyThread(a, func(t *thread, e E) {
		if t.isMain(e.Thread()) {
			serve(t, e)
		}
	})
}

func asked[Q threaded, R any](a *agent, serve func(*thread, context.Context, Q) (R, error)) func(context.Context, Q) (R, error) {
	return func(ctx context.Context, q Q) (answer R, err error) {
		t := a.awaitThread(ctx, q.Thread())
		if t == nil {
			return answer, fmt.Errorf("thread %s belongs to no session", q.Thread())
		}
		return serve(t, t.context(), q)
	}
}

func (t *thread) isMain(threadID string) bool {
	t.state.Lock()
	defer t.state.Unlock()
	return threadID == t.ref.ThreadID
}

func streamAs(kind string) func(*thread, codex.Delta) {
	return func(t *thread, d codex.Delta) {
		if t.context().Err() == nil { // after a cancellation the client has had its answer
			t.view.stream(kind, d.ItemID, d.Delta)
		}
	}
}

func (t *thread) itemStarted(e codex.ItemEvent) {
	item := e.Item
	for _, id := range append(item.Receivers, item.AgentThreadID) {
		if id != "" {
			t.a.route(id, t)
		}
	}
	if call, ok := t.describe(item); ok {
		if call.Status = running; item.Type == "fileChange" || item.Type == "commandExecution" {
			call.Status = "" // we know better whether it waits for the user
		}
		t.view.show(call)
	}
	switch item.Type {
	case "fileChange": // after it is shown: its first write may be waiting, and would end the call before it had a title
		t.env.Announce(e.ThreadID, item)
	case "userMessage": // Codex has read its instructions; a skill that the prompt names comes next, and must be fresh
		t.env.OfferDocuments(false)
	}
}

func (t *thread) itemCompleted(e codex.ItemEvent) {
	item := e.Item
	if item.Type == "fileChange" {
		t.env.Finish(item.ID)
	}
	t.state.Lock()
	delete(t.approved, item.ID)
	t.state.Unlock()
	if call, ok := t.describe(item); ok {
		t.view.show(call)
	} else if kind, text := message(item); t.isMain(e.ThreadID) && t.context().Err() == nil {
		t.view.finish(kind, item.ID, text)
		if item.Type == "plan" {
			t.view.proposed.Store(true)
		}
		if len(item.Questions) > 0 && t.a.peer.Load().forms {
			rescue.Go(t.log, func() { t.askMeanwhile(item.Questions) })
		}
	}
}
