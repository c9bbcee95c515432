package execserver

import (
	"slices"
	"time"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
	"github.com/codexacpremote/codex-acp-remote/patch"
)

// Codex reads a file once to check a patch and again to apply it, and no read names its thread.
// So every text that Codex may hold is kept for a while, to find the one that a patch was made from.

const (
	// readLife is how long a read is kept when no patch is at work on its file.
	readLife = 30 * time.Second
	// callCheck is how long the model's latest call is taken to be the same. Fetching it for each of its files would take quadratic time.
	callCheck = 50 * time.Millisecond
)

// A read is one reading of a file. All who want the file while it is under way share it,
// because a second reading would make the first stale.
type read struct {
	began time.Time
	done  chan struct{}
	file  *executor.File
}

func (r *read) wait() *executor.File {
	<-r.done
	return r.file
}

// read returns a fresh file. Codex reads a patch's files one after another,
// so the first read fetches all that the model's call names.
func (e *Environment) read(p string) *executor.File {
	asked := time.Now()
	r := e.joinRead(p)
	if f := r.wait(); !r.began.Before(asked) || e.Workspace.Fresh(f) {
		return f
	}
	return e.joinRead(p).wait() // the first was under way already, and may have missed the asker's own last change
}

func (e *Environment) joinRead(p string) *read {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.callChecked) > callCheck || !e.current(p) {
		e.mu.Unlock()
		call, input := e.Host.LastToolCall()
		e.mu.Lock()
		if e.callChecked = time.Now(); call != e.call {
			e.call, e.callSeen = call, e.callChecked
			e.dropReads(readLife)
		}
		if !e.current(p) {
			e.startReads(e.companions(p, input))
		}
	}
	return e.reads[p][0]
}

// companions returns p and, if the model's call names it, the call's other files. It needs e.mu.
func (e *Environment) companions(p, input string) []string {
	var hinted []string
	for _, named := range patch.Paths(input) {
		hinted = append(hinted, executor.Resolve(e.Workspace.Cwd(), named))
	}
	if !slices.Contains(hinted, p) {
		return []string{p}
	}
	return slices.DeleteFunc(hinted, func(other string) bool { return other != p && e.patchAt(other) != nil })
}

// current reports whether a file's last read is under way, or fresh and made for the latest call. It needs e.mu.
func (e *Environment) current(p string) bool {
	if len(e.reads[p]) == 0 {
		return false
	}
	r := e.reads[p][0]
	select {
	case <-r.done:
		return !r.began.Before(e.callSeen) && e.Workspace.Fresh(r.file)
	default:
		return true
	}
}

// startReads begins to read those of the paths that have no current read. It needs e.mu.
func (e *Environment) startReads(paths []string) {
	var (
		unread []string
		reads  []*read
	)
	done := make(chan struct{})
	for _, p := range paths {
		if !e.current(p) {
			r := &read{began: time.Now(), done: done}
			unread, reads, e.reads[p] = append(unread, p), append(reads, r), append([]*read{r}, e.reads[p]...)
		}
	}
	if len(unread) == 0 {
		return
	}
	go func() {
		defer close(done)
		files, err := rescue.Call(e.Workspace.Log(), func() ([]*executor.File, error) { return e.Workspace.Read(e.ctx, unread...), nil })
		for i, r := range reads {
			if r.file = (&executor.File{Info: executor.Info{Path: unread[i]}, Err: err}); err == nil {
				r.file = files[i]
			}
		}
	}()
}

// dropReads needs e.mu.
func (e *Environment) dropReads(age time.Duration) {
	for p, reads := range e.reads {
		switch old := slices.IndexFunc(reads, func(r *read) bool { return time.Since(r.began) >= age }); {
		case old < 0 || e.patchAt(p) != nil:
		case old == 0:
			delete(e.reads, p)
		default:
			e.reads[p] = slices.Clone(reads[:old])
		}
	}
}

// Forget drops the files that were read, to free their memory between turns.
func (e *Environment) Forget() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.dropReads(0)
}

// patchAt returns the patch that is still at work on a file, if there is one. It needs e.mu.
func (e *Environment) patchAt(p string) *transaction {
	for _, t := range e.patches {
		if (t.err == nil || t.retrying) && t.awaited[p] > 0 && t.writing != p {
			return t
		}
	}
	return nil
}

// pinned returns a file as it was before the patch that is still at work on it, if there is one.
// If another patch has changed it since, and the two agree, it is the newer text: the reader may be that patch's thread.
func (e *Environment) pinned(p string) *executor.File {
	e.mu.Lock()
	t := e.patchAt(p)
	begun := t != nil && t.begun
	e.mu.Unlock()
	if t == nil {
		return nil
	}
	<-t.planned
	f := t.files[p]
	if edit, ok := t.byTarget[p]; ok && !begun && edit.File == f && e.Workspace.Overtaken(f) {
		now := e.read(p)
		if _, err := patch.Merge(f.Text, edit.Text, now.Text); err == nil && now.Err == nil && now.Kind == executor.Regular {
			return now
		}
	}
	return f
}
