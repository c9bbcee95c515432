package agent

import (
	"cmp"
	"slices"
	"unicode/utf8"

	fastjson "github.com/go-json-experiment/json/v1"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/patch"
)

const (
	// maxShortLine is the most of an attachment that goes into one update for a client that takes only short lines.
	maxShortLine = 512 << 10
	// These are the most of whole texts in one tool call. They leave room for an excerpt and the call's other parts
	// in a line of 1 MiB, and of 10 MiB, which is the limit of clients built on ACP's Go SDK.
	maxShortDiffs = 700 << 10
	maxDiffs      = 8 << 20
)

// A change is what an edit did to one file, with all that it takes to show it and to reverse it.
type change struct {
	Path   string `json:"path"`
	MoveTo string `json:"moveTo,omitempty"`
	// Before is nil for a new file, and After for a deleted one.
	Before *blob  `json:"before,omitempty"`
	After  *blob  `json:"after,omitempty"`
	Mode   string `json:"mode,omitempty"`
	// Saved is what the editor made of After, if it formats as it saves.
	Saved *blob `json:"saved,omitempty"`
	// Link is what a symbolic link held that was deleted or moved.
	Link string `json:"link,omitempty"`
	// Overwritten is the file that a move replaced.
	Overwritten     *blob  `json:"overwritten,omitempty"`
	OverwrittenMode string `json:"overwrittenMode,omitempty"`
	// Folders were made for the file.
	Folders []string `json:"folders,omitempty"`
	// Replaces marks a new file that may stand where a command of the same turn removed one.
	Replaces bool `json:"replaces,omitempty"`
}

// A blob is a file's bytes: in JSON a string if they are UTF-8, else {"base64": …}.
type blob string

type encodedBlob struct {
	Bytes []byte `json:"base64"`
}

func (b blob) MarshalJSON() ([]byte, error) {
	if utf8.ValidString(string(b)) {
		return fastjson.Marshal(string(b))
	}
	return fastjson.Marshal(encodedBlob{[]byte(b)})
}

func (b *blob) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return fastjson.Unmarshal(data, (*string)(b))
	}
	var encoded encodedBlob
	err := fastjson.Unmarshal(data, &encoded)
	*b = blob(encoded.Bytes)
	return err
}

func (b *blob) String() string {
	if b == nil {
		return ""
	}
	return string(*b)
}

func contentOf(f *executor.File) *blob {
	if f.Kind == executor.Missing {
		return nil
	}
	return new(blob(f.Text))
}

func changesOf(edits []executor.Edit) []change {
	changes := make([]change, len(edits))
	for i, e := range edits {
		c := change{Path: e.File.Path, Before: contentOf(e.File), Mode: e.File.Mode, Folders: e.Target().MissingFolders()}
		if !e.Delete {
			c.After = new(blob(e.Text))
		}
		if e.Delete || e.Moves() {
			c.Link = e.File.LinkTo
		}
		if e.Moves() {
			c.MoveTo, c.Overwritten, c.OverwrittenMode = e.Dest.Path, contentOf(e.Dest), e.Dest.Mode
		}
		changes[i] = c
	}
	return changes
}

// needsShortLines reports whether the client may refuse a long line. One that takes whole files through its own calls does not.
func (v *view) needsShortLines() bool { return !v.a.peer.Load().write }

// diffs shows each file's whole old and new text. A move shows as the old file emptied and the new one written.
// Files that would make the line too long are shown as a unified diff.
func (v *view) diffs(changes []change) []content {
	var (
		diffs []content
		hunks excerpt
	)
	room := maxDiffs
	if v.needsShortLines() {
		room = maxShortDiffs
	}
	add := func(path string, before, after *blob) {
		d := content{Type: "diff", Path: executor.Native(path), OldText: (*string)(before), NewText: new(after.String())}
		size := len(before.String()) + len(after.String())
		if size <= room {
			size = len(raw(d))
		}
		if size <= room {
			diffs, room = append(diffs, d), room-size
		} else {
			hunks.add(patch.Unified(d.Path, before.String(), after.String()))
		}
	}
	for _, c := range changes {
		if c.MoveTo == "" {
			add(c.Path, c.Before, c.After)
			continue
		}
		add(c.Path, c.Before, nil)
		add(c.MoveTo, c.Overwritten, c.After)
	}
	if hunks.total > 0 {
		diffs = append(diffs, textContent("Too large to show whole:\n"+fenced("diff", hunks.String())))
	}
	return diffs
}

// showChanges puts diffs in a call, unless it has the same ones.
func (v *view) showChanges(id string, changes []change) {
	diffs := v.diffs(changes)
	v.with(id, func(open *openCall) toolCall {
		if open.ours = true; slices.EqualFunc(diffs, open.Content, func(a, b content) bool {
			return a.Type == "diff" && a.Path == b.Path && *a.NewText == *b.NewText && *cmp.Or(a.OldText, new("")) == *cmp.Or(b.OldText, new(""))
		}) {
			return toolCall{}
		}
		return toolCall{Content: diffs}
	})
}

func (v *view) journalChanges(e editEntry) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.journal.add(entry{Edit: &e})
	if open := v.calls[e.Call]; open != nil {
		open.journalled = true
	}
}

// journalSaved journals an edit again if the editor saved other texts than it was given.
func (v *view) journalSaved(e editEntry, saved map[int]string) {
	if len(saved) == 0 {
		return
	}
	for i, text := range saved {
		e.Changes[i].Saved = new(blob(text))
	}
	v.record(entry{Edit: &e})
}
