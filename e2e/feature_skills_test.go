package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestTheAgentsOwnSkills(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, opts harness.Options) {
		m := harness.NewMachine(t, scripted.Config{Model: opts.Model})
		opts.Machine = m
		skill := func(dir, name string) string {
			writeOwnFile(t, filepath.Join(dir, "SKILL.md"), "---\nname: "+name+"\ndescription: About "+name+"\n---\nThe steps of "+name+".\n")
			return dir
		}
		skills, private := filepath.Join(m.CodexHome, "skills"), filepath.Join(m.Dir, "private")
		deploy := skill(filepath.Join(skills, "deploy"), "deploy")
		personal := skill(filepath.Join(m.Dir, "home", ".agents", "skills", "personal"), "personal")
		linked := skill(filepath.Join(private, "linked"), "linked")
		writeOwnFile(t, deploy+"/references/notes.md", "Notes on deploying.\n")
		const hidden = "Not for the model."
		for _, path := range []string{private + "/diary.md", deploy + "-old/diary.md", private + "/outer/diary.md", private + "/closed/diary.md"} {
			writeOwnFile(t, path, "---\nname: diary\ndescription: A diary\n---\n"+hidden+"\n")
		}
		must(t, os.Mkdir(skills+"/loose", 0o700))
		for link, target := range map[string]string{
			skills + "/linked": linked, deploy + "/alias.md": "references/notes.md",
			deploy + "/file": private + "/diary.md", deploy + "/folder": private + "/closed", deploy + "/up": "..",
			skills + "/loose/SKILL.md": skill(private+"/outer", "outer") + "/SKILL.md",
		} {
			must(t, os.Symlink(target, link))
		}
		a := harness.Start(t, opts)
		// Here the editor could see the agent's disk, so it is made to refuse, as a far one would.
		a.Fail(harness.On(harness.Read, m.Dir), "no such file")
		a.Fail(harness.On(harness.Create, m.Dir), "no such file")
		s := a.NewSession()
		a.Await("the skills to be offered", func() bool { return slices.Contains(commandNames(s.View), "$deploy") })
		harness.WantContains(t, "/skills", s.Prompt("/skills").Reply(), "`$deploy`: About deploy", "`$personal`", "`$linked`")
		harness.WantContains(t, "the request", lastRequest(t, s.Prompt("Use $personal.")).Text(), "The steps of personal.")
		harness.WantContains(t, "the request", lastRequest(t, s.Prompt("/$deploy now")).Text(), "The steps of deploy.", "$deploy now")

		read := func(path string) string { return s.Run(scripted.ReadFile(path)).Output(0).Text }
		for path, want := range map[string]string{
			deploy + "/references/notes.md": "Notes on deploying.", deploy + "/alias.md": "Notes on deploying.",
			personal + "/SKILL.md": "The steps of personal.", linked + "/SKILL.md": "The steps of linked.",
			skills + "/linked/SKILL.md": "The steps of linked.", deploy + "/references": "not a regular file",
		} {
			harness.WantContains(t, path, read(path), want)
		}

		late := skill(filepath.Join(skills, "late"), "late")
		harness.WantContains(t, "/skills", s.Prompt("/skills").Reply(), "`$late`")
		wantEqual(t, "whether the new skill is a command", slices.Contains(commandNames(s.View), "$late"), true)
		harness.WantContains(t, "the new skill", read(late+"/SKILL.md"), "The steps of late.")

		if opts.Visible {
			return // with --native-shell this machine is the workspace, and the mode lets all of it be read
		}
		for _, path := range []string{
			deploy + "/file", deploy + "/folder/diary.md", deploy + "/up/deploy-old/diary.md", deploy + "/../deploy-old/diary.md",
			deploy + "-old/diary.md", linked + "/../diary.md", private + "/diary.md", private + "/outer/diary.md", skills + "/../config.toml",
		} {
			if text := read(path); strings.Contains(text, hidden) || strings.Contains(text, "model_provider") {
				t.Errorf("%s is no part of a skill, and was read: %s", path, text)
			}
		}
	})
}
