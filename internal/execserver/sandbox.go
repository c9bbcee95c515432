package execserver

import (
	"encoding/json"
	"slices"

	"github.com/codexacpremote/codex-acp-remote/executor"
)

// A Sandbox is the policy that Codex trusts its environment to enforce.
type Sandbox struct {
	Permissions profile `json:"permissions"`
}

type profile struct {
	Type       string `json:"type"`
	FileSystem struct {
		Type    string  `json:"type"`
		Entries []entry `json:"entries,omitempty"`
	} `json:"file_system"`
	Network string `json:"network"`
}

type entry struct {
	Path        entryPath `json:"path"`
	Access      string    `json:"access"`
	WhenMissing string    `json:"missing_path_behavior,omitempty"`
}

// An entryPath is a path, a pattern, or a special place such as the workspace's roots.
type entryPath struct {
	Type    string   `json:"type"`
	Path    string   `json:"path,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	Special *special `json:"value,omitempty"`
}

type special struct {
	Kind    string `json:"kind"`
	Subpath string `json:"subpath,omitempty"`
}

// Restricts reports whether the policy is of the kind that we know to confine a command.
func (s *Sandbox) Restricts() bool {
	return s != nil && s.Permissions.Type == "managed" && s.Permissions.FileSystem.Type == "restricted"
}

func (s *Sandbox) has(match func(entry) bool) bool {
	return s != nil && slices.ContainsFunc(s.Permissions.FileSystem.Entries, match)
}

// Writes reports whether the policy lets a command write anywhere.
func (s *Sandbox) Writes() bool { return s.has(func(e entry) bool { return e.Access == "write" }) }

// HidesFiles reports whether the policy forbids reading something.
func (s *Sandbox) HidesFiles() bool {
	return s.has(func(e entry) bool { return e.Access != "read" && e.Access != "write" })
}

// Protects reports whether the policy carves a file out of the writable workspace. rel is its place there.
func (s *Sandbox) Protects(path, rel string) bool {
	return s.has(func(e entry) bool {
		var inside bool
		switch at := e.Path; {
		case e.Access == "write":
		case at.Special != nil && at.Special.Kind == "project_roots":
			_, inside = executor.Rel(at.Special.Subpath, rel)
		case at.Path != "":
			_, inside = executor.Rel(at.plain(), path)
		}
		return inside
	})
}

// plain returns the path, which the protocol may give as a URI.
func (p entryPath) plain() string {
	if path, err := PathOf(p.Path); err == nil {
		return path
	}
	return p.Path
}

// Args returns the arguments that make a Codex binary run the words after them under
// the policy, with roots as the workspace. The private folder is kept from being written.
func (s *Sandbox) Args(roots []string, private string) []string {
	permissions := s.Permissions
	var entries []entry
	for _, e := range permissions.FileSystem.Entries {
		e.Path.Path = e.Path.plain()
		entries = append(entries, e)
		if at := e.Path.Special; at != nil && at.Kind == "project_roots" { // `codex sandbox` knows only the first
			for _, root := range roots[1:] {
				e.Path = entryPath{Type: "path", Path: executor.Resolve(root, at.Subpath)}
				entries = append(entries, e)
			}
		}
	}
	if private != "" {
		entries = append(entries, entry{Path: entryPath{Type: "path", Path: private}, Access: "read"})
	}
	permissions.FileSystem.Entries = entries
	state, _ := json.Marshal(struct { // cannot fail
		Profile  profile `json:"permissionProfile"`
		Cwd      fileURI `json:"sandboxCwd"`
		Helper   *string `json:"codexLinuxSandboxExe"`
		Landlock bool    `json:"useLegacyLandlock"`
	}{Profile: permissions, Cwd: fileURI(roots[0])})
	return []string{"sandbox", "--sandbox-state-json", string(state), "--"}
}

// ReadOnlySandbox returns the program and arguments with which a workspace proves that it can confine commands.
func ReadOnlySandbox(cwd string) []string {
	s := Sandbox{profile{Type: "managed", Network: "restricted"}}
	s.Permissions.FileSystem.Type = "restricted"
	s.Permissions.FileSystem.Entries = []entry{{Path: entryPath{Type: "special", Special: &special{Kind: "root"}}, Access: "read"}}
	return append([]string{"codex"}, s.Args([]string{cwd}, "")...)
}
