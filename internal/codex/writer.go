package codex

import (
	"context"
	"strings"
	"time"
)

// writerTime is how long another Codex gets to let go of a thread. One whose agent was killed needs up to two seconds.
const writerTime = 5 * time.Second

// CallWhenFree is Call for a request that Codex refuses while another Codex has the thread loaded.
func (m Method[P, R]) CallWhenFree(ctx context.Context, s *Server, params P) (R, error) {
	for deadline := time.Now().Add(writerTime); ; time.Sleep(50 * time.Millisecond) {
		if result, err := m.Call(ctx, s, params); !HeldElsewhere(err) || time.Now().After(deadline) {
			return result, err
		}
	}
}

// HeldElsewhere reports whether err is that refusal, which has no code of its own.
func HeldElsewhere(err error) bool {
	return err != nil && strings.Contains(err.Error(), "already has an active writer")
}
