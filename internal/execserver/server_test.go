package execserver

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/coder/websocket"
	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// A scriptedHost starts processes that run until they are killed. Those named for a stage panic in it.
type scriptedHost struct{ Host }

type scriptedProcess struct {
	Process
	name string
	ctx  context.Context
	kill context.CancelFunc
}

func (scriptedHost) Start(req *StartRequest, _ Output) (Process, error) {
	if req.ProcessID == "start" {
		panic("in Start")
	}
	p := &scriptedProcess{name: req.ProcessID}
	p.ctx, p.kill = context.WithCancel(context.Background())
	return p, nil
}

func (p *scriptedProcess) Kill() { p.kill() }

func (p *scriptedProcess) Wait() (int, error) {
	if p.name == "wait" {
		panic("in Wait")
	}
	<-p.ctx.Done()
	return executor.KilledCode, nil
}

func listen(t *testing.T) *Server {
	t.Helper()
	s, err := Listen(hclog.NewNullLogger())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func register(t *testing.T, s *Server, cwd string) (token string) {
	t.Helper()
	env := NewEnvironment(Config{Workspace: executor.Open(executor.Config{Roots: []string{cwd}}), Host: scriptedHost{}})
	t.Cleanup(env.Close)
	return s.Register(env)
}

var errRefused = errors.New("refused")

func dial(t *testing.T, s *Server, token string, handlers map[string]jsonrpc.Handler) (*jsonrpc.Conn, error) {
	t.Helper()
	//nolint:bodyclose // the library closes it
	socket, resp, err := websocket.Dial(t.Context(), s.URL, &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + token}}})
	if resp != nil && resp.StatusCode == http.StatusUnauthorized {
		return nil, errRefused
	} else if err != nil {
		t.Fatal(err)
	}
	conn := jsonrpc.NewConn(frames{socket}, jsonrpc.Options{Bare: true, Handlers: handlers})
	go func() { _ = conn.Serve() }()
	t.Cleanup(func() { _ = conn.Close() })
	return conn, nil
}

func startNamed(t *testing.T, conn *jsonrpc.Conn, name string) error {
	return conn.Call(t.Context(), "process/start", StartRequest{ProcessID: name, Argv: []string{"true"}, Cwd: "/"}, nil)
}

func TestATokenOpensOnlyItsOwnEnvironment(t *testing.T) {
	s := listen(t)
	tokens, conns := map[string]string{}, map[string]*jsonrpc.Conn{}
	for _, cwd := range []string{"/one", "/two"} {
		tokens[cwd] = register(t, s, cwd)
	}
	for cwd, token := range tokens {
		conn, err := dial(t, s, token, nil)
		if err != nil {
			t.Fatal(err)
		}
		conns[cwd] = conn
		if hello, err := jsonrpc.Invoke[initialized](t.Context(), conn, "initialize", none{}); err != nil || string(hello.Info.Cwd) != cwd {
			t.Errorf("the token for %s opened %s: %v", cwd, hello.Info.Cwd, err)
		}
	}
	if err := startNamed(t, conns["/one"], "server"); err != nil {
		t.Fatal(err)
	}
	for _, cwd := range []string{"/two", "/one"} {
		if got, err := jsonrpc.Invoke[terminated](t.Context(), conns[cwd], "process/terminate", processRef{"server"}); err != nil || got.Running != (cwd == "/one") {
			t.Errorf("%s found the process of /one: %t, %v", cwd, got.Running, err)
		}
	}
	for _, token := range []string{"", tokens["/one"][1:], register(t, listen(t), "/one")} {
		if _, err := dial(t, s, token, nil); !errors.Is(err, errRefused) {
			t.Errorf("the token %q was let in", token)
		}
	}
}

func TestAPanicFailsOnlyItsProcess(t *testing.T) {
	s := listen(t)
	output := make(chan string, 1)
	conn, err := dial(t, s, register(t, s, "/one"), map[string]jsonrpc.Handler{
		"process/output": jsonrpc.Notification(func(e processEvent) { output <- string(e.Chunk) }),
	})
	if err != nil {
		t.Fatal(err)
	}
	if err := startNamed(t, conn, "start"); err == nil || !strings.Contains(err.Error(), "in Start") {
		t.Errorf("got %v, want the panic as an error", err)
	}
	if err := startNamed(t, conn, "wait"); err != nil {
		t.Fatal(err)
	}
	if text := <-output; !strings.Contains(text, "in Wait") {
		t.Errorf("got %q, want the panic as output", text)
	}
}
