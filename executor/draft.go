package executor

import "cmp"

// A Draft is a set of files as a sequence of changes would leave them.
// It turns the sequence, in which a path may recur, into one set of edits.
type Draft struct {
	paths []string
	files map[string]*drafted
}

type drafted struct {
	read   *File
	text   string
	exists bool
	mode   string
	link   string
	origin *drafted // where its text was moved from
}

// NewDraft starts from the files. Its methods take their paths and no other.
func NewDraft(files []*File) (*Draft, error) {
	d := &Draft{files: map[string]*drafted{}}
	for _, f := range files {
		if f.Err != nil {
			return nil, f.Err
		}
		d.paths = append(d.paths, f.Path)
		d.files[f.Path] = &drafted{read: f, text: f.Text, exists: f.Kind != Missing}
	}
	return d, nil
}

// Text returns a file's text so far, and whether the file exists.
func (d *Draft) Text(path string) (text string, exists bool) {
	return d.files[path].text, d.files[path].exists
}

// Write sets a file's text, and its mode unless that is "".
func (d *Draft) Write(path, text, mode string) {
	f := d.files[path]
	f.text, f.exists, f.mode = text, true, cmp.Or(mode, f.mode)
}

// Link makes a missing file a symbolic link that holds to, and leads to text.
func (d *Draft) Link(path, to, text string) {
	d.Write(path, text, "")
	d.files[path].link = to
}

// Remove deletes a file.
func (d *Draft) Remove(path string) {
	*d.files[path] = drafted{read: d.files[path].read}
}

// Move renames a file, over any that is there. A move onto itself does nothing.
func (d *Draft) Move(from, to string) {
	source, dest := d.files[from], d.files[to]
	if source == dest {
		return
	}
	dest.text, dest.exists = source.text, true
	dest.mode, dest.origin = cmp.Or(source.mode, source.read.Mode), cmp.Or(source.origin, source)
	d.Remove(from)
}

// Edits returns what takes the files from their first state to their last.
func (d *Draft) Edits() []Edit {
	var edits []Edit
	moved := map[*File]bool{}
	for _, p := range d.paths {
		switch f := d.files[p]; {
		case !f.exists:
		case f.link != "":
			edits = append(edits, Edit{File: f.read, Text: f.text, Link: f.link})
		case f.origin != nil && !f.origin.exists && f.origin.read.Kind != Missing:
			edits = append(edits, Edit{File: f.origin.read, Dest: f.read, Text: f.text, Mode: f.mode})
			moved[f.origin.read] = true
		case f.read.Kind == Missing || f.text != f.read.Text || f.mode != "" && f.mode != f.read.Mode:
			edits = append(edits, Edit{File: f.read, Text: f.text, Mode: f.mode})
		}
	}
	for _, p := range d.paths {
		if f := d.files[p]; !f.exists && f.read.Kind != Missing && !moved[f.read] {
			edits = append(edits, Edit{File: f.read, Delete: true})
		}
	}
	return edits
}
