package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	shellquote "github.com/kballard/go-shellquote"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// The task of TestMendAFailingTest, with the real acpx in place of a simulated editor.
func TestMendAFailingTestUnderAcpx(t *testing.T) {
	t.Parallel()
	node := testenv.Program(t, harness.Repo(t, ".cache/node22/bin/node"))
	harness.EachModel(t, func(t *testing.T, model string) {
		const prompt = "Make the test pass."
		w, m := harness.NewWorkspace(t, harness.System), harness.NewMachine(t, scripted.Config{Model: model})
		w.Write("sum.sh", brokenSum)
		w.Write("test.sh", ". ./sum.sh\n"+sumCheck)
		w.Write("TODO", "mend sum\n")
		script := m.Model.Script(prompt,
			scripted.ReadFile("sum.sh"),
			scripted.Exec("sh test.sh", scripted.Yield(30*time.Second)),
			scripted.Patch(mendSum),
			scripted.Exec("sh test.sh", scripted.Yield(30*time.Second)),
			scripted.Text("It passes ", "now."),
		)

		// acpx would start the agent in the project, with the workspace's variables.
		agent := slices.Concat([]string{"sh", "-c", `cd "$0" && exec env -i "$@"`, m.Dir}, m.Env, w.Hide(harness.Binary(t)))
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		defer cancel()
		acpx := exec.CommandContext(ctx, node, harness.Repo(t, "tools/node_modules/.bin/acpx"),
			"--agent", shellquote.Join(agent...), "--approve-all", "--format", "json", "exec", prompt)
		var stderr bytes.Buffer
		acpx.Dir, acpx.Env, acpx.Stderr, acpx.WaitDelay = w.Dir, w.Env, &stderr, time.Minute
		traffic, err := acpx.Output()
		if err != nil {
			t.Fatalf("acpx: %v\n%s\n%s", err, &stderr, traffic)
		}

		w.WantFiles(harness.Files{
			"lib/sum.sh":   mendedSum,
			"test.sh":      ". ./lib/sum.sh\n" + sumCheck,
			"docs/NEWS.md": "sum adds.\n",
		})
		outputs := script.Outputs()
		if len(outputs) != 4 {
			t.Fatalf("the model got %d outputs, want 4: %+v", len(outputs), outputs)
		}
		harness.WantContains(t, "the file that was read", outputs[0].Text, "L2: \techo $(($1 - $2))")
		if failing, passing := outputs[1], outputs[3]; failing.ExitCode != 1 || failing.Text != "FAIL: got -1\n" || passing.ExitCode != 0 || passing.Text != "PASS\n" {
			t.Errorf("the two runs gave %+v and %+v", failing, passing)
		}

		reply, calls := readAcpxTraffic(t, traffic)
		harness.WantContains(t, "the reply", reply, "It passes now.")
		if calls[harness.Question] != 2 || calls[harness.Write] == 0 {
			t.Errorf("want a question for each run, and writes through acpx; got %v", calls)
		}

		// acpx hangs up as soon as the prompt is answered.
		harness.Await(t, "every process to end", func() bool { return len(w.Processes())+len(m.Processes()) == 0 })
		if left, err := os.ReadDir(w.Tmp); len(left) > 0 || err != nil {
			t.Errorf("the workspace's TMPDIR has %v (%v)", left, err)
		}
	})
}

// readAcpxTraffic returns the agent's reply, and how often each method was called.
func readAcpxTraffic(t *testing.T, traffic []byte) (reply string, calls map[string]int) {
	t.Helper()
	calls = map[string]int{}
	for line := range bytes.Lines(traffic) {
		var msg struct {
			Method string
			Params struct {
				Update struct {
					SessionUpdate string
					Content       json.RawMessage
				}
			}
		}
		err := json.Unmarshal(line, &msg)
		var chunk struct{ Text string }
		if msg.Params.Update.SessionUpdate == "agent_message_chunk" {
			err = json.Unmarshal(msg.Params.Update.Content, &chunk)
		}
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		calls[msg.Method]++
		reply += chunk.Text
	}
	return reply, calls
}
