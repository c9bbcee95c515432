package agent

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
)

// cancelGrace is how long the answer to a cancelled prompt waits for the turn to wind down.
const cancelGrace = 500 * time.Millisecond

// A prompt is one request for a turn, from its place in the line to its end.
type prompt struct {
	id     string
	blocks []acp.ContentBlock
	ctx    context.Context
	cancel context.CancelCauseFunc

	// underway is closed once Codex has the turn, or never will.
	underway chan struct{}
	done     chan struct{} // closed when stop and err are set
	stop     acp.StopReason
	err      error
}

func (a *agent) prompt(ctx context.Context, req acp.PromptRequest) (acp.PromptResponse, error) {
	s, err := a.session(req.SessionId)
	if err != nil {
		return acp.PromptResponse{}, err
	}
	p := s.enqueue(req.Prompt)
	jsonrpc.Proceed(ctx) // from here on, a cancellation finds it
	select {
	case <-p.done:
	case <-p.ctx.Done():
		select {
		case <-p.done:
		case <-time.After(cancelGrace):
		}
	}
	if errors.Is(context.Cause(p.ctx), errCancelled) {
		return acp.PromptResponse{StopReason: acp.StopReasonCancelled}, nil
	}
	<-p.done
	return acp.PromptResponse{StopReason: p.stop}, p.err
}

// enqueue runs a prompt once those before it have ended, cancelled ones included.
func (s *session) enqueue(blocks []acp.ContentBlock) *prompt {
	p := &prompt{id: uuid.NewString(), blocks: blocks, underway: make(chan struct{}), done: make(chan struct{})}
	p.ctx, p.cancel = context.WithCancelCause(s.a.ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	before := slices.Clone(s.prompts)
	s.prompts = append(s.prompts, p)
	rescue.Go(s.log, func() {
		for _, other := range before {
			<-other.done
		}
		if p.ctx.Err() == nil {
			p.stop, p.err = rescue.Call(s.log, func() (acp.StopReason, error) { return s.serve(p) })
		}
		s.mu.Lock()
		s.prompts, s.lastUsed = s.prompts[1:], time.Now()
		s.mu.Unlock()
		close(p.done)
		p.cancel(nil)
		s.a.evict(nil)
	})
	return p
}

func (s *session) serve(p *prompt) (acp.StopReason, error) {
	input, err := toInput(p.blocks)
	if err != nil {
		return "", err
	}
	s.mu.Lock()
	if s.work.Err() != nil && p.ctx.Err() == nil {
		s.work, s.stopWork = context.WithCancelCause(s.a.ctx)
	}
	s.mu.Unlock()
	if err := s.a.checkSignIn(p.ctx); err != nil {
		return "", err
	}
	t, err := s.resident(p.ctx)
	if err != nil {
		return "", err
	}
	t.beginPrompt(p)
	defer t.endPrompt(p)
	return t.dispatch(p, input)
}

func (t *thread) beginPrompt(p *prompt) {
	t.state.Lock()
	t.turn = turnFacts{id: p.id}
	t.state.Unlock()
	t.workspace.BeginTurn()
	t.view.prompted(p.blocks)
	t.tellLimits()
	t.mu.Lock()
	notices := t.notices
	t.notices = nil
	t.mu.Unlock()
	for _, n := range notices {
		t.view.notice(n)
	}
}

// endPrompt closes the prompt's tool calls and saves it, before the client is answered.
func (t *thread) endPrompt(p *prompt) {
	if p.ctx.Err() != nil {
		t.killCommands(func(c *command) bool { return c.turn == p.id })
		t.awaitEdits()
	}
	t.view.settle(t.stillRuns())
	t.env.Forget()
	t.workspace.Invalidate()
	t.afterTurn()
	t.saveOrWarn(t.transcripts(t.a.ctx)...)
}

func (a *agent) cancel(req sessionRef) {
	if s, err := a.session(req.SessionID); err == nil {
		s.cancel()
	}
}

// cancel ends every prompt and whatever the model is doing, without waiting. It returns the last prompt, if any.
func (s *session) cancel() (last *prompt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, last = range s.prompts {
		last.cancel(errCancelled)
	}
	s.stopWork(errCancelled)
	if t := s.thread; t != nil {
		running := ""
		if len(s.prompts) > 0 {
			running = s.prompts[0].id
		}
		t.killCommands(func(c *command) bool { return c.turn == running })
		t.interruptSubagents()
	}
	return last
}

type steered struct {
	Outcome string `json:"outcome"`
}

// steer adds to the running turn, or starts one that no request waits for.
func (a *agent) steer(ctx context.Context, req acp.PromptRequest) (steered, error) {
	s, err := a.session(req.SessionId)
	if err != nil {
		return steered{}, err
	}
	input, err := toInput(req.Prompt)
	if err != nil {
		return steered{}, err
	}
	s.mu.Lock()
	line := slices.Clone(s.prompts)
	s.mu.Unlock()
	if len(line) > 0 {
		jsonrpc.Proceed(ctx)
		running := line[0]
		select {
		case <-running.underway:
			if s.inject(ctx, input) {
				s.view.prompted(req.Prompt)
				return steered{"injected"}, nil
			}
		case <-running.done:
		}
		if errors.Is(context.Cause(running.ctx), errCancelled) {
			return steered{}, errCancelled
		}
	}
	var how struct {
		IdleBehavior string `json:"idleBehavior"`
	}
	if _ = req.Meta.Get("steering", &how); how.IdleBehavior == "promptRequired" { // absent, a turn starts
		return steered{"promptRequired"}, nil
	}
	p := s.enqueue(req.Prompt)
	rescue.Go(s.log, func() {
		if <-p.done; p.err != nil && !errors.Is(p.err, errCancelled) {
			s.notify("error", sentence(p.err))
		}
	})
	return steered{"startedNewTurn"}, nil
}

// inject fails if the turn has just ended, or is of a kind that cannot be steered.
func (s *session) inject(ctx context.Context, input []codex.InputItem) bool {
	t, err := s.resident(ctx)
	if err != nil {
		return false
	}
	t.state.Lock()
	turn := t.turns[t.ref.ThreadID]
	t.state.Unlock()
	_, err = codex.SteerTurn.Call(ctx, t.codex, codex.SteerParams{TurnParams: codex.TurnParams{ThreadRef: t.ref, Input: input}, ExpectedTurnID: turn})
	return err == nil
}
