// Package codex finds, starts and talks to the Codex CLI.
//
// methods.go lists every app-server message that we use, with its types. Those
// hold only the members that we need, and a test checks them against the schema
// that the installed Codex generates.
package codex

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// The oldest and the newest release that the tests run on. A newer one is tried.
const (
	OldestVersion = "0.169.0"
	TestedVersion = "0.177.4"
)

// Remedy says how to get a Codex that works.
const Remedy = "install it with `npm install -g @openai/codex@" + TestedVersion + "`, or name it with --codex or CODEX_PATH"

// Find returns Codex's program: the one named, else CODEX_PATH's, else the one that npm installed with us, else the one on PATH.
// For npm's launcher it returns the native binary behind it, which spares starting Node.
func Find(named string) (string, error) {
	if named = cmp.Or(named, os.Getenv("CODEX_PATH")); named == "" {
		self, _ := os.Executable() // without it, none is packaged
		named = cmp.Or(packagedWith(self), "codex")
	}
	found, err := exec.LookPath(named)
	if err == nil {
		found, err = filepath.Abs(found)
	}
	if err != nil {
		return "", fmt.Errorf("cannot find Codex (%w): %s", err, Remedy)
	}
	return cmp.Or(behindLauncher(found), found), nil
}

// packagedWith returns the launcher of the Codex that a program's npm package depends on.
// It looks in no node_modules but the package's own and those that hold it, since another could be anyone's.
func packagedWith(program string) string {
	program, err := filepath.EvalSymlinks(program)
	pkg := filepath.Join(program, "..", "..")
	if err != nil || filepath.Base(filepath.Dir(pkg)) != "node_modules" {
		return ""
	}
	for dir := filepath.Join(pkg, "node_modules"); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) != "node_modules" {
			continue
		}
		launcher := filepath.Join(dir, "@openai", "codex", "bin", "codex.js")
		if _, err := os.Stat(launcher); err == nil {
			return launcher
		}
	}
	return ""
}

func behindLauncher(launcher string) string {
	launcher, err := filepath.EvalSymlinks(launcher)
	if err != nil {
		return ""
	}
	pkg := filepath.Join(launcher, "..", "..")
	switch strings.ToLower(filepath.Base(launcher)) {
	case "codex.js":
	case "codex.cmd": // Windows has a script in place of the link, in node_modules/.bin or beside node_modules
		if pkg = filepath.Join(pkg, "@openai", "codex"); filepath.Base(filepath.Dir(launcher)) != ".bin" {
			pkg = filepath.Join(launcher, "..", "node_modules", "@openai", "codex")
		}
	default:
		return ""
	}
	platform := "codex-" + strings.NewReplacer("windows", "win32", "amd64", "x64").Replace(runtime.GOOS+"-"+runtime.GOARCH)
	for _, dir := range []string{filepath.Join(pkg, "node_modules", "@openai", platform), filepath.Join(pkg, "..", platform), pkg} {
		targets, _ := os.ReadDir(filepath.Join(dir, "vendor"))
		for _, target := range targets {
			if binary, err := exec.LookPath(filepath.Join(dir, "vendor", target.Name(), "bin", "codex")); err == nil {
				return binary
			}
		}
	}
	return ""
}

// Home returns Codex's folder of settings, credentials and transcripts.
func Home() string {
	if home := os.Getenv("CODEX_HOME"); home != "" {
		return home
	}
	user, _ := os.UserHomeDir() // without one, Codex itself refuses to start
	return filepath.Join(user, ".codex")
}

// CheckVersion returns an error for a release that is known to be too old. A build from source calls itself 0.0.0.
func CheckVersion(version string) error {
	if v := parseVersion(version); slices.Compare(v, parseVersion(OldestVersion)) < 0 && slices.Max(v) > 0 {
		return fmt.Errorf("this Codex is %s, and %s or later is needed: %s", version, OldestVersion, Remedy)
	}
	return nil
}

// Untested reports whether a release is newer than any that the tests run on.
func Untested(version string) bool {
	return slices.Compare(parseVersion(version), parseVersion(TestedVersion)) > 0
}

func parseVersion(version string) (numbers []int) {
	version, _, _ = strings.Cut(version, "-")
	for part := range strings.SplitSeq(version, ".") {
		n, _ := strconv.Atoi(part)
		numbers = append(numbers, n)
	}
	return numbers
}
