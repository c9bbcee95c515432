package execserver

import (
	"slices"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/patch"
)

// A read is one reading of a file. All who want the file while it is under way share it,
// because a second reading would make the first stale.
type read struct {
	done chan struct{}
	file *executor.File
}

func (r *read) wait() *executor.File {
	<-r.done
	return r.file
}

// read returns a fresh file. Codex reads a patch's files one after another,
// so the first read fetches all that the model's call names.
func (e *Environment) read(p string) *executor.File {
	call, input := e.Host.LastToolCall()
	e.mu.Lock()
	if call != e.hintedBy {
		e.hintedBy = call
		e.dropReads()
	}
	r := e.reads[p]
	if !e.current(r) {
		e.startReads(e.companions(p, input))
		r = e.reads[p]
	}
	e.mu.Unlock()
	return r.wait()
}

// companions returns p and, if the model's call names it, the call's other files. It leaves out
// those that a patch is at work on, whose text must stay the one that Codex saw. It needs e.mu.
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

// current reports whether a read is under way or still fresh.
func (e *Environment) current(r *read) bool {
	if r == nil {
		return false
	}
	select {
	case <-r.done:
		return e.Workspace.Fresh(r.file)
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
		if !e.current(e.reads[p]) {
			e.reads[p] = &read{done: done}
			unread, reads = append(unread, p), append(reads, e.reads[p])
		}
	}
	if len(unread) == 0 {
		return
	}
	go func() {
		defer close(done)
		for i, f := range e.Workspace.Read(e.ctx, unread...) {
			reads[i].file = f
		}
	}()
}

// dropReads forgets the reads that have gone stale. It needs e.mu.
func (e *Environment) dropReads() {
	for p, r := range e.reads {
		if !e.current(r) {
			delete(e.reads, p)
		}
	}
}

// Forget drops the files that were read, to free their memory between turns.
func (e *Environment) Forget() {
	e.mu.Lock()
	defer e.mu.Unlock()
	clear(e.reads)
}
