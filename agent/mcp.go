package agent

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"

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
	states *sync.Map         // by Codex's name: the last codex.MCPEvent
}

// unstarted is a server's state until Codex tells of it. A resumed thread starts its stdio servers only with a turn.
var unstarted = codex.MCPEvent{Status: "not started yet"}

func configureServers(configured map[string]codex.ConfiguredServer, p place, envID string, warn func(string)) mcpServers {
	m := mcpServers{config: map[string]codex.MCPServer{}, labels: map[string]string{}, states: &sync.Map{}}
	cwd := executor.Native(p.cwd())
	if info, err := os.Stat(cwd); err != nil || !info.IsDir() {
		cwd, _ = os.Getwd() // without one, a server fails and is reported
	}
	for name, server := range configured {
		if server.Enabled != nil && !*server.Enabled {
			m.states.Store(name, codex.MCPEvent{Status: "disabled"})
			continue
		}
		if m.states.Store(name, unstarted); server.Command != "" {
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
		m.states.Store(name, unstarted)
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
	last, _ := t.servers.states.Load(e.Name)
	if before, _ := last.(codex.MCPEvent); before.Status == "failed" && e.Status != "ready" {
		return // Codex may try again, which is no news until it works
	}
	if t.servers.states.Store(e.Name, e); e.Status == "failed" {
		t.notify("warning", fmt.Sprintf("The MCP server %s is not available: %s", t.servers.label(e.Name), e.Error))
	}
}

// listServers asks only about servers that are ready. Asked about all, Codex would start each again and wait for the slowest.
func (in invocation) listServers() (acp.StopReason, error) {
	var lines []string
	for key, value := range in.servers.states.Range {
		name, state := key.(string), value.(codex.MCPEvent)
		detail := headline(state.Error, 3*maxTitle)
		if state.Status == "ready" {
			state.Status, detail = "connected", in.toolsOf(name)
		}
		lines = append(lines, strings.TrimSuffix(fmt.Sprintf("- **%s** (%s): %s", in.servers.label(name), state.Status, detail), ": ")+"\n")
	}
	slices.Sort(lines)
	return in.reply(cmp.Or(strings.Join(lines, ""), "No MCP server is configured."))
}

func (in invocation) toolsOf(name string) string {
	page, err := codex.ListMCPServers.Call(in.prompt.ctx, in.codex, codex.MCPStatusParams{ThreadID: in.ref.ThreadID, Server: name, Detail: "toolsAndAuthOnly"})
	if err != nil {
		return sentence(err)
	}
	server, _ := find(page.Data, func(s codex.MCPStatus) bool { return s.Name == name })
	return cmp.Or(strings.Join(slices.Sorted(maps.Keys(server.Tools)), ", "), "no tools")
}
