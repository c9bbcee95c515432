package executor

import (
	"context"
	"errors"
	"slices"

	"github.com/codexacpremote/codex-acp-remote/patch"
)

// gone returns the files of a failed removal that may be missing all the same:
// a helper can do its work and its answer be lost.
func (w *Workspace) gone(ctx context.Context, edits []Edit, removed []string) (files []*File) {
	if len(removed) == 0 {
		return nil
	}
	infos, err := w.disk.inspect(ctx, removed)
	for _, e := range edits {
		if i := slices.Index(removed, e.File.Path); i >= 0 && (err != nil || infos[i].Kind == Missing) {
			files = append(files, e.File)
		}
	}
	return files
}

// restore undoes the puts of a failed commit, brings back removed files, and returns the files that it could not restore.
func (w *Workspace) restore(ctx context.Context, puts []*put, removed []*File) (changed []*File) {
	for _, f := range removed {
		puts = append(puts, &put{file: f, hidden: f.hidden})
	}
	var paths []string
	for _, p := range puts {
		paths = append(paths, p.file.Path)
	}
	if len(paths) == 0 {
		return nil
	}
	var (
		undo    []*put
		olds    []*File
		created []*File
		tidy    arrangement
	)
	// A write that failed may still have happened, so every file is read. Zed needs that read anyway.
	for i, now := range w.Read(ctx, paths...) {
		p, old := puts[i], puts[i].file
		tidy.removeDirs = append(tidy.removeDirs, old.missingFolders()...)
		switch {
		case errors.Is(p.err, errTimeout): // it may yet land
			changed = append(changed, old)
		case now.Err == nil && now.Kind == old.Kind && now.Text == old.Text:
			if old.Mode != "" && now.Mode != old.Mode {
				tidy.modes = append(tidy.modes, modeChange{old.Path, old.Mode})
			}
		case now.Err != nil && p.err != nil && !p.direct() && w.untouched(ctx, old):
		case old.Kind == Missing:
			tidy.remove, created = append(tidy.remove, old.Path), append(created, old)
		default:
			undo, olds = append(undo, &put{file: old, text: p.reversed(now), hidden: p.hidden}), append(olds, old)
			if old.Mode != "" && now.Mode != old.Mode {
				tidy.modes = append(tidy.modes, modeChange{old.Path, old.Mode})
			}
		}
	}
	_ = w.putAll(ctx, undo) // each holds its own error
	for i, p := range undo {
		if p.err != nil {
			changed = append(changed, olds[i])
		}
	}
	if slices.ContainsFunc(removed, func(f *File) bool { return slices.Contains(changed, f) }) {
		return append(changed, created...) // a moved file's text may now be nowhere else
	}
	slices.SortFunc(tidy.removeDirs, func(a, b string) int { return len(b) - len(a) })
	if !tidy.empty() && w.arrange(ctx, tidy) != nil {
		changed = append(changed, created...)
	}
	return changed
}

// untouched reports whether the disk still holds what it did when f was read.
func (w *Workspace) untouched(ctx context.Context, f *File) bool {
	infos, err := w.disk.inspect(ctx, []string{f.Path})
	return err == nil && infos[0].Kind == f.Kind && infos[0].sum == f.sum
}

// reversed returns the text from before the put, with what the user has typed since if that can be told apart.
func (p *put) reversed(now *File) string {
	if p.err == nil && now.Err == nil && now.Kind == Regular && patch.Plain(now.Text) != patch.Plain(p.text) {
		if merged, err := patch.Merge(p.text, p.file.Text, now.Text); err == nil {
			return merged
		}
	}
	return p.file.Text
}
