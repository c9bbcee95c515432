// Codex-acp-remote is an ACP agent that drives the Codex CLI and does all of Codex's work in the
// client's workspace. docs/cli.md lists its commands, flags and variables.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/alecthomas/kong"

	"github.com/codexacpremote/codex-acp-remote/internal/console"
)

const name = "codex-acp-remote"

// version is set by the linker: -ldflags "-X main.version=1.2.3".
var version string

type commandLine struct {
	flags `embed:""`

	Serve    serveCommand    `cmd:"" default:"1" help:"Speak ACP on standard input and output. This is the default."`
	Run      runCommand      `cmd:"" help:"Work on a prompt, or hold a conversation, in this terminal."`
	Sessions sessionsCommand `cmd:"" help:"List or delete saved sessions."`
	Doctor   doctorCommand   `cmd:"" help:"Check the installation, and prove it with no account."`
	Login    loginCommand    `cmd:"" help:"Sign in to Codex."`
}

func main() {
	// Otherwise a closed output would end us before we have stopped our children.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var line commandLine
	command, err := newParser(&line).Parse(os.Args[1:])
	if err == nil {
		err = line.complete(os.Getenv)
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\nSee %[1]s --help.\n", name, console.Visible(err.Error()))
		os.Exit(console.ExitUsage)
	}
	if err := command.Run(&line.flags); err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", name, console.Visible(err.Error()))
		os.Exit(console.ExitCode(err))
	}
}

func newParser(line *commandLine) *kong.Kong {
	return kong.Must(line, kong.Name(name), kong.Vars{"version": name + " " + buildVersion()},
		kong.Description("An ACP agent that drives the Codex CLI and does all its work in the client's workspace."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}))
}

// buildVersion is the linker's, else the one that Go recorded for the module.
func buildVersion() string {
	if info, ok := debug.ReadBuildInfo(); version == "" && ok {
		return strings.TrimPrefix(info.Main.Version, "v")
	}
	return version
}

// untilSignal returns a context that ends with TERM, HUP or one of the others. A second signal is left to kill us.
func untilSignal(others ...os.Signal) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(context.Background(), append(others, syscall.SIGTERM, syscall.SIGHUP)...)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
