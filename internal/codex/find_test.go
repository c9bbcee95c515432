//go:build unix

package codex

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

func program(t *testing.T, path string) string {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o755))
	check(t, os.WriteFile(path, []byte("#!/bin/sh\n"), 0o755))
	return path
}

func realTempDir(t *testing.T) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	return dir
}

func wantFound(t *testing.T, named, want string) {
	t.Helper()
	if got, err := Find(named); got != want || err != nil {
		t.Errorf("Find(%q) = %q, %v; want %q", named, got, err, want)
	}
}

func TestFindPrefersTheFlagThenTheVariable(t *testing.T) {
	dir := realTempDir(t)
	onPath, variable, flag := program(t, dir+"/bin/codex"), program(t, dir+"/a b/codex"), program(t, dir+"/mine")
	t.Chdir(dir)
	t.Setenv("PATH", dir+"/bin")
	t.Setenv("CODEX_PATH", "")
	wantFound(t, "", onPath)
	t.Setenv("CODEX_PATH", variable)
	wantFound(t, "", variable)
	wantFound(t, "./mine", flag)
}

func TestFindNeverSettlesForAnotherCodex(t *testing.T) {
	dir := realTempDir(t)
	program(t, dir+"/codex")
	check(t, os.WriteFile(dir+"/text", nil, 0o644))
	t.Setenv("PATH", dir)
	for _, named := range []string{dir + "/missing", dir + "/text", dir} {
		if got, err := Find(named); err == nil || !strings.Contains(err.Error(), named) || !strings.Contains(err.Error(), Remedy) {
			t.Errorf("Find(%q) = %q, %v; want an error with the name and the remedy", named, got, err)
		}
	}
}

func TestFindLooksBehindNpmsLauncher(t *testing.T) {
	t.Parallel()
	const (
		pkg      = "node_modules/@openai/codex"
		launcher = pkg + "/bin/codex.js"
		vendored = "/vendor/some-target/bin/codex"
	)
	platform := pkg + "-" + runtime.GOOS + "-" + strings.Replace(runtime.GOARCH, "amd64", "x64", 1)
	for name, layout := range map[string]struct{ command, linksTo, binary string }{
		"global":           {"bin/codex", "lib/" + launcher, "lib/" + pkg + "/" + platform + vendored},
		"local":            {"node_modules/.bin/codex", launcher, platform + vendored},
		"named directly":   {launcher, "", platform + vendored},
		"in one package":   {"bin/codex", launcher, pkg + vendored},
		"Windows, global":  {"codex.cmd", "", pkg + "/" + platform + vendored},
		"Windows, local":   {"node_modules/.bin/codex.cmd", "", platform + vendored},
		"no binary":        {"bin/codex", launcher, ""},
		"a user's wrapper": {"bin/codex", pkg + "/bin/wrapper", ""},
	} {
		t.Run(name, func(t *testing.T) {
			dir := realTempDir(t) + "/[odd] name/"
			command := program(t, dir+layout.command)
			program(t, dir+pkg+"-plan9-mips"+vendored)
			if layout.linksTo != "" {
				check(t, os.Remove(command))
				check(t, os.Symlink(program(t, dir+layout.linksTo), command))
			}
			want := command
			if layout.binary != "" {
				want = program(t, dir+layout.binary)
			}
			wantFound(t, command, want)
		})
	}
}

func TestThePackagedCodexIsTheNearestOne(t *testing.T) {
	t.Parallel()
	const ours, codex = "node_modules/ours-linux/bin/agent", "node_modules/@openai/codex/bin/codex.js"
	for name, layout := range map[string]struct{ self, want, decoy string }{
		"side by side":      {"app/" + ours, "app/" + codex, codex},
		"inside":            {ours, "node_modules/ours-linux/" + codex, codex},
		"further up":        {"node_modules/ours/" + ours, codex, ""},
		"another project's": {"app/" + ours, "", codex},
		"not from npm":      {"ours/bin/agent", "", "ours/" + codex},
	} {
		dir, want := realTempDir(t)+"/", ""
		check(t, os.Symlink(program(t, dir+layout.self), dir+"link"))
		if layout.want != "" {
			want = program(t, dir+layout.want)
		}
		if layout.decoy != "" {
			program(t, dir+layout.decoy)
		}
		if got := packagedWith(dir + "link"); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestThePinnedCodexIsTheTestedOne(t *testing.T) {
	t.Parallel()
	var tools struct{ Dependencies map[string]string }
	data, err := os.ReadFile("../../tools/package.json")
	check(t, err)
	check(t, json.Unmarshal(data, &tools))
	if pinned := tools.Dependencies["@openai/codex"]; pinned != TestedVersion {
		t.Errorf("tools/package.json has Codex %s, and TestedVersion is %s", pinned, TestedVersion)
	}
}

func TestVersions(t *testing.T) {
	t.Parallel()
	for version, want := range map[string]struct{ old, untested bool }{
		OldestVersion:              {},
		TestedVersion:              {},
		TestedVersion + "-alpha.3": {},
		"0.0.0":                    {},
		"":                         {},
		"unknown":                  {},
		"0.168.9":                  {old: true},
		"0.99.0":                   {old: true},
		"0.1000.0":                 {untested: true},
		"1.0.0":                    {untested: true},
	} {
		err := CheckVersion(version)
		if (err != nil) != want.old || Untested(version) != want.untested {
			t.Errorf("%q: got %v and untested %t, want %+v", version, err, Untested(version), want)
		}
		if err != nil && (!strings.Contains(err.Error(), version) || !strings.Contains(err.Error(), Remedy)) {
			t.Errorf("%q should name the version and the remedy", err)
		}
	}
}
