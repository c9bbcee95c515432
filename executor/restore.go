package executor

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/patch"
)

// unsure returns, as puts to undo, the files that a failed arrangement may have removed or linked all the same:
// a helper can do its work and its answer be lost, and one that timed out can still start.
func (w *Workspace) unsure(ctx context.Context, edits []Edit, removed []string, cause error) (puts []*put) {
	stands := map[string]bool{}
	for _, p := range removed {
		stands[p] = false
	}
	if !errors.Is(cause, errTimeout) {
		if infos, err := w.disk.inspect(ctx, removed); err == nil {
			for _, info := range infos {
				stands[info.Path] = info.Kind != Missing
			}
		}
	}
	for _, e := range edits {
		if still, removes := stands[e.File.Path]; removes && !still || e.Link != "" {
			puts = append(puts, &put{file: e.File, hidden: e.File.hidden, err: cause})
		}
	}
	return puts
}

// A restoration is what it takes to put files back.
type restoration struct {
	first   arrangement
	puts    []*put
	modes   map[*File]string // to set once the file has its old text
	last    arrangement
	tidied  []*File // those that last puts right
	changed []*File // those that cannot be put back
}

// restore undoes the puts of a failed commit and the unsure ones, and returns the files that it could not restore.
// It deletes the litter only once no file's text can be there alone.
func (w *Workspace) restore(ctx context.Context, puts, unsure []*put, litter []string) (changed []*File) {
	puts = slices.Concat(puts, unsure)
	var paths []string
	for _, p := range puts {
		paths = append(paths, p.file.Path)
	}
	if len(paths) == 0 {
		return nil
	}
	r := restoration{modes: map[*File]string{}, last: arrangement{mark: nonce(), discard: litter}}
	// A write that failed may still have happened, so every file is read. Zed needs that read anyway.
	for i, now := range w.read(ctx, paths) {
		p := puts[i]
		r.last.removeDirs = append(r.last.removeDirs, p.file.MissingFolders()...)
		if now.Err == nil || p.landed || p.direct() || errors.Is(p.err, errTimeout) || !w.untouched(ctx, p.file) {
			r.add(p, now)
		}
	}
	if !r.first.empty() {
		_ = w.disk.arrange(ctx, r.first) // the text matters more, and its mode is set again below
	}
	_ = w.putAll(ctx, r.puts) // each holds its own error
	for _, p := range r.puts {
		if p.err != nil {
			r.changed = append(r.changed, p.file)
			delete(r.modes, p.file) // it may still hold a private file's text
		}
	}
	if slices.ContainsFunc(unsure, func(p *put) bool { return slices.Contains(r.changed, p.file) }) {
		return append(r.changed, r.tidied...) // a moved file's text may now be nowhere else
	}
	for f, mode := range r.modes {
		r.last.modes = append(r.last.modes, modeChange{f.Path, mode})
	}
	r.last.removeDirs = deepestFirst(r.last.removeDirs)
	if !r.last.empty() && w.disk.arrange(ctx, r.last) != nil {
		r.changed = append(r.changed, r.tidied...)
	}
	return r.changed
}

// add plans the way back for one file, which is now as given.
func (r *restoration) add(p *put, now *File) {
	old := p.file
	switch {
	case errors.Is(p.err, errTimeout): // it may yet land
		r.changed = append(r.changed, old)
		return
	case now.Err == nil && now.Kind == old.Kind && now.Link == old.Link && now.Text == old.Text:
	case old.Kind == Missing:
		made := old.Path
		if old.Link { // it led nowhere, and the write followed it
			made = old.Real
		}
		r.last.remove, r.tidied = append(r.last.remove, made), append(r.tidied, old)
	case old.Link && now.Err == nil && !now.Link:
		r.last.links, r.tidied = append(r.last.links, link{old.Path, old.LinkTo}), append(r.tidied, old)
		return
	default:
		if text := p.reversed(now); now.Err != nil || now.Kind != Regular || text != now.Text {
			r.puts = append(r.puts, &put{file: old, text: text, hidden: p.hidden})
			r.first.shield(now.Info, old.Mode)
		}
	}
	if old.Mode != "" && now.Mode != old.Mode {
		r.modes[old] = old.Mode
	}
}

// RemoveEmptyFolders removes those of the folders that hold nothing but each other, as far as it can.
func (w *Workspace) RemoveEmptyFolders(ctx context.Context, dirs []string) {
	if len(dirs) > 0 {
		_ = w.disk.arrange(ctx, arrangement{removeDirs: deepestFirst(dirs)}) // an empty folder does no harm
	}
}

func deepestFirst(dirs []string) []string {
	dirs = slices.Compact(slices.Sorted(slices.Values(dirs)))
	slices.Reverse(dirs)
	return dirs
}

// untouched reports whether the disk still holds what it did when f was read.
func (w *Workspace) untouched(ctx context.Context, f *File) bool {
	infos, err := w.disk.inspect(ctx, []string{f.Path})
	return err == nil && infos[0].Kind == f.Kind && infos[0].sum == f.sum
}

// reversed returns the text from before the put, with what the user has typed since if that can be told apart.
func (p *put) reversed(now *File) string {
	if now.Err != nil || now.Kind != Regular || strings.HasPrefix(patch.Plain(p.text), patch.Plain(now.Text)) {
		return p.file.Text // the write landed, or a part of it
	}
	merged, err := patch.Merge(p.text, p.file.Text, now.Text)
	switch {
	case err == nil:
		return merged
	case !p.landed: // so the change is the user's
		return now.Text
	}
	return p.file.Text // the editor formatted our lines
}
