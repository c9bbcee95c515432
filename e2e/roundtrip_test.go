package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// tenFiles is a project with instructions, a skill, and files for bumpFiles.
func tenFiles() harness.Files {
	files := harness.Files{"AGENTS.md": "Be brief.\n", ".agents/skills/tidy/SKILL.md": skillFile("tidy", "Tidies up."), ".git/HEAD": "ref: refs/heads/main\n"}
	for i := range 10 {
		files[fmt.Sprintf("src/f%d.txt", i)] = "version 0\n"
	}
	return files
}

// bumpFiles patches the first n of them from one version to the next.
func bumpFiles(n, from int) scripted.Step {
	var b strings.Builder
	for i := range n {
		fmt.Fprintf(&b, "*** Update File: src/f%d.txt\n@@\n-version %d\n+version %d\n", i, from, from+1)
	}
	return scripted.Patch(b.String())
}

func wantRoundTrips(t *testing.T, turn *harness.Turn, what []string, budgets ...int) {
	t.Helper()
	got := turn.RoundTrips()
	t.Log(what, got)
	for i, budget := range budgets {
		if got[i] > budget {
			t.Errorf("%s took %d round trips, and the budget is %d", what[i], got[i], budget)
		}
	}
}

func TestRoundTripBudgets(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"auto", "full-access"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			harness.EachModel(t, func(t *testing.T, model string) {
				a := harness.Start(t, harness.Options{Model: model, Mode: mode, Files: tenFiles(), CountRoundTrips: true})
				s := a.NewSession()
				first := s.Run(scripted.Text("Ready."))
				if opening := a.RoundTrips(); opening > 4 {
					t.Errorf("opening the session and its first turn took %d round trips, and the budget is 4", opening)
				}
				harness.WantContains(t, "what the model read", first.Requests()[0].Text(), "Be brief.", "tidy")

				turn := s.Run(scripted.Exec("cat src/f0.txt"), scripted.ReadFile("src/f0.txt"), bumpFiles(10, 0), bumpFiles(1, 1),
					scripted.Patch("*** Add File: src/new.txt\n+new\n"))
				wantRoundTrips(t, turn, []string{"starting a turn", "a command", "read_file", "10 files", "1 file", "a new file"}, 0, 2, 1, 4, 3, 3)
				turn.WantOutput(0, 0, "version 0\n")
				if got := a.Workspace.Read("src/f0.txt") + a.Workspace.Read("src/f9.txt"); got != "version 2\nversion 1\n" {
					t.Errorf("the patches left %q", got)
				}
			})
		})
	}
}

// Codex sends a resumed thread no raw items, so the hint of a patch's paths has to come from elsewhere.
func TestRoundTripsAfterARestart(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		a := harness.Start(t, harness.Options{Model: model, Files: tenFiles(), CountRoundTrips: true})
		s := a.NewSession()
		s.Run(scripted.Text("Ready."))

		a = a.Restart()
		s = a.LoadSession(s.ID)
		if opening := a.RoundTrips(); opening > 4 {
			t.Errorf("loading took %d round trips, and the budget is 4", opening)
		}
		wantRoundTrips(t, s.Run(bumpFiles(10, 0)), []string{"starting a turn", "10 files"}, 0, 4)
		if got := a.Workspace.Read("src/f9.txt"); got != "version 1\n" {
			t.Errorf("the patch left %q", got)
		}
	})
}

func TestRoundTripsWithManySkillsInADeepFolder(t *testing.T) {
	t.Parallel()
	const deep = "a/b/c/d/e/f/g/h"
	files := harness.Files{".git/HEAD": "ref: refs/heads/main\n", "AGENTS.md": "From the top.\n", deep + "/AGENTS.md": "From below.\n"}
	for i := range 50 {
		dir := fmt.Sprintf("a/b/.agents/skills/group/s%d/", i)
		files[dir+"SKILL.md"], files[dir+"scripts/run.sh"] = skillFile(fmt.Sprint("skill-", i), "Helps."), "true\n"
		files[dir+"agents/openai.yaml"] = "interface:\n  display_name: Helper\n"
	}
	a := harness.Start(t, harness.Options{Files: files, CountRoundTrips: true})
	s := a.NewSession(inFolder(a.Workspace.Path(deep)))
	turn := s.Run(scripted.Text("Ready."))
	if opening := a.RoundTrips(); opening > 4 {
		t.Errorf("opening took %d round trips, and the budget is 4", opening)
	}
	harness.WantContains(t, "what the model read", turn.Requests()[0].Text(), "From the top.", "From below.", "skill-0", "skill-49")

	// Codex reads them all again after a change of mode.
	s.SetMode("read-only")
	wantRoundTrips(t, s.Run(scripted.Text("Ready.")), []string{"starting a turn in a new mode"}, 2)
}
