package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// Questions from the model and from MCP servers become elicitations. A client that
// has none gets a permission request for a choice, and a message for anything else.

type elicitation struct {
	Mode      string `json:"mode"`
	Message   string `json:"message"`
	SessionID string `json:"sessionId,omitempty"`
	// RequestID stands in for the session before there is one.
	RequestID     json.RawMessage `json:"requestId,omitempty"`
	Schema        json.RawMessage `json:"requestedSchema,omitempty"`
	URL           string          `json:"url,omitempty"`
	ElicitationID string          `json:"elicitationId,omitempty"`
}

func (a *agent) elicit(ctx context.Context, req elicitation) codex.ElicitationResult {
	answer, err := jsonrpc.Invoke[codex.ElicitationResult](ctx, a.conn, "elicitation/create", req)
	if err != nil || answer.Action != "accept" && answer.Action != "decline" {
		return codex.ElicitationResult{Action: "cancel"}
	}
	return answer
}

// askUser serves the questions that the model waits for.
func (t *thread) askUser(ctx context.Context, req codex.UserQuestions) (codex.UserAnswers, error) {
	answers := codex.UserAnswers{Answers: map[string]codex.UserAnswer{}}
	for i, text := range t.collect(ctx, req.Questions) {
		if text != "" {
			answers.Answers[req.Questions[i].ID] = codex.UserAnswer{Answers: []string{text}}
		}
	}
	return answers, nil
}

// askMeanwhile offers a form for questions that the model does not wait for. The answers steer its turn, or start the next.
func (s *session) askMeanwhile(asked []codex.AsyncQuestion) {
	questions := make([]codex.UserQuestion, len(asked))
	for i, q := range asked {
		questions[i] = codex.UserQuestion{ID: strconv.Itoa(i + 1), Header: "Question " + strconv.Itoa(i+1), Question: q.Title, IsOther: true}
		for _, label := range q.Options {
			questions[i].Options = append(questions[i].Options, codex.UserOption{Label: label})
		}
	}
	var replies []string
	for i, text := range s.fillIn(s.open, "Codex has a question, and goes on working meanwhile.", questions) {
		if text != "" {
			replies = append(replies, "> "+asked[i].Title+"\n\n"+text)
		}
	}
	if replies == nil {
		return
	}
	reply := strings.Join(replies, "\n\n")
	s.view.sendText(userMessage, uuid.NewString(), reply)
	if _, err := s.a.steer(s.open, acp.PromptRequest{SessionId: acp.SessionId(s.id), Prompt: []acp.ContentBlock{acp.TextBlock(reply)}}); err != nil {
		s.notify("warning", "Your answer did not reach Codex. "+sentence(err))
	}
}

// collect returns an answer, or "", for each question.
func (t *thread) collect(ctx context.Context, questions []codex.UserQuestion) (answers []string) {
	if t.a.peer.Load().forms {
		return t.fillIn(ctx, "Codex needs your input.", questions)
	}
	for _, q := range questions {
		answers = append(answers, t.offerChoices(ctx, q))
	}
	return answers
}

// fillIn is collect for a client that has forms.
func (s *session) fillIn(ctx context.Context, message string, questions []codex.UserQuestion) (answers []string) {
	var given map[string]string
	if form := s.a.elicit(ctx, elicitation{Mode: "form", Message: message, SessionID: s.id, Schema: raw(formFor(questions))}); form.Action == "accept" {
		_ = json.Unmarshal(form.Content, &given) // what is not text counts as no answer
	}
	for _, q := range questions {
		answers = append(answers, cmp.Or(strings.TrimSpace(given[q.ID+otherSuffix]), given[q.ID]))
	}
	return answers
}

// otherSuffix names the field for an answer that is none of the choices.
const otherSuffix = "_other"

func formFor(questions []codex.UserQuestion) acp.ElicitationSchema {
	form := acp.ElicitationSchema{Type: "object", Properties: map[string]acp.ElicitationPropertySchema{}}
	for _, q := range questions {
		field := &acp.ElicitationPropertySchemaString{Type: "string", Title: unlessEmpty(q.Header), Description: unlessEmpty(q.Question)}
		for _, o := range q.Options {
			field.OneOf = append(field.OneOf, acp.EnumOption{Const: o.Label, Title: o.Label, Description: unlessEmpty(o.Description)})
		}
		form.Properties[q.ID] = acp.ElicitationPropertySchema{String: field}
		if q.IsOther && len(q.Options) > 0 {
			other := &acp.ElicitationPropertySchemaString{Type: "string", Title: new(q.Header + ": another answer")}
			form.Properties[q.ID+otherSuffix] = acp.ElicitationPropertySchema{String: other}
		}
	}
	return form
}

// offerChoices returns the label that the user picks, or "".
func (t *thread) offerChoices(ctx context.Context, q codex.UserQuestion) string {
	if len(q.Options) == 0 {
		t.view.say(q.Question + " (Answer in your next message.)\n\n")
		return ""
	}
	text := q.Question + "\n"
	var options []acp.PermissionOption
	for i, o := range q.Options {
		text += fmt.Sprintf("\n- %s: %s", o.Label, o.Description)
		options = append(options, acp.PermissionOption{OptionId: acp.PermissionOptionId(strconv.Itoa(i)), Kind: acp.PermissionOptionKindAllowOnce, Name: o.Label})
	}
	id := t.pose(q.Question, text)
	chosen, _ := t.pick(ctx, t.view.snapshot(id), append(options, acp.PermissionOption{OptionId: "skip", Kind: acp.PermissionOptionKindRejectOnce, Name: "Skip"}))
	t.view.show(toolCall{ID: id, Status: completed})
	if i, err := strconv.Atoi(string(chosen)); err == nil && i >= 0 && i < len(q.Options) {
		return q.Options[i].Label
	}
	return ""
}

// pose opens a tool call for a question that has none, and returns its id.
func (t *thread) pose(title, text string) string {
	id := "question-" + uuid.NewString()
	t.view.show(toolCall{ID: id, Title: headline(title, 2*maxTitle), Kind: acp.ToolKindOther, Content: []content{textContent(shortened(text))}})
	return id
}

// elicit serves an MCP server's question, or Codex's before one of its tools is called.
func (t *thread) elicit(ctx context.Context, req codex.Elicitation) (codex.ElicitationResult, error) {
	label, p := t.servers.label(req.Server), t.a.peer.Load()
	forwarded := elicitation{Mode: req.Mode, Message: label + ": " + req.Message, SessionID: t.id}
	var form struct {
		Properties map[string]none `json:"properties"`
	}
	switch readable := req.Mode == "form" && json.Unmarshal(req.Schema, &form) == nil; {
	case req.Meta.ApprovalKind == "mcp_tool_call" && t.mode() == fullAccess:
		return codex.ElicitationResult{Action: "accept"}, nil
	case req.Meta.ApprovalKind == "mcp_tool_call":
		return t.confirm(ctx, req.Message, fenced("json", string(req.Meta.Params)), "call "+req.Server+" "+req.Message), nil
	case readable && p.forms:
		forwarded.Schema = req.Schema
		return t.a.elicit(ctx, forwarded), nil
	case readable && len(form.Properties) == 0:
		return t.confirm(ctx, forwarded.Message, req.Message, "confirm "+forwarded.Message), nil
	case req.Mode == "url" && p.links:
		forwarded.URL, forwarded.ElicitationID = req.URL, req.ElicitationID
		return t.a.elicit(ctx, forwarded), nil
	case req.Mode == "url":
		return t.confirm(ctx, forwarded.Message, "Open "+req.URL+", then allow this to go on.", "open "+req.URL), nil
	}
	t.notify("warning", fmt.Sprintf("The MCP server %s asked for input that this client cannot collect: %s", label, req.Message))
	return codex.ElicitationResult{Action: "decline"}, nil
}

func (t *thread) confirm(ctx context.Context, title, text, grant string) codex.ElicitationResult {
	accepted := codex.ElicitationResult{Action: "accept", Content: raw(none{})}
	q := question{grants: []string{grant}, always: "Always allow this in this session"}
	if t.granted(q) {
		return accepted
	}
	q.callID = t.pose(title, text)
	if err := t.allow(ctx, q); err != nil {
		t.view.fail(q.callID, sentence(err))
		return codex.ElicitationResult{Action: "decline"}
	}
	t.view.show(toolCall{ID: q.callID, Status: completed})
	return accepted
}
