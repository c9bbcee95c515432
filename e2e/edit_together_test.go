package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestEditsFromManyHands(t *testing.T) {
	editEverywhere(t, []string{"plain", "zed", "native-files-only"}, editSessionsLoseNoUpdate, editSubagentsLoseNoUpdate, editSubagentsAsk)
}

// editLines returns a file with a line for each of four hands.
func editLines(state string) (text string) {
	for hand := range 4 {
		text += fmt.Sprintf("%d %s\n", hand, state)
	}
	return text
}

// editOwnLine takes one hand's line through three states.
func editOwnLine(name string, hand int) (steps []scripted.Step) {
	for _, states := range [][2]string{{"a", "b"}, {"b", "c"}, {"c", "d"}} {
		steps = append(steps, scripted.Patch(editSwap(name, fmt.Sprint(hand, " ", states[0]), fmt.Sprint(hand, " ", states[1]))))
	}
	return steps
}

func editSessionsLoseNoUpdate(r *editRig) {
	r.begin("auto", harness.Files{"sessions": editLines("a")})
	var sessions []*harness.Session
	for range 4 {
		sessions = append(sessions, r.a.NewSession())
	}
	var turns []*harness.Turn
	for hand, s := range sessions {
		turns = append(turns, s.Send(fmt.Sprint("Edit line ", hand), editOwnLine("sessions", hand)...))
	}
	for _, turn := range turns {
		r.wantApplied(turn.Finish().Outputs())
	}
	r.wantText("sessions", editLines("d"))
}

func (r *editRig) wantApplied(outputs []scripted.Output) {
	r.Helper()
	for _, output := range outputs {
		if output.Text != "{}" && !strings.Contains(output.Text, "Success") {
			r.Errorf("a patch failed: %q", output.Text)
		}
	}
}

// editDelegate starts a subagent for each list of steps, and ends the turn once they have played them.
func (r *editRig) editDelegate(name string, tasks ...[]scripted.Step) *harness.Turn {
	r.Helper()
	var spawns []scripted.Step
	var scripts []*scripted.Script
	for i, steps := range tasks {
		task := fmt.Sprint(name, "_", i)
		spawns, scripts = append(spawns, scripted.Spawn(task, "Do "+task)), append(scripts, r.a.Model.Script("Do "+task, steps...))
	}
	done := scripted.NewGate()
	turn := r.s.Start(scripted.Together(spawns...), done.Then(scripted.Text("Done.")))
	for i, script := range scripts {
		r.a.Await("a subagent's last step", func() bool { return len(script.Requests()) > len(tasks[i]) })
	}
	done.Open()
	return turn.Finish()
}

func editSubagentsLoseNoUpdate(r *editRig) {
	r.begin("auto", harness.Files{"subagents": editLines("a")})
	r.editDelegate("edit", editOwnLine("subagents", 0), editOwnLine("subagents", 1), editOwnLine("subagents", 2))
	r.wantText("subagents", strings.Replace(editLines("d"), "3 d", "3 a", 1))
	r.s.Prompt("/undo")
	r.wantText("subagents", editLines("a"))
}

func editSubagentsAsk(r *editRig) {
	r.begin("read-only", harness.Files{"delegated": "a\r\n"})
	r.a.Answer(harness.Reject, harness.AllowOnce)
	turn := r.editDelegate("ask", []scripted.Step{scripted.Patch(editSwap("delegated", "a", "no")), scripted.Patch(editSwap("delegated", "a", "yes"))})
	r.wantText("delegated", "yes\r\n")
	r.wantDiff(r.lastEdit(turn), "delegated", "a\r\n", "yes\r\n")
	if questions := turn.Questions(); len(questions) != 2 {
		r.Errorf("got %d questions, want 2", len(questions))
	}
}
