package harness

import (
	"slices"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"
)

const (
	// A round ends when so many looks in a row, so far apart, find nothing going on.
	quietLooks = 4
	lookEvery  = 40 * time.Millisecond
	// shortCommand is how long a command may take and still have ended when its create is answered.
	shortCommand = 3 * time.Second
	// longestRound ends a round whatever is going on.
	longestRound = 10 * time.Second
)

// A lockstep is a link so slow that all else takes no time: it keeps the editor's
// answers until the agent's side can do nothing more without them. A call's depth
// is then one more than the deepest answer that was delivered before it.
// A nil lockstep delivers at once.
type lockstep struct {
	machine *Machine

	mu      sync.Mutex
	serving map[*Call]bool
	events  int // calls and answers so far
	kept    []keptAnswer
	history []round
}

type keptAnswer struct {
	call *Call
	send func()
}

type round struct {
	at    time.Time
	depth int
}

// expect notes a call whose answer belongs in this round.
func (s *lockstep) expect(call *Call) {
	if s != nil {
		s.change(func() { s.serving[call] = call.Method != acp.ClientMethodTerminalWaitForExit })
	}
}

func (s *lockstep) served(call *Call) {
	if s != nil {
		s.change(func() { delete(s.serving, call) })
	}
}

func (s *lockstep) deliver(call *Call, send func()) {
	if s == nil {
		send()
		return
	}
	s.change(func() {
		if s.kept = append(s.kept, keptAnswer{call, send}); len(s.kept) == 1 {
			go s.endRound()
		}
	})
}

func (s *lockstep) change(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events++
	f()
}

func (s *lockstep) endRound() {
	deadline := time.Now().Add(longestRound)
	for quiet, before := 0, -1; quiet < quietLooks && time.Now().Before(deadline); quiet++ {
		time.Sleep(lookEvery)
		events, waiting := s.progress()
		if waiting || events != before || slices.ContainsFunc(s.machine.Processes(), Process.busy) {
			quiet = 0
		}
		before = events
	}
	var answers []keptAnswer
	depth := s.depthAt(time.Now())
	s.change(func() {
		answers, s.kept = s.kept, nil
		for _, answer := range answers {
			if answer.call.Method != acp.ClientMethodTerminalRelease { // nobody should wait for one
				depth = max(depth, answer.call.Depth)
			}
		}
		s.history = append(s.history, round{time.Now(), depth})
	})
	for _, answer := range answers {
		answer.send()
	}
}

func (s *lockstep) progress() (events int, waiting bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, expected := range s.serving {
		waiting = waiting || expected
	}
	return s.events, waiting
}

func (s *lockstep) depthAt(t time.Time) int {
	if s == nil {
		return 0
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range slices.Backward(s.history) {
		if !r.at.After(t) {
			return r.depth
		}
	}
	return 0
}

// RoundTrips returns the longest chain of calls so far in which each was sent
// after the answer to the one before. It needs Options.CountRoundTrips.
func (a *Agent) RoundTrips() int {
	a.t.Helper()
	return a.roundTripsAt(time.Now())
}

func (a *Agent) roundTripsAt(t time.Time) int {
	a.t.Helper()
	if a.link.rounds == nil {
		a.t.Fatal("set Options.CountRoundTrips to count round trips")
	}
	return a.link.rounds.depthAt(t)
}

// RoundTrips returns how many round trips the model waited for before each of its
// requests: first to start the turn, then for each step's tool calls.
func (t *Turn) RoundTrips() (counts []int) {
	t.agent.t.Helper()
	before := t.agent.roundTripsAt(t.started)
	for _, req := range t.Requests() {
		now := t.agent.roundTripsAt(req.Time)
		counts, before = append(counts, now-before), now
	}
	return counts
}
