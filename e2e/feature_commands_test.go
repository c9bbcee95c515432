package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

const reviewFindings = `{"findings": [{"title": "[P1] Subtracts", "body": "It should add.", "confidence_score": 0.9, "priority": 1,
	"code_location": {"absolute_file_path": "/p/sum.sh", "line_range": {"start": 2, "end": 2}}}],
	"overall_correctness": "patch is incorrect", "overall_explanation": "The sum is wrong.", "overall_confidence_score": 0.9}`

func TestReviewsLookAtTheClientsRepository(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, opts harness.Options) {
		opts.Files, opts.Mode = harness.Files{"a.txt": "old\n"}, "full-access"
		a := harness.Start(t, opts)
		a.Workspace.Sh("git init -q && git add . && git -c user.name=n -c user.email=n@example.com commit -qm first && echo new >a.txt")
		s := a.NewSession()
		for _, c := range [][2]string{
			{"/review", "untracked"},
			{"/review mind the locks", "mind the locks"},
			{"/review-branch main", "git merge-base HEAD main"},
			{"/review-commit HEAD~1", "HEAD~1"},
		} {
			turn := s.Prompt(c[0], scripted.Exec("git --no-pager diff --no-color"), scripted.Text(reviewFindings))
			harness.WantContains(t, "the reviewer's task", strings.Join(lastRequest(t, turn).Prompts(), "\n"), c[1])
			harness.WantContains(t, "the diff", turn.Output(0).Text, "+new")
			if reply := turn.Reply(); strings.Count(reply, "It should add.") != 1 || strings.Contains(reply, "confidence_score") {
				t.Errorf("%s: want the finding once, as prose: %q", c[0], reply)
			}
			wantEqual(t, "the diff's call", callTitled(t, turn.View, "git --no-pager diff --no-color").Status, acp.ToolCallStatusCompleted)
		}
		harness.WantContains(t, "the next request", lastRequest(t, s.Run()).Text(), "It should add.")
		harness.WantContains(t, "the reply", s.Prompt("/review-branch").Reply(), "/review-branch main")
		harness.WantContains(t, "the reply", s.Prompt("/review-commit --all").Reply(), "/review-commit HEAD")

		if !opts.Visible { // a review obeys the mode too
			s.SetMode("read-only")
			a.Answer(harness.Reject)
			wantEqual(t, "the number of questions", len(s.Prompt("/review", scripted.Exec("rm a.txt"), scripted.Text(reviewFindings)).Questions()), 1)
			wantEqual(t, "a.txt", a.Workspace.Read("a.txt"), "new\n")
		}

		gate := scripted.NewGate()
		turn := s.Send("/review", gate.Then())
		harness.AwaitClosed(t, "the review to begin", gate.Reached())
		s.Cancel()
		turn.WaitFor(acp.StopReasonCancelled)
		wantEqual(t, "the reply after a cancelled review", s.Run(scripted.Text("Still here.")).Reply(), "Still here.")
	})
}

func TestSlashCommands(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, opts harness.Options) {
		opts.Files = harness.Files{".agents/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidy up\n---\nSweep the floor.\n"}
		a := harness.Start(t, opts)
		s := a.NewSession()
		a.Await("the commands", func() bool {
			names := commandNames(s.View)
			return !slices.ContainsFunc(strings.Fields("review review-branch review-commit init compact logout plan status mcp skills goal rename $tidy"),
				func(name string) bool { return !slices.Contains(names, name) })
		})

		where := "client's terminals, with no sandbox"
		if opts.Visible {
			where = "agent's machine (--native-shell), confined"
		}
		harness.WantContains(t, "/status", s.Prompt("/status").Reply(), where, a.Workspace.Dir, "auto", string(s.ID))
		harness.WantContains(t, "/skills", s.Prompt("/skills").Reply(), "`$tidy`: Tidy up")
		harness.WantContains(t, "/mcp", s.Prompt("/mcp").Reply(), "No MCP server")
		harness.WantContains(t, "/goal", s.Prompt("/goal").Reply(), "no goal")
		wantEqual(t, "the number of requests to the model", len(a.Model.Requests()), 0)

		turn := s.Prompt("/init in French", scripted.Patch("*** Add File: AGENTS.md\n+Bonjour"))
		harness.WantContains(t, "the request", lastRequest(t, turn).Text(), "Write an AGENTS.md", "in French")
		wantEqual(t, "AGENTS.md", a.Workspace.Read("AGENTS.md"), "Bonjour\n")
		harness.WantContains(t, "the request", lastRequest(t, s.Prompt("/$tidy the hall")).Text(), "Sweep the floor.", "$tidy the hall")
		harness.WantContains(t, "the request", lastRequest(t, s.Prompt("/etc/hosts is what?")).Text(), "/etc/hosts is what?")

		s.Run(scripted.Text("A long answer."))
		turn = s.Prompt("/compact", scripted.Text("The gist."))
		wantEqual(t, "the compaction", callTitled(t, turn.View, "Compact the conversation").Status, acp.ToolCallStatusCompleted)
		turn = s.Run(scripted.Exec("cat AGENTS.md"))
		turn.WantOutput(0, 0, "Bonjour\n")
		if text := lastRequest(t, turn).Text(); !strings.Contains(text, "The gist.") || strings.Contains(text, "A long answer.") {
			t.Error("the summary should stand in for the conversation")
		}

		wantEqual(t, "the title", sessionTitle(t, s.Prompt("/rename Mend the parser").View), "Mend the parser")
		list, err := a.Client.ListSessions(a.Context(), acp.ListSessionsRequest{})
		must(t, err)
		wantEqual(t, "the listed title", *lastOf(t, list.Sessions).Title, "Mend the parser")
		s.SetMode("full-access")
		harness.WantContains(t, "/status", s.Prompt("/status").Reply(), "not confined", "Tokens")
	})
}

func TestCommandsWithAClientThatOffersNothing(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Editor: harness.CoCalc})
	s := a.NewSession(withServers(stdioServer(t, "tools", "working")))
	harness.WantContains(t, "/status", s.Prompt("/status").Reply(), "cannot run")
	harness.WantContains(t, "/skills", s.Prompt("/skills").Reply(), "`$skill-creator`")
	s.Prompt("/compact")
	awaitServers(a, s, 1)
	harness.WantContains(t, "the server's answer", s.Run(scripted.Call("mcp__tools.who", struct{}{})).Output(0).Text, "working")
}

func commandNames(v harness.View) (names []string) {
	for _, u := range v.Updates() {
		if u.AvailableCommandsUpdate != nil {
			names = nil
			for _, c := range u.AvailableCommandsUpdate.AvailableCommands {
				names = append(names, c.Name)
			}
		}
	}
	return names
}

func TestAGoalRunsUntilItIsMet(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		s := harness.Start(t, harness.Options{Model: model}).NewSession()
		gate := scripted.NewGate()
		turn := s.Send("/goal Paint the fence", scripted.Exec("echo paint"), scripted.Text("One coat."), gate.Then())
		harness.AwaitClosed(t, "the goal's second turn", gate.Reached())
		s.Cancel()
		turn.WaitFor(acp.StopReasonCancelled)
		harness.WantContains(t, "the request", lastRequest(t, turn).Text(), "Paint the fence")
		turn.WantOutput(0, 0, "paint\n")
		harness.WantContains(t, "/goal", s.Prompt("/goal").Reply(), "paused", "Paint the fence")
		harness.WantContains(t, "the title", sessionTitle(t, s.View), "Paint the fence")

		complete := scripted.Func(func(r *scripted.Request) scripted.Step {
			tool := map[bool]string{true: "update_goal", false: "goals.update_goal"}[slices.Contains(r.Tools(), "update_goal")] // by Codex's version
			return scripted.Call(tool, map[string]string{"status": "complete"})
		})
		turn = s.Prompt("/goal resume", scripted.Text("Two coats. "), complete, scripted.Text("Painted."))
		harness.WantContains(t, "the reply", turn.Reply(), "Two coats.", "Painted.")
		harness.WantContains(t, "/goal", s.Prompt("/goal").Reply(), "complete")
		s.Prompt("/goal clear")
		harness.WantContains(t, "/goal", s.Prompt("/goal").Reply(), "no goal")
	})
}

func TestAProposedPlanCanBeCarriedOut(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		a := harness.Start(t, harness.Options{Model: model})
		s := a.NewSession()
		propose := scripted.Text("Here it is.\n<proposed_plan>\n", "1. Add a.txt\n", "</proposed_plan>\n")
		a.Answer(harness.Reject, harness.AllowOnce)

		turn := s.Prompt("/plan a new file", propose)
		harness.WantContains(t, "the request", lastRequest(t, turn).Text(), "Plan Mode", "a new file")
		wantEqual(t, "how often the plan is shown", strings.Count(turn.Reply(), "1. Add a.txt"), 1)
		wantEqual(t, "the question", lastOf(t, turn.Questions()).Title, "Implement this plan?")
		wantOptions(t, latestOptions(t, s.View), map[string]string{"collaboration_mode": "plan"})

		s.Run(propose, scripted.Patch("*** Add File: a.txt\n+a"))
		a.Workspace.WantFiles(harness.Files{"a.txt": "a\n"})
		wantOptions(t, latestOptions(t, s.View), map[string]string{"collaboration_mode": "default"})
		wantEqual(t, "the replies", s.Prompt("/plan").Reply()+s.Prompt("/plan").Reply(), "Plan mode is on.Plan mode is off.")
	})
}

func TestCustomPrompts(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Editor: harness.Zed})
	for name, text := range map[string]string{
		"greet.md":  "\ufeff---\r\ndescription: Greet someone\r\nargument-hint: WHO=name\r\n---\r\nGreet $WHO.\r\n",
		"pair.md":   "Compare $2 with $1, for $$5.",
		"status.md": "Never sent.",
		"broken.md": "---\ndescription: no end\n",
	} {
		writeOwnFile(t, filepath.Join(a.Machine.CodexHome, "prompts", name), text)
	}
	s := a.NewSession()
	a.Await("the prompts to be offered", func() bool { return slices.Contains(commandNames(s.View), "greet") })
	sent := func(prompt string) string { return lastOf(t, lastRequest(t, s.Prompt(prompt)).Prompts()) }
	wantEqual(t, "the prompt", sent(`/greet WHO="the whole team"`), "Greet the whole team.")
	wantEqual(t, "the prompt", sent(`/pair 'a b' c`), "Compare c with a b, for $$5.")
	wantEqual(t, "the prompt", sent(`/prompts:pair a b`), "Compare b with a, for $$5.")
	for prompt, reply := range map[string]string{"/greet": "WHO=value", "/broken": "closing", "/status": "Mode"} {
		turn := s.Prompt(prompt)
		harness.WantContains(t, "the reply to "+prompt, turn.Reply(), reply)
		wantEqual(t, "the number of requests for "+prompt, len(turn.Requests()), 0)
	}
}

func TestWhatAPromptMayHold(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, opts harness.Options) {
		opts.Files = harness.Files{"my notes#1.txt": "remember\n"}
		opts.Config.TOML = `developer_instructions = "The user's own."`
		a := harness.Start(t, opts)
		notes, other := a.Workspace.Path("my notes#1.txt"), a.Workspace.Outside
		s := a.NewSession(func(r *acp.NewSessionRequest) {
			r.AdditionalDirectories = []string{other}
			r.SystemPrompt = &acp.SystemPrompt{Mode: "append", Content: []acp.ContentBlock{acp.TextBlock("Speak like a pirate.")}}
		})
		uri := (&url.URL{Scheme: "file", Path: notes}).String()
		var embedded []acp.ContentBlock
		must(t, json.Unmarshal(fmt.Appendf(nil, `[
			{"type": "resource", "resource": {"uri": %q, "text": "selected lines"}},
			{"type": "resource", "resource": {"uri": "file:///dot.png", "mimeType": "image/png", "blob": %q}},
			{"type": "resource", "resource": {"uri": "file:///a.csv", "mimeType": "text/csv", "blob": %q}}
		]`, uri+"#L3:4", onePixel, base64.StdEncoding.EncodeToString([]byte("x,y\n1,2\n"))), &embedded))
		turn := s.SendBlocks(
			append([]acp.ContentBlock{acp.TextBlock("Look."), acp.ImageBlock(onePixel, "image/png"), acp.ResourceLinkBlock("notes", uri)}, embedded...),
			scripted.ReadFile(notes), scripted.Patch("*** Add File: "+other+"/b.txt\n+b"),
		).Finish()
		req := turn.Requests()[0]
		harness.WantContains(t, "the prompt", lastOf(t, req.Prompts()), "[@notes]("+notes+")", notes+"#L3:4", "selected lines", "x,y\n1,2")
		harness.WantContains(t, "the request", req.Text(), "Speak like a pirate.", "The user's own.", other)
		wantEqual(t, "the number of images", len(req.Images()), 2)
		harness.WantContains(t, "the mentioned file", turn.Output(0).Text, "remember")
		wantEqual(t, "the file in the other folder", a.Workspace.Read(other+"/b.txt"), "b\n")

		_, err := s.SendBlocks([]acp.ContentBlock{acp.AudioBlock("AAAA", "audio/wav")}).Wait()
		wantError(t, err, jsonrpc.CodeInvalidParams, "text, images and resources")
		_, err = s.Send(strings.Repeat("long ", 300_000)).Wait()
		wantError(t, err, jsonrpc.CodeInternal, "maximum length of 1048576")
		harness.WantContains(t, "the request after a damaged image", lastRequest(t, s.SendBlocks([]acp.ContentBlock{
			acp.TextBlock("And this?"), acp.ImageBlock("AAAA", "image/png"),
		}).Finish()).Text(), "And this?")
	})
}

func TestSteeringAndWaitingPrompts(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		a := harness.Start(t, harness.Options{Model: model})
		wantEqual(t, "the advertisement", string(a.Info.Meta["steering"]), `{"supported":true}`)
		s := a.NewSession()
		steer := func(text string) string {
			result, err := jsonrpc.Invoke[struct{ Outcome string }](a.Context(), a.Client.Conn, "_session/steering",
				acp.PromptRequest{SessionId: s.ID, Prompt: []acp.ContentBlock{acp.TextBlock(text)}})
			must(t, err)
			return result.Outcome
		}
		gate := scripted.NewGate()
		first := s.Send("First.", gate.Then(scripted.Exec("echo one")), scripted.Text("Turned left."))
		harness.AwaitClosed(t, "the first turn", gate.Reached())
		second := s.Send("Second.", scripted.Text("Later."))
		wantEqual(t, "the outcome", steer("Go left."), "injected")
		gate.Open()
		if text := lastRequest(t, first.Finish()).Text(); !strings.Contains(text, "Go left.") || strings.Contains(text, "Second.") {
			t.Error("the first turn should get the steering, and not the second prompt")
		}
		harness.WantContains(t, "the second turn's request", lastRequest(t, second.Finish()).Text(), "Turned left.")

		result, err := jsonrpc.Invoke[struct{ Outcome string }](a.Context(), a.Client.Conn, "_session/steering", acp.PromptRequest{
			SessionId: s.ID, Prompt: []acp.ContentBlock{acp.TextBlock("Stay.")}, Meta: acp.Meta{"steering": []byte(`{"idleBehavior": "promptRequired"}`)},
		})
		must(t, err)
		wantEqual(t, "the outcome for a host that starts its own turns", result.Outcome, "promptRequired")

		a.Model.Script("Go right.", scripted.Text("Turned right."))
		wantEqual(t, "the outcome", steer("Go right."), "startedNewTurn")
		a.Await("the new turn's reply", func() bool { return strings.Contains(s.Reply(), "Turned right.") })
	})
}
