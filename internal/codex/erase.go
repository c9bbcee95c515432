package codex

import "context"

var listThreads = method[listParams, Page[listedThread]]("thread/list")

type listParams struct {
	Cursor         string   `json:"cursor,omitempty"`
	Limit          int      `json:"limit"`
	SourceKinds    []string `json:"sourceKinds"`
	ModelProviders []string `json:"modelProviders"`
	UseStateDBOnly bool     `json:"useStateDbOnly"`
}

type listedThread struct {
	ID string `json:"id"`
}

// Erase deletes a thread and all that it started. Codex deletes subagents with their parent, but not reviews.
// It refuses without [Options.DiagnosticLog]. A thread that it has never seen is no error.
func (s *Server) Erase(ctx context.Context, threadID string) error {
	helpers, err := Pages(func(cursor string) (Page[listedThread], error) {
		page, err := listThreads.Call(ctx, s, listParams{
			Cursor: cursor, Limit: 100, SourceKinds: []string{"subAgentReview", "subAgentCompact", "subAgentOther"},
			ModelProviders: []string{}, UseStateDBOnly: true,
		})
		// The newest come first, and ids begin with their time.
		if n := len(page.Data); n > 0 && page.Data[n-1].ID < threadID {
			page.NextCursor = ""
		}
		return page, err
	})
	if err != nil {
		return err
	}
	for _, helper := range helpers {
		if helper.ID < threadID {
			continue
		}
		// A listing does not name the parent. One that cannot be read has no transcript left.
		if read, err := ReadThread.Call(ctx, s, ThreadRef{helper.ID}); err == nil && read.Thread.ParentID == threadID {
			if err := s.deleteThread(ctx, helper.ID); err != nil {
				return err
			}
		}
	}
	return s.deleteThread(ctx, threadID)
}

func (s *Server) deleteThread(ctx context.Context, id string) error {
	_, err := DeleteThread.CallWhenFree(ctx, s, ThreadRef{id})
	if says(err, "no rollout found", "thread not found", "invalid thread id") {
		return nil
	}
	return err
}
