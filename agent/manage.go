package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

// closeTime bounds how long a closing session waits for Codex and for the client's terminals.
const closeTime = 2 * time.Second

type sessionRef struct {
	SessionID acp.SessionId `json:"sessionId"`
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
	return none{}, s.stored.Release()
}

// close cancels the session's work and unloads it. The caller releases or deletes what is stored.
func (s *session) close(ctx context.Context) {
	s.a.mu.Lock()
	delete(s.a.sessions, s.id)
	s.a.mu.Unlock()
	s.mu.Lock()
	s.closed = true
	s.mu.Unlock()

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
		closing.Go(func() { s.close(a.ctx) })
	}
	closing.Wait()
}

func (a *agent) deleteSession(ctx context.Context, req sessionRef) (none, error) {
	var stored *sessionstore.Session
	var rec sessionstore.Record
	s, err := a.session(req.SessionID)
	if err == nil {
		s.close(ctx)
		stored, rec = s.stored, s.record()
	} else if stored, rec, err = a.acquire(req.SessionID); err != nil {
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
	transcripts, err := stored.Transcripts(server.Home)
	if err != nil {
		return err
	}
	if _, err := codex.DeleteThread.Call(ctx, server, codex.ThreadRef{ThreadID: rec.ConversationID}); err != nil {
		if server.Err() != nil {
			return err
		}
		a.log.Debug("Codex did not delete the thread; it may never have seen it", "error", err)
	}
	for _, transcript := range transcripts {
		if err := os.Remove(transcript); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("cannot delete a transcript: %w", err)
		}
	}
	return nil
}
