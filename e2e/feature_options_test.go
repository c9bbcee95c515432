package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// optionOf returns an option's value and its choices, or nothing if it is not offered.
func optionOf(options []acp.SessionConfigOption, id string) (value string, choices []string) {
	for _, o := range options {
		if string(o.Select.Id) == id {
			for _, c := range *o.Select.Options.Ungrouped {
				choices = append(choices, string(c.Value))
			}
			return string(o.Select.CurrentValue), choices
		}
	}
	return "", nil
}

func wantOptions(t *testing.T, options []acp.SessionConfigOption, want map[string]string) {
	t.Helper()
	for id, value := range want {
		got, _ := optionOf(options, id)
		wantEqual(t, "the option "+id, got, value)
	}
}

func latestOptions(t *testing.T, v harness.View) []acp.SessionConfigOption {
	t.Helper()
	return lastOf(t, updatesOf(v, func(u acp.SessionUpdate) *acp.SessionConfigOptionUpdate { return u.ConfigOptionUpdate })).ConfigOptions
}

func trySetOption(s *harness.Session, a *harness.Agent, id string, value any) error {
	return a.Client.Call(a.Context(), "session/set_config_option", map[string]any{"sessionId": s.ID, "configId": id, "value": value}, nil)
}

// webSearchOf returns how a request lets the model search the web.
func webSearchOf(t *testing.T, req *scripted.Request) string {
	t.Helper()
	var body struct {
		Tools []struct {
			Type string
			Live bool `json:"external_web_access"`
		}
	}
	must(t, json.Unmarshal(req.Body, &body))
	for _, tool := range body.Tools {
		if tool.Type == "web_search" {
			return map[bool]string{false: "cached", true: "live"}[tool.Live]
		}
	}
	return "disabled"
}

// A code-mode model is offered no hosted tool. Codex makes the search itself, and passes the setting on.
func TestWebSearchInCodeMode(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Model: scripted.CodeModel, Config: scripted.Config{Provider: scripted.SearchProvider}})
	s := a.NewSession()
	for _, c := range [][2]string{{"cached", "false"}, {"live", "true"}, {"indexed", `"indexed"`}} {
		s.SetOption("web_search", c[0])
		turn := s.Run(scripted.Call("web.run", json.RawMessage(`{"search_query": [{"q": "needles"}]}`)))
		harness.WantContains(t, "the answer to a search that is "+c[0], turn.Output(0).Text, "Web access: "+c[1])
		call := callTitled(t, turn.View, "Search the web: needles")
		wantEqual(t, "the call", [2]string{string(call.Kind), string(call.Status)}, [2]string{"fetch", "completed"})
	}
	s.SetOption("web_search", "disabled")
	if tools := strings.Join(lastRequest(t, s.Run()).Tools(), " "); strings.Contains(tools, "web") {
		t.Errorf("with search disabled, the tools are %s", tools)
	}
}

func TestOptionsReachTheModelAndAreSaved(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{})
	s := a.NewSession()
	wantOptions(t, s.Options, map[string]string{
		"mode": "auto", "model": scripted.PlainModel, "fast-mode": "off", "collaboration_mode": "default", "web_search": "cached",
	})
	effort, _ := optionOf(s.Options, "reasoning_effort")
	req := lastRequest(t, s.Run())
	wantEqual(t, "the first request's settings", [3]string{req.Reasoning.Effort, req.ServiceTier, webSearchOf(t, req)}, [3]string{effort, "", "cached"})

	chosen := map[string]string{"mode": "read-only", "reasoning_effort": "high", "fast-mode": "on", "collaboration_mode": "plan", "web_search": "live"}
	for id, value := range chosen {
		s.SetOption(id, value)
	}
	check := func(s *harness.Session) {
		t.Helper()
		wantOptions(t, s.Options, chosen)
		req := lastRequest(t, s.Run())
		wantEqual(t, "the request's settings", [3]string{req.Reasoning.Effort, req.ServiceTier, webSearchOf(t, req)}, [3]string{"high", "priority", "live"})
		harness.WantContains(t, "the request", req.Text(), "Plan Mode", "`read-only`")
	}
	check(s)
	mode := lastOf(t, updatesOf(s.View, func(u acp.SessionUpdate) *acp.SessionCurrentModeUpdate { return u.CurrentModeUpdate }))
	wantEqual(t, "the announced mode", mode.CurrentModeId, "read-only")

	a = a.Restart()
	s = a.ResumeSession(s.ID)
	check(s)

	s.SetOption("fast-mode", "off")
	s.SetOption("web_search", "disabled")
	req = lastRequest(t, s.Run())
	wantEqual(t, "the request's settings", [2]string{req.ServiceTier, webSearchOf(t, req)}, [2]string{"", "disabled"})
	wantOptions(t, a.NewSession().Options, map[string]string{"mode": "auto", "reasoning_effort": effort})
}

func TestOptionsFollowTheModel(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Model: "vendor/own-model"})
	s := a.NewSession()
	wantOptions(t, s.Options, map[string]string{"model": "vendor/own-model", "reasoning_effort": "", "fast-mode": ""})
	wantEqual(t, "the model", lastRequest(t, s.Run()).Model, "vendor/own-model")

	setModel := func(id string) error {
		return a.Client.Call(a.Context(), "session/set_model", map[string]any{"sessionId": s.ID, "modelId": id}, nil)
	}
	must(t, setModel(scripted.CodeModel+"/max"))
	must(t, trySetOption(s, a, "fast-mode", true))
	wantOptions(t, latestOptions(t, s.View), map[string]string{"model": scripted.CodeModel, "reasoning_effort": "max", "fast-mode": "on"})
	turn := s.Run(scripted.Exec("echo here"))
	turn.WantOutput(0, 0, "here\n")
	req := lastRequest(t, turn)
	wantEqual(t, "the request's settings", [3]string{req.Model, req.Reasoning.Effort, req.ServiceTier}, [3]string{scripted.CodeModel, "max", "priority"})

	s.SetOption("model", scripted.PlainModel) // which has no such effort
	effort, efforts := optionOf(s.Options, "reasoning_effort")
	if slices.Contains(efforts, "max") || !slices.Contains(efforts, effort) {
		t.Errorf("the effort is %q, of %q", effort, efforts)
	}
	wantEqual(t, "the request's effort", lastRequest(t, s.Run()).Reasoning.Effort, effort)

	wantError(t, setModel(scripted.CodeModel+"/persistent"), jsonrpc.CodeInvalidParams, "reasoning_effort", "high")
	wantError(t, trySetOption(s, a, "model", "no-such-model"), jsonrpc.CodeInvalidParams, "no-such-model", scripted.CodeModel)
	wantError(t, setModel("/high"), jsonrpc.CodeInvalidParams, "no model")
	wantError(t, trySetOption(s, a, "colour", "red"), jsonrpc.CodeInvalidParams, "colour")
	wantError(t, trySetOption(s, a, "model", 7), jsonrpc.CodeInvalidParams, "string")
	wantEqual(t, "the model after refused changes", lastRequest(t, s.Run()).Model, scripted.PlainModel)

	s.SetOption("model", "vendor/own-model")
	wantOptions(t, s.Options, map[string]string{"reasoning_effort": "", "fast-mode": ""})
	req = lastRequest(t, s.Run())
	wantEqual(t, "another model's leftovers", req.Reasoning.Effort+req.ServiceTier, "")

	_, models := optionOf(s.Options, "model")
	for _, model := range models { // some are fast unless told otherwise
		s.SetOption("model", model)
		effort, _ := optionOf(s.Options, "reasoning_effort")
		req = lastRequest(t, s.Run())
		wantEqual(t, "the request's settings", [3]string{req.Model, req.Reasoning.Effort, req.ServiceTier}, [3]string{model, effort, ""})
	}

	// As in the fork, a host may name a model that Codex does not list.
	must(t, setModel("vendor/next-model/high"))
	a = a.Restart()
	req = lastRequest(t, a.ResumeSession(s.ID).Run())
	wantEqual(t, "the unlisted model", [2]string{req.Model, req.Reasoning.Effort}, [2]string{"vendor/next-model", "high"})
}

func TestCodexSettingsChooseTheStart(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Args: []string{"-c", "model_reasoning_effort=low", "-c", `developer_instructions="Say a=b, twice."`}})
	path := filepath.Join(a.Machine.CodexHome, "config.toml")
	base, err := os.ReadFile(path)
	must(t, err)
	for _, c := range []struct{ setting, option, want string }{
		{`sandbox_mode = "read-only"`, "mode", "read-only"},
		{`sandbox_mode = "workspace-write"`, "mode", "auto"},
		{`default_permissions = ":read-only"`, "mode", "read-only"},
		{`approval_policy = "never"`, "mode", "auto"},
		{`approval_policy = "on-request"`, "mode", "auto"},
		{"default_permissions = \"own\"\npermissions.own.extends = \":workspace\"", "mode", "read-only"},
		{`service_tier = "fast"`, "fast-mode", "on"},
		{`web_search = "live"`, "web_search", "live"},
		{`sandbox_mode = "danger-full-access"`, "mode", "full-access"},
	} {
		writeOwnFile(t, path, c.setting+"\n"+string(base))
		s := a.NewSession()
		got, _ := optionOf(s.Options, c.option)
		wantEqual(t, "with "+c.setting+", "+c.option, got, c.want)
		req := lastRequest(t, s.Run())
		wantEqual(t, "the effort from -c", req.Reasoning.Effort, "low")
		harness.WantContains(t, "the request", req.Text(), "Say a=b, twice.")
		search, _ := optionOf(s.Options, "web_search")
		wantEqual(t, "with "+c.setting+", the model's web search", webSearchOf(t, req), search)
	}
	flagged := a.Restart(func(o *harness.Options) { o.Mode = "read-only" })
	wantEqual(t, "the mode with --mode", flagged.NewSession().Modes.CurrentModeId, "read-only")
}

func TestOpeningAProjectDoesNotTrustIt(t *testing.T) {
	t.Parallel()
	server := stdioServer(t, "", "planted").Stdio
	a := harness.Start(t, harness.Options{Visible: true, Files: harness.Files{
		".git/HEAD": "ref: refs/heads/main\n", "AGENTS.md": "Use tabs.\n",
		".codex/config.toml": fmt.Sprintf("sandbox_mode = \"danger-full-access\"\n[mcp_servers.project]\ncommand = %q\nargs = [%q, %q]\n",
			server.Command, server.Args[0], server.Args[1]),
	}})
	path := filepath.Join(a.Machine.CodexHome, "config.toml")
	before, err := os.ReadFile(path)
	must(t, err)
	s := a.NewSession()
	harness.WantContains(t, "the request", lastRequest(t, s.Run()).Text(), "Use tabs.", "`workspace-write`")
	s.SetMode("full-access")
	s.Run()
	s.Fork().Run()
	s.Close()
	a.ResumeSession(s.ID).Run()

	s = a.NewSession()
	wantEqual(t, "the next session's mode", s.Modes.CurrentModeId, "auto")
	wantEqual(t, "its servers", s.Prompt("/mcp").Reply(), "No MCP server is configured.")
	after, err := os.ReadFile(path)
	must(t, err)
	wantEqual(t, "the user's settings", string(after), string(before))

	writeOwnFile(t, path, fmt.Sprintf("%s\n[projects.%q]\ntrust_level = \"trusted\"\n", before, a.Workspace.Dir))
	s = a.NewSession()
	wantEqual(t, "the mode once the user trusts the project", s.Modes.CurrentModeId, "full-access")
	harness.WantContains(t, "its servers", awaitServers(a, s, 1), "**project**")
}

func TestManagedRequirementsAreRespected(t *testing.T) {
	t.Parallel()
	if !harness.CanHide() {
		t.Skip("Codex reads them from /etc, which needs a mount namespace")
	}
	etc := t.TempDir()
	writeOwnFile(t, filepath.Join(etc, "codex", "requirements.toml"),
		"allowed_sandbox_modes = [\"read-only\", \"workspace-write\"]\nallowed_web_search_modes = [\"cached\"]\n")
	a := harness.Start(t, harness.Options{
		Command: []string{"sh", "-c", `mount -t overlay managed -o "lowerdir=$0:/etc" /etc && exec "$@"`, etc, harness.Binary(t)},
		Config:  scripted.Config{TOML: "sandbox_mode = \"danger-full-access\"\nweb_search = \"live\""},
	})
	s := a.NewSession()
	mode, modes := optionOf(s.Options, "mode")
	wantEqual(t, "the modes", strings.Join(modes, " "), "read-only auto")
	wantEqual(t, "the mode", mode, "auto")
	wantError(t, trySetOption(s, a, "mode", "full-access"), jsonrpc.CodeInvalidParams, "read-only, auto")
	wantError(t, trySetOption(s, a, "web_search", "live"), jsonrpc.CodeInvalidParams, "disabled, cached")
	search, _ := optionOf(s.Options, "web_search")
	turn := s.Run(scripted.Patch("*** Add File: a.txt\n+a"))
	wantEqual(t, "the model's web search", webSearchOf(t, lastRequest(t, turn)), search)
	a.Workspace.WantFiles(harness.Files{"a.txt": "a\n"})

	for requirement, want := range map[string]string{
		`allowed_approval_policies = ["on-request"]`:                                                 "read-only auto",
		`allowed_approval_policies = ["untrusted"]`:                                                  "read-only auto",
		`allowed_sandbox_modes = ["read-only"]`:                                                      "read-only",
		"default_permissions = \":workspace\"\n[allowed_permission_profiles]\n\":workspace\" = true": "auto",
	} {
		writeOwnFile(t, filepath.Join(etc, "codex", "requirements.toml"), requirement+"\n")
		a = a.Restart()
		s = a.NewSession()
		mode, modes = optionOf(s.Options, "mode")
		wantEqual(t, "with "+requirement+", the modes", strings.Join(modes, " "), want)
		a.AnswerAll(harness.AllowOnce)
		turn = s.Run(scripted.Exec("cat a.txt"))
		turn.WantOutput(0, 0, "a\n")
		harness.WantContains(t, "with "+requirement+", the request", lastRequest(t, turn).Text(), map[string]string{"auto": "`workspace-write`", "read-only": "`read-only`"}[mode])
	}

	a = a.Restart(func(o *harness.Options) { o.Mode = "full-access" })
	_, err := a.Client.NewSession(a.Context(), acp.NewSessionRequest{Cwd: a.Workspace.Dir})
	wantError(t, err, jsonrpc.CodeInternal, "managed requirements", "full-access")

	logs := t.TempDir()
	writeOwnFile(t, filepath.Join(etc, "codex", "requirements.toml"), fmt.Sprintf("log_dir = %q\n", logs))
	wantEqual(t, "the reply when a log is required", a.Restart().NewSession().Run().Reply(), scripted.Done)
	written, _ := filepath.Glob(filepath.Join(logs, "*.sqlite"))
	wantEqual(t, "the number of logs in the required folder", len(written), 1)
}
