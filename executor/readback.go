package executor

import (
	"context"

	"github.com/codexacpremote/codex-acp-remote/patch"
)

// ReadBack finds out in the background what the client made of edits that were just committed,
// because an editor may format a file as it saves it. It calls done with each text
// that differs from the edit's, by the edit's index.
func (w *Workspace) ReadBack(edits []Edit, done func(saved map[int]string)) {
	startTask(w, func(ctx context.Context) (struct{}, error) {
		saved := map[int]string{}
		defer done(saved)
		texts := make([]buffer, len(edits))
		each(edits, callsAtOnce, func(i int, e Edit) {
			if !e.Delete && e.Link == "" && !e.Target().direct && IsText(e.Text) {
				texts[i].text, texts[i].err = w.askClient(ctx, e.Target().Path)
			}
		})
		for i, e := range edits {
			if b := texts[i]; b.err == nil && b.text != "" && !shows(b.text, e.Text) && !shows(b.text, e.Target().Text) {
				saved[i] = patch.Conform(b.text, e.Text)
			}
		}
		return struct{}{}, nil
	})
}
