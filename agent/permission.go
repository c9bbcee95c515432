package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

var errRejected = errors.New("rejected by the user")

// A question asks the user to allow a tool call.
type question struct {
	callID string
	// title replaces the call's own in the question, and reason says why it is asked.
	title, reason string
	// grants are what "always" allows. A question all of whose grants are held is not asked.
	grants []string
	always string // that option's label
}

type permissionRequest struct {
	SessionID string                 `json:"sessionId"`
	ToolCall  toolCall               `json:"toolCall"`
	Options   []acp.PermissionOption `json:"options"`
}

// allow returns nil if the user allows the call, now or already.
func (t *thread) allow(ctx context.Context, q question) error {
	// One question at a time, so that an "always" spares those that wait behind it.
	select {
	case t.asking <- struct{}{}:
		defer func() { <-t.asking }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if t.granted(q) {
		t.approve(q.callID)
		return nil
	}
	call := t.view.snapshot(q.callID)
	if q.title != "" {
		call.Title = q.title
	}
	if t.view.needsShortLines() && len(raw(q.reason)) > maxShortLine { // nobody should allow what they cannot see
		return errors.New("this is too long to show to the user, who must allow it; send it in smaller parts")
	}
	if q.reason != "" {
		call.Content = append(slices.Clone(call.Content), textContent(q.reason))
	}
	asked := t.mode()
	chosen, err := t.pick(ctx, call, []acp.PermissionOption{
		{OptionId: "allow_once", Kind: acp.PermissionOptionKindAllowOnce, Name: "Allow once"},
		{OptionId: "allow_always", Kind: acp.PermissionOptionKindAllowAlways, Name: q.always},
		{OptionId: "reject_once", Kind: acp.PermissionOptionKindRejectOnce, Name: "Reject"},
	})
	t.workspace.Invalidate() // the user had time to type
	switch {
	case err != nil:
		return err
	case chosen == "allow_always":
		t.mu.Lock()
		for _, grant := range q.grants {
			t.allowed[grant] = t.settings.mode == asked
		}
		t.mu.Unlock()
	case chosen != "allow_once":
		return errRejected
	}
	t.approve(q.callID)
	return nil
}

// pick shows the user options, and returns the id of the one chosen, or "".
func (t *thread) pick(ctx context.Context, call toolCall, options []acp.PermissionOption) (acp.PermissionOptionId, error) {
	answer, err := jsonrpc.Invoke[acp.RequestPermissionResponse](ctx, t.a.conn, "session/request_permission", permissionRequest{t.id, call, options})
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		return "", fmt.Errorf("the client could not ask the user: %w", err)
	case answer.Outcome.Selected == nil:
		return "", nil
	}
	return answer.Outcome.Selected.OptionId, nil
}

func (t *thread) granted(q question) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(q.grants) > 0 && !slices.ContainsFunc(q.grants, func(grant string) bool { return !t.allowed[grant] })
}

func (t *thread) approve(callID string) {
	t.state.Lock()
	defer t.state.Unlock()
	t.approved[callID] = true
}

func (t *thread) isApproved(callID string) bool {
	t.state.Lock()
	defer t.state.Unlock()
	return t.approved[callID]
}

// decision answers Codex. A refusal lets the turn go on.
func (t *thread) decision(callID string, err error) (codex.Decision, error) {
	if err == nil {
		return codex.Decision{Decision: "accept"}, nil
	}
	t.view.fail(callID, sentence(err))
	return codex.Decision{Decision: "decline"}, nil
}
