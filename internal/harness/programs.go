package harness

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Main runs a package's tests, removes what they shared, and returns the exit code.
func Main(m *testing.M) int {
	code := m.Run()
	if dir, err := scratch(); err == nil {
		_ = os.RemoveAll(dir)
	}
	return code
}

// Repo returns the absolute path of a file in this repository.
func Repo(t testing.TB, elem ...string) string {
	t.Helper()
	return filepath.Join(append([]string{need(t, repoRoot)}, elem...)...)
}

// Binary returns the agent's program. It is built once, with the race detector if the tests are.
func Binary(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("CODEX_ACP_REMOTE_BINARY"); path != "" {
		return path
	}
	return need(t, build)
}

// Codex returns the real Codex's program.
func Codex(t testing.TB) string {
	t.Helper()
	if path := os.Getenv("CODEX_PATH"); path != "" {
		return path
	}
	found, _ := filepath.Glob(Repo(t, "tools/node_modules/@openai/codex-*/vendor/*/bin/codex"))
	if len(found) == 0 {
		t.Fatal("Codex is not installed: run `make test` once, or set CODEX_PATH")
	}
	return found[0]
}

var repoRoot = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.Join(errors.New("the tests must run inside the repository"), err)
})

// scratch is this process's folder. It is not in the system's temporary one, which Codex refuses as a home.
var scratch = sync.OnceValues(func() (string, error) {
	root, err := repoRoot()
	if err != nil {
		return "", err
	}
	cache := filepath.Join(root, ".cache")
	if err := os.MkdirAll(cache, 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(cache, "test-")
})

var build = sync.OnceValues(func() (string, error) {
	dir, err := scratch()
	if err != nil {
		return "", err
	}
	binary := filepath.Join(dir, "codex-acp-remote")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	cmd := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", binary, "./cmd/codex-acp-remote")
	cmd.Dir, _ = repoRoot() // scratch has checked it
	if out, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build the agent: %w\n%s", err, out)
	}
	return binary, dependOnSources(cmd.Dir)
})

// dependOnSources looks at the agent's sources, so that go test drops its cached results when one changes.
func dependOnSources(root string) error {
	return filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case !entry.IsDir():
			_, _ = os.Stat(path)
		case path != root && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "node_modules"):
			return fs.SkipDir
		}
		return nil
	})
}

func need[T any](t testing.TB, get func() (T, error)) T {
	t.Helper()
	v, err := get()
	check(t, err)
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
