package executor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/patch"
)

// A RestoreError says that a commit failed and some files could not be put back.
type RestoreError struct {
	Cause error
	// Files stay changed. Each holds its old text.
	Files []*File
}

func (e *RestoreError) Error() string {
	var names []string
	for _, f := range e.Files {
		names = append(names, Native(f.Path))
	}
	return fmt.Sprintf("%v; restoring failed too, so these files may stay changed: %s", e.Cause, strings.Join(names, ", "))
}

func (e *RestoreError) Unwrap() error { return e.Cause }

// Commit makes all of the edits or none, and returns them as they were made: what
// others changed in a file since it was read is merged in. If ctx ends before the last
// step, the files are restored, which Commit waits for. Only a *RestoreError leaves a change.
//
// Texts are written first, because that can be undone. Nothing is removed until they all are safe.
func (w *Workspace) Commit(ctx context.Context, edits []Edit) ([]Edit, error) {
	if err := w.Check(edits); err != nil {
		return nil, err
	}
	var keys []string
	for _, e := range edits {
		for _, f := range e.Files() {
			keys = append(keys, f.key())
		}
	}
	unlock, err := w.cfg.Shared.lock(ctx, keys)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if edits, err = w.rebase(ctx, edits); err != nil {
		return nil, err
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}

	// A write that was sent must be seen to its end, or it could land after its own undoing.
	steady := context.WithoutCancel(ctx)
	first, puts, last := plan(edits)
	if !first.empty() {
		if err = w.disk.arrange(steady, first); err != nil {
			err = fmt.Errorf("cannot make a private file: %w", err)
		}
	}
	if err == nil {
		err = cmp.Or(w.putAll(steady, puts), context.Cause(ctx))
	}
	var (
		unsure []*put
		litter []string
	)
	if err == nil && !last.empty() {
		if err = w.disk.arrange(steady, last); err != nil {
			err = fmt.Errorf("cannot delete or move a file: %w", err)
			unsure, litter = w.unsure(steady, edits, last.remove, err), last.asides()
		}
	}
	for _, e := range edits {
		if e.Delete || e.Moves() || e.Link != "" {
			w.cfg.Shared.recordWrite(e.File.key(), nil)
		}
	}
	if err == nil {
		return edits, nil
	}
	if changed := w.restore(steady, puts, unsure, litter); len(changed) > 0 {
		return nil, &RestoreError{Cause: err, Files: changed}
	}
	return nil, err
}

// A put is one file's new text.
type put struct {
	file   *File
	text   string
	hidden hidden
	err    error
	landed bool // the write succeeded, even if what followed it did not
}

// plan divides edits into what comes before the writes, the writes, and what comes after them.
func plan(edits []Edit) (first arrangement, puts []*put, last arrangement) {
	last.mark = nonce()
	for _, e := range edits {
		target := e.Target()
		switch {
		case e.Delete:
			last.remove = append(last.remove, e.File.Path)
			continue
		case e.Link != "":
			last.makeDirs = append(last.makeDirs, path.Dir(e.File.Path))
			last.links = append(last.links, link{e.File.Path, e.Link})
			continue
		case e.sameFile():
			if target = e.File; e.File.key() != e.Dest.key() { // only the case of the name changes
				last.renames = append(last.renames, rename{e.File.Path, e.Dest.Path})
			}
		case e.Dest != nil:
			last.remove = append(last.remove, e.File.Path)
		}
		if mode := cmp.Or(e.Mode, e.File.Mode); mode != "" && mode != target.Mode {
			last.modes = append(last.modes, modeChange{target.Path, mode})
			first.shield(target.Info, mode)
		}
		h := hidden{cr: target.hidden.cr || e.File.hidden.cr, bom: target.hidden.bom || e.File.hidden.bom}
		puts = append(puts, &put{file: target, text: e.Text, hidden: h})
	}
	return first, puts, last
}

// shield makes a file private before it is given text that it would show to more users than mode allows.
func (a *arrangement) shield(file Info, mode string) {
	const othersRead = 0o044
	if mode != "" && permissions(cmp.Or(file.Mode, "644"))&^permissions(mode)&othersRead != 0 {
		a.makeDirs = append(a.makeDirs, path.Dir(file.key()))
		a.private = append(a.private, file.Path)
	}
}

func (p *put) direct() bool { return p.file.direct || !IsText(p.text) }

// putAll leaves exactly each put's bytes on the disk, and each failure in its put. It returns the first.
func (w *Workspace) putAll(ctx context.Context, puts []*put) error {
	direct := make(chan struct{}, helpersAtOnce)
	each(puts, callsAtOnce, func(_ int, p *put) {
		if p.direct() {
			direct <- struct{}{}
			defer func() { <-direct }()
			p.err = w.disk.write(ctx, p.file.Path, p.text)
			w.cfg.Shared.recordWrite(p.file.key(), nil)
		} else {
			p.err = w.clientWrite(ctx, p)
		}
	})

	// Not every client makes folders. Trying first spares the others a helper.
	var homeless []*put
	var folders arrangement
	for _, p := range puts {
		if p.err != nil && !p.direct() && !errors.Is(p.err, errTimeout) && len(p.file.MissingFolders()) > 0 {
			homeless = append(homeless, p)
			folders.makeDirs = append(folders.makeDirs, path.Dir(p.file.Real))
		}
	}
	if len(homeless) > 0 {
		err := w.disk.arrange(ctx, folders)
		each(homeless, callsAtOnce, func(_ int, p *put) {
			// Where one folder cannot be made, the others still are.
			if p.err = w.clientWrite(ctx, p); p.err != nil && err != nil && !errors.Is(p.err, errTimeout) {
				p.err = err
			}
		})
	}

	for _, p := range puts {
		p.landed = p.err == nil
	}
	w.mendEndings(ctx, puts)
	for _, p := range puts {
		if p.err != nil {
			return fmt.Errorf("cannot write %s: %w", Native(p.file.Path), p.err)
		}
	}
	return nil
}

// MissingFolders returns the folders that must be made for a new file, deepest first.
func (f *File) MissingFolders() []string {
	if f.Real == "" {
		return nil
	}
	above := ancestors(f.Real)[1:]
	return above[:max(0, slices.Index(above, f.folder))]
}

func (w *Workspace) clientWrite(ctx context.Context, p *put) error {
	ctx, cancel := w.bounded(ctx)
	defer cancel()
	defer w.cfg.Shared.recordWrite(p.file.key(), sumsOf(p.text))
	_, err := w.cfg.Files.WriteTextFile(ctx, acp.WriteTextFileRequest{
		SessionId: w.cfg.SessionID, Path: Native(p.file.Path), Content: p.hidden.view(p.text),
	})
	return err
}

// mendEndings looks at what the client saved wherever line endings or a byte order mark were at
// stake. Some clients that hide them restore them, some drop them, and some make mixed ones alike.
func (w *Workspace) mendEndings(ctx context.Context, puts []*put) {
	if !w.SeesDisk() {
		return
	}
	var doubtful []*put
	var paths []string
	for _, p := range puts {
		shownBefore := p.file.Kind == Regular && p.hidden == hidden{} && patch.Plain(p.file.Text) != p.file.Text
		if p.err == nil && !p.direct() && !shownBefore && (p.hidden != hidden{} || patch.Plain(p.text) != p.text) {
			doubtful, paths = append(doubtful, p), append(paths, p.file.Path)
		}
	}
	if len(doubtful) == 0 {
		return
	}
	infos, err := w.disk.inspect(ctx, paths)
	each(doubtful, helpersAtOnce, func(i int, p *put) {
		if p.err = err; err != nil || infos[i].sum.fits(p.text) {
			return
		}
		var saved string
		if saved, p.err = w.savedBytes(ctx, infos[i], buffer{text: patch.Plain(p.text)}); p.err != nil {
			return
		}
		// The editor may also have formatted the text, or merged the user's typing into it.
		if mended := patch.Conform(saved, p.text); mended != saved {
			p.err = w.disk.write(ctx, p.file.Path, mended)
			w.cfg.Shared.recordWrite(p.file.key(), sumsOf(mended)) // the editor shows the same lines
		}
	})
}
