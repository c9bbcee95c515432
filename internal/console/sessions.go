package console

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"text/tabwriter"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/agent"
	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/place"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

func list(store *sessionstore.Store, cwd string) ([]sessionstore.Record, error) {
	all, _, err := store.List(cwd, "", math.MaxInt32)
	return all, err
}

// ListSessions writes those saved in dir, newest first: all, or those of the folder cwd. It needs no Codex.
func ListSessions(w io.Writer, dir, cwd string, asJSON bool) (err error) {
	if cwd != "" {
		if cwd, err = place.LocalPath(cwd); err != nil {
			return err
		}
	}
	store := sessionstore.Open(dir)
	defer func() { _ = store.Close() }()
	all, err := list(store, cwd)
	if err != nil {
		return err
	}
	if asJSON {
		type info struct {
			SessionID string    `json:"sessionId"`
			Cwd       string    `json:"cwd"`
			Via       string    `json:"via,omitempty"`
			Title     string    `json:"title"`
			UpdatedAt time.Time `json:"updatedAt"`
		}
		infos := make([]info, len(all))
		for i, rec := range all {
			infos[i] = info{rec.SessionID, rec.Cwd, rec.Via, rec.Title, time.Unix(rec.LastUpdated, 0).UTC()}
		}
		return WriteJSON(w, infos)
	}
	cell := func(text string) string { return Visible(oneLine(text)) }
	if len(all) == 0 {
		_, err := fmt.Fprintf(w, "No sessions of %s are saved in %s.\n", cell(cmp.Or(cwd, "any folder")), cell(dir))
		return err
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "ID\tUPDATED\tFOLDER\tTITLE")
	for _, rec := range all {
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\n", cell(rec.SessionID), time.Unix(rec.LastUpdated, 0).Format("2006-01-02 15:04"), cell(located(rec.Cwd, rec.Via)), cell(rec.Title))
	}
	return table.Flush()
}

// DeleteSessions deletes as many as it can. It goes through the agent, so that Codex forgets them too.
func DeleteSessions(ctx context.Context, w io.Writer, opts agent.Options, ids []string) (err error) {
	opts.NoPersist = false
	here, err := place.Open(ctx, nil, opts)
	if err != nil {
		return err
	}
	defer here.Close()
	a, err := here.Start(ctx, opts, client.Options{})
	if err != nil {
		return err
	}
	store := sessionstore.Open(opts.SessionDir)
	defer func() { _ = store.Close() }()
	for _, id := range ids {
		if _, failure := store.Get(id); errors.Is(failure, sessionstore.ErrNotFound) { // to ACP, that is no error
			err = errors.Join(err, fmt.Errorf("no session %q is saved in %s", id, opts.SessionDir))
		} else if _, failure := a.DeleteSession(ctx, acp.DeleteSessionRequest{SessionId: acp.SessionId(id)}); failure != nil {
			err = errors.Join(err, failure)
		} else {
			fmt.Fprintf(w, "Deleted %s.\n", Visible(id))
		}
	}
	return errors.Join(err, a.Stop())
}
