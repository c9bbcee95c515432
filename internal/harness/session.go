package harness

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// A Session is an open session. Its View starts where it was opened, so it includes a replay.
type Session struct {
	View
	ID acp.SessionId
	// Modes and Options are from the answer that opened it. SetOption keeps Options current.
	Modes   *acp.SessionModeState
	Options []acp.SessionConfigOption
}

// NewSession opens a session in the project, with the request that changes leave.
func (a *Agent) NewSession(changes ...func(*acp.NewSessionRequest)) *Session {
	a.t.Helper()
	req := acp.NewSessionRequest{Cwd: a.Workspace.Dir}
	for _, change := range changes {
		change(&req)
	}
	return a.open(func() (Session, error) {
		resp, err := a.Client.NewSession(a.Context(), req)
		return Session{ID: resp.SessionId, Modes: resp.Modes, Options: resp.ConfigOptions}, err
	})
}

// LoadSession opens a saved session and has it replayed.
func (a *Agent) LoadSession(id acp.SessionId, servers ...acp.McpServer) *Session {
	a.t.Helper()
	return a.open(func() (Session, error) {
		resp, err := a.Client.LoadSession(a.Context(), acp.LoadSessionRequest{SessionId: id, Cwd: a.Workspace.Dir, McpServers: servers})
		return Session{ID: id, Modes: resp.Modes, Options: resp.ConfigOptions}, err
	})
}

// ResumeSession opens a saved session with no replay.
func (a *Agent) ResumeSession(id acp.SessionId, servers ...acp.McpServer) *Session {
	a.t.Helper()
	return a.open(func() (Session, error) {
		resp, err := a.Client.ResumeSession(a.Context(), acp.ResumeSessionRequest{SessionId: id, Cwd: a.Workspace.Dir, McpServers: servers})
		return Session{ID: id, Modes: resp.Modes, Options: resp.ConfigOptions}, err
	})
}

// Fork opens a copy of the session.
func (s *Session) Fork() *Session {
	a := s.agent
	a.t.Helper()
	return a.open(func() (Session, error) {
		resp, err := a.Client.ForkSession(a.Context(), acp.UnstableForkSessionRequest{SessionId: s.ID, Cwd: a.Workspace.Dir})
		return Session{ID: resp.SessionId, Modes: resp.Modes, Options: resp.ConfigOptions}, err
	})
}

func (a *Agent) open(call func() (Session, error)) *Session {
	a.t.Helper()
	from := a.record.length()
	s, err := call()
	check(a.t, err)
	s.View = View{agent: a, session: s.ID, from: from}
	return &s
}

// SetMode changes the session's mode.
func (s *Session) SetMode(mode string) {
	s.agent.t.Helper()
	_, err := s.agent.Client.SetMode(s.agent.Context(), acp.SetSessionModeRequest{SessionId: s.ID, ModeId: acp.SessionModeId(mode)})
	check(s.agent.t, err)
}

// SetOption chooses a value for a config option.
func (s *Session) SetOption(id, value string) {
	s.agent.t.Helper()
	resp, err := s.agent.Client.SetConfigOption(s.agent.Context(), acp.SetSessionConfigOptionRequest{
		ValueId: &acp.SetSessionConfigOptionValueId{SessionId: s.ID, ConfigId: acp.SessionConfigId(id), Value: acp.SessionConfigValueId(value)},
	})
	check(s.agent.t, err)
	s.Options = resp.ConfigOptions
}

// Cancel sends session/cancel. Open questions stay open.
func (s *Session) Cancel() {
	s.agent.t.Helper()
	check(s.agent.t, s.agent.Client.Cancel(s.ID))
}

// Close closes the session.
func (s *Session) Close() {
	s.agent.t.Helper()
	_, err := s.agent.Client.CloseSession(s.agent.Context(), acp.CloseSessionRequest{SessionId: s.ID})
	check(s.agent.t, err)
}

// A Turn is one prompt. Its View ends with the prompt's answer, and its Script tells what the model was sent.
type Turn struct {
	View
	*scripted.Script
	// Response is set once the turn has ended.
	Response acp.PromptResponse

	started  time.Time
	done     chan struct{}
	err      error
	unplayed int
}

var lastTask atomic.Int64

// Run is Prompt with a text of its own choosing.
func (s *Session) Run(steps ...scripted.Step) *Turn {
	s.agent.t.Helper()
	return s.Prompt("", steps...)
}

// Prompt sends text, has the model play steps, and waits. The turn must end normally with every step played.
func (s *Session) Prompt(text string, steps ...scripted.Step) *Turn {
	s.agent.t.Helper()
	return s.begin([]acp.ContentBlock{acp.TextBlock(text)}, steps).Finish()
}

// Start is Run without the wait.
func (s *Session) Start(steps ...scripted.Step) *Turn {
	s.agent.t.Helper()
	return s.Send("", steps...)
}

// Send is Prompt without the wait.
func (s *Session) Send(text string, steps ...scripted.Step) *Turn {
	s.agent.t.Helper()
	return s.SendBlocks([]acp.ContentBlock{acp.TextBlock(text)}, steps...)
}

// SendBlocks is Send for any content. It returns once the prompt is on its way, ahead of any later message.
//
// The steps are keyed on the first block's text, so turns that overlap need different texts.
// A slash command's steps go to whatever request has no other script.
func (s *Session) SendBlocks(prompt []acp.ContentBlock, steps ...scripted.Step) *Turn {
	a := s.agent
	a.t.Helper()
	before := a.record.promptsSent(s.ID)
	turn := s.begin(prompt, steps)
	a.Await("the prompt to be sent", func() bool { return a.record.promptsSent(s.ID) > before || turn.Ended() })
	return turn
}

func (s *Session) begin(prompt []acp.ContentBlock, steps []scripted.Step) *Turn {
	a, key := s.agent, ""
	if len(prompt) > 0 && prompt[0].Text != nil {
		first := prompt[0].Text
		first.Text = cmp.Or(first.Text, fmt.Sprintf("Do task %d.", lastTask.Add(1)))
		if !strings.HasPrefix(first.Text, "/") {
			key = first.Text
		}
	}
	turn := &Turn{
		View:   View{agent: a, session: s.ID, from: a.record.length(), to: new(-1)},
		Script: a.Model.Script(key, steps...), started: time.Now(), done: make(chan struct{}),
	}
	go func() {
		defer close(turn.done)
		turn.Response, turn.err = a.Client.Prompt(context.Background(), acp.PromptRequest{SessionId: s.ID, Prompt: prompt})
		a.record.locked(func() { *turn.to = len(a.record.events) })
		turn.unplayed = turn.Remove()
	}()
	return turn
}

// Ended reports whether the prompt has been answered.
func (t *Turn) Ended() bool { return closed(t.done) }

// Wait waits for the prompt's answer, whatever it is.
func (t *Turn) Wait() (acp.StopReason, error) {
	t.agent.t.Helper()
	AwaitClosed(t.agent.t, "the turn to end", t.done)
	return t.Response.StopReason, t.err
}

// WaitFor waits, and fails the test unless the turn stopped for that reason.
func (t *Turn) WaitFor(want acp.StopReason) *Turn {
	t.agent.t.Helper()
	if got, err := t.Wait(); err != nil || got != want {
		t.agent.t.Fatalf("the turn ended with %q and error %v, want %q", got, err, want)
	}
	return t
}

// Finish waits, and fails the test unless the turn ended normally with every step played.
func (t *Turn) Finish() *Turn {
	t.agent.t.Helper()
	if t.WaitFor(acp.StopReasonEndTurn); t.unplayed > 0 {
		t.agent.t.Fatalf("the turn ended with %d steps not played, and the reply %q", t.unplayed, t.Reply())
	}
	return t
}

// Output returns what the model was told of its tool call number i, from 0.
func (t *Turn) Output(i int) scripted.Output {
	t.agent.t.Helper()
	outputs := t.Outputs()
	if i >= len(outputs) {
		t.agent.t.Fatalf("the model got %d tool outputs, want more than %d: %+v", len(outputs), i, outputs)
	}
	return outputs[i]
}

// WantOutput fails the test unless tool call i was a command that ended with this code and exactly this output.
func (t *Turn) WantOutput(i, exitCode int, text string) {
	t.agent.t.Helper()
	if got := t.Output(i); got.ExitCode != exitCode || got.Text != text {
		t.agent.t.Errorf("tool call %d gave code %d and %.2000q, want %d and %.2000q", i, got.ExitCode, got.Text, exitCode, text)
	}
}

// WantContains fails the test unless text, which what describes, contains all of parts.
func WantContains(t testing.TB, what, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%s lacks %q: %.4000q", what, part, text)
		}
	}
}
