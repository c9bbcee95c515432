package e2e

import (
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

const (
	brokenSum = "sum() {\n\techo $(($1 - $2))\n}\n"
	mendedSum = "sum() {\n\techo $(($1 + $2))\n}\n"
	sumCheck  = "got=$(sum 2 3)\n[ \"$got\" = 5 ] || { echo \"FAIL: got $got\"; exit 1; }\necho PASS\n"

	// mendSum moves, updates, adds and deletes.
	mendSum = `
*** Update File: sum.sh
*** Move to: lib/sum.sh
@@
 sum() {
-	echo $(($1 - $2))
+	echo $(($1 + $2))
*** Update File: test.sh
@@
-. ./sum.sh
+. ./lib/sum.sh
*** Add File: docs/NEWS.md
+sum adds.
*** Delete File: TODO
`
)

func TestMendAFailingTest(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		a := harness.Start(t, harness.Options{Model: model, Files: harness.Files{
			"sum.sh":  brokenSum,
			"test.sh": ". ./sum.sh\n" + sumCheck,
			"TODO":    "mend sum\n",
		}})
		a.Answer(harness.AllowOnce, harness.AllowOnce) // nothing confines the two test runs here

		turn := a.NewSession().Prompt("Make the test pass.",
			scripted.ReadFile("sum.sh"),
			scripted.Exec("sh test.sh"),
			scripted.Patch(mendSum),
			scripted.Exec("sh test.sh"),
			scripted.Text("It passes ", "now."),
		)

		a.Workspace.WantFiles(harness.Files{
			"lib/sum.sh":   mendedSum,
			"test.sh":      ". ./lib/sum.sh\n" + sumCheck,
			"docs/NEWS.md": "sum adds.\n",
		})

		// What the model was told.
		harness.WantContains(t, "the file that was read", turn.Output(0).Text, "L2: \techo $(($1 - $2))")
		turn.WantOutput(1, 1, "FAIL: got -1\n")
		turn.WantOutput(3, 0, "PASS\n")

		// What the user saw.
		harness.WantContains(t, "the reply", turn.Reply(), "It passes now.")
		calls := turn.ToolCalls()
		if len(calls) != 4 {
			t.Fatalf("got %d tool calls, want 4: %+v", len(calls), calls)
		}
		failing, edit, passing := calls[1], calls[2], calls[3]
		harness.WantContains(t, "the first run's terminal", failing.Screen, "FAIL: got -1")
		harness.WantContains(t, "the second run's terminal", passing.Screen, "PASS")
		if edit.Kind != acp.ToolKindEdit || edit.Status != acp.ToolCallStatusCompleted || len(edit.Diffs) < 4 {
			t.Errorf("want a completed edit with a diff for each file, got %+v", edit)
		}
		if len(turn.Calls(harness.Write, "/test.sh")) != 1 {
			t.Error("test.sh should be written through the editor, once")
		}
	})
}
