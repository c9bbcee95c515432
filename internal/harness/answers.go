package harness

import (
	"context"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/client"
)

// The answers to a question.
const (
	AllowOnce   = acp.PermissionOptionKindAllowOnce
	AllowAlways = acp.PermissionOptionKindAllowAlways
	Reject      = acp.PermissionOptionKindRejectOnce
	// Dismiss closes the question without choosing.
	Dismiss acp.PermissionOptionKind = "dismiss"
)

// user answers questions and forms as the test has said.
type user struct {
	record *record

	mu      sync.Mutex
	answers []acp.PermissionOptionKind
	usual   acp.PermissionOptionKind
	forms   []acp.CreateElicitationResponse
	leaving bool // what is still open no longer needs an answer
}

func (u *user) change(f func()) {
	u.mu.Lock()
	defer u.mu.Unlock()
	f()
}

// Answer gives the answers to the next questions, in order. A question that has none fails the test.
// To keep one open, Hold(On(Question)); its answer is taken when the hook is released.
func (a *Agent) Answer(answers ...acp.PermissionOptionKind) {
	a.user.change(func() { a.user.answers = append(a.user.answers, answers...) })
}

// AnswerAll gives the answer to every question for which Answer gave none.
func (a *Agent) AnswerAll(answer acp.PermissionOptionKind) {
	a.user.change(func() { a.user.usual = answer })
}

// AnswerForm gives the answer to the next elicitation. One that has none fails the test.
func (a *Agent) AnswerForm(answer acp.CreateElicitationResponse) {
	a.user.change(func() { a.user.forms = append(a.user.forms, answer) })
}

// Filled is an accepted form of text fields.
func Filled(fields map[string]string) acp.CreateElicitationResponse {
	accept := &acp.CreateElicitationAccept{Action: "accept", Content: map[string]acp.ElicitationContentValue{}}
	for name, value := range fields {
		accept.Content[name] = acp.NewElicitationContentValueString(value)
	}
	return acp.CreateElicitationResponse{Accept: accept}
}

// Declined is a form that the user would not fill in.
func Declined() acp.CreateElicitationResponse {
	return acp.CreateElicitationResponse{Decline: &acp.CreateElicitationDecline{Action: "decline"}}
}

func (u *user) permission(_ context.Context, q acp.RequestPermissionRequest) (acp.RequestPermissionResponse, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	kind := u.usual
	if len(u.answers) > 0 {
		kind, u.answers = u.answers[0], u.answers[1:]
	}
	title, _ := q.ToolCall.Title.Value()
	resp := client.Choose(q, kind)
	switch {
	case u.leaving:
		return client.Choose(q, Dismiss), nil
	case kind == "":
		u.record.problem("a question that the test did not expect: %q (tool call %s)", title, q.ToolCall.ToolCallId)
		return client.Choose(q, Reject), nil
	case kind != Dismiss && resp.Outcome.Selected == nil:
		u.record.problem("the question %q has no option %s", title, kind)
	}
	return resp, nil
}

func (u *user) elicit(context.Context, acp.CreateElicitationRequest) (acp.CreateElicitationResponse, error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	answer := Declined()
	if len(u.forms) > 0 {
		answer, u.forms = u.forms[0], u.forms[1:]
	} else if !u.leaving {
		u.record.problem("an elicitation that the test did not expect")
	}
	return answer, nil
}
