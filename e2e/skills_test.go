package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func skillFile(name, description string) string {
	return "---\nname: " + name + "\ndescription: " + description + "\n---\nThe steps of " + name + ".\n"
}

func inFolder(dir string) func(*acp.NewSessionRequest) {
	return func(req *acp.NewSessionRequest) { req.Cwd = dir }
}

func firstRequestText(turn *harness.Turn) string { return turn.Requests()[0].Text() }

func TestInstructionsAndSkillsReachTheModel(t *testing.T) {
	t.Parallel()
	for name, opts := range map[string]harness.Options{
		"zed":          {Editor: harness.Zed, Model: scripted.CodeModel},
		"toad, dash":   {Editor: harness.Toad, Tools: harness.Dash},
		"busybox":      {Editor: harness.CoCalc2025, Tools: harness.BusyBox},
		"native shell": {Editor: harness.CoCalc, Args: []string{"--native-shell"}, Visible: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			opts.Files = harness.Files{
				"AGENTS.md":                       "\uFEFFUse tabs.\r\n",
				".agents/skills/tidy up/SKILL.md": skillFile("tidy", "Tidies up."),
			}
			a := harness.Start(t, opts)
			a.Workspace.Write(filepath.Join(a.Workspace.Outside, "linked", "SKILL.md"), skillFile("linked", "Lives elsewhere."))
			a.Workspace.Sh("ln -s " + a.Workspace.Outside + "/linked .agents/skills/linked")
			s := a.NewSession()

			turn := s.Prompt("Use $tidy and $linked.", scripted.Text("Done."))
			harness.WantContains(t, "what the model read", firstRequestText(turn), "Use tabs.", "The steps of tidy.", "The steps of linked.")
			harness.WantContains(t, "the list of skills", s.Prompt("/skills").Reply(), "`$tidy`: Tidies up.", "`$linked`")
			harness.WantContains(t, "what the model read", firstRequestText(s.Prompt("/$tidy the docs", scripted.Text("Done."))), "$tidy the docs")
			if !slices.ContainsFunc(s.Updates(), func(u acp.SessionUpdate) bool {
				return u.AvailableCommandsUpdate != nil && slices.ContainsFunc(u.AvailableCommandsUpdate.AvailableCommands, func(c acp.AvailableCommand) bool {
					return c.Name == "$tidy"
				})
			}) {
				t.Error("the skill was not offered as a command")
			}
		})
	}
}

func TestInstructionsReachTheModelThroughFilesAlone(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Editor: harness.CodeCompanion, Files: harness.Files{"AGENTS.md": "Use tabs.\n"}})
	harness.WantContains(t, "what the model read", firstRequestText(a.NewSession().Run(scripted.Text("Done."))), "Use tabs.")
}

func TestChangedInstructionsAndSkillsAreNotServedStale(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access", Model: scripted.CodeModel, Files: harness.Files{
		"AGENTS.md": "First rules.\n", ".agents/skills/tidy/SKILL.md": skillFile("tidy", "Tidies up."),
	}})
	s := a.NewSession()
	s.Run(scripted.Text("Ready."))

	// The user changes a skill's body, and adds a skill.
	a.Workspace.Write(".agents/skills/tidy/SKILL.md", skillFile("tidy", "Tidies up.")+"And then some.\n")
	harness.WantContains(t, "the changed skill", firstRequestText(s.Prompt("Use $tidy.", scripted.Text("Done."))), "And then some.")
	a.Workspace.Write(".agents/skills/fresh/SKILL.md", skillFile("fresh", "Is new."))
	harness.WantContains(t, "the new skill", firstRequestText(s.Prompt("Use $fresh.", scripted.Text("Done."))), "The steps of fresh.")

	// A command adds one, without naming it.
	a.Workspace.Write("make.sh", "mkdir .agents/skills/made && printf '%s' '"+skillFile("made-by-command", "Was made.")+"' >.agents/skills/made/SKILL.md\n")
	s.Run(scripted.Exec("sh make.sh"))
	harness.WantContains(t, "the list of skills", firstRequestText(s.Run(scripted.Text("Done."))), "made-by-command")

	// Codex reads AGENTS.md when a thread starts: for a review, and for another session.
	a.Workspace.Write("AGENTS.md", "Second rules.\n")
	harness.WantContains(t, "the review's instructions", firstRequestText(s.Prompt("/review", scripted.Text("Fine."))), "Second rules.")
	s.Close()
	a.Workspace.Write("AGENTS.md", "Third rules.\n")
	a.Workspace.Sh("rm -r .agents/skills/made")
	text := firstRequestText(a.NewSession().Run(scripted.Text("Done.")))
	if !strings.Contains(text, "Third rules.") || strings.Contains(text, "made-by-command") {
		t.Error("a new session was given what an earlier one had read")
	}
}

func TestSkillsOnTheAgentsMachineOpenNothingElse(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		machine := harness.NewMachine(t, scripted.Config{Model: model})
		dir, secret := filepath.Join(machine.CodexHome, "skills", "deploy"), filepath.Join(machine.CodexHome, "secret.txt")
		for _, err := range []error{
			os.MkdirAll(dir, 0o700),
			os.WriteFile(filepath.Join(dir, "SKILL.md"), []byte(skillFile("deploy", "Deploys.")), 0o600),
			os.WriteFile(filepath.Join(dir, "notes.md"), []byte("Notes on deploying.\n"), 0o600),
			os.WriteFile(secret, []byte("The secret.\n"), 0o600),
			os.Symlink(secret, filepath.Join(dir, "leak")),
		} {
			if err != nil {
				t.Fatal(err)
			}
		}
		a := harness.Start(t, harness.Options{Machine: machine})
		// Here the editor could see the agent's disk, so it is made to refuse, as a far one would.
		a.Fail(harness.On(harness.Read, machine.Dir), "no such file")
		a.Fail(harness.On(harness.Create, machine.Dir), "no such file")

		turn := a.NewSession().Prompt("Use $deploy.",
			scripted.ReadFile(dir+"/SKILL.md"), scripted.ReadFile(dir+"/notes.md"),
			scripted.ReadFile(dir+"/leak"), scripted.ReadFile(dir+"/../../secret.txt"), scripted.ReadFile(secret))

		harness.WantContains(t, "what the model read", firstRequestText(turn), "The steps of deploy.")
		harness.WantContains(t, "the skill", turn.Output(0).Text, "The steps of deploy.")
		harness.WantContains(t, "its notes", turn.Output(1).Text, "Notes on deploying.")
		for i := 2; i < 5; i++ {
			if text := turn.Output(i).Text; strings.Contains(text, "The secret.") {
				t.Errorf("read %d gave away a file that is no part of a skill: %s", i, text)
			}
		}
	})
}
