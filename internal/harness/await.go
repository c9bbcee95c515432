package harness

import (
	"testing"
	"time"
)

// patience bounds every wait. Only a failing test comes near it.
const patience = 90 * time.Second

// Await waits until cond holds. What names the condition, for the failure.
func Await(t testing.TB, what string, cond func() bool) {
	t.Helper()
	if !eventually(patience, cond) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

// AwaitClosed waits for a channel, such as a gate's Reached.
func AwaitClosed(t testing.TB, what string, done <-chan struct{}) {
	t.Helper()
	if !closesWithin(patience, done) {
		t.Fatalf("gave up waiting for %s", what)
	}
}

func eventually(limit time.Duration, cond func() bool) bool {
	deadline := time.Now().Add(limit)
	for pause := time.Millisecond; !cond(); pause = min(2*pause, 25*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func closesWithin(limit time.Duration, done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}

func closed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
