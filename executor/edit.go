package executor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/patch"
)

// An Edit is what should become of one file.
type Edit struct {
	// File is the file as it was read. It is Missing for a new one.
	File *File
	// Text is the new content, unless Delete is set.
	Text   string
	Delete bool
	// Dest, if set, is where the file moves, as that was read.
	Dest *File
	// Mode, if set, is the file's mode afterwards. Otherwise it keeps its own, in a move too.
	Mode string
	// Link, if set, makes the missing file a symbolic link that holds this. Text is then only for show.
	Link string
}

// Target returns the file that holds the text afterwards.
func (e Edit) Target() *File {
	if e.Dest != nil {
		return e.Dest
	}
	return e.File
}

// Files returns the one or two files that the edit touches.
func (e Edit) Files() []*File {
	if e.Dest != nil {
		return []*File{e.File, e.Dest}
	}
	return []*File{e.File}
}

// sameFile reports whether removing the source of a move would remove its destination too.
func (e Edit) sameFile() bool {
	if e.Dest == nil || e.File.Link && e.File.Path != e.Dest.Path {
		return false
	}
	return e.File.key() == e.Dest.key() ||
		e.File.identity != "" && e.File.identity == e.Dest.identity && strings.EqualFold(e.File.key(), e.Dest.key())
}

// Check returns why the edits cannot be committed together, if that can be seen beforehand.
func (w *Workspace) Check(edits []Edit) error {
	blind := !w.SeesDisk()
	touched := map[string]int{}
	for i, e := range edits {
		for _, f := range e.Files() {
			if f.Err != nil {
				return f.Err
			}
			key := f.key()
			if f == e.File && f.Link && (e.Delete || e.Dest != nil) {
				key = f.Path // only the link goes
			}
			if other, seen := touched[key]; seen && other != i {
				return fmt.Errorf("the patch changes %s twice; send the changes as separate patches", Native(f.Path))
			}
			touched[key] = i
		}
		switch removes := e.Delete || e.Moves(); {
		case removes && e.File.Kind == Missing:
			return e.File.readable()
		case e.Link != "" && (e.File.Kind != Missing || e.File.Link):
			return fmt.Errorf("%s exists already", Native(e.File.Path))
		case removes && blind:
			return fmt.Errorf("cannot delete or move %s: %w", Native(e.File.Path), ErrNoTerminal)
		case blind && w.cfg.ReadOnlyFiles:
			return errors.New("the client offers no way to write a file")
		case len(e.Text) > MaxFileSize:
			return fmt.Errorf("%s would be %w", Native(e.Target().Path), ErrTooLarge)
		}
	}
	return nil
}

// rebase reads again each file that may have changed, and carries the edits over to the present text.
func (w *Workspace) rebase(ctx context.Context, edits []Edit) ([]Edit, error) {
	var stale []string
	for _, e := range edits {
		for _, f := range e.Files() {
			if !w.Fresh(f) {
				stale = append(stale, f.Path)
			}
		}
	}
	if len(stale) == 0 {
		return edits, nil
	}
	now := map[string]*File{}
	for _, f := range w.read(ctx, slices.Compact(stale)) {
		if now[f.Path] = f; f.Err != nil {
			return nil, f.Err
		}
	}
	edits = slices.Clone(edits)
	for i := range edits {
		if err := edits[i].rebase(now); err != nil {
			return nil, err
		}
	}
	return edits, nil
}

func (e *Edit) rebase(now map[string]*File) error {
	for _, old := range e.Files() {
		f := now[old.Path]
		if f == nil {
			continue
		}
		// A path that now leads elsewhere is not the one that was allowed.
		merges := old == e.File && !e.Delete && f.Kind == Regular && old.Kind == Regular
		if f.Real != old.Real || !merges && !e.sameFile() && (f.Kind != old.Kind || f.Text != old.Text) {
			return fmt.Errorf("%s was changed by someone else while the edit waited", Native(f.Path))
		}
		if merges && f.Text != old.Text {
			merged, err := patch.Merge(old.Text, e.Text, f.Text)
			if err != nil {
				return fmt.Errorf("the same lines of %s were changed by someone else while the edit waited: %w", Native(f.Path), err)
			}
			e.Text = merged
		}
		if old == e.File {
			e.File = f
		}
		if old == e.Dest {
			e.Dest = f
		}
	}
	return nil
}

// Moves reports whether the edit takes a file from one place to another. A move onto itself does not.
func (e Edit) Moves() bool { return e.Dest != nil && !e.sameFile() }
