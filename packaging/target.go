package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const mainPackage = "./cmd/" + name

// A target is a system and a processor, as Go names them.
type target struct{ os, arch string }

var allTargets = []target{
	{"linux", "amd64"}, {"linux", "arm64"},
	{"darwin", "amd64"}, {"darwin", "arm64"},
	{"windows", "amd64"}, {"windows", "arm64"},
}

func (t target) String() string { return t.os + "/" + t.arch }

// choose returns the targets that are named, or all if none is.
func choose(names []string) (chosen []target, err error) {
	for _, name := range names {
		i := slices.IndexFunc(allTargets, func(t target) bool { return t.String() == name })
		if i < 0 {
			return nil, fmt.Errorf("%q is not one of the targets %v", name, allTargets)
		}
		chosen = append(chosen, allTargets[i])
	}
	if chosen == nil {
		return allTargets, nil
	}
	return chosen, nil
}

func (t target) program() string {
	if t.os == "windows" {
		return name + ".exe"
	}
	return name
}

// build returns the static program.
func (t target) build(version string) ([]byte, error) {
	dir, err := os.MkdirTemp("", name)
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	path := filepath.Join(dir, t.program())
	if _, err := t.goCommand("build", "-ldflags=-s -w -X main.version="+version, "-o", path, mainPackage); err != nil {
		return nil, err
	}
	return os.ReadFile(path)
}

// goCommand runs go for the target, with none of the user's settings that change what it builds.
func (t target) goCommand(args ...string) ([]byte, error) {
	cmd := exec.Command("go", args...)
	cmd.Env = append(os.Environ(), "GOOS="+t.os, "GOARCH="+t.arch, "CGO_ENABLED=0", "GOFLAGS=-trimpath -buildvcs=false",
		"GOAMD64=v1", "GOARM64=v8.0", "GOEXPERIMENT=", "GOFIPS140=off", "GOWORK=off")
	cmd.Stderr = os.Stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w", args[0], err)
	}
	return out, nil
}
