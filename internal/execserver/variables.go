package execserver

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// An envPolicy is the user's shell_environment_policy, which Codex leaves to the environment.
type envPolicy struct {
	Inherit               string            `json:"inherit"`
	IgnoreDefaultExcludes bool              `json:"ignoreDefaultExcludes"`
	Exclude               []string          `json:"exclude"`
	Set                   map[string]string `json:"set"`
	IncludeOnly           []string          `json:"includeOnly"`
}

// Codex's lists for inherit = "core", and for its default excludes.
var (
	coreVariables   = strings.Fields("PATH SHELL TMPDIR TEMP TMP HOME LANG LC_ALL LC_CTYPE LOGNAME USER")
	secretVariables = []string{"*KEY*", "*SECRET*", "*TOKEN*"}
)

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(strings.ToUpper(pattern), strings.ToUpper(name)) // a malformed pattern fits no name
		return matched
	})
}

func (p *envPolicy) includes(name string) bool {
	return len(p.IncludeOnly) == 0 || matchesAny(p.IncludeOnly, name)
}

// Variables returns what Codex and the user's settings add to a command's environment, as NAME=value.
func (r *StartRequest) Variables() []string {
	set := map[string]string{}
	if p := r.EnvPolicy; p != nil {
		maps.Copy(set, p.Set)
		maps.DeleteFunc(set, func(name, _ string) bool { return !p.includes(name) })
	}
	maps.Copy(set, r.Env)
	var variables []string
	for _, name := range slices.Sorted(maps.Keys(set)) {
		variables = append(variables, name+"="+set[name])
	}
	return variables
}

// Withheld returns the test for the workspace's variables that the user's settings keep from a command, or nil if there are none.
func (r *StartRequest) Withheld() func(name string) bool {
	p := r.EnvPolicy
	if p == nil || p.Inherit == "all" && p.IgnoreDefaultExcludes && len(p.Exclude)+len(p.IncludeOnly) == 0 {
		return nil
	}
	return func(name string) bool {
		inherited := p.Inherit == "all" || p.Inherit == "core" && matchesAny(coreVariables, name)
		return !inherited || !p.IgnoreDefaultExcludes && matchesAny(secretVariables, name) || matchesAny(p.Exclude, name) || !p.includes(name)
	}
}
