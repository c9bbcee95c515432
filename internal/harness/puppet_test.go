package harness

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

func TestMain(m *testing.M) { os.Exit(Main(m)) }

// A puppet is an agent process whose messages the test writes, through two FIFOs.
type puppet struct {
	*Agent
	conn   *jsonrpc.Conn
	stream jsonrpc.Stream
}

const puppetSession = "s"

func startPuppet(t testing.TB, opts Options) puppet {
	t.Helper()
	dir := t.TempDir()
	in, out := filepath.Join(dir, "in"), filepath.Join(dir, "out")
	NewWorkspace(t, System).Sh("mkfifo " + quote(in, out))
	opts.Command, opts.Uninitialized = []string{"sh", "-c", `cat "$1" & exec cat >"$0"`, in, out}, true
	p := puppet{Agent: Start(t, opts)}
	r, err := os.Open(in)
	check(t, err)
	w, err := os.OpenFile(out, os.O_WRONLY, 0)
	check(t, err)
	p.stream = jsonrpc.Lines(r, w)
	p.conn = jsonrpc.NewConn(p.stream, jsonrpc.Options{Handlers: map[string]jsonrpc.Handler{
		acp.AgentMethodSessionNew: jsonrpc.Method(func(context.Context, struct{}) (acp.NewSessionResponse, error) {
			p.update(acp.UpdateAgentMessageText("early"))
			return acp.NewSessionResponse{SessionId: puppetSession}, nil
		}),
	}})
	go func() {
		_ = p.conn.Serve()
		_, _ = p.conn.Close(), r.Close()
	}()
	p.NewSession()
	return p
}

func (p puppet) update(u acp.SessionUpdate) {
	_ = p.conn.Notify(acp.ClientMethodSessionUpdate, acp.SessionNotification{SessionId: puppetSession, Update: u})
}

func (p puppet) read(name string) (string, error) {
	resp, err := jsonrpc.Invoke[acp.ReadTextFileResponse](p.Context(), p.conn, Read, acp.ReadTextFileRequest{SessionId: puppetSession, Path: p.Workspace.Path(name)})
	return resp.Content, err
}

func (p puppet) write(name, text string) error {
	return p.conn.Call(p.Context(), Write, acp.WriteTextFileRequest{SessionId: puppetSession, Path: p.Workspace.Path(name), Content: text}, nil)
}

func (p puppet) create(script string, limit int64) acp.TerminalOutputRequest {
	p.t.Helper()
	req := acp.CreateTerminalRequest{SessionId: puppetSession, Command: "sh", Args: []string{"-c", script}, OutputByteLimit: &limit}
	resp, err := jsonrpc.Invoke[acp.CreateTerminalResponse](p.Context(), p.conn, Create, req)
	check(p.t, err)
	return acp.TerminalOutputRequest{SessionId: puppetSession, TerminalId: resp.TerminalId}
}

func (p puppet) run(script string, limit int64) acp.TerminalOutputResponse {
	p.t.Helper()
	terminal := p.create(script, limit)
	check(p.t, p.conn.Call(p.Context(), WaitForExit, terminal, nil))
	out, err := jsonrpc.Invoke[acp.TerminalOutputResponse](p.Context(), p.conn, Output, terminal)
	check(p.t, err)
	check(p.t, p.conn.Call(p.Context(), Release, terminal, nil))
	return out
}

// complaints is a test that notes its errors without failing.
type complaints struct {
	testing.TB
	text strings.Builder
}

func (c *complaints) Error(args ...any) { fmt.Fprintln(&c.text, args...) }

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %#v, want %#v", what, got, want)
	}
}
