package codex

import (
	"context"
	"strings"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

const (
	// callsAtOnce is half of the queue in which Codex keeps our messages. When that is full it
	// refuses a request, and if its own output is backed up too, it does not even say so.
	callsAtOnce = 64
	// codeOverloaded is that refusal. Our answers to Codex's own requests can still cause it.
	codeOverloaded = -32001
	// writerTime is how long another Codex gets to let go of a thread. One whose agent was killed needs up to two seconds.
	writerTime = 5 * time.Second
	retryPause = 50 * time.Millisecond
)

// Call sends a request once Codex has room for it.
func (s *Server) Call(ctx context.Context, method string, params, result any) error {
	if err := s.room.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer s.room.Release(1)
	for ; ; time.Sleep(retryPause) {
		if err := s.Process.Call(ctx, method, params, result); jsonrpc.Code(err) != codeOverloaded {
			return err
		}
	}
}

// CallWhenFree is Call for a request that Codex refuses while another Codex has the thread loaded.
func (m Method[P, R]) CallWhenFree(ctx context.Context, s *Server, params P) (R, error) {
	for deadline := time.Now().Add(writerTime); ; time.Sleep(retryPause) {
		if result, err := m.Call(ctx, s, params); !HeldElsewhere(err) || time.Now().After(deadline) {
			return result, err
		}
	}
}

// HeldElsewhere reports whether err is that refusal, which has no code of its own.
func HeldElsewhere(err error) bool {
	return err != nil && strings.Contains(err.Error(), "already has an active writer")
}
