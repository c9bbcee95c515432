package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// Each of these asks Codex four things, which is more in all than its queue holds.
func TestManySessionsOpenAtOnce(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access"})
	a.NewSession() // Codex is up
	var all errgroup.Group
	for range 60 {
		all.Go(func() error { return tryNew(a) })
	}
	must(t, all.Wait())
	a.NewSession().Run(scripted.Exec("echo alive")).WantOutput(0, 0, "alive\n")
}

func TestAClientThatStopsReadingLosesNothing(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access"})
	s := a.NewSession()
	var deltas []string // more than every buffer between Codex and the client holds
	for i := range 3000 {
		deltas = append(deltas, fmt.Sprintf("%0400d ", i))
	}
	before, after := scripted.NewGate(), scripted.NewGate()
	turn := s.Start(before.Then(scripted.Text(deltas...), scripted.Call("update_plan", json.RawMessage(`{"plan": []}`))), after.Then(scripted.Text("The end.")))
	harness.AwaitClosed(t, "the first request", before.Reached())
	resume := a.PauseReading()
	before.Open()
	harness.AwaitClosed(t, "Codex to take in the whole reply", after.Reached())
	resume()
	after.Open()
	if got, want := turn.Finish().Reply(), strings.Join(deltas, "")+"The end."; got != want {
		t.Errorf("the reply has %d bytes, want %d, in order", len(got), len(want))
	}
}
