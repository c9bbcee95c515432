package e2e

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func editRunsLeadingPatches(r *editRig) {
	before := harness.Files{"lead": "\ufeffa\r\nb", "sub/tool": "#!/bin/sh\n"}
	r.begin("full-access", before)
	turn := r.s.Run(scripted.Exec(editHeredoc(editSwap("lead", "a", "A $HOME")) + editHeredoc(editMove("sub/tool", "sub/kit", "#!/bin/sh")) + "ls sub; exit 3"))
	after := harness.Files{"lead": "\ufeffA $HOME\r\nb", "sub/kit": "#!/bin/sh\n"}
	r.w.WantFiles(after)
	r.wantMode("sub/kit", 0o755)
	const success = "Success. Updated the following files:\n"
	turn.WantOutput(0, 3, success+"M lead\n"+success+"M sub/kit\nkit\n")
	r.wantDiff(r.lastEdit(turn), "lead", before["lead"], after["lead"])

	turn = r.s.Run(
		scripted.Exec(editHeredoc(editAdd("first", "x"))+editHeredoc(editSwap("lead", "absent", "x"))+"touch ran"),
		scripted.Exec("touch ran\n"+editHeredoc(editAdd("late", "x"))),
	)
	r.w.WantFiles(after)
	harness.WantContains(r, "a patch that does not fit", turn.Output(0).Text, "Failed to find expected lines")
	harness.WantContains(r, "a patch further down", turn.Output(1).Text, "apply_patch tool")
}

// editScenariosThatFail are the numbers of the scenarios that must change nothing.
var editScenariosThatFail = []string{"005", "006", "007", "008", "009", "012", "013", "015"}

func TestCodexsPatchScenarios(t *testing.T) {
	patches, _ := filepath.Glob(harness.Repo(t, "..", "shared", "apply-patch-scenarios", "*", "patch.txt"))
	if len(patches) == 0 {
		t.Skip("../shared/apply-patch-scenarios is absent")
	}
	ways := map[string]func(patch string) scripted.Step{
		"tool": func(patch string) scripted.Step { return scripted.Call("apply_patch", patch) },
		"script": func(patch string) scripted.Step {
			return scripted.Exec("apply_patch <<'EOF'\n" + strings.TrimSuffix(patch, "\n") + "\nEOF\necho went on")
		},
	}
	editEverywhere(t, []string{"zed", "toad", "native-files-only"}, func(r *editRig) {
		for way, step := range ways {
			for _, file := range patches {
				dir := filepath.Dir(file)
				name := filepath.Base(dir)
				text, err := os.ReadFile(file)
				r.must(err)
				want := editTree(r, dir+"/input")
				r.begin("full-access", want)
				fails := slices.Contains(editScenariosThatFail, name[:3])
				if !fails {
					want = editTree(r, dir+"/expected")
				}
				told := r.s.Run(step(string(text))).Output(0).Text
				if got := r.w.Files(); !maps.Equal(got, want) {
					r.Errorf("%s as a %s left %q, want %q. The model was told %q", name, way, got, want, told)
				}
				if way == "script" && strings.HasSuffix(told, "\nwent on\n") == fails {
					r.Errorf("%s as a script told the model %q", name, told)
				}
			}
		}
	})
}

// editTree returns the files under a folder, which may be missing.
func editTree(r *editRig, dir string) harness.Files {
	files, tree := harness.Files{}, os.DirFS(dir)
	if _, err := os.Stat(dir); err != nil {
		return files
	}
	r.must(fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(tree, name)
		files[name] = string(data)
		return err
	}))
	return files
}
