package agent

import (
	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

// send gives the model a prompt, and follows up on a plan that it proposes.
func (in invocation) send(input []codex.InputItem) (acp.StopReason, error) {
	in.view.proposed.Store(false)
	stop, err := in.converse(in.prompt, input)
	if err != nil || stop != acp.StopReasonEndTurn || in.prompt.ctx.Err() != nil {
		return stop, err
	}
	if in.a.expired.Store(false); in.view.proposed.Load() {
		return in.offerPlan(in.prompt)
	}
	return stop, nil
}

// offerPlan asks whether to carry out the plan that a turn has just proposed. If so, the same prompt goes on to do that.
func (t *thread) offerPlan(p *prompt) (acp.StopReason, error) {
	const implement = "implement_plan"
	id := "plan-" + uuid.NewString()
	t.view.show(toolCall{ID: id, Title: "Implement this plan?", Kind: acp.ToolKindSwitchMode})
	chosen, _ := t.pick(p.ctx, t.view.snapshot(id), []acp.PermissionOption{ // no answer is a no
		{OptionId: implement, Kind: acp.PermissionOptionKindAllowOnce, Name: "Yes, implement it"},
		{OptionId: "revise_plan", Kind: acp.PermissionOptionKindRejectOnce, Name: "No, keep planning"},
	})
	t.view.show(toolCall{ID: id, Status: completed})
	if chosen != implement {
		return acp.StopReasonEndTurn, nil
	}
	if _, err := t.choose(p.ctx, setOption("collaboration_mode", "default")); err != nil {
		return "", err
	}
	return t.converse(p, []codex.InputItem{textInput("Implement the plan.")})
}
