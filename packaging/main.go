// Packaging builds the release archives and the npm packages. The same source,
// version and Go release give the same bytes.
//
//	go run ./packaging -version 1.2.3 -out dist [linux/amd64 ...]
package main

import (
	"bytes"
	"crypto/sha256"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/mod/semver"
)

const name = "codex-acp-remote"

func main() {
	version := flag.String("version", "", "the version, such as 1.2.3")
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	if err := run(*version, *out, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "packaging:", err)
		os.Exit(1)
	}
}

func run(version, out string, wanted []string) error {
	if semver.Canonical("v"+version) != "v"+version {
		return fmt.Errorf("-version is %q, and npm needs one like 1.2.3 or 1.2.3-rc.1", version)
	}
	targets, err := choose(wanted)
	if err != nil {
		return err
	}
	docs, err := readDocs()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(out, 0o755); err != nil {
		return err
	}
	r := release{version: version, out: out, docs: docs, sums: map[string][sha256.Size]byte{}}
	for _, t := range targets {
		if err := r.addTarget(t); err != nil {
			return fmt.Errorf("%s: %w", t, err)
		}
	}
	if err := r.write(name+"-"+version+".tgz", "package", slices.Concat(launcherPackage(version, targets), docs)); err != nil {
		return err
	}
	return r.writeSums()
}

// readDocs returns the repository's files that go into every archive and package.
func readDocs() (docs []file, err error) {
	for _, name := range []string{"LICENSE", "README.md"} {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, fmt.Errorf("%w: run this from the top of the repository", err)
		}
		docs = append(docs, file{name, 0o644, data})
	}
	return docs, nil
}

// A release is the files that have been written so far.
type release struct {
	version, out string
	docs         []file
	sums         map[string][sha256.Size]byte
}

func (r release) addTarget(t target) error {
	binary, err := t.build(r.version)
	if err != nil {
		return err
	}
	notices, err := t.notices()
	if err != nil {
		return err
	}
	docs := append(slices.Clone(r.docs), file{"THIRD-PARTY-NOTICES", 0o644, notices})
	folder, format := strings.Join([]string{name, r.version, t.os, t.arch}, "_"), ".tar.gz"
	if t.os == "windows" {
		format = ".zip"
	}
	if err := r.write(folder+format, folder, append(docs, file{t.program(), 0o755, binary})); err != nil {
		return err
	}
	return r.write(t.npmName()+"-"+r.version+".tgz", "package", slices.Concat(nativePackage(r.version, t, binary), docs))
}

// write writes an archive that has the files in one folder.
func (r release) write(archive, folder string, files []file) error {
	pack := packTar
	if filepath.Ext(archive) == ".zip" {
		pack = packZip
	}
	var data bytes.Buffer
	if err := pack(&data, folder, files); err != nil {
		return err
	}
	r.sums[archive] = sha256.Sum256(data.Bytes())
	path := filepath.Join(r.out, archive)
	fmt.Println(path)
	return os.WriteFile(path, data.Bytes(), 0o644)
}

func (r release) writeSums() error {
	var text []byte
	for _, archive := range slices.Sorted(maps.Keys(r.sums)) {
		text = fmt.Appendf(text, "%x  %s\n", r.sums[archive], archive)
	}
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), text, 0o644)
}
