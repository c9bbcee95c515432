package console

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/demo"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/place"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

// inSession opens the place and finds the folder, and works there.
func (r *run) inSession(ctx context.Context) (err error) {
	var stage *demo.Stage
	if r.Demo {
		if stage, err = demo.Set(r.Agent); err != nil {
			return err
		}
		defer stage.Strike()
		r.Agent, r.header.Demo = stage.Options, demo.Label
	}
	where, err := place.Open(ctx, r.Via, r.Agent)
	if err != nil {
		return err
	}
	defer where.Close()
	if r.header.Via = where.Via; !r.Demo {
		if err := r.findSession(ctx, where); err != nil {
			return err
		}
		return r.work(ctx, where)
	}
	project, err := stage.Project(ctx, where)
	if err != nil {
		return err
	}
	defer project.Remove()
	r.header.Cwd = project.Dir
	if err := r.work(ctx, where); err != nil {
		return err
	}
	return project.Verify(ctx)
}

// findSession settles the folder, and the session if one is resumed.
func (r *run) findSession(ctx context.Context, where *place.Place) (err error) {
	store := sessionstore.Open(r.Agent.SessionDir)
	defer func() { _ = store.Close() }()
	var rec sessionstore.Record
	if r.SessionID != "" {
		if rec, err = store.Get(r.SessionID); errors.Is(err, sessionstore.ErrNotFound) {
			return fmt.Errorf("no session %q is saved in %s; `sessions` lists them, and a prompt of one word goes after --", r.SessionID, r.Agent.SessionDir)
		} else if err != nil {
			return err
		}
	}
	if rec.Via != "" && where.Via == "" && r.Cwd == "" { // the same path may exist here
		return fmt.Errorf("that session worked on another machine, through %s: give the same --via, or --cwd to go on in a folder here", rec.Via)
	}
	if r.header.Cwd, err = where.Folder(ctx, cmp.Or(r.Cwd, rec.Cwd)); err != nil {
		return err
	}
	if r.Resume && r.SessionID == "" {
		if rec, err = latest(store, r.header.Cwd, where.Via); err != nil {
			return err
		}
	}
	r.header.SessionID = acp.SessionId(rec.SessionID)
	return nil
}

// latest passes over the sessions that an editor opened and nobody used, which have no title.
func latest(store *sessionstore.Store, cwd, via string) (found sessionstore.Record, err error) {
	all, err := list(store, cwd)
	if err != nil {
		return found, err
	}
	if all = slices.DeleteFunc(all, func(rec sessionstore.Record) bool { return rec.Via != via }); len(all) == 0 {
		return found, fmt.Errorf("no session is saved for %s; `sessions` lists those of other folders and machines", cwd)
	}
	for _, rec := range all {
		if rec.Title != "" {
			return rec, nil
		}
	}
	return all[0], nil
}

func (r *run) work(ctx context.Context, where *place.Place) (err error) {
	r.view.opening(r.header.Cwd)
	r.agent, err = where.Start(ctx, r.Agent, client.Options{
		Capabilities: acp.ClientCapabilities{
			Meta:    acp.Meta{"terminal_output": json.RawMessage("true")},
			Session: &acp.ClientSessionCapabilities{Notices: &acp.NoticeCapabilities{}},
		},
		Handlers: map[string]jsonrpc.Handler{
			acp.ClientMethodSessionUpdate:            jsonrpc.Notification(func(n notification) { r.view.update(n.Update) }),
			acp.ClientMethodSessionRequestPermission: jsonrpc.Method(r.permission),
		},
	})
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, r.agent.Stop()) }()
	stopPulse := r.status.pulse("Starting Codex")
	err = r.open(ctx)
	stopPulse()
	if err != nil {
		return err
	}
	r.view.opened(r.header)
	if r.Prompt != "" {
		return r.once(ctx)
	}
	prompted, err := r.converse(ctx)
	switch {
	case !prompted && !r.Resume:
		_, _ = r.agent.DeleteSession(ctx, acp.DeleteSessionRequest{SessionId: r.header.SessionID}) // an empty one does no harm
	case r.Agent.NoPersist:
	case r.Via != nil:
		r.status.lines(dim, "", "To go on, use the same --via and: run --resume "+string(r.header.SessionID))
	default:
		r.status.lines(dim, "", "To go on: codex-acp-remote run --resume "+string(r.header.SessionID))
	}
	return err
}

// open opens the session. A conversation that goes on is shown from its start.
func (r *run) open(ctx context.Context) error {
	method := acp.AgentMethodSessionNew
	if r.Resume {
		if method = acp.AgentMethodSessionResume; r.Prompt == "" {
			method = acp.AgentMethodSessionLoad
		}
	}
	opened, err := jsonrpc.Invoke[struct {
		SessionID acp.SessionId        `json:"sessionId"`
		Modes     acp.SessionModeState `json:"modes"`
		Models    struct {
			Current string `json:"currentModelId"`
		} `json:"models"`
	}](ctx, r.agent.Conn, method, struct {
		SessionID  acp.SessionId   `json:"sessionId,omitempty"`
		Cwd        string          `json:"cwd"`
		MCPServers []acp.McpServer `json:"mcpServers"`
	}{r.header.SessionID, r.header.Cwd, []acp.McpServer{}})
	if err != nil {
		return err
	}
	h := &r.header
	h.SessionID, h.Model, h.Mode = cmp.Or(opened.SessionID, h.SessionID), opened.Models.Current, cmp.Or(r.Agent.Mode, string(opened.Modes.CurrentModeId))
	if h.Mode != string(opened.Modes.CurrentModeId) { // --mode outranks the mode that was saved
		_, err = r.agent.SetMode(ctx, acp.SetSessionModeRequest{SessionId: h.SessionID, ModeId: acp.SessionModeId(h.Mode)})
	}
	return err
}
