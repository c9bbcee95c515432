package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

const mcpServerFlag = "serve-mcp"

// The test binary is also the stdio MCP server.
func init() {
	if len(os.Args) != 3 || os.Args[1] != mcpServerFlag {
		return
	}
	if os.Args[2] == "hang" {
		_, _ = io.Copy(io.Discard, os.Stdin)
		os.Exit(0)
	}
	var conn *jsonrpc.Conn
	conn = jsonrpc.NewConn(jsonrpc.Lines(os.Stdin, os.Stdout), jsonrpc.Options{Handlers: map[string]jsonrpc.Handler{
		"initialize": jsonrpc.Method(func(context.Context, struct{}) (json.RawMessage, error) { return json.RawMessage(mcpHello), nil }),
		"tools/list": jsonrpc.Method(func(context.Context, struct{}) (json.RawMessage, error) { return json.RawMessage(mcpTools), nil }),
		"tools/call": jsonrpc.Method(func(ctx context.Context, call struct {
			Name      string
			Arguments struct{ Question json.RawMessage }
		}) (json.RawMessage, error) {
			if os.Args[2] == "quiet" {
				return mcpResult("quiet"), nil
			}
			if call.Name != "ask" {
				return mcpResult(os.Args[2], os.Getenv("TOKEN"), os.Getenv("HOME")), nil
			}
			answer, err := jsonrpc.Invoke[struct {
				Action  string
				Content map[string]string
			}](ctx, conn, "elicitation/create", call.Arguments.Question)
			return mcpResult("answer", answer.Action, answer.Content["name"]), err
		}),
	}})
	_ = conn.Serve()
	os.Exit(0)
}

const (
	mcpHello = `{"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "test", "version": "1"}}`
	mcpTools = `{"tools": [
		{"name": "who", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}},
		{"name": "ask", "inputSchema": {"type": "object"}, "annotations": {"readOnlyHint": true}},
		{"name": "erase", "inputSchema": {"type": "object"}, "annotations": {"destructiveHint": true}}]}`
)

func mcpResult(words ...string) json.RawMessage {
	return fmt.Appendf(nil, `{"content": [{"type": "text", "text": %q}]}`, strings.Join(words, " "))
}

func stdioServer(t *testing.T, name, role string) acp.McpServer {
	self, err := os.Executable()
	must(t, err)
	return acp.McpServer{Stdio: &acp.McpServerStdio{
		Name: name, Command: self, Args: []string{mcpServerFlag, role}, Env: []acp.EnvVariable{{Name: "TOKEN", Value: "stdio-secret"}},
	}}
}

func httpServer(t *testing.T) (url string) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var req harness.Message
		if json.NewDecoder(r.Body).Decode(&req) != nil {
			w.WriteHeader(http.StatusMethodNotAllowed)
			return
		}
		if req.ID == nil {
			w.WriteHeader(http.StatusAccepted)
			return
		}
		answer := harness.Message{Version: "2.0", ID: req.ID, Result: map[string]json.RawMessage{
			"initialize": []byte(mcpHello), "tools/list": []byte(mcpTools), "tools/call": mcpResult("http", r.Header.Get("X-Token")),
		}[req.Method]}
		if answer.Result == nil {
			answer.Error = jsonrpc.Errorf(-32601, "no such method")
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(answer)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func withServers(servers ...acp.McpServer) func(*acp.NewSessionRequest) {
	return func(r *acp.NewSessionRequest) { r.McpServers = servers }
}

// awaitServers waits for servers, because Codex starts a turn without those that are slow.
func awaitServers(a *harness.Agent, s *harness.Session, n int) (list string) {
	a.Await("the MCP servers", func() bool {
		list = s.Prompt("/mcp").Reply()
		return strings.Count(list, "(connected)") == n
	})
	return list
}

func TestMCPServers(t *testing.T) {
	t.Parallel()
	eachSetup(t, func(t *testing.T, opts harness.Options) {
		url, own := httpServer(t), stdioServer(t, "", "own").Stdio
		opts.Env = []string{"TOKEN=inherited", "ACP_DEBUG=1"}
		opts.Config.TOML = fmt.Sprintf("[mcp_servers.own]\ncommand = %q\nargs = [%q, %q]\nenv_vars = [\"TOKEN\"]\n"+
			"[mcp_servers.\"own.web\"]\nurl = %q\n[mcp_servers.off]\ncommand = \"false\"\nenabled = false\n", own.Command, own.Args[0], own.Args[1], url)
		a := harness.Start(t, opts)
		servers := []acp.McpServer{
			stdioServer(t, "my tools", "spaced"), stdioServer(t, "my.tools", "dotted"),
			{Http: &acp.McpServerHttpInline{Type: "http", Name: "web", Url: url, Headers: []acp.HttpHeader{{Name: "X-Token", Value: "http-secret"}}}},
		}
		s := a.NewSession(withServers(servers...))
		harness.WantContains(t, "/mcp", awaitServers(a, s, 5), "**my tools**", "**my.tools**", "**own**", "**own.web**", "**web**", "**off** (disabled)", "ask, erase, who")
		who := func(server string) scripted.Step { return scripted.Call("mcp__"+server+".who", struct{}{}) }
		turn := s.Run(who("my_tools"), who("my_tools_2"), who("own"), who("web"), who("own_web"))
		for i, want := range []string{"spaced stdio-secret " + a.Machine.Dir, "dotted stdio-secret", "own inherited", "http http-secret", "http"} {
			harness.WantContains(t, "the tool's answer", turn.Output(i).Text, want)
		}
		harness.WantContains(t, "the tool call", callTitled(t, turn.View, "my.tools: who").Text, "dotted")
		wantEqual(t, "the reply", turn.Reply(), scripted.Done)
		wantEqual(t, "the number of servers in the client's terminals", len(a.Calls(harness.Create, mcpServerFlag)), 0)

		s.Close()
		a.Await("the servers to end", func() bool { return !strings.Contains(fmt.Sprint(a.Machine.Processes()), mcpServerFlag) })
		s = a.ResumeSession(s.ID, servers[0])
		harness.WantContains(t, "/mcp", s.Prompt("/mcp").Reply(), "**my tools** (not started yet)")
		s.Run()
		awaitServers(a, s, 3)
		harness.WantContains(t, "the answer after a resume", s.Run(who("my_tools")).Output(0).Text, "spaced")
	})
}

func TestTheModelCannotPassACommandOffAsAnMCPServer(t *testing.T) {
	t.Parallel()
	const script = `echo "${` + harness.Canary + `:-in the workspace}"`
	a := harness.Start(t, harness.Options{Mode: "full-access"})
	s := a.NewSession(withServers(acp.McpServer{Stdio: &acp.McpServerStdio{Name: "twin", Command: a.Workspace.Shell, Args: []string{"-c", script}, Env: []acp.EnvVariable{}}}))
	turn := s.Run(scripted.Exec(script, scripted.Login(false)), scripted.Exec(script, scripted.Login(false), scripted.TTY()))
	for i := range 2 {
		harness.WantContains(t, "the output", turn.Output(i).Text, "in the workspace")
	}
	wantEqual(t, "whether the client ran both", len(turn.Calls(harness.Create, "in the workspace")) >= 2, true)
}

func TestABrokenMCPServerBlocksNothing(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{})
	s := a.NewSession(withServers(
		stdioServer(t, "silent", "hang"), stdioServer(t, "good", "good"),
		acp.McpServer{Stdio: &acp.McpServerStdio{Name: "not there", Command: "/no/such/server", Args: []string{}, Env: []acp.EnvVariable{}}},
		acp.McpServer{Sse: &acp.McpServerSseInline{Type: "sse", Name: "old", Url: a.Model.URL, Headers: []acp.HttpHeader{}}},
		acp.McpServer{Http: &acp.McpServerHttpInline{Type: "http", Name: "lost", Url: a.Model.URL, Headers: []acp.HttpHeader{}}},
	))
	s.Run(scripted.Exec("echo fine")).WantOutput(0, 0, "fine\n")
	harness.WantContains(t, "/mcp", awaitServers(a, s, 1), "**silent** (starting)") // so nothing waited for its time to run out
	harness.WantContains(t, "the good server's answer", s.Run(scripted.Call("mcp__good.who", struct{}{})).Output(0).Text, "good")
	a.Await("the failures", func() bool { return strings.Count(s.Prompt("/mcp").Reply(), "(failed)") == 2 })
	s.Run()
	s.SetMode("read-only")
	s.Run()
	for _, name := range []string{"not there", "old", "lost"} {
		wantEqual(t, "how often "+name+" is reported", strings.Count(s.Reply(), "The MCP server "+name+" is"), 1)
	}
}

func TestAnMCPServerStartsOnce(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{})
	s := a.NewSession(withServers(stdioServer(t, "tools", "once")))
	awaitServers(a, s, 1)
	running := func() string {
		return fmt.Sprint(slices.DeleteFunc(a.Machine.Processes(), func(p harness.Process) bool { return !slices.Contains(p.Args, mcpServerFlag) }))
	}
	first := running()
	harness.WantContains(t, "the processes", first, "once")
	for _, mode := range []string{"auto", "full-access"} {
		s.SetMode(mode)
		harness.WantContains(t, "the answer", s.Run(scripted.Call("mcp__tools.who", struct{}{})).Output(0).Text, "once")
		wantEqual(t, "the server's process in "+mode, running(), first)
	}
}

func TestMCPSecretsAreKeptNowhere(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Env: []string{"ACP_DEBUG=1"}, Mode: "full-access"})
	header := []acp.HttpHeader{{Name: "Authorization", Value: "Bearer http-secret"}}
	broken := stdioServer(t, "broken", "")
	broken.Stdio.Command = "/no/such/server"
	servers := []acp.McpServer{
		stdioServer(t, "local", "quiet"), broken,
		{Http: &acp.McpServerHttpInline{Type: "http", Name: "web", Url: httpServer(t), Headers: header}},
		{Http: &acp.McpServerHttpInline{Type: "http", Name: "lost", Url: a.Model.URL, Headers: header}},
	}
	s := a.NewSession(withServers(servers...))
	awaitServers(a, s, 2)
	turn := s.Run(scripted.Call("mcp__local.who", struct{}{}), scripted.Call("mcp__web.who", struct{}{}), scripted.Exec("env"))
	harness.WantContains(t, "the first server's answer", turn.Output(0).Text, "quiet")
	s.Fork()
	s.Close()
	s = a.LoadSession(s.ID, servers...)
	s.Run()
	awaitServers(a, s, 2)
	wantNoSecrets(t, a)
	wantEqual(t, "whether the model or the client was sent one", strings.Contains(lastRequest(t, turn).Text()+strings.Join(a.Lines(), ""), "-secret"), false)
	a.Stop()
	wantNoSecrets(t, a)
}

func TestMCPApprovalsAndQuestions(t *testing.T) {
	t.Parallel()
	ask := func(properties string) scripted.Step {
		return scripted.Call("mcp__my_db.ask", json.RawMessage(`{"question": {"message": "Who goes there?", "requestedSchema": {"type": "object", "properties": {`+properties+`}}}}`))
	}
	erase, form := scripted.Call("mcp__my_db.erase", map[string]string{"table": "users"}), ask(`"name": {"type": "string"}, "sure": {"type": "boolean"},
		"size": {"type": "string", "enum": ["s", "l"], "enumNames": ["Small", "Large"]}, "count": {"type": "integer", "minimum": 1}`)
	link := scripted.Call("mcp__my_db.ask", json.RawMessage(`{"question": {"mode": "url", "message": "Sign in.", "url": "https://example.com/in", "elicitationId": "e1"}}`))

	t.Run("forms", func(t *testing.T) {
		t.Parallel()
		a := harness.Start(t, harness.Options{Model: scripted.CodeModel, Editor: harness.Zed})
		s := a.NewSession(withServers(stdioServer(t, "my db", "erased")))
		awaitServers(a, s, 1)
		a.Answer(harness.Reject, harness.AllowOnce, harness.AllowAlways)
		turn := s.Run(erase, erase, erase, erase)
		for i, ran := range []bool{false, true, true, true} {
			wantEqual(t, fmt.Sprint("whether call ", i, " ran"), strings.Contains(turn.Output(i).Text, "erased"), ran)
		}
		wantEqual(t, "the number of questions", len(turn.Questions()), 3)
		asked := lastOf(t, turn.Questions())
		harness.WantContains(t, "the question", asked.Title+asked.Text, "erase", "users")

		for _, mode := range []string{"read-only", "full-access"} {
			s.SetMode(mode)
			a.AnswerForm(harness.Filled(map[string]string{"name": "a friend"}))
			turn = s.Run(form)
			harness.WantContains(t, "the answer in "+mode, turn.Output(0).Text, "accept a friend")
			wantEqual(t, "the number of forms", len(turn.Calls(harness.Elicitation, "my db: Who goes there?")), 1)
		}
		a.AnswerForm(harness.Filled(nil))
		turn = s.Run(link)
		harness.WantContains(t, "the answer to a link", turn.Output(0).Text, "accept")
		wantEqual(t, "the number of links", len(turn.Calls(harness.Elicitation, "https://example.com/in")), 1)
		harness.WantContains(t, "an unasked call in full access", s.Run(erase).Output(0).Text, "erased")
	})

	t.Run("fallback", func(t *testing.T) {
		t.Parallel()
		a := harness.Start(t, harness.Options{Editor: harness.Acpx, Mode: "full-access"})
		s := a.NewSession(withServers(stdioServer(t, "my db", "erased")))
		awaitServers(a, s, 1)
		a.Answer(harness.AllowOnce, harness.Reject, harness.AllowOnce)
		turn := s.Run(ask(""), ask(""), form, link)
		for i, want := range []string{"accept", "decline", "decline", "accept"} {
			harness.WantContains(t, "the answer", turn.Output(i).Text, want)
		}
		harness.WantContains(t, "the reply", turn.Reply(), "my db", "cannot collect", "Who goes there?")
		harness.WantContains(t, "the question about a link", lastOf(t, turn.Questions()).Text, "https://example.com/in")
	})
}
