package agent

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/prompts"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

// An invocation is a prompt being served, with the arguments of its slash command, if any.
type invocation struct {
	*thread
	prompt *prompt
	args   string
	// rest is the prompt's other blocks, such as attachments.
	rest []codex.InputItem
}

type slashCommand struct {
	name, hint, description string
	run                     func(invocation) (acp.StopReason, error)
}

// slashCommands is a function because some of them advertise the table.
func slashCommands() []slashCommand {
	return []slashCommand{
		{"review", "instructions (optional)", "Review the uncommitted changes, or what you describe", invocation.review},
		{"review-branch", "base branch", "Review the changes against a base branch", invocation.reviewBranch},
		{"review-commit", "commit", "Review one commit", invocation.reviewCommit},
		{"init", "", "Write an AGENTS.md for this project", invocation.init},
		{"compact", "", "Summarize the conversation to free up context", invocation.compact},
		{"undo", "", "Reverse the last turn's patches", invocation.undo},
		{"plan", "request (optional)", "Switch plan mode on or off, or plan a request", invocation.plan},
		{"goal", "objective, pause, resume or clear", "Set a goal that Codex works on until it is met", invocation.pursue},
		{"status", "", "Show the model, the mode, where commands run, and usage", invocation.status},
		{"mcp", "", "List the MCP servers and their tools", invocation.listServers},
		{"skills", "", "List the skills", invocation.listSkills},
		{"rename", "title", "Rename this session", invocation.rename},
		{"logout", "", "Sign out of Codex", invocation.logout},
	}
}

func promptsDir() string { return filepath.Join(codex.Home(), "prompts") }

// dispatch serves a prompt: with a built-in command, else a skill or a custom prompt. Any other slash is just text.
func (t *thread) dispatch(p *prompt, input []codex.InputItem) (acp.StopReason, error) {
	in := invocation{thread: t, prompt: p, rest: input[1:]}
	line, slashed := strings.CutPrefix(strings.TrimSpace(input[0].Text), "/")
	if !slashed {
		return in.send(input)
	}
	word := line
	if i := strings.IndexFunc(line, unicode.IsSpace); i >= 0 {
		word, in.args = line[:i], strings.TrimSpace(line[i:])
	}
	if c, builtIn := find(slashCommands(), func(c slashCommand) bool { return c.name == word }); builtIn {
		return c.run(in)
	}
	if strings.HasPrefix(word, "$") {
		return in.ask(line)
	}
	custom, found, err := prompts.Read(promptsDir(), strings.TrimPrefix(word, "prompts:"))
	if err != nil {
		return in.reply(sentence(err))
	}
	if !found {
		return in.send(input)
	}
	text, err := custom.Expand(in.args)
	if err != nil {
		return in.reply(sentence(err))
	}
	return in.ask(text)
}

// advertise sends the commands, with the skills that are known so far.
func (s *session) advertise() { s.advertiseWith(nil) }

// advertiseWith keeps the last list's skills if it is given nil.
func (s *session) advertiseWith(skills []codex.Skill) {
	s.view.advertising.Lock()
	defer s.view.advertising.Unlock()
	if skills != nil {
		s.view.skills = skills
	}
	var commands []acp.AvailableCommand
	add := func(name, hint, description string) {
		if slices.ContainsFunc(commands, func(c acp.AvailableCommand) bool { return c.Name == name }) {
			return
		}
		c := acp.AvailableCommand{Name: name, Description: headline(description, 3*maxTitle)}
		if hint != "" {
			c.Input = &acp.AvailableCommandInput{Unstructured: &acp.UnstructuredCommandInput{Hint: hint}}
		}
		commands = append(commands, c)
	}
	for _, c := range slashCommands() {
		add(c.name, c.hint, c.description)
	}
	custom, err := prompts.Load(promptsDir())
	if err != nil {
		s.log.Warn("some custom prompts cannot be used", "error", err)
	}
	for _, p := range custom {
		add(p.Name, p.ArgumentHint, cmp.Or(p.Description, "Custom prompt"))
	}
	for _, skill := range s.view.skills {
		add("$"+skill.Name, "request (optional)", cmp.Or(skill.Description, "Skill"))
	}
	s.view.send(commandsUpdate{"available_commands_update", commands})
}

// reply answers without the model.
func (in invocation) reply(text string) (acp.StopReason, error) {
	in.view.say(text)
	return acp.StopReasonEndTurn, nil
}

// ask sends the model text in place of the command.
func (in invocation) ask(text string) (acp.StopReason, error) {
	return in.send(append([]codex.InputItem{textInput(text)}, in.rest...))
}

// entitle names a session that has no title yet.
func (s *session) entitle(text string) {
	s.mu.Lock()
	untitled := s.title == ""
	s.mu.Unlock()
	if untitled && text != "" {
		s.retitle(text)
	}
}

func (in invocation) startReview(target codex.ReviewTarget) (acp.StopReason, error) {
	in.entitle(firstText(in.prompt.blocks))
	return in.runTurn(in.prompt, func(ctx context.Context) (codex.TurnResult, error) {
		return codex.StartReview.Call(ctx, in.codex, codex.ReviewParams{ThreadRef: in.ref, Target: target})
	})
}

func (in invocation) review() (acp.StopReason, error) {
	instructions := in.args
	for _, item := range in.rest {
		instructions += "\n" + item.Text
	}
	if instructions = strings.TrimSpace(instructions); instructions == "" {
		return in.startReview(codex.ReviewTarget{Type: "uncommittedChanges"})
	}
	return in.startReview(codex.ReviewTarget{Type: "custom", Instructions: instructions})
}

// revision returns the argument if it can name a branch or a commit.
func (in invocation) revision() (string, bool) {
	return in.args, len(strings.Fields(in.args)) == 1 && !strings.HasPrefix(in.args, "-")
}

// reviewBranch has the model find the merge base. Codex's own target for this runs git on the agent's machine.
func (in invocation) reviewBranch() (acp.StopReason, error) {
	branch, ok := in.revision()
	if !ok {
		return in.reply("Name the base branch, as in `/review-branch main`.")
	}
	return in.startReview(codex.ReviewTarget{Type: "custom", Instructions: fmt.Sprintf(
		"Review the changes against the base branch %s.\nRun `git merge-base HEAD %[1]s`, then `git diff` with the commit that it prints, "+
			"to see what a merge would bring in. Report findings in order of priority, each with what to do about it.", shell.Quote(branch))})
}

func (in invocation) reviewCommit() (acp.StopReason, error) {
	commit, ok := in.revision()
	if !ok {
		return in.reply("Name the commit, as in `/review-commit HEAD`.")
	}
	return in.startReview(codex.ReviewTarget{Type: "commit", SHA: commit})
}

func (in invocation) init() (acp.StopReason, error) {
	return in.ask(strings.TrimSpace("Write an AGENTS.md in the working directory, to guide contributors and coding agents. " +
		"Look at the project first. Say briefly how it is laid out, how to build, run and test it, " +
		"and which conventions its code and commits follow. State only what you have seen to be true, with the real commands. " +
		"If an AGENTS.md exists, keep what it says and add only what is missing.\n\n" + in.args))
}

func (in invocation) compact() (acp.StopReason, error) {
	return in.runTurn(in.prompt, func(ctx context.Context) (codex.TurnResult, error) {
		_, err := codex.Compact.Call(ctx, in.codex, in.ref)
		return codex.TurnResult{}, err
	})
}

func (in invocation) plan() (acp.StopReason, error) {
	value, news := "plan", "Plan mode is on."
	if current, _ := in.current(); current.collaboration == "plan" && in.args == "" {
		value, news = "default", "Plan mode is off."
	}
	if _, err := in.choose(in.prompt.ctx, setOption("collaboration_mode", value)); err != nil {
		return "", err
	}
	if in.args == "" {
		return in.reply(news)
	}
	return in.ask(in.args)
}

func (in invocation) pursue() (acp.StopReason, error) {
	ctx := in.prompt.ctx
	found, err := codex.GetGoal.Call(ctx, in.codex, in.ref)
	params := codex.GoalParams{ThreadRef: in.ref, Objective: in.args, Status: "active"}
	switch isVerb := slices.Contains([]string{"", "clear", "pause", "resume"}, in.args); {
	case isVerb && (err != nil || found.Goal == nil): // Codex may refuse to say, for a thread that has no history yet
		return in.reply("There is no goal. Set one with `/goal OBJECTIVE`.")
	case in.args == "":
		return in.reply(fmt.Sprintf("The goal is %s, and has used %d tokens: %s", found.Goal.Status, found.Goal.TokensUsed, found.Goal.Objective))
	case in.args == "clear":
		if _, err = codex.ClearGoal.Call(ctx, in.codex, in.ref); err != nil {
			return "", err
		}
		return in.reply("The goal is cleared.")
	case in.args == "pause":
		if _, err = codex.SetGoal.Call(ctx, in.codex, codex.GoalParams{ThreadRef: in.ref, Status: "paused"}); err != nil {
			return "", err
		}
		return in.reply("The goal is paused.")
	case in.args == "resume":
		params.Objective = ""
	}
	if current, _ := in.current(); current.collaboration == "plan" {
		return in.reply("Codex does not work on a goal in plan mode. Switch that off with `/plan` first.")
	}
	in.entitle(params.Objective)
	return in.runTurn(in.prompt, func(ctx context.Context) (codex.TurnResult, error) {
		set, err := codex.SetGoal.Call(ctx, in.codex, params)
		if err == nil && !set.Goal.Active() {
			err = fmt.Errorf("the goal cannot go on: it is %s", cmp.Or(set.Goal, &codex.Goal{Status: "unknown"}).Status)
		}
		return codex.TurnResult{}, err
	})
}

func (in invocation) rename() (acp.StopReason, error) {
	if in.args == "" {
		return in.reply("Give the new title, as in `/rename Mend the parser`.")
	}
	return in.reply("Renamed to: " + in.retitle(in.args))
}

func (in invocation) logout() (acp.StopReason, error) {
	if _, err := in.a.logout(in.prompt.ctx, none{}); err != nil {
		return "", err
	}
	return in.reply("Signed out of Codex.")
}
