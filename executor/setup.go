package executor

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

// maxLoginEnv is the most of a login shell's variables that goes with each command.
const maxLoginEnv = 64 << 10

// setup is what only commands need to know. It takes longer than the survey, so nothing else waits for it.
type setup struct {
	sandbox Info // the program, if it proved to work
	// login is set if the login shell could be replaced by its variables.
	login     bool
	loginEnv  []acp.EnvVariable
	functions []string
}

func (w *Workspace) probeSetup(ctx context.Context) (setup, error) {
	if w.cfg.Terminals == nil || w.cfg.Local {
		return setup{}, nil
	}
	sandbox := w.cfg.Sandbox
	if len(sandbox) == 0 {
		sandbox = []string{"false", "-"}
	}
	out, err := w.helper(ctx, assign("spool", w.cfg.Shared.spoolName+"/"+nonce())+assign("sandbox", sandbox[0])+
		"set -- "+call(sandbox[1:]...)+script("shell", "spool", "look", "setup"))
	if err != nil {
		return setup{}, err
	}
	var s setup
	answer := fields{rest: out}
	if program := answer.next(); program != "" {
		s.sandbox = answer.look(program)
	}
	before, after := strings.Split(answer.next(), "\x01"), answer.next()
	s.functions = strings.Fields(answer.rest)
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

// Sandbox returns the path of Config.Sandbox's program if it proved to work here, else "".
// One that lies where confined commands can replace it does not count.
func (w *Workspace) Sandbox(ctx context.Context) string {
	s, _ := w.setup.wait(ctx)
	if !path.IsAbs(s.sandbox.Path) || s.sandbox.Real == "" {
		return ""
	}
	if _, inside := w.Locate(ctx, s.sandbox.Real); inside || w.looksInside(s.sandbox.Path) {
		return ""
	}
	return s.sandbox.Real
}

// skipLogin spares a command the login shell's start-up, by giving it the variables
// that one login left. A script that calls one of the profile's functions gets the real thing.
func (w *Workspace) skipLogin(ctx context.Context, argv []string) ([]string, []acp.EnvVariable) {
	system, _ := w.System(ctx)
	if len(argv) != 3 || argv[0] != system.Shell || argv[1] != "-lc" {
		return argv, nil
	}
	s, _ := w.setup.wait(ctx)
	if !s.login {
		return argv, nil
	}
	if len(s.functions) > 0 {
		names := shell.Names(argv[2])
		if names == nil || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(s.functions, name) }) {
			return argv, nil
		}
	}
	return []string{argv[0], "-c", argv[2]}, s.loginEnv
}
