package agent

import (
	"cmp"
	"context"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
)

const (
	// interruptTime is how long Codex gets to end a cancelled turn before the next prompt goes ahead.
	interruptTime = 10 * time.Second
	// goalPause is how long Codex gets to start an active goal's next turn.
	goalPause = 3 * time.Second
)

// turnFacts are what the running prompt has done so far.
type turnFacts struct {
	id string
	// scripts are the commands that may have changed files.
	scripts []string
	edited  []string // paths
}

// A turnSignal says that the main thread's turn has started, or how it has ended.
type turnSignal struct {
	codex.Turn
	ended bool
}

// converse sends the model a prompt.
func (t *thread) converse(p *prompt, input []codex.InputItem) (acp.StopReason, error) {
	t.entitle(firstText(p.blocks))
	return t.runTurn(p, func(ctx context.Context) (codex.TurnResult, error) {
		return codex.StartTurn.Call(ctx, t.codex, codex.TurnParams{ThreadRef: t.ref, Input: input})
	})
}

// runTurn calls start, which makes Codex begin a turn, and waits for the end of that and of any that a goal adds.
func (t *thread) runTurn(p *prompt, start func(context.Context) (codex.TurnResult, error)) (acp.StopReason, error) {
	if err := t.beforeTurn(p); err != nil {
		return "", err
	}
	if err := t.applySettings(t.a.ctx); err != nil {
		return "", err
	}
	if p.ctx.Err() != nil {
		return acp.StopReasonCancelled, nil
	}
	signals := make(chan turnSignal, 16)
	t.setWatcher(signals)
	defer t.setWatcher(nil)
	started, err := start(t.a.ctx) // not the prompt's context: a turn that starts must be known, to be interrupted
	if err != nil {
		return "", err
	}
	t.remember()

	var (
		cancelled = p.ctx.Done()
		running   string
		deadline  <-chan time.Time
	)
	for {
		select {
		case signal := <-signals:
			if !signal.ended {
				if running, deadline = signal.ID, nil; !isClosed(p.underway) {
					close(p.underway)
				}
				break
			}
			if running = ""; signal.Status != "completed" || p.ctx.Err() != nil || !t.pursuesGoal() {
				return t.outcome(signal.Turn)
			}
			deadline = time.After(goalPause)
		case <-cancelled:
			cancelled = nil
			t.pauseGoal()
		case <-deadline:
			return acp.StopReasonEndTurn, nil
		case <-t.codex.Done():
			return "", t.codex.Err()
		case <-t.stopped:
			return "", cmp.Or(t.codex.Err(), errClosed)
		}
		if p.ctx.Err() != nil && running != "" {
			// A review is known by the id in its reply, and a goal's later turns by their own.
			turn := running
			rescue.Go(t.log, func() { t.interrupt(t.ref.ThreadID, turn, started.Turn.ID) })
		}
		if p.ctx.Err() != nil && deadline == nil {
			deadline = time.After(interruptTime)
		}
	}
}

// remember makes the thread the session's conversation. One that was never prompted cannot be resumed.
func (t *thread) remember() {
	t.mu.Lock()
	first := t.threadID != t.ref.ThreadID
	t.threadID, t.transcript = t.ref.ThreadID, t.path
	t.mu.Unlock()
	if first {
		rescue.Go(t.log, func() { t.saveOrWarn() })
	}
}

func (t *thread) setWatcher(signals chan<- turnSignal) {
	t.state.Lock()
	defer t.state.Unlock()
	t.watcher = signals
}

// turnChanged notes the start or end of a turn in any of the session's threads.
func (t *thread) turnChanged(threadID string, signal turnSignal) {
	cancelled := t.context().Err() != nil
	t.state.Lock()
	if t.turns[threadID] = signal.ID; signal.ended {
		t.turns[threadID] = ""
	}
	watcher, main := t.watcher, threadID == t.ref.ThreadID
	t.state.Unlock()
	if signal.ended {
		t.env.Abandon(threadID)
	}
	switch {
	case main && watcher != nil:
		select {
		case watcher <- signal:
		default: // the prompt has stopped listening
		}
	case cancelled && !signal.ended:
		rescue.Go(t.log, func() { t.interrupt(threadID, signal.ID) })
	case signal.ended:
		rescue.Go(t.log, func() { t.a.evict(nil) })
	}
}

func (t *thread) interrupt(threadID string, turnIDs ...string) {
	ctx, cancel := context.WithTimeout(t.a.ctx, interruptTime)
	defer cancel()
	for _, id := range turnIDs {
		if _, err := codex.InterruptTurn.Call(ctx, t.codex, codex.InterruptParams{ThreadRef: codex.ThreadRef{ThreadID: threadID}, TurnID: id}); err == nil {
			return
		}
	}
}

// interruptSubagents stops every turn that no prompt is waiting for.
func (t *thread) interruptSubagents() {
	t.state.Lock()
	defer t.state.Unlock()
	for threadID, turn := range t.turns {
		if turn != "" && (threadID != t.ref.ThreadID || t.watcher == nil) {
			rescue.Go(t.log, func() { t.interrupt(threadID, turn) })
		}
	}
}

func (t *thread) setGoal(goal *codex.Goal) {
	t.state.Lock()
	defer t.state.Unlock()
	t.goal = goal
}

func (t *thread) pursuesGoal() bool {
	t.state.Lock()
	defer t.state.Unlock()
	return t.goal.Active()
}

func (t *thread) pauseGoal() {
	if t.pursuesGoal() {
		if _, err := codex.SetGoal.Call(t.a.ctx, t.codex, codex.GoalParams{ThreadRef: t.ref, Status: "paused"}); err != nil {
			t.log.Warn("the goal was not paused", "error", err)
		}
	}
}

// outcome turns the end of Codex's turn into ACP's.
func (t *thread) outcome(turn codex.Turn) (acp.StopReason, error) {
	switch {
	case turn.Status == "interrupted":
		return acp.StopReasonCancelled, nil
	case turn.Error == nil:
		return acp.StopReasonEndTurn, nil
	case turn.Error.Unauthorized():
		t.a.expired.Store(true)
		return "", jsonrpc.Errorf(jsonrpc.CodeAuthRequired, "Codex's sign-in is missing or has expired: %v", turn.Error)
	}
	stop, known := map[string]acp.StopReason{
		"contextWindowExceeded": acp.StopReasonMaxTokens, "sessionBudgetExceeded": acp.StopReasonMaxTokens,
		"cyberPolicy": acp.StopReasonRefusal, "bioPolicy": acp.StopReasonRefusal, "misalignmentPolicyViolation": acp.StopReasonRefusal,
	}[turn.Error.Info.Name]
	if !known {
		return "", turn.Error
	}
	t.notify("error", turn.Error.Error())
	return stop, nil
}
