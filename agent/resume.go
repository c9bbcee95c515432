package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

// serversReturnTime is how long a resumed thread's first turn waits for its MCP servers, which start only then.
// After Codex's usual second, a slow one's tools would vanish from the middle of a conversation.
const serversReturnTime = 15 * time.Second

// findTranscript puts a session's transcripts where Codex looks for them, and reports whether there is a conversation to resume.
func (s *session) findTranscript(ctx context.Context, server *codex.Server, rec sessionstore.Record) (bool, error) {
	if rec.ConversationID == "" {
		return false, nil
	}
	path, failure := s.stored.RestoreTranscript(rec, server.Home)
	if path != "" {
		return true, nil
	}
	if failure == nil || errors.Is(failure, sessionstore.ErrNoTranscript) {
		// The first turn never ended, or Codex has moved or compressed the transcript. It may still know the thread.
		if _, err := codex.ReadThread.Call(ctx, server, codex.ThreadRef{ThreadID: rec.ConversationID}); jsonrpc.Code(err) == 0 {
			return true, err
		}
	}
	if failure != nil {
		return false, fmt.Errorf("cannot restore the conversation: %w", failure)
	}
	return false, nil
}

// resume loads a conversation whose transcripts are in place, and binds it to the environment.
func (t *thread) resume(ctx context.Context, ref codex.ThreadRef, options codex.ThreadOptions) error {
	if err := t.connect(ctx); err != nil {
		return err
	}
	// A goal that a crash left active would start a turn that nobody asked for.
	if found, err := codex.GetGoal.Call(ctx, t.codex, ref); err == nil && found.Goal.Active() {
		if _, err := codex.SetGoal.Call(ctx, t.codex, codex.GoalParams{ThreadRef: ref, Status: "paused"}); err != nil {
			return err
		}
	}
	places, err := t.stored.Transcripts()
	if err != nil {
		return err
	}
	t.codex.Index(ctx, places, ref.ThreadID)
	t.a.dropEarly(ref.ThreadID)
	options.Config.MCPGraceMs = serversReturnTime.Milliseconds()
	resumed, err := codex.ResumeThread.CallWhenFree(ctx, t.codex, codex.ResumeParams{ThreadRef: ref, ThreadOptions: options, ExcludeTurns: true})
	if err != nil {
		return err
	}
	t.adopt(resumed)
	if err := t.bind(ctx); err != nil {
		return err
	}
	if begun, err := t.view.hasHistory(); begun {
		return err
	}
	return t.importHistory(ctx)
}
