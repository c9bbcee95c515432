package execserver

import (
	"encoding/json"
	"slices"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
)

// A Sandbox is the policy that Codex trusts its environment to enforce.
type Sandbox struct {
	Permissions profile `json:"permissions"`

	raw json.RawMessage // for Native, which must see members that we do not know
}

// UnmarshalJSON also keeps the policy as it came.
func (s *Sandbox) UnmarshalJSON(data []byte) error {
	type plain Sandbox
	s.raw = slices.Clone(data)
	return json.Unmarshal(data, (*plain)(s))
}

// with returns the policy with other entries and another rule for the network.
func (s *Sandbox) with(entries []entry, network string) *Sandbox {
	changed := &Sandbox{Permissions: s.Permissions}
	changed.Permissions.FileSystem.Entries, changed.Permissions.Network = entries, network
	changed.raw, _ = overlay(s.raw, changed) // cannot fail: raw was decoded before
	return changed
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

// Narrowed returns the policy with no network and nothing writable.
func (s *Sandbox) Narrowed() *Sandbox {
	entries := slices.Clone(s.Permissions.FileSystem.Entries)
	for i, e := range entries {
		if e.Access == "write" {
			entries[i].Access = "read"
		}
	}
	return s.with(entries, "restricted")
}

// Widened returns a read-only policy with the workspace writable, as Codex would make it
// from its settings. The protected names stay read-only in it.
func (s *Sandbox) Widened(config codex.Config, protected []string) *Sandbox {
	settings := config.WorkspaceWrite
	entries := append(slices.Clone(s.Permissions.FileSystem.Entries), specialEntry("project_roots", "", "write"))
	for _, name := range protected {
		e := specialEntry("project_roots", name, "read")
		e.WhenMissing = "skip"
		entries = append(entries, e)
	}
	if !settings.ExcludeSlashTmp {
		entries = append(entries, specialEntry("slash_tmp", "", "write"))
	}
	if !settings.ExcludeTmpdir {
		entries = append(entries, specialEntry("tmpdir", "", "write"))
	}
	for _, root := range settings.WritableRoots {
		entries = append(entries, entry{Path: entryPath{Type: "path", Path: URI(executor.Clean(root))}, Access: "write"})
	}
	if settings.NetworkAccess {
		return s.with(entries, "enabled")
	}
	return s.with(entries, s.Permissions.Network)
}

func specialEntry(kind, subpath, access string) entry {
	return entry{Path: entryPath{Type: "special", Special: &special{kind, subpath}}, Access: access}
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
// the policy, with roots as the workspace. The private folder is hidden, and the fixed ones stay read-only.
func (s *Sandbox) Args(roots []string, private string, fixed ...string) []string {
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
	for _, dir := range fixed {
		entries = append(entries, entry{Path: entryPath{Type: "path", Path: dir}, Access: "read"})
	}
	if private != "" {
		entries = append(entries, entry{Path: entryPath{Type: "path", Path: private}, Access: "deny"})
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
	s := Sandbox{Permissions: profile{Type: "managed", Network: "restricted"}}
	s.Permissions.FileSystem.Type = "restricted"
	s.Permissions.FileSystem.Entries = []entry{specialEntry("root", "", "read")}
	return append([]string{"codex"}, s.Args([]string{cwd}, "")...)
}
