package harness

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// Canary is the name and the value of a variable that only the agent's side has.
const Canary = "ONLY_ON_THE_AGENTS_MACHINE"

// A Machine is the agent's side of a test.
type Machine struct {
	// Dir holds all that follows, and is the agent's current folder.
	Dir       string
	CodexHome string
	Model     *scripted.Server
	// Env is the agent's whole environment.
	Env []string
}

// NewMachine starts a scripted model and makes a CODEX_HOME for it. Both last as long as the test.
func NewMachine(t testing.TB, config scripted.Config) *Machine {
	t.Helper()
	dir, err := os.MkdirTemp(need(t, scratch), "machine-")
	check(t, err)
	m := &Machine{Dir: dir, CodexHome: filepath.Join(dir, "codex"), Model: need(t, scripted.Start)}
	home, tmp := filepath.Join(dir, "home"), filepath.Join(dir, "tmp")
	t.Cleanup(func() {
		killAll(m.Processes)
		_ = m.Model.Close()
		_ = os.RemoveAll(dir)
	})
	check(t, os.Mkdir(home, 0o700))
	check(t, os.Mkdir(tmp, 0o700))
	check(t, m.Model.WriteConfig(m.CodexHome, config))
	m.Env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "TMPDIR=" + tmp, "LANG=C.UTF-8",
		"CODEX_HOME=" + m.CodexHome, "CODEX_PATH=" + Codex(t),
		"GORACE=atexit_sleep_ms=0", Canary + "=" + Canary,
	}
	return m
}

// Command returns a command that runs on this machine. [Workspace.Hide] can wrap its words.
func (m *Machine) Command(argv ...string) *exec.Cmd {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env = m.Dir, slices.Clone(m.Env)
	return cmd
}

// Processes returns what runs on this machine: agents, Codex and their children.
func (m *Machine) Processes() []Process { return processesAtHome(filepath.Join(m.Dir, "home")) }
