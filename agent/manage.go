package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

const (
	// closeTime bounds how long a closing session waits for its prompt, and for the client's terminals.
	closeTime = 2 * time.Second
	// exitTime bounds the closing of all sessions at the end, when neither the client nor Codex may be listening.
	exitTime = 3 * time.Second
)

type sessionRef struct {
	SessionID acp.SessionId `json:"sessionId"`
}

func (r sessionRef) session() acp.SessionId { return r.SessionID }

// inLine serves one session's requests one at a time, in the order of their coming.
// An editor may load a session without waiting for the answer to its close.
func inLine[P interface{ session() acp.SessionId }, R any](a *agent, serve func(context.Context, P) (R, error)) jsonrpc.Handler {
	return jsonrpc.InOrder(func(ctx context.Context, req P) (R, error) {
		id, mine := req.session(), make(chan struct{})
		a.mu.Lock()
		before := a.lines[id]
		a.lines[id] = mine
		a.mu.Unlock()
		defer func() {
			a.mu.Lock()
			defer a.mu.Unlock()
			if close(mine); a.lines[id] == mine {
				delete(a.lines, id)
			}
		}()
		if jsonrpc.Proceed(ctx); before != nil {
			<-before
		}
		return serve(ctx, req)
	})
}

func (a *agent) listSessions(_ context.Context, req acp.ListSessionsRequest) (acp.ListSessionsResponse, error) {
	var cwd, cursor string
	if req.Cwd != nil && *req.Cwd != "" {
		cwd = executor.Native(executor.Clean(*req.Cwd))
	}
	if req.Cursor != nil {
		cursor = *req.Cursor
	}
	page, next, err := a.store.List(cwd, cursor, 0)
	if errors.Is(err, sessionstore.ErrBadCursor) {
		err = invalid("%v", err)
	}
	reply := acp.ListSessionsResponse{Sessions: []acp.SessionInfo{}, NextCursor: unlessEmpty(next)}
	for _, rec := range page {
		info := acp.SessionInfo{
			SessionId: acp.SessionId(rec.SessionID), Cwd: rec.Cwd, Title: unlessEmpty(rec.Title), AdditionalDirectories: rec.AdditionalDirectories,
		}
		if rec.LastUpdated > 0 {
			info.UpdatedAt = new(time.Unix(rec.LastUpdated, 0).UTC().Format(time.RFC3339))
		}
		reply.Sessions = append(reply.Sessions, info)
	}
	return reply, err
}

type titled struct {
	Title string `json:"title"`
}

func (a *agent) setTitle(_ context.Context, req struct {
	sessionRef
	titled
}) (titled, error) {
	if s, err := a.session(req.SessionID); err == nil {
		return titled{s.retitle(req.Title)}, s.save()
	}
	stored, rec, err := a.acquire(req.SessionID)
	if err != nil {
		return titled{}, err
	}
	rec.Title = headline(req.Title, maxTitle)
	return titled{rec.Title}, errors.Join(stored.Put(rec), stored.Release())
}

func (a *agent) closeSession(ctx context.Context, req sessionRef) (none, error) {
	s, err := a.session(req.SessionID)
	if err != nil {
		return none{}, err
	}
	s.close(ctx)
	if a.opts.NoPersist {
		return none{}, s.stored.Delete()
	}
	return none{}, errors.Join(s.saveAgain(), s.stored.Release())
}

// saveAgain is a closed session's last chance to make up for a save that failed.
func (s *session) saveAgain() error {
	if !s.unsaved.Load() {
		return nil
	}
	s.mu.Lock()
	transcript := s.transcript
	s.mu.Unlock()
	return s.save(transcript)
}

// close cancels the session's work and unloads it. The caller releases or deletes what is stored.
func (s *session) close(ctx context.Context) {
	s.a.mu.Lock()
	delete(s.a.sessions, s.id)
	s.a.mu.Unlock()
	s.end(errClosed)

	waiting, cancel := context.WithTimeout(ctx, closeTime)
	defer cancel()
	if last := s.cancel(); last != nil {
		select {
		case <-last.done:
		case <-waiting.Done():
		}
	}
	s.life <- struct{}{}
	defer func() { <-s.life }()
	s.detach()
}

func (a *agent) closeAll() {
	var closing sync.WaitGroup
	for _, s := range a.openSessions() {
		closing.Go(func() {
			s.close(a.ctx)
			_ = s.saveAgain() // it logs a failure
		})
	}
	ctx, closed := context.WithTimeout(a.ctx, exitTime)
	go func() {
		closing.Wait()
		closed()
	}()
	<-ctx.Done()
}

func (a *agent) deleteSession(ctx context.Context, req sessionRef) (none, error) {
	var stored *sessionstore.Session
	var rec sessionstore.Record
	s, err := a.session(req.SessionID)
	if err == nil {
		s.close(ctx)
		stored, rec = s.stored, s.record()
	} else if stored, rec, err = a.acquire(req.SessionID); jsonrpc.Code(err) == jsonrpc.CodeNotFound {
		return none{}, nil // as ACP asks
	} else if err != nil {
		return none{}, err
	}
	if err := a.deleteThread(ctx, stored, rec); err != nil {
		return none{}, errors.Join(err, stored.Release())
	}
	return none{}, stored.Delete()
}

// deleteThread removes what Codex keeps of a session: transcripts, and entries in its own database.
func (a *agent) deleteThread(ctx context.Context, stored *sessionstore.Session, rec sessionstore.Record) error {
	if rec.ConversationID == "" {
		return nil
	}
	server, err := a.engine.get(ctx)
	if err != nil {
		return err
	}
	refusal := a.eraser.erase(ctx, rec.ConversationID)
	if codex.HeldElsewhere(refusal) {
		return refusal
	}
	if err := stored.RemoveTranscripts(rec, server.Home); err != nil || refusal == nil {
		return err
	}
	// Codex refuses if a transcript is damaged or the disk is full, and their removal may have mended either.
	if err := a.eraser.erase(ctx, rec.ConversationID); err != nil {
		return fmt.Errorf("%w\nThe transcripts are gone, but Codex's database still has the thread: delete the session again", err)
	}
	return nil
}
