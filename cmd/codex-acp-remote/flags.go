package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/agent"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

// flags are those that every command takes.
type flags struct {
	Codex             string         `placeholder:"PATH" help:"The Codex to run. Default: CODEX_PATH, then the one that npm installed with us, then codex on PATH."`
	Config            []string       `short:"c" sep:"none" placeholder:"KEY=VALUE" help:"Override one of Codex's settings. Repeatable."`
	Mode              *string        `enum:"read-only,auto,full-access" placeholder:"MODE" help:"Start in read-only, auto or full-access. Default: as Codex's settings say, else auto."`
	NativeShell       bool           `xor:"where" help:"Run commands on this machine, in Codex's own sandbox."`
	Via               *string        `xor:"where" placeholder:"COMMAND" help:"Reach the workspace through a command, such as 'ssh box' or 'docker exec -i dev'."`
	SessionPersist    sessionFolder  `help:"Save sessions, in the folder that follows if one does. Default: on, in CODEX_SESSION_DIR, else CODEX_HOME/sessions."`
	NoSessionPersist  bool           `help:"Save no session."`
	MaxActiveSessions string         `placeholder:"N" help:"Keep at most N sessions loaded; 0 is no cap. Default: 32."`
	ClientTimeout     *time.Duration `placeholder:"DURATION" help:"Give up on a file call or helper command after this long. Default: 1m."`
	LogLevel          *string        `enum:"trace,debug,info,warn,error,off" placeholder:"LEVEL" help:"Log at trace, debug, info, warn, error or off."`
	LogFile           string         `placeholder:"FILE" help:"Append the log to a file, in place of standard error."`

	Version kong.VersionFlag `help:"Print the version."`

	// What complete makes of the above and of the environment.
	options agent.Options
	via     []string
	level   hclog.Level
}

// An optional is a flag that may have a value.
type optional struct {
	given bool
	value string
}

// IsBool tells kong that the flag can stand alone.
func (optional) IsBool() bool { return true }

// decode takes a value after "=", or the next word if that is no flag and fits.
func (o *optional) decode(ctx *kong.DecodeContext, fits func(word string) bool) error {
	o.given = true
	next := ctx.Scan.Peek()
	if next.Type == kong.FlagValueToken || next.IsValue() && fits(next.String()) {
		if o.value = ctx.Scan.Pop().String(); o.value == "" {
			return errors.New("the value is empty")
		}
	}
	return nil
}

type sessionFolder struct{ optional }

// Decode leaves a command's name alone: clients put "login" after whatever flags the agent has.
func (s *sessionFolder) Decode(ctx *kong.DecodeContext) error {
	return s.decode(ctx, func(word string) bool {
		return !slices.Contains([]string{"serve", "run", "sessions", "doctor", "login"}, word)
	})
}

// complete checks the flags, and lets the environment supply what they leave open. An empty variable is not set.
func (f *flags) complete(getenv func(string) string) (err error) {
	f.options = agent.Options{
		Codex: f.Codex, Config: f.Config, NativeShell: f.NativeShell, Version: buildVersion(),
		SessionDir: cmp.Or(f.SessionPersist.value, getenv("CODEX_SESSION_DIR"), agent.DefaultSessionDir()),
		NoPersist:  f.NoSessionPersist,
	}
	for i, setting := range f.Config {
		if key, _, ok := strings.Cut(setting, "="); !ok || key == "" { // not quoted, as it may be a secret
			return fmt.Errorf("-c number %d is not of the form key=value", i+1)
		}
	}
	if f.Mode != nil {
		f.options.Mode = *f.Mode
	}
	if f.ClientTimeout != nil {
		if f.options.ClientTimeout = *f.ClientTimeout; *f.ClientTimeout <= 0 {
			return errors.New("--client-timeout must be longer than zero")
		}
	}
	if f.Via != nil {
		if f.via, err = shell.Split(*f.Via); err != nil {
			return fmt.Errorf("--via: %w", err)
		} else if len(f.via) == 0 {
			return errors.New("--via needs a command, such as 'ssh box'")
		}
		f.options.Via = filepath.Base(f.via[0]) // the other words may hold a password
	}
	if text := getenv("CODEX_SESSION_PERSIST"); text != "" && !f.NoSessionPersist && !f.SessionPersist.given {
		on, known := parseSwitch(text)
		if !known {
			return fmt.Errorf("CODEX_SESSION_PERSIST is %q: use 1, true, yes or on, or 0, false, no or off", text)
		}
		f.options.NoPersist = !on
	}
	if f.LogLevel != nil {
		f.level = hclog.LevelFromString(*f.LogLevel)
	} else if text := getenv("ACP_DEBUG"); text != "" {
		if on, known := parseSwitch(text); on || !known {
			f.level = hclog.Debug
		}
	}
	f.options.MaxActiveSessions, err = f.sessionCap(getenv)
	return err
}

func parseSwitch(text string) (on, known bool) {
	i := slices.Index([]string{"0", "false", "no", "off", "1", "true", "yes", "on"}, strings.ToLower(strings.TrimSpace(text)))
	return i >= 4, i >= 0
}

// sessionCap translates the users' 0, which is no cap, to the agent's -1.
func (f *flags) sessionCap(getenv func(string) string) (int, error) {
	for _, source := range [][2]string{
		{"--max-active-sessions", f.MaxActiveSessions},
		{"CODEX_MAX_ACTIVE_SESSIONS", getenv("CODEX_MAX_ACTIVE_SESSIONS")},
		{"COCALC_ACP_MAX_SESSIONS", getenv("COCALC_ACP_MAX_SESSIONS")},
	} {
		if source[1] == "" {
			continue
		}
		n, err := strconv.Atoi(strings.TrimSpace(source[1]))
		if err != nil || n < 0 {
			return 0, fmt.Errorf("%s is %q: use a number of sessions, or 0 for no cap", source[0], source[1])
		}
		return cmp.Or(n, -1), nil
	}
	return 0, nil
}

// agentOptions opens the log, which stays open until we exit. Its level is onStderr if no flag speaks of it.
func (f *flags) agentOptions(onStderr hclog.Level) (agent.Options, error) {
	log := hclog.LoggerOptions{Name: name, Level: cmp.Or(f.level, onStderr), Output: os.Stderr}
	if f.LogFile != "" {
		file, err := os.OpenFile(f.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return agent.Options{}, fmt.Errorf("cannot open the log: %w", err)
		}
		log.Level, log.Output = cmp.Or(f.level, hclog.Info), file
	}
	options := f.options
	options.Log = hclog.New(&log)
	options.Log.Debug("starting", "version", options.Version, "mode", options.Mode, "native_shell", options.NativeShell, "via", f.via != nil,
		"session_dir", options.SessionDir, "persist", !options.NoPersist)
	return options, nil
}
