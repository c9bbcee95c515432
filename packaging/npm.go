package main

import (
	_ "embed"
	"encoding/json"
	"strings"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

//go:embed launcher.js
var launcher []byte

// A manifest is a package.json. None has an install script, since many users turn those off.
type manifest struct {
	Name         string            `json:"name"`
	Version      string            `json:"version"`
	Description  string            `json:"description"`
	License      string            `json:"license"`
	Bin          map[string]string `json:"bin"`
	OS           []string          `json:"os,omitempty"`
	CPU          []string          `json:"cpu,omitempty"`
	Dependencies map[string]string `json:"dependencies,omitempty"`
	Optional     map[string]string `json:"optionalDependencies,omitempty"`
}

// withProgram completes the manifest, and returns it with the package's one command.
func (m manifest) withProgram(program string, data []byte) []file {
	m.Description = "An ACP agent that drives the Codex CLI and does all its work in the client's workspace."
	m.License, m.Bin = "Apache-2.0", map[string]string{name: "bin/" + program}
	text, _ := json.MarshalIndent(m, "", "  ") // strings always encode
	return []file{{"package.json", 0o644, append(text, '\n')}, {m.Bin[name], 0o755, data}}
}

// nativePackage is complete by itself: its command is the program, which finds the Codex that npm puts beside it.
func nativePackage(version string, t target, binary []byte) []file {
	system, cpu := t.nodeNames()
	return manifest{
		Name: t.npmName(), Version: version, OS: []string{system}, CPU: []string{cpu},
		Dependencies: map[string]string{"@openai/codex": codex.TestedVersion},
	}.withProgram(t.program(), binary)
}

// launcherPackage has one name for all systems. npm installs the native package that fits.
func launcherPackage(version string, targets []target) []file {
	m := manifest{Name: name, Version: version, Optional: map[string]string{}}
	for _, t := range targets {
		m.Optional[t.npmName()] = version
	}
	return m.withProgram(name+".js", launcher)
}

// nodeNames returns Node's process.platform and process.arch.
func (t target) nodeNames() (system, cpu string) {
	return strings.Replace(t.os, "windows", "win32", 1), strings.Replace(t.arch, "amd64", "x64", 1)
}

func (t target) npmName() string {
	system, cpu := t.nodeNames()
	return name + "-" + system + "-" + cpu
}
