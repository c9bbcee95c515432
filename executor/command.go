package executor

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/rescue"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

const (
	// MaxScript is the longest script that a command may have.
	MaxScript = 16 << 20
	// KilledCode is the exit code of a command that was stopped.
	KilledCode = 137
	// sandboxGrace is how long a sandbox has to end before the client is asked to kill its terminal.
	sandboxGrace = 5 * time.Second
	// startTime is how long a terminal's script may take to make its spool.
	startTime = 500 * time.Millisecond
)

// A Command is a program to run in a client's terminal.
type Command struct {
	Argv []string
	Dir  string
	// Env is added to the terminal's own environment, as NAME=value.
	Env []string
	// Withhold picks the terminal's own variables that the command must not inherit. It may be nil.
	Withhold func(name string) bool
	// Wrapper is a program and arguments that run the words after them, in a sandbox.
	Wrapper []string
	// Input gives the command an input that Write reaches. Otherwise its input is empty.
	Input bool
	// Harmless says that the command changes no file.
	Harmless bool
	// Trusted says that the script was judged by the names of its programs, and that nothing confines it.
	// So it keeps to [shell.SafePath], and no profile runs for it where that can be helped.
	Trusted bool
	// Terminal is told the terminal's id before that can be released. It may be nil.
	Terminal func(acp.TerminalId)
	// Output gets what the command prints, in order, on one goroutine.
	// The middle of a flood is replaced by a note.
	Output func(string)
}

// A Process is a running command.
type Process struct {
	w     *Workspace
	cmd   Command
	mark  string // tells our lines in the terminal from the command's
	spool string // the line that names its spool

	stop      context.CancelFunc
	lastInput atomic.Pointer[time.Time]
	created   atomic.Pointer[time.Time] // when terminal/create was answered
	gone      chan struct{}             // closed once the terminal is released; nil before it is asked for

	done chan struct{}
	code int
	err  error
}

// Start runs a command until it ends or is killed. Errors come from Wait,
// because some clients do not answer terminal/create before the end.
func (w *Workspace) Start(ctx context.Context, cmd Command) *Process {
	p := &Process{w: w, cmd: cmd, mark: nonce()[:6], spool: w.newSpool(ctx), done: make(chan struct{})}
	p.lastInput.Store(new(time.Now()))
	ctx, p.stop = context.WithCancel(w.ctx)
	terminal, endTerminal := context.WithCancel(context.Background())
	w.chores.start(func() {
		defer endTerminal()
		changed := func() {}
		if !cmd.Harmless {
			changed = w.Changing()
		}
		var clean bool
		p.code, p.err = rescue.Call(w.cfg.Log, func() (code int, err error) {
			code, clean, err = p.run(ctx, terminal)
			return code, err
		})
		if ctx.Err() != nil && !clean {
			p.code, p.err = KilledCode, nil
		}
		p.stop()
		changed()
		close(p.done)
		if !clean {
			p.cleanUp(endTerminal)
		}
	})
	return p
}

// Wait returns the exit code: 128 and the signal's number if one ended the command.
// An error says why it could not be run or followed.
func (p *Process) Wait() (code int, err error) {
	<-p.done
	return p.code, p.err
}

// Kill ends the command and its children. It does not wait.
func (p *Process) Kill() { p.stop() }

// Interrupt sends SIGINT, as Ctrl-C would.
func (p *Process) Interrupt(ctx context.Context) error {
	return p.reach(ctx, "await pid; interrupt\n")
}

// Write sends data to the command's input.
func (p *Process) Write(ctx context.Context, data []byte) error {
	if !p.cmd.Input {
		return errors.New("the command takes no input")
	}
	for piece := range slices.Chunk(data, bytesPerVariable) {
		if err := p.reach(ctx, "send\n", acp.EnvVariable{Name: "ACP_INPUT", Value: base64.StdEncoding.EncodeToString(piece)}); err != nil {
			return err
		}
	}
	return nil
}

func (p *Process) reach(ctx context.Context, how string, env ...acp.EnvVariable) error {
	p.lastInput.Store(new(time.Now()))
	_, err := p.w.helper(ctx, p.spool+script("signal", "send")+how, env...)
	return err
}

// cleanUp ends the terminal, kills what the command left, and removes its spool. The watchdog does that
// when the client kills the terminal, but a client that has not named the terminal cannot be asked to.
func (p *Process) cleanUp(endTerminal func()) {
	if p.gone == nil { // there may be an uploaded script
		p.w.sweep(p.spool)
		return
	}
	if p.cmd.Wrapper != nil {
		late := time.AfterFunc(sandboxGrace, endTerminal)
		p.w.sweep(p.spool)
		late.Stop()
	}
	endTerminal()
	for pause := 100 * time.Millisecond; pause < time.Minute; pause *= 2 {
		select {
		case <-p.gone:
			created := p.created.Load()
			young := created != nil && time.Since(*created) < startTime
			if p.w.sweep(p.spool) && young { // some clients kill only their own shell, and our script may be about to begin
				time.Sleep(startTime)
				p.w.sweep(p.spool)
			}
			return
		case <-time.After(pause):
			if p.created.Load() == nil && !p.w.sweep(p.spool) {
				return
			}
		}
	}
	p.w.sweep(p.spool)
}

// sweep kills the spool's command and removes it. If that fails, Close tries to remove it.
func (w *Workspace) sweep(spool string) (swept bool) {
	// A spool that is made meanwhile must stay, because only it tells the next sweep whom to kill.
	const body = `if [ -d "$d" ]; then kill_all; remove_spool; else rmdir "${d%/*}" 2>/dev/null || :; fi` + "\n"
	_, err := w.helper(context.Background(), spool+script("spool", "signal")+body)
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.litter = slices.DeleteFunc(w.litter, func(s string) bool { return s == spool }); err != nil {
		w.litter = append(w.litter, spool)
	}
	return err == nil
}

// run returns clean if nothing of the command is left in the workspace. The terminal is killed when its own context ends.
func (p *Process) run(ctx, terminal context.Context) (code int, clean bool, err error) {
	if p.w.cfg.Terminals == nil {
		return 0, true, ErrNoTerminal
	}
	l, err := p.prepare(ctx)
	if err != nil || ctx.Err() != nil {
		return 0, false, err
	}
	p.gone = make(chan struct{})
	l.gone = func() { close(p.gone) }
	ended := make(chan terminalResult, 1)
	go func() {
		end, err := p.w.runTerminal(terminal, l)
		ended <- terminalResult{end, err}
	}()
	return p.follow(ctx, ended)
}

func (p *Process) prepare(ctx context.Context) (launch, error) {
	argv, env := p.w.skipLogin(ctx, p.cmd)
	for _, variable := range p.cmd.Env {
		name, value, _ := strings.Cut(variable, "=")
		env = append(slices.DeleteFunc(slices.Clone(env), func(v acp.EnvVariable) bool { return v.Name == name }),
			acp.EnvVariable{Name: name, Value: value})
	}
	withheld, err := p.w.withheld(ctx, p.cmd)
	if err != nil {
		return launch{}, err
	}
	line := p.commandLine(argv, withheld)
	if strings.Contains(line, "\x00") || len(argv) == 0 {
		return launch{}, errors.New("a command cannot be empty or hold a NUL byte")
	}
	if len(line) > scriptLimit {
		if len(argv) != 3 || !strings.HasSuffix(argv[1], "c") || len(argv[2]) > MaxScript {
			return launch{}, fmt.Errorf("the command is too long: a script may have %d MiB", MaxScript>>20)
		}
		if err := p.w.upload(ctx, p.spool, argv[2], ""); err != nil {
			return launch{}, fmt.Errorf("sending the script: %w", err)
		}
		line = p.commandLine([]string{argv[0], argv[1], `acp_script=$(cat <&7) && eval "$acp_script" 7<&-`}, withheld)
	}
	direct, screen, banner := directLimit, "", "yes"
	if s, err := p.w.surveyed(ctx); err != nil || s.screen {
		direct, screen = screenLimit, "yes"
	} else if !s.banner {
		banner = ""
	}
	confined := ""
	if p.cmd.Wrapper != nil {
		confined = "yes"
	}
	return launch{
		script: "set -- " + line + p.spool + assign("workdir", p.cmd.Dir) + assign("mark", p.mark) + assign("direct", direct) +
			assign("screen", screen) + assign("banner", banner) + assign("confined", confined) +
			assign("library", script("spool", "signal")) + script("command"),
		env:   env,
		limit: 2 * directLimit,
		answered: func(id acp.TerminalId) {
			p.created.Store(new(time.Now()))
			if id != "" && p.cmd.Terminal != nil && ctx.Err() == nil {
				p.cmd.Terminal(id)
			}
		},
	}, nil
}

func (p *Process) commandLine(argv, withheld []string) string {
	if len(argv) == 3 && path.Base(argv[0]) == "bash" && argv[1] == "-c" {
		// Under ssh or in a sandbox, bash takes itself for a remote shell and reads .bashrc.
		argv = []string{argv[0], "--norc", "-c", argv[2]}
	}
	line := shell.Join(argv...)
	if !p.cmd.Trusted && !slices.Contains(withheld, "PATH") {
		line = shell.WithOwnPath + line
	}
	if len(withheld) > 0 {
		line = shell.Join("sh", "-c", "unset "+strings.Join(withheld, " ")+`; exec "$@"`, "sh") + " " + line
	}
	var wrapper []string
	if p.cmd.Wrapper != nil {
		wrapper = slices.Concat(p.cmd.Wrapper, []string{"sh", "-c", script("confined"), p.cmd.Dir})
	}
	if p.cmd.Input {
		return call(append([]string{"sh", "-c", script("input"), "sh", line}, wrapper...)...)
	}
	return shell.Join(wrapper...) + " " + line + "\n"
}
