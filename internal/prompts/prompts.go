// Package prompts reads the user's custom prompts and fills in their arguments.
//
// A prompt is a file NAME.md, run as /NAME. It is UTF-8, or UTF-16 with a byte
// order mark, and may start with front matter:
//
//	---
//	description: Review one file
//	argument-hint: FILE=<path>
//	---
//	Review $FILE.
//
// [Prompt.Expand] describes the placeholders.
package prompts

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// Prompt is one custom prompt.
type Prompt struct {
	Name         string // the file's name without its extension
	Description  string // may be empty
	ArgumentHint string // may be empty
	Body         string
}

// Load returns the prompts in dir, sorted by name. A missing dir has none. A
// file that cannot be used is named in the error, and the others are still
// returned. Symbolic links are followed; hidden files and folders are ignored.
func Load(dir string) ([]Prompt, error) {
	files, err := list(dir)
	if err != nil {
		return nil, err
	}
	var found []Prompt
	var errs []error
	for _, name := range slices.Sorted(maps.Keys(files)) {
		p, ok, err := load(name, files[name])
		if ok {
			found = append(found, p)
		}
		errs = append(errs, err)
	}
	return found, errors.Join(errs...)
}

// Read returns the prompt of that name in dir, and whether there is a usable
// one. The name may be anything that a user typed: it is only compared with the
// folder's listing, and never becomes part of a path.
func Read(dir, name string) (Prompt, bool, error) {
	files, err := list(dir)
	if err != nil || files[name] == "" {
		return Prompt{}, false, err
	}
	return load(name, files[name])
}

// list returns the path of each prompt's file by the prompt's name.
func list(dir string) (map[string]string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("list custom prompts: %w", err)
	}
	files := map[string]string{}
	for _, entry := range entries {
		// Entries are sorted, so NAME.md comes last and wins over NAME.MD.
		file := entry.Name()
		if ext := filepath.Ext(file); strings.EqualFold(ext, ".md") && !strings.HasPrefix(file, ".") {
			files[strings.TrimSuffix(file, ext)] = filepath.Join(dir, file)
		}
	}
	return files, nil
}

func load(name, path string) (p Prompt, ok bool, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("custom prompt %q: %w", path, err)
		}
	}()
	// Opening a FIFO would block.
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return Prompt{}, false, err
	}
	if strings.ContainsFunc(name, unicode.IsSpace) {
		return Prompt{}, false, errors.New("a command's name cannot have a space in it; rename the file")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Prompt{}, false, err
	}
	p, err = parse(name, data)
	return p, err == nil, err
}
