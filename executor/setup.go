package executor

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
	"mvdan.cc/sh/v3/syntax"

	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

const (
	// maxLoginEnv is the most of a login shell's variables that goes with each command.
	maxLoginEnv  = 64 << 10
	scratchGrace = time.Second
)

// setup is what only commands need to know. It takes longer than the survey, so nothing else waits for it.
type setup struct {
	sandbox Info // the program, if it proved to work
	// login is set if the login shell could be replaced by its variables.
	login     bool
	loginEnv  []acp.EnvVariable
	functions []string
	// variables are the names that a terminal or a login shell has.
	variables []string
	// searched are the real paths of the folders on either's PATH, apart from the working directory.
	searched []string
}

func (w *Workspace) startSetup(trySandbox bool) *task[setup] {
	return startTask(w, func(ctx context.Context) (setup, error) { return w.probeSetup(ctx, trySandbox) })
}

func (w *Workspace) probeSetup(ctx context.Context, trySandbox bool) (setup, error) {
	if w.cfg.Terminals == nil || w.cfg.Local {
		return setup{}, nil
	}
	sandbox := w.cfg.Sandbox
	if len(sandbox) == 0 || !trySandbox {
		sandbox = []string{"false", "-"}
	}
	own := ""
	if w.cfg.OwnSandbox != nil && isLocalDir(w.Cwd()) {
		own, _ = w.cfg.OwnSandbox() // without it, commands ask
	}
	out, err := w.withScratch(ctx, assign("sandbox", sandbox[0])+assign("own", own)+"set -- "+call(sandbox[1:]...)+script("shell", "look", "setup"))
	if err != nil {
		return setup{}, err
	}
	var s setup
	answer := fields{rest: out}
	if program := answer.next(); program != "" {
		s.sandbox = answer.look(program)
	}
	for dir := answer.next(); dir != ""; dir = answer.next() {
		if info := answer.look(dir); info.Real != "" {
			s.searched = append(s.searched, info.Real)
		}
	}
	before, after := strings.Split(answer.next(), "\x01"), answer.next()
	s.functions = strings.Fields(answer.rest)
	for _, variable := range slices.Concat(before, strings.Split(after, "\x01")) {
		if name, _, _ := strings.Cut(variable, "="); syntax.ValidName(name) && !slices.Contains(s.variables, name) {
			s.variables = append(s.variables, name)
		}
	}
	size := 0
	for variable := range strings.SplitSeq(after, "\x01") {
		name, value, ok := strings.Cut(variable, "=")
		if ok && !slices.Contains(before, variable) && !slices.Contains([]string{"_", "PWD", "OLDPWD", "SHLVL"}, name) {
			s.loginEnv = append(s.loginEnv, acp.EnvVariable{Name: name, Value: value})
			size += len(variable)
		}
	}
	s.login = !answer.short && after != "" && size <= maxLoginEnv
	return s, nil
}

// withScratch runs a helper that makes and removes a spool. If ctx ends, it gets a moment to do so; if it has to be killed, another does.
func (w *Workspace) withScratch(ctx context.Context, body string) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	spool := "d=${TMPDIR:-/tmp}/" + w.cfg.Shared.spoolName + "/" + nonce() + "\n"
	patient, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(scratchGrace, cancel) })()
	out, err := w.helper(patient, spool+script("spool")+body)
	if errors.Is(err, context.Canceled) || errors.Is(err, errTimeout) {
		w.chores.start(func() { w.sweep(spool) })
	}
	return out, err
}

// Sandbox returns the path of Config.Sandbox's program if it proved to work here, else "".
// One that lies where confined commands can replace it does not count.
func (w *Workspace) Sandbox(ctx context.Context) string {
	s, _ := w.proof().wait(ctx)
	if !path.IsAbs(s.sandbox.Path) || s.sandbox.Real == "" {
		return ""
	}
	if _, inside := w.Locate(ctx, s.sandbox.Real); inside || w.looksInside(s.sandbox.Path) {
		return ""
	}
	return s.sandbox.Real
}

// ProgramDirs returns the real paths of the folders, directly in a root, that hold a folder on the workspace's PATH,
// such as a virtual environment. Helpers run what is put there, and no sandbox confines them.
// The inner folder alone would not do, because it can be replaced by renaming the outer.
func (w *Workspace) ProgramDirs(ctx context.Context) (dirs []string) {
	s, _ := w.setup.wait(ctx)
	for _, dir := range s.searched {
		if rel, inside := w.Locate(ctx, dir); inside && rel != "." {
			top, _, _ := strings.Cut(rel, "/")
			dirs = append(dirs, strings.TrimSuffix(dir, rel)+top)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// OnPath reports whether a file, named by its real path, is directly in a folder on the workspace's PATH other than the working directory.
func (w *Workspace) OnPath(ctx context.Context, realPath string) bool {
	s, _ := w.setup.wait(ctx)
	return slices.ContainsFunc(s.searched, func(dir string) bool { return strings.EqualFold(dir, path.Dir(realPath)) })
}

// GitVersion returns what "git --version" prints for a command. It is asked once.
func (w *Workspace) GitVersion(ctx context.Context) (string, error) {
	if known := w.gitVersion.Load(); known != nil {
		return *known, nil
	}
	s, _ := w.setup.wait(ctx)
	version, err := w.helper(ctx, "git --version\n", s.loginEnv...)
	if err == nil {
		w.gitVersion.Store(&version)
	}
	return version, err
}

// withheld returns the names of the variables that a command must not inherit.
func (w *Workspace) withheld(ctx context.Context, cmd Command) ([]string, error) {
	if cmd.Withhold == nil {
		return nil, nil
	}
	s, err := w.setup.wait(ctx)
	if err != nil {
		s, err = w.probeSetup(ctx, false)
	}
	if err == nil && len(s.variables) == 0 {
		err = errors.New("awk did not list them")
	}
	if err != nil {
		return nil, fmt.Errorf("cannot tell which variables to keep from the command: %w", err)
	}
	return slices.DeleteFunc(slices.Clone(s.variables), func(name string) bool {
		return !cmd.Withhold(name) || slices.ContainsFunc(cmd.Env, func(added string) bool { return strings.HasPrefix(added, name+"=") })
	}), nil
}

// skipLogin spares a command the login shell's start-up, by giving it the variables
// that one login left. A script that calls one of the profile's functions gets the real thing.
func (w *Workspace) skipLogin(ctx context.Context, cmd Command) ([]string, []acp.EnvVariable) {
	argv := cmd.Argv
	system, _ := w.System(ctx)
	if len(argv) != 3 || argv[0] != system.Shell || argv[1] != "-lc" {
		return argv, nil
	}
	s, _ := w.setup.wait(ctx)
	if !s.login {
		return argv, nil
	}
	if len(s.functions) > 0 && !cmd.Trusted {
		names := shell.Names(argv[2])
		if names == nil || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(s.functions, name) }) {
			return argv, nil
		}
	}
	return []string{argv[0], "-c", argv[2]}, s.loginEnv
}
