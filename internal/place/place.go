// Package place opens the workspace of the program's own commands, on this machine or through
// --via, and starts an agent for it in this process.
package place

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/agent"
	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/via"
)

// A Place is a machine's files and terminals.
type Place struct {
	agent.Workspace
	// Via is the program that reaches it, or "" for this machine.
	Via string

	close func()
}

// Open connects through the command, which may ask for a password on the terminal.
// With no command the place is this machine, with the environment as it is now.
func Open(ctx context.Context, command []string, opts agent.Options) (*Place, error) {
	if command == nil {
		local := &client.Local{Env: client.Environ()}
		return &Place{Workspace: local, close: local.Close}, nil
	}
	far := Far(command, opts)
	p := &Place{Workspace: far, Via: opts.Via, close: func() { _ = far.Close() }}
	if err := far.Connect(ctx); err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Far returns the provider for a --via command, not yet connected.
func Far(command []string, opts agent.Options) *via.Provider {
	far := via.New(command, opts.Log.Named("via"))
	far.Sandbox, _ = codex.Find(opts.Codex) // the agent reports a missing one
	return far
}

// Close ends the place's commands, and its connection.
func (p *Place) Close() { p.close() }

// Folder returns the absolute path of a folder that exists. An empty name is where the place's shell starts.
func (p *Place) Folder(ctx context.Context, name string) (string, error) {
	if p.Via != "" {
		dir, err := p.Sh(ctx, `case $1 in "~" | "~/"*) set -- "$HOME${1#?}" ;; /*) ;; *) set -- "./$1" ;; esac
cd "$1" 2>/dev/null && pwd || { echo "no such folder, or no right to enter it"; exit 1; }`, name)
		if err != nil {
			return "", fmt.Errorf("cannot work in %q through %s: %w", name, p.Via, err)
		}
		return dir, nil
	}
	dir, err := LocalPath(name)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("cannot work in %q: %w", dir, errors.Unwrap(err))
	} else if !info.IsDir() {
		return "", fmt.Errorf("cannot work in %q: not a folder", dir)
	}
	return dir, nil
}

// LocalPath makes a path absolute. It expands a leading ~, which shells leave alone in --cwd=~/src.
func LocalPath(name string) (string, error) {
	if name == "~" || strings.HasPrefix(name, "~/") {
		home, err := os.UserHomeDir()
		return filepath.Join(home, name[1:]), err
	}
	return filepath.Abs(name)
}

// Sh runs a script of ours, and returns its output without the last line's end.
func (p *Place) Sh(ctx context.Context, script string, args ...string) (string, error) {
	made, err := p.CreateTerminal(ctx, acp.CreateTerminalRequest{Command: "sh", Args: append([]string{"-c", script, "sh"}, args...)})
	if err != nil {
		return "", err
	}
	defer func() { _, _ = p.ReleaseTerminal(ctx, acp.ReleaseTerminalRequest{TerminalId: made.TerminalId}) }()
	exit, err := p.WaitForTerminalExit(ctx, acp.WaitForTerminalExitRequest{TerminalId: made.TerminalId})
	if err != nil {
		return "", err
	}
	printed, err := p.TerminalOutput(ctx, acp.TerminalOutputRequest{TerminalId: made.TerminalId})
	out := strings.TrimSuffix(printed.Output, "\n")
	if err == nil && (exit.ExitCode == nil || *exit.ExitCode != 0) {
		return "", errors.New(out)
	}
	return out, err
}
