package harness

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// The methods that an agent calls on an editor.
const (
	Read        = acp.ClientMethodFsReadTextFile
	Write       = acp.ClientMethodFsWriteTextFile
	Create      = acp.ClientMethodTerminalCreate
	Output      = acp.ClientMethodTerminalOutput
	WaitForExit = acp.ClientMethodTerminalWaitForExit
	Kill        = acp.ClientMethodTerminalKill
	Release     = acp.ClientMethodTerminalRelease
	Question    = acp.ClientMethodSessionRequestPermission
	Elicitation = acp.ClientMethodElicitationCreate
)

// A Match picks calls.
type Match func(Call) bool

// On picks the calls whose method starts with method, and whose params, as JSON, contain all of texts.
func On(method string, texts ...string) Match {
	return func(c Call) bool {
		lacks := func(text string) bool { return !strings.Contains(string(c.Params), text) }
		return strings.HasPrefix(c.Method, method) && !slices.ContainsFunc(texts, lacks)
	}
}

// Nth picks only the nth such call from now on, counting from 1.
func (m Match) Nth(n int) Match {
	var seen atomic.Int64
	return func(c Call) bool { return m(c) && seen.Add(1) == int64(n) }
}

// From picks the nth such call and all after it.
func (m Match) From(n int) Match {
	var seen atomic.Int64
	return func(c Call) bool { return m(c) && seen.Add(1) >= int64(n) }
}

// A Hook changes how the editor treats some calls, until it is released. Of several that match, the oldest acts.
type Hook struct {
	agent    *Agent
	match    Match
	before   func(Call) (instead *Message)
	after    func(Call)
	first    atomic.Pointer[Call]
	released chan struct{}
	release  sync.Once
}

type hooks struct {
	mu  sync.Mutex
	all []*Hook
}

func (hs *hooks) list() []*Hook {
	hs.mu.Lock()
	defer hs.mu.Unlock()
	return slices.Clone(hs.all)
}

// catch shows the call to every hook, so that each one's count is right.
func (hs *hooks) catch(c Call) (oldest *Hook) {
	for _, h := range slices.Backward(hs.list()) {
		if !closed(h.released) && h.match(c) {
			oldest = h
		}
	}
	return oldest
}

// hook adds a hook that calls act before the call is served, or after.
func (a *Agent) hook(match Match, afterwards bool, act func(*Hook, Call) (instead *Message)) *Hook {
	h := &Hook{agent: a, match: match, released: make(chan struct{})}
	run := func(c Call) *Message {
		h.first.CompareAndSwap(nil, &c)
		return act(h, c)
	}
	if afterwards {
		h.after = func(c Call) { run(c) }
	} else {
		h.before = run
	}
	a.link.hooks.mu.Lock()
	defer a.link.hooks.mu.Unlock()
	a.link.hooks.all = append(a.link.hooks.all, h)
	return h
}

// Fail answers calls with an error, and does not serve them.
func (a *Agent) Fail(match Match, message string) *Hook {
	return a.Instead(match, Message{Error: jsonrpc.Errorf(jsonrpc.CodeInternal, "%s", message)})
}

// Garble answers calls with any JSON as their result, and does not serve them.
func (a *Agent) Garble(match Match, result string) *Hook {
	return a.Instead(match, Message{Result: json.RawMessage(result)})
}

// Instead answers calls with a Result or an Error, and does not serve them.
func (a *Agent) Instead(match Match, answer Message) *Hook {
	return a.hook(match, false, func(*Hook, Call) *Message { return &answer })
}

// Hold keeps calls waiting, unserved, until the hook is released. A test that never releases it never answers.
func (a *Agent) Hold(match Match) *Hook { return a.hook(match, false, hold) }

// HoldAnswer serves calls, and keeps their answers until the hook is released.
func (a *Agent) HoldAnswer(match Match) *Hook { return a.hook(match, true, hold) }

func hold(h *Hook, _ Call) *Message {
	<-h.released
	return nil
}

// Before runs f, on another goroutine, just before each call is served.
func (a *Agent) Before(match Match, f func(Call)) *Hook {
	return a.hook(match, false, func(_ *Hook, c Call) *Message {
		f(c)
		return nil
	})
}

// Await waits until the hook has acted on a call, and returns the first.
func (h *Hook) Await() Call {
	h.agent.t.Helper()
	h.agent.Await("the call that a hook is for", func() bool { return h.first.Load() != nil })
	return *h.first.Load()
}

// Release lets held calls go on, and leaves later ones alone.
func (h *Hook) Release() { h.release.Do(func() { close(h.released) }) }
