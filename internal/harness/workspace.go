package harness

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// Files maps names, relative to the project and with forward slashes, to their bytes.
type Files map[string]string

// A Toolbox is the set of programs on a workspace's PATH.
type Toolbox int

// The toolboxes.
const (
	// System has /usr/bin and /bin, and bash as its shell.
	System Toolbox = iota
	// Dash has dash as sh, and POSIX's everyday utilities.
	Dash
	// BusyBox has BusyBox and nothing else.
	BusyBox
)

// posixUtilities also has base64 and mktemp, which POSIX leaves out and every system has.
const posixUtilities = `awk base64 basename cat chmod cksum cmp cp cut date dd diff dirname echo env expr false find grep
head id kill ln ls mkdir mkfifo mktemp mv nohup od printf ps pwd readlink rm rmdir sed sleep sort stty tail tee test
touch tr true tty uname uniq wc xargs`

// A Workspace is the editor's side of a test.
type Workspace struct {
	// Root holds the other folders, and is what Hide hides. It is outside /tmp, which Codex's sandbox leaves writable.
	Root string
	// Dir is the project. Outside is an empty folder that is no part of it.
	Dir, Outside string
	// Home and Tmp are the terminals' HOME and TMPDIR. Bin comes first on their PATH.
	Home, Tmp, Bin string
	Shell          string
	// Env is the terminals' whole environment.
	Env []string

	t        testing.TB
	path     string
	agents   atomic.Int32 // how many are using it
	littered atomic.Bool  // one of them had no chance to tidy up
}

// NewWorkspace makes an empty workspace that lasts as long as the test.
func NewWorkspace(t testing.TB, tools Toolbox) *Workspace {
	t.Helper()
	root, err := os.MkdirTemp("/var/tmp", "workspace-")
	check(t, err)
	root, err = filepath.EvalSymlinks(root)
	check(t, err)
	folder := func(name string) string {
		path := filepath.Join(root, name)
		check(t, os.Mkdir(path, 0o755))
		return path
	}
	w := &Workspace{t: t, Root: root, Dir: folder("project"), Outside: folder("outside"), Home: folder("home"), Tmp: folder("tmp"), Bin: folder("bin")}
	t.Cleanup(func() {
		killAll(w.Processes)
		_ = os.RemoveAll(root)
	})

	path := w.Bin
	w.Shell = filepath.Join(w.Bin, "sh")
	switch tools {
	case System:
		path, w.Shell = path+":/usr/bin:/bin", testenv.Program(t, "bash")
	case Dash:
		w.Install("sh", testenv.Program(t, "dash"))
		for name := range strings.FieldsSeq(posixUtilities) {
			if program, err := exec.LookPath(name); err == nil {
				w.Install(name, program)
			}
		}
	case BusyBox:
		busybox := testenv.Program(t, "busybox")
		for name := range strings.FieldsSeq(string(need(t, exec.Command(busybox, "--list").Output))) {
			w.Install(name, busybox)
		}
	}
	w.path = path
	w.Env = []string{"PATH=" + path, "HOME=" + w.Home, "TMPDIR=" + w.Tmp, "SHELL=" + w.Shell, "LANG=C.UTF-8"}
	w.Write(filepath.Join(w.Home, ".profile"), "PATH="+quote(path)+"\n") // /etc/profile has reset it
	return w
}

// Install puts a program on the terminals' PATH.
func (w *Workspace) Install(name, program string) {
	w.t.Helper()
	check(w.t, os.Symlink(program, filepath.Join(w.Bin, name)))
}

// Path returns the absolute path of a name in the project. Here and below, a name may be absolute already.
func (w *Workspace) Path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Dir, name)
}

// Write writes a file and its folders. A new file is executable if it starts with "#!".
func (w *Workspace) Write(name, text string) {
	w.t.Helper()
	mode := fs.FileMode(0o644)
	if strings.HasPrefix(text, "#!") {
		mode = 0o755
	}
	check(w.t, os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
	// A child forked while the file is open would make running it fail as "text file busy".
	defer holdForks()()
	check(w.t, os.WriteFile(w.Path(name), []byte(text), mode))
}

// Read returns a file's bytes on disk.
func (w *Workspace) Read(name string) string {
	w.t.Helper()
	data, err := os.ReadFile(w.Path(name))
	check(w.t, err)
	return string(data)
}

// Exists reports whether there is anything by that name.
func (w *Workspace) Exists(name string) bool {
	_, err := os.Lstat(w.Path(name))
	return err == nil
}

// Mode returns a file's permissions.
func (w *Workspace) Mode(name string) fs.FileMode {
	w.t.Helper()
	info, err := os.Stat(w.Path(name))
	check(w.t, err)
	return info.Mode().Perm()
}

// Files returns the project's regular files, apart from those in .git.
func (w *Workspace) Files() Files {
	w.t.Helper()
	files := Files{}
	check(w.t, fs.WalkDir(os.DirFS(w.Dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && !strings.HasPrefix(name, ".git/") {
			files[name] = w.Read(name)
		}
		return err
	}))
	return files
}

// WantFiles fails the test unless the project has exactly these files.
func (w *Workspace) WantFiles(want Files) {
	w.t.Helper()
	got := w.Files()
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if text, ok := got[name]; !ok {
			w.t.Errorf("%s is missing", name)
		} else if text != want[name] {
			w.t.Errorf("%s holds %.2000q, want %.2000q", name, text, want[name])
		}
		delete(got, name)
	}
	for name, text := range got {
		w.t.Errorf("%s should not exist, and holds %.2000q", name, text)
	}
}

// Sh runs a script in the project, as the user would, and returns its output.
func (w *Workspace) Sh(script string) string {
	w.t.Helper()
	cmd := exec.Command(w.Shell, "-c", script)
	cmd.Dir, cmd.Env = w.Dir, w.Env
	out, err := cmd.CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

// Processes returns what runs in the workspace, however it was detached.
func (w *Workspace) Processes() []Process { return processesAtHome(w.Home) }

// Running reports whether a process in the workspace has text in its command line.
func (w *Workspace) Running(text string) bool {
	return slices.ContainsFunc(w.Processes(), func(p Process) bool { return strings.Contains(strings.Join(p.Args, " "), text) })
}

// Hide returns words that run argv, under the same process id, where the workspace cannot be seen.
// Unless CanHide, they are argv itself.
func (w *Workspace) Hide(argv ...string) []string {
	if !CanHide() {
		return argv
	}
	return hide(w.Root, argv...)
}

// CanHide reports whether this system lets the tests make a mount namespace.
func CanHide() bool { return canHide() }

var canHide = sync.OnceValue(func() bool {
	argv := hide("/var/tmp", "true")
	return exec.Command(argv[0], argv[1:]...).Run() == nil
})

func hide(dir string, argv ...string) []string {
	flags := "-Urm"
	if os.Getuid() == 0 {
		flags = "-m"
	}
	return append([]string{"unshare", flags, "sh", "-c", `mount -t tmpfs hidden "$0" && exec "$@"`, dir}, argv...)
}

// quote joins words for a shell as editors do. The shell library refuses to quote a newline for POSIX.
func quote(words ...string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
	}
	return strings.Join(quoted, " ")
}
