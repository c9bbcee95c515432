package shell

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// scripts returns a file's lines, in which ⏎ stands for a newline.
func scripts(t testing.TB, name string) []string {
	text, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	var list []string
	for line := range strings.Lines(string(text)) {
		if line = strings.TrimRight(line, "\r\n"); line != "" && !strings.HasPrefix(line, "# ") {
			list = append(list, strings.ReplaceAll(line, "⏎", "\n"))
		}
	}
	return list
}

func TestOnlyReads(t *testing.T) {
	for _, script := range scripts(t, "reads.txt") {
		if !OnlyReads(script) {
			t.Errorf("refused %q", script)
		}
	}
	for _, script := range append(scripts(t, "asks.txt"), "ls\r#; rm f", "ls \x00", "ls \xff") {
		if OnlyReads(script) || OnlyReads("pwd && (ls | "+script+"\n)") {
			t.Errorf("accepted %q", script)
		}
	}
}

// A tree is a git repository with files whose names are harmful options.
type tree struct {
	t   *testing.T
	dir string
}

func newTree(t *testing.T) tree {
	if runtime.GOOS == "windows" {
		t.Skip("needs a POSIX shell")
	}
	testenv.Program(t, "git")
	tr := tree{t, t.TempDir()}
	tr.must(`mkdir src; printf 'b\na\nfoo\n' | tee f g src/a.go src/b.go >'a b'
		touch ./--pre=rm ./-i ./-oout ./--output=out ./-delete ./--output=x.go
		git init -q -b main; git add .; git commit -qm one; echo more >>f; git commit -qam two; echo new >>f`)
	return tr
}

func (tr tree) run(shell []string, script string, env ...string) (string, error) {
	cmd := exec.CommandContext(tr.t.Context(), shell[0], slices.Concat(shell[1:], []string{"-c", script})...)
	cmd.Dir = tr.dir
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + tr.dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CEILING_DIRECTORIES=" + filepath.Dir(tr.dir),
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}, env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func (tr tree) must(script string) {
	tr.t.Helper()
	if out, err := tr.run([]string{"sh", "-e"}, script); err != nil {
		tr.t.Fatalf("%v: %s", err, out)
	}
}

func (tr tree) state() map[string]string {
	state := map[string]string{}
	err := filepath.WalkDir(tr.dir, func(path string, d fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		text, _ := os.ReadFile(path) // a folder has none
		state[path] = fmt.Sprint(d.Type(), string(text))
		return nil
	})
	if err != nil {
		tr.t.Fatal(err)
	}
	delete(state, filepath.Join(tr.dir, ".git", "index")) // git diff refreshes the file times cached there
	return state
}

func eachShell(t *testing.T, test func(t *testing.T, shell []string)) {
	for _, shell := range [][]string{{"bash"}, {"dash"}, {"busybox", "sh"}, {"zsh", "-f", "-o", "extended_glob"}} {
		t.Run(shell[0], func(t *testing.T) {
			testenv.Program(t, shell[0])
			t.Parallel()
			test(t, shell)
		})
	}
}

// mixtures returns accepted scripts that were made by putting pieces of harmful ones into harmless ones.
func mixtures(harmless []string, n int) []string {
	r := rand.New(rand.NewPCG(1, 2))
	pieces := []string{
		"'", `"`, `\`, "#", " #", "$", "\n", " \\\n", ";", "*", " * ", "{", "}", "[", "]", "^", "(", ")", "/", " -- ", " -e ",
		" out ", ">out", ";touch out;", "$(touch out)", "`touch out`", "\ntouch out\n", ";w out\n", " -i ", " -oout ",
		" --output=out ", " --pre=rm ", " -delete ",
	}
	var list []string
	for len(list) < n {
		script := harmless[r.IntN(len(harmless))]
		for range 1 + r.IntN(3) {
			at := r.IntN(len(script) + 1)
			script = script[:at] + pieces[r.IntN(len(pieces))] + script[at:]
		}
		if OnlyReads(script) {
			list = append(list, script)
		}
	}
	return list
}

func TestAcceptedScriptsChangeNothing(t *testing.T) {
	list := scripts(t, "reads.txt")
	// With a stray / or *, these would search the whole machine.
	local := slices.DeleteFunc(mixtures(list, 300), func(s string) bool { return strings.Contains(s, " /") })
	eachShell(t, func(t *testing.T, shell []string) {
		tr := newTree(t)
		before := tr.state()
		for _, script := range slices.Concat(list, local) {
			out, _ := tr.run(shell, script, ReadEnv...)
			if !maps.Equal(before, tr.state()) {
				t.Fatalf("%q changed the tree\n%s", script, out)
			}
		}
	})
}

func TestReadEnvKeepsGitFromRunningTheWorkspacesScripts(t *testing.T) {
	const embedded = `mkdir -p sub/objects sub/refs; echo 'ref: refs/heads/main' >sub/HEAD; cp .git/index f g sub
		printf '[core]\nrepositoryformatversion=0\nbare=false\nworktree=.\n%s\n' `
	const script = `mkdir hooks; printf '#!/bin/sh\ntouch "$HOME/ran"\n' >hooks/post-index-change; chmod +x hooks/*; `
	for name, c := range map[string]struct{ setup, script string }{
		"embedded monitor": {embedded + `'fsmonitor=touch $HOME/ran' >sub/config`, "cd sub && git status"},
		"embedded diff":    {embedded + `'[diff] external=touch $HOME/ran' >sub/config`, "git -C sub diff --no-index f g"},
		"monitor":          {script + "git config core.fsmonitor hooks/post-index-change", "git status"},
		"hook":             {script + "git config core.hooksPath hooks; touch -t 200101010000 g", "git diff"},
	} {
		t.Run(name, func(t *testing.T) {
			if !OnlyReads(c.script) {
				t.Fatal("the script is refused")
			}
			for _, env := range [][]string{nil, ReadEnv} {
				tr := newTree(t)
				tr.must(c.setup)
				out, _ := tr.run([]string{"sh"}, c.script, env...)
				if _, err := os.Stat(filepath.Join(tr.dir, "ran")); (err == nil) != (env == nil) {
					t.Errorf("with %q, ran is %v\n%s", env, err == nil, out)
				}
			}
		})
	}
}

func FuzzOnlyReads(f *testing.F) {
	for _, script := range slices.Concat(scripts(f, "reads.txt"), scripts(f, "asks.txt")) {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		names := Names(script)
		if !OnlyReads(script) {
			return
		}
		for _, name := range names {
			if programs()[name] == nil {
				t.Errorf("accepted a call of %q", name)
			}
		}
		if OnlyReads(script+"\nrm f") && !strings.HasSuffix(script, `\`) {
			t.Error("accepted a line after it")
		}
	})
}
