package console

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/coder/acp-go-sdk"
)

// Who answered a question.
const (
	byUser   = "user"
	byDemo   = "demo"
	byNobody = "nobody"
)

var reasons = map[string]string{
	byUser:   "that was your answer.",
	byDemo:   "this would ask you, but the demo answers for itself.",
	byNobody: "this needs your permission, and no terminal is free to ask on.",
}

func allows(chosen *acp.PermissionOption) bool {
	return chosen != nil && (chosen.Kind == acp.PermissionOptionKindAllowOnce || chosen.Kind == acp.PermissionOptionKindAllowAlways)
}

func (q question) option(kind acp.PermissionOptionKind) *acp.PermissionOption {
	if i := slices.IndexFunc(q.Options, func(o acp.PermissionOption) bool { return o.Kind == kind }); i >= 0 {
		return &q.Options[i]
	}
	return nil
}

// keys returns what to type for each option: y, a and n for a permission, and numbers for a choice.
func (q question) keys() []string {
	keys := make([]string, len(q.Options))
	for i, o := range q.Options {
		keys[i] = map[acp.PermissionOptionKind]string{"allow_once": "y", "allow_always": "a", "reject_once": "n"}[o.Kind]
		if keys[i] == "" || slices.ContainsFunc(q.Options, func(other acp.PermissionOption) bool {
			return other.Kind == o.Kind && other.OptionId != o.OptionId
		}) {
			keys[i] = strconv.Itoa(i + 1)
		}
	}
	return keys
}

// permission serves the agent's questions, one at a time.
func (r *run) permission(ctx context.Context, q question) (acp.RequestPermissionResponse, error) {
	resp := acp.RequestPermissionResponse{Outcome: acp.NewRequestPermissionOutcomeCancelled()}
	call, err := q.call()
	if err != nil {
		return resp, err
	}
	r.asking.Lock()
	defer r.asking.Unlock()
	chosen, by := q.option(acp.PermissionOptionKindRejectOnce), byNobody
	// A question that comes between turns, from a subagent, cannot have the keyboard.
	switch turn := r.turn.Load(); {
	case r.Demo && r.Agent.Mode == "":
		chosen, by = q.option(acp.PermissionOptionKindAllowOnce), byDemo
	case r.keyboard == nil || turn == nil:
		r.unasked.Store(true)
	case turn.ctx.Err() != nil:
		return resp, nil
	default:
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(turn.ctx, cancel)()
		r.view.asking(call)
		if chosen, err = r.ask(ctx, q, call); errors.Is(err, errCtrlC) {
			turn.cancel()
		}
		by = byUser
	}
	r.view.answered(q, chosen, by, by == byUser && r.keyboard.screen == r.out)
	if chosen != nil {
		resp.Outcome = acp.NewRequestPermissionOutcomeSelected(chosen.OptionId)
	}
	return resp, nil
}

// ask shows all that the question holds, and waits for one of its keys. An empty line is no.
func (r *run) ask(ctx context.Context, q question, call toolCall) (*acp.PermissionOption, error) {
	s, giveBack := r.keyboard.screen.lend()
	defer giveBack()
	s.space()
	s.lines(yellow, "", "? "+oneLine(call.Title))
	s.showDiffs(r.header.Cwd, call.Content)
	s.showTexts(plain, slices.DeleteFunc(slices.Clone(call.Content), content.isDiff))
	keys := q.keys()
	for i, o := range q.Options {
		s.lines(bold, indent, fmt.Sprintf("[%s] %s", keys[i], oneLine(o.Name)))
	}
	for {
		line, err := r.keyboard.answer(ctx, indent+"Answer ("+strings.Join(keys, "/")+"): ")
		if err != nil {
			return nil, err
		}
		switch line = strings.ToLower(strings.TrimSpace(line)); line {
		case "":
			line = "n"
		case "yes", "always", "no":
			line = line[:1]
		}
		if i := slices.Index(keys, line); i >= 0 {
			return &q.Options[i], nil
		}
	}
}
