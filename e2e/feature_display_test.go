package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestWhatTheUserSees(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, opts harness.Options) {
		png, _ := base64.StdEncoding.DecodeString(onePixel)
		opts.Files = harness.Files{"src/a.txt": "needle\n", "dot.png": string(png)}
		a := harness.Start(t, opts)
		s := a.NewSession()

		// Each piece is shown while the model is still at work, and nothing else is.
		gate := scripted.NewGate()
		turn := s.Send("Find the needle.\nIt is small.", scripted.Together(scripted.Reasoning("Let me ", "think."), scripted.Text("One, ", "two."), gate.Then()))
		a.Await("the stream", func() bool { return turn.Reply() == "One, two." })
		gate.Open()
		wantEqual(t, "the thoughts", turn.Finish().Thoughts(), "Let me think.")
		wantEqual(t, "the number of their chunks", len(updatesOf(turn.View, func(u acp.SessionUpdate) *acp.SessionUpdateAgentThoughtChunk { return u.AgentThoughtChunk })), 2)
		harness.WantContains(t, "the title", sessionTitle(t, s.View), "Find the needle.")

		turn = s.Run(
			scripted.Call("update_plan", json.RawMessage(`{"plan": [{"step": "Look", "status": "completed"}, {"step": "Mend", "status": "in_progress"}, {"step": "Test", "status": "pending"}]}`)),
			scripted.Exec("cat a.txt", scripted.Workdir(a.Workspace.Path("src"))),
			scripted.Exec("grep -rn needle src"),
			scripted.Exec("ls src"),
			scripted.Call("read_file", map[string]any{"file_path": "dot.txt"}),
			scripted.ViewImage(a.Workspace.Path("dot.png")),
			scripted.Together(
				scripted.Raw(`{"type": "web_search_call", "id": "ws1", "status": "completed", "action": {"type": "search", "query": "needles"}}`),
				scripted.Raw(`{"type": "web_search_call", "id": "ws2", "status": "completed", "action": {"type": "open_page", "url": "https://example.com/"}}`),
				scripted.Patch("*** Update File: src/a.txt\n@@\n-needle\n+thread"),
			),
		)
		listed := func(v harness.View) (got []string) {
			for _, c := range v.ToolCalls() {
				line := fmt.Sprint(c.Kind, " ", c.Status, " ", c.Title)
				for _, l := range c.Locations {
					line += " @" + strings.Replace(l.Path, a.Workspace.Dir, "$PWD", 1)
				}
				got = append(got, line)
			}
			return got
		}
		live := strings.Join(listed(turn.View), "\n")
		wantEqual(t, "the tool calls", live, `read completed Read src/a.txt @$PWD/src/a.txt
search completed Search for needle in src
search completed List src
read failed Read dot.txt @$PWD/dot.txt
read completed View dot.png @$PWD/dot.png
fetch completed Search the web: needles
fetch completed Open https://example.com/
edit completed Edit src/a.txt @$PWD/src/a.txt`)
		wantEqual(t, "the number of images that the model got", len(lastRequest(t, turn).Images()), 1)
		var got []string
		for _, e := range lastOf(t, updatesOf(turn.View, func(u acp.SessionUpdate) *acp.SessionUpdatePlan { return u.Plan })).Entries {
			got = append(got, e.Content+" "+string(e.Status))
		}
		wantEqual(t, "the plan", strings.Join(got, ", "), "Look completed, Mend in_progress, Test pending")
		wantEqual(t, "all that was said", s.Reply(), "One, two."+scripted.Done)

		turn = s.Run(scripted.Together(
			scripted.Header("x-codex-primary-used-percent", "12"), scripted.Header("x-codex-primary-window-minutes", "300"),
			scripted.Header("x-codex-primary-reset-at", "1900000000"),
			scripted.Usage(scripted.Tokens{Input: 1000, Cached: 400, Output: 50, Reasoning: 20}), scripted.Text("Counted."),
		))
		usage := lastOf(t, updatesOf(turn.View, func(u acp.SessionUpdate) *acp.SessionUsageUpdate { return u.UsageUpdate }))
		if usage.Used != 1050 || usage.Size < 100_000 {
			t.Errorf("the usage is %+v", usage)
		}
		meta := lastOf(t, updatesOf(turn.View, func(u acp.SessionUpdate) *acp.SessionUpdateAgentMessageChunk { return u.AgentMessageChunk })).Meta
		harness.WantContains(t, "token_usage", string(meta["token_usage"]), `"total_token_usage":`, `"model_context_window":`,
			`"last_token_usage":{"input_tokens":1000,"cached_input_tokens":400,"output_tokens":50,"reasoning_output_tokens":20,"total_tokens":1050}`)
		harness.WantContains(t, "rate_limits", string(meta["rate_limits"]), `"primary":{"used_percent":12,"window_minutes":300,"resets_at":1900000000}`)
		harness.WantContains(t, "/status", s.Prompt("/status").Reply(), "1050 of", "12% used")

		said := s.Reply()
		s.Close()
		s = a.LoadSession(s.ID)
		wantEqual(t, "the replayed calls", strings.Join(listed(s.View), "\n"), live)
		wantEqual(t, "the replayed words", s.Thoughts()+s.Reply(), "Let me think."+said)
	})
}

func TestAClientWithNoticesGetsNoneInTheReply(t *testing.T) {
	t.Parallel()
	editor := harness.Acpx
	must(t, json.Unmarshal([]byte(`{"session": {"notices": {}}}`), &editor.Capabilities))
	a := harness.Start(t, harness.Options{Editor: editor, Config: scripted.Config{Retries: 1}})
	wantEqual(t, "the reply", a.NewSession().Run(scripted.Disconnect(), scripted.Text("Back.")).Reply(), "Back.")
	harness.WantContains(t, "the updates", strings.Join(a.Lines(), ""), `"sessionUpdate":"notice","severity":"warning","title":"Reconnecting`)
}

func TestSubagentsAreShown(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Model: scripted.CodeModel, Files: harness.Files{"a.txt": "far\n"}})
	scout := a.Model.Script("Scout ahead.", scripted.Patch("*** Add File: b.txt\n+b"), scripted.Exec("cat a.txt"), scripted.Text("For the parent alone."))
	turn := a.NewSession().Run(scripted.Spawn("scout", "Scout ahead."), scripted.WaitAgent(), scripted.Text("Scouted."))
	wantEqual(t, "what the subagent read", lastOf(t, scout.Outputs()).Text, "far\n")
	wantEqual(t, "what it wrote, unasked in auto", a.Workspace.Read("b.txt"), "b\n")
	wantEqual(t, "the reply", turn.Reply(), "Scouted.")
	for _, title := range []string{"Subagent scout started", "Wait for subagents", "Read a.txt"} {
		wantEqual(t, "the status of "+title, callTitled(t, turn.View, title).Status, acp.ToolCallStatusCompleted)
	}
}

var askColour = scripted.Call("request_user_input", json.RawMessage(`{"questions": [{"id": "colour", "header": "Colour", "question": "Which colour?",
	"options": [{"label": "Red", "description": "Warm"}, {"label": "Blue", "description": "Cool"}]}]}`))

var askSize = scripted.Call("request_user_input_async", json.RawMessage(`{"questions": [{"title": "Which size?", "options": ["Small", "Large"]}]}`))

func TestCodexAsksInAForm(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Editor: harness.Zed})
	s := a.NewSession()
	s.SetOption("collaboration_mode", "plan")
	a.AnswerForm(harness.Filled(map[string]string{"colour": "Blue"}))
	a.AnswerForm(harness.Filled(map[string]string{"colour_other": "Teal"}))
	a.AnswerForm(harness.Declined())
	turn := s.Run(askColour, askColour, askColour)
	wantEqual(t, "the number of forms", len(turn.Calls(harness.Elicitation, "Which colour?", "Warm")), 3)
	for i, want := range []string{`["Blue"]`, `["Teal"]`, `{"answers":{}}`} {
		harness.WantContains(t, "the answer", turn.Output(i).Text, want)
	}

	hold := a.Hold(harness.On(harness.Elicitation))
	a.AnswerForm(harness.Declined())
	turn = s.Start(askColour)
	hold.Await()
	s.Cancel()
	turn.WaitFor(acp.StopReasonCancelled)
	hold.Release()
	a.Await("the form to be closed", func() bool { return lastOf(t, s.Calls(harness.Elicitation)).Result != nil })

	// The model goes on working while this kind of question is open.
	s.SetOption("collaboration_mode", "default")
	s.SetOption("model", scripted.CodeModel)
	hold = a.Hold(harness.On(harness.Elicitation, "Which size?", "Large"))
	a.AnswerForm(harness.Filled(map[string]string{"1": "Large"}))
	harness.WantContains(t, "the reply", s.Run(askSize).Reply(), "Which size?")
	hold.Await()
	hold.Release()
	a.Await("the answer to reach the model", func() bool {
		return slices.Contains(lastOf(t, a.Model.Requests()).Prompts(), "> Which size?\n\nLarge")
	})
	harness.WantContains(t, "the answer as it is shown", s.UserText(), "Large")
}

func TestCodexAsksAClientWithoutForms(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Model: scripted.CodeModel, Editor: harness.Acpx})
	s := a.NewSession()
	reply := s.Run(askSize).Reply()
	wantEqual(t, "how often the question and a choice are shown", [2]int{strings.Count(reply, "Which size?"), strings.Count(reply, "Large")}, [2]int{1, 1})
	s.SetOption("model", scripted.PlainModel) // newer ones never wait for an answer
	s.SetOption("collaboration_mode", "plan")
	a.Answer(harness.AllowOnce, harness.Reject)
	turn := s.Run(askColour, askColour)
	asked := lastOf(t, turn.Questions())
	wantEqual(t, "the question", asked.Title+asked.Options[0].Name+asked.Options[1].Name, "Which colour?RedBlue")
	harness.WantContains(t, "the answer", turn.Output(0).Text, `["Red"]`)
	harness.WantContains(t, "the answer", turn.Output(1).Text, `{"answers":{}}`)
}

func TestFailuresGiveTheirOwnReason(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Config: scripted.Config{Retries: 1, TOML: "features.request_permissions_tool = true\nsuppress_unstable_features_warning = true"}})
	s := a.NewSession()
	fails := func(step scripted.Step) error {
		_, err := s.Start(slices.Repeat([]scripted.Step{step}, 8)...).Wait()
		return err
	}
	wantError(t, fails(scripted.HTTPError(429, "usage_limit_reached", "No more.")), jsonrpc.CodeInternal, "usage limit")
	wantError(t, fails(scripted.StreamError("insufficient_quota", "No more.")), jsonrpc.CodeInternal, "Quota")
	wantError(t, fails(scripted.Disconnect()), jsonrpc.CodeInternal, "disconnected")
	wantError(t, fails(scripted.HTTPError(401, "invalid_api_key", "Wrong key.")), -32000, "Wrong key.")
	harness.WantContains(t, "the reply", s.Run(scripted.Disconnect(), scripted.Text("Back.")).Reply(), "Reconnecting", "1/1", "Back.")

	turn := s.Start(scripted.StreamError("cyber_policy", "Not that.")).WaitFor(acp.StopReasonRefusal)
	harness.WantContains(t, "the reply", turn.Reply(), "Not that.")

	// The agent does not serve this request, and the turn goes on with nothing granted.
	turn = s.Run(scripted.Call("request_permissions", json.RawMessage(`{"permissions": {"network": {"enabled": true}}}`)))
	harness.WantContains(t, "the grant", turn.Output(0).Text, `"network":null`)

	s.Start(scripted.StreamError("context_length_exceeded", "Too long.")).WaitFor(acp.StopReasonMaxTokens)
}

func TestAnUnreachableProviderIsReported(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Config: scripted.Config{Retries: 1}})
	s := a.NewSession()
	must(t, a.Model.Close())
	turn := s.Start()
	a.Await("a retry", func() bool { return strings.Contains(turn.Reply(), "Reconnecting") })
	harness.WantContains(t, "the reply", turn.Reply(), "Connection failed")
	s.Cancel() // Codex would wait for the network
	turn.WaitFor(acp.StopReasonCancelled)
}
