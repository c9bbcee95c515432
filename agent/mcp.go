package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/execserver"
)

// mcpServers are a thread's MCP servers. Codex has no local environment, so it asks
// ours to start the stdio ones, and ours starts them on this machine: these and no others.
type mcpServers struct {
	config map[string]codex.MCPServer
	argvs  [][]string
	labels map[string]string // the client's names, by the ones that Codex accepts
}

func configureServers(configured map[string]codex.ConfiguredServer, p place, envID string, warn func(string)) mcpServers {
	m := mcpServers{config: map[string]codex.MCPServer{}, labels: map[string]string{}}
	cwd := executor.Native(p.cwd())
	if info, err := os.Stat(cwd); err != nil || !info.IsDir() {
		cwd = codex.Home()
	}
	for name, server := range configured {
		if server.Command != "" {
			m.config[name] = codex.MCPServer{EnvironmentID: envID, Cwd: executor.Native(executor.Resolve(cwd, server.Cwd))}
			m.argvs = append(m.argvs, append([]string{server.Command}, server.Args...))
		}
	}
	add := func(label string, server codex.MCPServer) {
		name := strings.Map(func(r rune) rune {
			if r == '-' || r >= '0' && r <= '9' || r >= 'A' && r <= 'Z' || r >= 'a' && r <= 'z' {
				return r
			}
			return '_'
		}, cmp.Or(label, "server"))
		for _, taken := configured[name]; taken || m.labels[name] != ""; _, taken = configured[name] {
			name += "_2"
		}
		m.config[name], m.labels[name] = server, cmp.Or(label, name)
	}
	for _, server := range p.servers {
		switch stdio, http := server.Stdio, server.Http; {
		case stdio != nil && stdio.Command != "":
			env := map[string]string{}
			for _, variable := range stdio.Env {
				env[variable.Name] = variable.Value
			}
			add(stdio.Name, codex.MCPServer{Command: stdio.Command, Args: stdio.Args, Env: env, Cwd: cwd, EnvironmentID: envID})
			m.argvs = append(m.argvs, append([]string{stdio.Command}, stdio.Args...))
		case http != nil && http.Url != "":
			headers := map[string]string{}
			for _, header := range http.Headers {
				headers[header.Name] = header.Value
			}
			add(http.Name, codex.MCPServer{URL: http.Url, Headers: headers})
		default:
			warn(fmt.Sprintf("The MCP server %s is left out: Codex needs a command, or the URL of a streamable HTTP server.", serverName(server)))
		}
	}
	return m
}

func serverName(server acp.McpServer) string {
	switch {
	case server.Stdio != nil:
		return server.Stdio.Name
	case server.Http != nil:
		return server.Http.Name
	case server.Sse != nil:
		return server.Sse.Name
	}
	return "of an unknown kind"
}

func (m mcpServers) label(name string) string { return cmp.Or(m.labels[name], name) }

// startServer is the one way by which a process starts on this machine without --native-shell.
func (t *thread) startServer(req *execserver.StartRequest, out execserver.Output) (execserver.Process, error) {
	if req.TTY || !req.PipeStdin || !slices.ContainsFunc(t.servers.argvs, func(argv []string) bool { return slices.Equal(argv, req.Argv) }) {
		return nil, errors.New("this is neither a tool call nor a configured MCP server")
	}
	return t.a.native.Start(t.a.ctx, req, req.Sandbox != nil, out)
}

func (t *thread) serverChanged(e codex.MCPEvent) {
	if e.Status == "failed" {
		t.notify("warning", fmt.Sprintf("The MCP server %s is not available: %s", t.servers.label(e.Name), e.Error))
	}
}

func (in invocation) listServers() (acp.StopReason, error) {
	servers, err := codex.Pages(func(cursor string) (codex.Page[codex.MCPStatus], error) {
		return codex.ListMCPServers.Call(in.prompt.ctx, in.codex, codex.MCPStatusParams{ThreadID: in.ref.ThreadID, Detail: "toolsAndAuthOnly", Cursor: cursor})
	})
	if err != nil {
		return "", err
	}
	var b strings.Builder
	for _, server := range servers {
		tools := strings.Join(slices.Sorted(maps.Keys(server.Tools)), ", ")
		fmt.Fprintf(&b, "- **%s** (%s): %s\n", in.servers.label(server.Name), cmp.Or(server.RuntimeStatus, "configured"), cmp.Or(tools, "no tools"))
	}
	return in.reply(cmp.Or(b.String(), "No MCP server is configured."))
}
