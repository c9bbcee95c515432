package console

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/agent"
	"github.com/codexacpremote/codex-acp-remote/internal/demo"
	"github.com/codexacpremote/codex-acp-remote/internal/place"
)

// maxPrompt is the most that is read from standard input. Codex takes a million characters.
const maxPrompt = 4 << 20

// Options say what to run. Agent.Log must be set.
type Options struct {
	Agent agent.Options
	// Via is the command that reaches the workspace, if that is not this machine.
	Via []string
	// Prompt is the one turn's. Without it, a terminal gets a conversation, and other input is the prompt.
	Prompt string
	Cwd    string
	// Resume goes on with the session SessionID, or else with the folder's latest.
	Resume    bool
	SessionID string
	Demo      bool
	JSON      bool
}

type run struct {
	Options
	out, errs *screen
	// status shows the sign of life.
	status *screen
	view   view
	// keyboard is nil if there is no terminal.
	keyboard *keyboard

	agent  *place.Agent
	header header
	stop   acp.StopReason // the last turn's

	turn    atomic.Pointer[turn]
	asking  sync.Mutex // held by the question that has the keyboard
	unasked atomic.Bool
}

// A turn's context ends when the user cancels it, or when it is over.
type turn struct {
	ctx    context.Context
	cancel context.CancelFunc
}

// Run is the run command, on this process's standard streams. [ExitCode] knows its errors.
func Run(ctx context.Context, opts Options) (err error) {
	ctx, quit := context.WithCancelCause(ctx)
	defer quit(nil)
	r := &run{Options: opts, errs: newScreen(os.Stderr, func(error) {})}
	r.out = newScreen(os.Stdout, func(err error) { quit(exitError{fmt.Errorf("cannot write the output: %w", err), ExitFailure}) })
	if r.status = r.errs; isTerminal(os.Stdout) {
		r.status = r.out
	}
	if isTerminal(os.Stdin) && (isTerminal(os.Stdout) || isTerminal(os.Stderr)) {
		r.keyboard = &keyboard{screen: r.status}
	}
	if r.view = (&transcript{screen: r.out, calls: map[string]*shownCall{}}); r.JSON {
		lines := &events{screen: r.out}
		r.view = lines
		defer func() { lines.result(r.stop, err) }()
	}
	if err := r.findPrompt(ctx); err != nil {
		return err
	}
	defer r.onInterrupt(func() { quit(errInterrupted) })()

	if err = r.inSession(ctx); ctx.Err() != nil {
		if coded, ok := errors.AsType[exitError](context.Cause(ctx)); ok {
			return coded
		}
		return errInterrupted
	}
	return err
}

// findPrompt leaves the prompt empty only for a conversation.
func (r *run) findPrompt(ctx context.Context) error {
	switch {
	case r.Demo:
		r.Prompt = demo.Prompt
	case r.Prompt != "":
	case r.keyboard != nil && !r.JSON:
		return nil
	case !isTerminal(os.Stdin):
		var text []byte
		read := make(chan error, 1)
		go func() {
			var err error
			text, err = io.ReadAll(io.LimitReader(os.Stdin, maxPrompt+1))
			read <- err
		}()
		select {
		case <-ctx.Done():
			return errInterrupted
		case err := <-read:
			if err != nil {
				return fmt.Errorf("cannot read the prompt: %w", err)
			}
		}
		if len(text) > maxPrompt {
			return exitError{fmt.Errorf("the prompt on standard input is longer than %d MiB", maxPrompt>>20), ExitUsage}
		}
		r.Prompt = strings.TrimPrefix(string(text), "\ufeff")
	}
	if strings.TrimSpace(r.Prompt) == "" {
		return exitError{errors.New("there is no prompt: give one as an argument, or on standard input"), ExitUsage}
	}
	return nil
}

// onInterrupt makes Ctrl-C cancel the turn. If there is none left to cancel it quits, and after that it kills us.
func (r *run) onInterrupt(quit func()) (stop func()) {
	signals, done := make(chan os.Signal, 1), make(chan struct{})
	signal.Notify(signals, os.Interrupt)
	go func() {
		defer signal.Stop(signals)
		for {
			select {
			case <-signals:
			case <-done:
				return
			}
			if t := r.turn.Load(); t != nil && t.ctx.Err() == nil {
				t.cancel()
				continue
			}
			quit()
			return
		}
	}()
	return func() { close(done) }
}

// once takes the only turn.
func (r *run) once(ctx context.Context) error {
	if r.Demo {
		said, _ := json.Marshal(acp.UpdateUserMessageText(r.Prompt)) // a constant
		r.view.update(said)
	}
	err := r.take(ctx, r.Prompt)
	if err == nil && r.unasked.Load() {
		return errUnasked
	}
	return err
}

// converse takes turns until the user leaves. One that fails does not end the conversation.
func (r *run) converse(ctx context.Context) (prompted bool, err error) {
	r.status.lines(dim, "", "Ctrl-C cancels a turn, and Ctrl-D leaves.")
	for {
		r.status.space()
		_, giveBack := r.status.lend()
		line, err := r.keyboard.prompt(ctx)
		giveBack()
		switch word := strings.TrimSpace(line); {
		case errors.Is(err, io.EOF) || errors.Is(err, errCtrlC) || word == "/exit" || word == "/quit":
			return prompted, nil
		case err != nil:
			return prompted, err
		case word == "":
			continue
		}
		prompted = true
		switch err := r.take(ctx, line); {
		case ctx.Err() != nil || ExitCode(err) == ExitSignedOut:
			return prompted, err
		case r.stop == acp.StopReasonCancelled:
			r.status.lines(yellow, "", "Cancelled.")
		case err != nil:
			r.status.lines(red, "", err.Error())
		}
	}
}

// take runs one turn.
func (r *run) take(ctx context.Context, prompt string) error {
	t := new(turn)
	t.ctx, t.cancel = context.WithCancel(ctx)
	r.turn.Store(t)
	stopPulse := r.status.pulse("Working")
	over := make(chan struct{})
	go r.cancelWhenAsked(t, over)
	resp, err := r.agent.Prompt(ctx, acp.PromptRequest{SessionId: r.header.SessionID, Prompt: []acp.ContentBlock{acp.TextBlock(prompt)}})
	over <- struct{}{}
	t.cancel()
	r.asking.Lock() // an open question gives the keyboard back first
	r.turn.Store(nil)
	r.asking.Unlock()
	stopPulse()
	r.view.endTurn()

	switch r.stop = resp.StopReason; {
	case err != nil || r.stop == acp.StopReasonEndTurn:
		return err
	case r.stop == acp.StopReasonCancelled:
		return errInterrupted
	}
	return exitError{fmt.Errorf("the model stopped before the end of its turn: %s", r.stop), ExitUnfinished}
}

// cancelWhenAsked takes from over only when it has nothing left to send, so that no cancellation meets the next turn.
func (r *run) cancelWhenAsked(t *turn, over <-chan struct{}) {
	select {
	case <-t.ctx.Done():
		_ = r.agent.Cancel(r.header.SessionID) // if the agent is gone, so is the turn
		<-over
	case <-over:
	}
}
