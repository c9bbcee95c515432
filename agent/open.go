package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"
	"github.com/google/uuid"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

// openRequest is the params of session/new, load, resume and fork.
type openRequest struct {
	sessionRef
	Cwd                   string            `json:"cwd"`
	AdditionalDirectories []string          `json:"additionalDirectories"`
	MCPServers            []acp.McpServer   `json:"mcpServers"`
	SystemPrompt          *acp.SystemPrompt `json:"systemPrompt"`
}

// opened is their result.
type opened struct {
	SessionID     string               `json:"sessionId,omitempty"`
	Modes         acp.SessionModeState `json:"modes"`
	Models        modelState           `json:"models"`
	ConfigOptions []configOption       `json:"configOptions"`
}

func (r openRequest) place() (place, error) {
	p := place{servers: r.MCPServers}
	for _, dir := range append([]string{r.Cwd}, r.AdditionalDirectories...) {
		if !executor.IsAbs(dir) || strings.ContainsAny(dir, "\x00\n") {
			return p, invalid("%q is not the absolute path of a folder", dir)
		}
		if dir = executor.Clean(dir); !slices.Contains(p.roots, dir) {
			p.roots = append(p.roots, dir)
		}
	}
	if r.SystemPrompt == nil {
		return p, nil
	}
	if r.SystemPrompt.Mode != "append" {
		return p, invalid("the system prompt's mode must be append, not %q", r.SystemPrompt.Mode)
	}
	var texts []string
	for _, block := range r.SystemPrompt.Content {
		if block.Text == nil {
			return p, invalid("a system prompt may hold only text")
		}
		texts = append(texts, block.Text.Text)
	}
	p.systemPrompt = strings.Join(texts, "\n\n")
	return p, nil
}

// prepare checks a request, and that there is a Codex which is signed in.
func (a *agent) prepare(ctx context.Context, req openRequest) (place, *catalog, error) {
	p, err := req.place()
	if err != nil {
		return p, nil, err
	}
	c, err := a.signedInCatalog(ctx, p.cwd())
	return p, c, err
}

// announce returns a session's state for the reply, and sends the rest after it: some clients drop updates that come first.
func (s *session) announce(ctx context.Context, withID bool) opened {
	jsonrpc.AfterReply(ctx, s.advertise)
	current, c := s.current()
	reply := opened{Modes: c.modeState(current), Models: c.modelState(current), ConfigOptions: c.options(current)}
	if withID {
		reply.SessionID = s.id
	}
	return reply
}

// warm loads the thread after the reply, because until then a client knows no session to run the survey in.
// A failure comes again at the first prompt.
func (s *session) warm(ctx context.Context) {
	jsonrpc.AfterReply(ctx, func() {
		go func() {
			if _, err := s.resident(s.open); err != nil && s.open.Err() == nil {
				s.log.Warn("the thread could not be loaded", "error", err)
			}
		}()
	})
}

func (a *agent) create(p place, c *catalog) (*session, error) {
	id := uuid.NewString()
	stored, err := a.store.Acquire(id)
	if err != nil {
		return nil, fmt.Errorf("cannot keep sessions in %s (--session-persist names another folder): %w", a.opts.SessionDir, err)
	}
	return a.makeSession(id, stored, p, c), nil
}

func (a *agent) newSession(ctx context.Context, req openRequest) (opened, error) {
	p, c, err := a.prepare(ctx, req)
	if err != nil {
		return opened{}, err
	}
	initial, err := c.initial(a.opts.Mode)
	if err != nil {
		return opened{}, err
	}
	s, err := a.create(p, c)
	if err != nil {
		return opened{}, err
	}
	s.settings = initial
	if err := s.save(); err != nil {
		s.close(ctx)
		return opened{}, errors.Join(err, s.stored.Release())
	}
	a.publish(s)
	s.warm(ctx)
	return s.announce(ctx, true), nil
}

// acquire takes a saved session from the store.
func (a *agent) acquire(id acp.SessionId) (*sessionstore.Session, sessionstore.Record, error) {
	stored, err := a.store.Acquire(string(id))
	if errors.Is(err, sessionstore.ErrBusy) {
		return nil, sessionstore.Record{}, fmt.Errorf("session %q is open in another process; close it there first", id)
	}
	if err != nil {
		return nil, sessionstore.Record{}, err
	}
	rec, err := a.store.Get(string(id))
	if err != nil {
		_ = stored.Release()
		if errors.Is(err, sessionstore.ErrNotFound) {
			err = notFound(id)
		}
	}
	return stored, rec, err
}

// reopen returns the session that a request names, from the store unless it is open already. The caller publishes it.
func (a *agent) reopen(ctx context.Context, req openRequest) (s *session, wasOpen bool, err error) {
	p, c, err := a.prepare(ctx, req)
	if err != nil {
		return nil, false, err
	}
	if s, err := a.session(req.SessionID); err == nil {
		return s, true, nil
	}
	stored, rec, err := a.acquire(req.SessionID)
	if err != nil {
		return nil, false, err
	}
	if req.SystemPrompt == nil {
		p.systemPrompt = rec.SystemPrompt
	}
	s = a.makeSession(rec.SessionID, stored, p, c)
	s.restore(rec)
	return s, false, nil
}

func (a *agent) resume(ctx context.Context, req openRequest) (*session, error) {
	s, wasOpen, err := a.reopen(ctx, req)
	if err != nil {
		return nil, err
	}
	if a.publish(s); wasOpen {
		p, _ := req.place() // reopen has checked it
		if err := s.move(p, req.SystemPrompt == nil); err != nil {
			return nil, err
		}
	}
	if _, err = s.resident(ctx); err != nil && !wasOpen {
		s.close(ctx)
		_ = s.stored.Release()
	}
	return s, err
}

func (a *agent) resumeSession(ctx context.Context, req openRequest) (opened, error) {
	s, err := a.resume(ctx, req)
	if err != nil {
		return opened{}, err
	}
	return s.announce(ctx, false), nil
}

func (a *agent) loadSession(ctx context.Context, req openRequest) (opened, error) {
	s, err := a.resume(ctx, req)
	if err == nil {
		err = s.view.replay()
	}
	if err != nil {
		return opened{}, err
	}
	return s.announce(ctx, false), nil
}

func (a *agent) forkSession(ctx context.Context, req openRequest) (opened, error) {
	parent, wasOpen, err := a.reopen(ctx, req)
	if err != nil {
		return opened{}, err
	}
	if !wasOpen {
		defer func() {
			parent.close(ctx)
			_ = parent.stored.Release()
		}()
	}
	p, _ := req.place() // reopen has checked it
	rec := parent.record()
	if req.SystemPrompt == nil {
		p.systemPrompt = rec.SystemPrompt
	}
	_, c := parent.current()
	s, err := a.create(p, c)
	if err != nil {
		return opened{}, err
	}
	s.title, s.settings = rec.Title, c.restored(rec, a.opts.Mode)
	if err := s.copyFrom(ctx, parent, rec); err != nil {
		s.close(ctx)
		return opened{}, errors.Join(err, a.deleteThread(ctx, s.stored, s.record()), s.stored.Delete())
	}
	a.publish(s)
	s.warm(ctx)
	return s.announce(ctx, true), nil
}

// copyFrom gives a new session its own copy of a parent's conversation.
func (s *session) copyFrom(ctx context.Context, parent *session, rec sessionstore.Record) error {
	server, err := s.a.engine.get(ctx)
	if err != nil {
		return err
	}
	if err := parent.view.copyTo(s.view); err != nil {
		return err
	}
	if found, err := parent.findTranscript(ctx, server, rec); err != nil {
		return err
	} else if !found {
		return s.save()
	}
	options := s.catalog.threadOptions(s.place, s.settings)
	fork, err := codex.ForkThread.Call(ctx, server, codex.ResumeParams{
		ThreadRef: codex.ThreadRef{ThreadID: rec.ConversationID}, ThreadOptions: options, ExcludeTurns: true,
	})
	if err != nil {
		return err
	}
	s.threadID, s.transcript = fork.Thread.ID, fork.Thread.Path
	s.a.unload(ctx, server, s.threadID) // it is loaded again with an environment, as any other
	return s.save(s.transcript)
}
