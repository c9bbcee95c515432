package executor

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// An editor's text can differ from the disk in two ways that look alike: the user
// has not saved, or the editor has not yet noticed a command's change. Editing the
// first is right. Editing the second would undo the command. The time of the disk's
// last change tells them apart.

// newsSince returns the time after which a change may not have reached the editor.
func (w *Workspace) newsSince() time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	since := time.Now().Add(-lagLimit)
	if !w.turnStart.IsZero() && w.turnStart.Before(since) {
		return w.turnStart
	}
	return since
}

// mayLag reports whether a command may have made the file's last change, and lately.
func (w *Workspace) mayLag(file Info) bool {
	w.mu.Lock()
	diverged := w.diverged[file.Path] == file.sum
	w.mu.Unlock()
	if diverged {
		return true
	}
	since, last := w.newsSince(), w.cfg.Shared.lastWrite(file.key())
	switch {
	case file.changedBefore.Before(since), file.changedBefore.Before(w.cfg.Shared.lastShown(file.key())), slices.Contains(last.sums, file.sum):
		return false
	case last.sums == nil && last.at.After(since): // we wrote it ourselves, and not through the editor
		return true
	}
	if file.changedAfter.After(since) {
		since = file.changedAfter
	}
	return w.cfg.Shared.commandRan(since, file.changedBefore)
}

// catchUp waits for the editor to show what was saved, and returns its text.
func (w *Workspace) catchUp(ctx context.Context, file Info, saved string) (string, error) {
	for pause := 25 * time.Millisecond; pause < lagLimit*2/3; pause *= 2 {
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return "", context.Cause(ctx)
		}
		text, err := w.clientRead(ctx, file.Path)
		if err != nil || shows(text, saved) {
			return text, err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.diverged[file.Path] = file.sum
	return "", fmt.Errorf("a command changed %s on the disk, but the editor shows other text; "+
		"editing either would lose the other, so the user must save or reload the file first", Native(file.Path))
}
