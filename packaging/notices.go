package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
)

// A goPackage is what go list says of a package. The standard library's have no module.
type goPackage struct {
	Dir, Root string
	Module    *goModule
}

type goModule struct {
	Path, Version, Dir string
	Main               bool
}

var licenceName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([-.](md|txt|mit|apache|bsd))?$`)

// notices returns the licences of all the code of others that is in the target's program.
func (t target) notices() ([]byte, error) {
	listed, err := t.goCommand("list", "-deps", "-json=Dir,Root,Module", mainPackage)
	if err != nil {
		return nil, err
	}
	paths := map[string]string{}
	for dec := json.NewDecoder(bytes.NewReader(listed)); dec.More(); {
		var p goPackage
		if err := dec.Decode(&p); err != nil {
			return nil, err
		}
		if err := p.addLicences(paths); err != nil {
			return nil, err
		}
	}
	text := []byte(name + " contains the following software, under these terms.\n")
	for _, title := range slices.Sorted(maps.Keys(paths)) {
		licence, err := os.ReadFile(paths[title])
		if err != nil {
			return nil, err
		}
		text = fmt.Appendf(text, "\n==== %s ====\n\n%s\n", title, bytes.TrimSpace(licence))
	}
	return text, nil
}

// addLicences maps a title to the path of each licence in the package's folder, and in those above it in its module.
func (p goPackage) addLicences(paths map[string]string) error {
	if p.Module == nil {
		// Some distributions move Go's own file away. This one has the same text.
		paths["Go's standard library: LICENSE"] = filepath.Join(p.Root, "src/vendor/golang.org/x/net/LICENSE")
		return nil
	}
	found := p.Module.Main
	for dir := p.Dir; !p.Module.Main && len(dir) >= len(p.Module.Dir); dir = filepath.Dir(dir) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			if path := filepath.Join(dir, entry.Name()); licenceName.MatchString(entry.Name()) && !entry.IsDir() {
				title := fmt.Sprintf("%s %s: %s", p.Module.Path, p.Module.Version, filepath.ToSlash(path[len(p.Module.Dir)+1:]))
				paths[title], found = path, true
			}
		}
	}
	if !found {
		return fmt.Errorf("%s has no licence file, so it cannot be shipped", p.Module.Path)
	}
	return nil
}
