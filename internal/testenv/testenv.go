// Package testenv finds the programs that tests need. A test that lacks one is
// skipped, except where CI is set: there it fails, so that no test goes unrun unnoticed.
package testenv

import (
	"os"
	"os/exec"
	"testing"
)

// Program returns the path of the first of the names that is installed.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Missing(t, names[0])
	return ""
}

// Missing ends a test for lack of a program.
func Missing(t testing.TB, program string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed, and CI must run every test: see .ci/run", program)
	}
	t.Skipf("%s is not installed", program)
}
