package agent

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"
	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

var (
	errCancelled = errors.New("the user cancelled the turn")
	errClosed    = errors.New("the session was closed")
	errUnloaded  = errors.New("the session is no longer loaded in Codex")
	errStopping  = errors.New("the agent is stopping")
)

// A session is a conversation that the client has open.
type session struct {
	a      *agent
	id     string
	log    hclog.Logger
	stored *sessionstore.Session
	view   *view

	// open ends when the session is closed.
	open context.Context
	end  context.CancelCauseFunc
	// known is closed, by markKnown, once the client has named the session.
	known     chan struct{}
	markKnown func()
	// life is held, by sending to it, while the thread is loaded or unloaded.
	life chan struct{}
	// saving keeps records in the order of their making.
	saving sync.Mutex
	// unsaved is set while the last save has failed.
	unsaved atomic.Bool

	mu       sync.Mutex
	place    place
	catalog  *catalog
	settings settings
	title    string
	// threadID and transcript name the conversation in Codex, from the first turn on.
	threadID, transcript string
	thread               *thread // nil unless the session is resident
	lastUsed             time.Time
	// savedTranscript is transcript once the store has it. A record promises no more.
	savedTranscript string
	// prompts holds the running one, then those that wait.
	prompts []*prompt
	// work bounds whatever the model does. A cancellation ends it, and the next prompt replaces it.
	work     context.Context
	stopWork context.CancelCauseFunc
	// allowed holds what the user allowed for the rest of the session, in this mode.
	allowed map[string]bool
	notices []notice // wait for a prompt to be shown in
	usage   *codex.Usage
	// toldLimits is set once the first reply has begun.
	toldLimits bool
}

// A place is what the client says about a session each time that it opens it.
type place struct {
	roots        []string // the working directory first
	systemPrompt string
	servers      []acp.McpServer
}

func (p place) cwd() string { return p.roots[0] }

// makeSession returns a session that no request can reach until it is published.
func (a *agent) makeSession(id string, stored *sessionstore.Session, p place, c *catalog) *session {
	s := &session{
		a: a, id: id, log: a.log.With("session", id), stored: stored, life: make(chan struct{}, 1),
		place: p, catalog: c, lastUsed: time.Now(), allowed: map[string]bool{},
	}
	s.view, s.known = newView(a, s), make(chan struct{})
	s.markKnown = sync.OnceFunc(func() { close(s.known) })
	s.open, s.end = context.WithCancelCause(a.ctx)
	s.work, s.stopWork = context.WithCancelCause(a.ctx)
	return s
}

func (a *agent) publish(s *session) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.sessions[s.id] = s
}

func (a *agent) session(id acp.SessionId) (*session, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if s := a.sessions[string(id)]; s != nil {
		s.markKnown()
		return s, nil
	}
	return nil, notFound(id)
}

func (a *agent) openSessions() []*session {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Collect(maps.Values(a.sessions))
}

func notFound(id acp.SessionId) error {
	return jsonrpc.Errorf(jsonrpc.CodeNotFound, "no session %q", id)
}

// current returns the session's settings and catalog of the moment.
func (s *session) current() (settings, *catalog) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.settings, s.catalog
}

func (s *session) mode() mode {
	current, _ := s.current()
	return current.mode
}

// context returns what bounds the model's work.
func (s *session) context() context.Context {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.work
}

// abandonWork ends what still waits on behalf of a thread that is gone, such as a question. Unlike a cancellation, it spares the prompts.
func (s *session) abandonWork() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.work.Err() == nil {
		s.stopWork(errUnloaded)
		s.work, s.stopWork = context.WithCancelCause(s.a.ctx)
	}
}

// restore takes over what a record holds.
func (s *session) restore(rec sessionstore.Record) {
	s.title, s.threadID, s.transcript, s.savedTranscript = rec.Title, rec.ConversationID, rec.RolloutPath, rec.RolloutPath
	s.settings = s.catalog.restored(rec, s.a.opts.Mode)
}

func (s *session) record() sessionstore.Record {
	s.mu.Lock()
	defer s.mu.Unlock()
	rec := sessionstore.Record{
		SessionID: s.id, ConversationID: s.threadID, RolloutPath: s.savedTranscript, Cwd: executor.Native(s.place.cwd()),
		ModelID: modelID(s.settings.model, s.settings.effort), ModeID: s.settings.mode.id, ReasoningEffort: s.settings.effort,
		Title: s.title, Fast: s.settings.fast, CollaborationMode: s.settings.collaboration, WebSearch: s.settings.webSearch,
		SystemPrompt: s.place.systemPrompt, Via: s.a.opts.Via,
	}
	for _, root := range s.place.roots[1:] {
		rec.AdditionalDirectories = append(rec.AdditionalDirectories, executor.Native(root))
	}
	return rec
}

// save puts the record on the disk, after the transcripts and the journal that it stands for.
func (s *session) save(transcripts ...string) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	err := errors.Join(s.view.flush(), s.mirror(transcripts))
	if len(transcripts) > 0 {
		err = errors.Join(err, s.stored.Sync())
	}
	err = errors.Join(err, s.stored.Put(s.record()))
	if s.unsaved.Store(err != nil); err != nil {
		s.log.Error("the session was not saved", "error", err)
		return fmt.Errorf("the session could not be saved: %w", err)
	}
	return nil
}

// mirror copies what is new in transcripts to the store. Codex may not have begun one yet.
func (s *session) mirror(transcripts []string) (err error) {
	for _, transcript := range transcripts {
		if _, absent := os.Stat(transcript); errors.Is(absent, fs.ErrNotExist) {
			continue
		}
		failure := s.stored.SaveTranscript(transcript)
		err = errors.Join(err, failure)
		s.mu.Lock()
		if failure == nil && transcript == s.transcript {
			s.savedTranscript = transcript
		}
		s.mu.Unlock()
	}
	return err
}

// saveOrWarn is save for changes that hold whether or not they reach the disk.
func (s *session) saveOrWarn(transcripts ...string) {
	if err := s.save(transcripts...); err != nil && !errors.Is(err, sessionstore.ErrClosed) {
		s.notify("error", sentence(err))
	}
}

// retitle sets the title to the start of text's first line.
func (s *session) retitle(text string) string {
	title := headline(text, maxTitle)
	s.mu.Lock()
	s.title = title
	s.mu.Unlock()
	s.view.send(infoUpdate{"session_info_update", title})
	return title
}

// notify tells the user something that is no part of the conversation.
// A client that has no place for that sees it in a reply, when there is one.
func (s *session) notify(severity, text string) {
	n := notice{"notice", severity, text}
	s.mu.Lock()
	later := len(s.prompts) == 0 && !s.a.peer.Load().notices
	if later && !slices.Contains(s.notices, n) {
		s.notices = append(s.notices, n)
	}
	s.mu.Unlock()
	if !later {
		s.view.notice(n)
	}
}
