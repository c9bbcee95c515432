package executor

import (
	"path"
	"strings"
)

// hasDrive reports whether p starts as Windows paths do.
func hasDrive(p string) bool {
	return len(p) > 2 && p[1] == ':' && (p[2] == '/' || p[2] == '\\')
}

// IsAbs reports whether p is an absolute POSIX or Windows path.
func IsAbs(p string) bool { return path.IsAbs(p) || hasDrive(p) }

// Clean returns the form of an absolute path that this package uses: /a/b or C:/a/b.
// The workspace's system need not be the agent's, so package filepath cannot do this.
func Clean(p string) string {
	if hasDrive(p) {
		return strings.ToUpper(p[:2]) + path.Clean(strings.ReplaceAll(p[2:], `\`, "/"))
	}
	return path.Clean(p)
}

// Native spells a clean path as the workspace's system does.
func Native(p string) string {
	if hasDrive(p) {
		return strings.ReplaceAll(p, "/", `\`)
	}
	return p
}

// Resolve returns the clean path that p names when seen from dir.
func Resolve(dir, p string) string {
	if IsAbs(p) {
		return Clean(p)
	}
	return Clean(dir + "/" + p)
}

// Rel returns p's place in dir, and whether p is dir or lies in it.
func Rel(dir, p string) (string, bool) {
	if dir == "" || p == "" {
		return "", false
	}
	if p == dir {
		return ".", true
	}
	return strings.CutPrefix(p, strings.TrimSuffix(dir, "/")+"/")
}

// ancestors returns p and each folder above it, nearest first.
func ancestors(p string) []string {
	all := []string{p}
	for parent := Resolve(p, ".."); parent != p; parent = Resolve(p, "..") {
		p = parent
		all = append(all, p)
	}
	return all
}
