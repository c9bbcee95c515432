package agent

import (
	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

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
	if _, err := t.choose(p.ctx, assignment{"collaboration_mode", "default"}); err != nil {
		return "", err
	}
	return t.converse(p, []codex.InputItem{textInput("Implement the plan.")})
}
