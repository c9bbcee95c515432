package agent

import (
	"context"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// The pause before a refused terminal is asked for again doubles within these bounds.
const (
	firstRefusalPause = 10 * time.Millisecond
	lastRefusalPause  = 3 * time.Second
)

// newcomerTerminals are the terminals of a session that the client may not know yet.
// Zed takes in our reply to session/new on one task and serves calls on another, so it may refuse the survey.
type newcomerTerminals struct {
	executor.Terminals
	s *session
}

func (n newcomerTerminals) CreateTerminal(ctx context.Context, req acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	for pause := firstRefusalPause; ; pause *= 2 {
		known := isClosed(n.s.known)
		created, err := n.Terminals.CreateTerminal(ctx, req)
		if known || !isUnknownSession(err) || pause > lastRefusalPause {
			return created, err
		}
		select {
		case <-time.After(pause):
		case <-n.s.known:
		case <-n.s.open.Done():
			return created, err
		}
	}
}

// isUnknownSession tells this refusal from a user's no, which must not be asked again. Zed gives it no code of its own.
func isUnknownSession(err error) bool {
	code := jsonrpc.Code(err)
	return code == jsonrpc.CodeNotFound || code != 0 && strings.Contains(strings.ToLower(err.Error()), "session")
}
