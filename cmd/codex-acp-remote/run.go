package main

import (
	"errors"
	"strings"

	"github.com/alecthomas/kong"
	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/internal/console"
)

type runCommand struct {
	Prompt *string   `arg:"" optional:"" help:"What to do. Default: a conversation on a terminal, else standard input."`
	Cwd    string    `placeholder:"DIR" help:"The folder to work in; with --via, the far one. Default: the current one."`
	Resume sessionID `help:"Go on with the session whose ID follows, else with the folder's latest."`
	JSON   bool      `help:"Print one JSON object a line."`
	Demo   bool      `help:"Have the real Codex and a scripted model mend a script in a scratch folder. Needs no account."`
}

type sessionID struct{ optional }

// Decode leaves a sentence to be the prompt. One word is an ID, so that a mistyped one is not sent to the model.
func (s *sessionID) Decode(ctx *kong.DecodeContext) error {
	return s.decode(ctx, func(word string) bool { return word != "--" && !strings.ContainsAny(word, " \t\n") })
}

func (c *runCommand) Validate() error {
	switch {
	case c.Demo && (c.Prompt != nil || c.Cwd != "" || c.Resume.given):
		return errors.New("--demo has its own prompt, folder and session")
	case c.Prompt != nil && strings.TrimSpace(*c.Prompt) == "":
		return errors.New("the prompt is empty")
	}
	return nil
}

func (c *runCommand) Run(f *flags) error {
	options, err := f.agentOptions(hclog.Off)
	if err != nil {
		return err
	}
	if c.Resume.given && options.NoPersist {
		return errors.New("--resume needs saved sessions, which --no-session-persist or CODEX_SESSION_PERSIST turned off")
	}
	run := console.Options{Agent: options, Via: f.via, Cwd: c.Cwd, Resume: c.Resume.given, SessionID: c.Resume.value, Demo: c.Demo, JSON: c.JSON}
	if c.Prompt != nil {
		run.Prompt = *c.Prompt
	}
	ctx, stop := untilSignal()
	defer stop()
	return console.Run(ctx, run)
}
