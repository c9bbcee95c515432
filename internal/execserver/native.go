package execserver

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// Native runs processes on this machine, through `codex exec-server`, which applies Codex's own sandbox.
// That is started when it is first needed, and again if it ends. The methods may be called concurrently.
type Native struct {
	// Codex is passed to codex.Find.
	Codex string
	Log   hclog.Logger

	starting sync.Mutex
	server   *codex.Process
	about    environmentInfo
	closed   bool

	processes sync.Map // by id: *nativeProcess
}

func (n *Native) connect(ctx context.Context) (*codex.Process, error) {
	n.starting.Lock()
	defer n.starting.Unlock()
	if n.closed {
		return nil, errors.New("the agent is stopping")
	}
	if n.server != nil && n.server.Err() == nil {
		return n.server, nil
	}
	path, err := codex.Find(n.Codex)
	if err != nil {
		return nil, err
	}
	event := jsonrpc.Notification(func(event processEvent) {
		if p, ok := n.processes.Load(event.ProcessID); ok {
			p.(*nativeProcess).take(event)
		}
	})
	handlers := map[string]jsonrpc.Handler{"process/output": event, "process/exited": event, "process/closed": event}
	server, err := codex.Spawn(path, []string{"exec-server", "--listen", "stdio"}, []string{"CODEX_API_KEY=", "OPENAI_API_KEY="}, handlers, n.Log)
	if err != nil {
		return nil, err
	}
	var hello initialized
	err = server.Call(ctx, "initialize", struct {
		ClientName string `json:"clientName"`
	}{"codex-acp-remote"}, &hello)
	if err == nil {
		err = server.Notify("initialized", none{})
	}
	if err != nil {
		server.Stop()
		return nil, err
	}
	n.server, n.about = server, hello.Info
	return server, nil
}

// Warm starts the server ahead of need. An error will come again then.
func (n *Native) Warm(ctx context.Context) { _, _ = n.connect(ctx) }

func (n *Native) info(ctx context.Context) (environmentInfo, error) {
	_, err := n.connect(ctx)
	n.starting.Lock()
	defer n.starting.Unlock()
	return n.about, err
}

// Close ends the server, and with it every process.
func (n *Native) Close() {
	n.starting.Lock()
	defer n.starting.Unlock()
	if n.closed = true; n.server == nil {
		return
	}
	var ending sync.WaitGroup
	for _, p := range n.processes.Range {
		ending.Go(p.(*nativeProcess).endSandbox)
	}
	ending.Wait()
	n.server.Stop()
}

// Confines reports whether Codex's sandbox can be relied on here. On Windows it is off unless it was set up.
func (*Native) Confines() bool { return runtime.GOOS != "windows" }

// Start runs the request as Codex sent it, except for changes to its Argv, Env and Sandbox. Its sandbox applies only if confine is set.
func (n *Native) Start(ctx context.Context, req *StartRequest, confine bool, out Output) (Process, error) {
	server, err := n.connect(ctx)
	if err != nil {
		return nil, err
	}
	// Sessions share the server, and Codex numbers each one's MCP servers from 1.
	p := &nativeProcess{server: server, ref: processRef{rand.Text()}, out: out, confined: confine, early: map[int]processEvent{}, closed: make(chan struct{})}
	changes := struct {
		processRef
		Argv    []string          `json:"argv"`
		Env     map[string]string `json:"env"`
		Sandbox json.RawMessage   `json:"sandbox"`
	}{processRef: p.ref, Argv: req.Argv, Env: req.Env}
	if confine {
		changes.Sandbox = req.Sandbox.raw
	}
	params, err := overlay(req.raw, changes)
	if err != nil {
		return nil, err
	}
	n.processes.Store(p.ref.ProcessID, p)
	p.forget = func() { n.processes.Delete(p.ref.ProcessID) }
	if err := server.Call(context.WithoutCancel(ctx), "process/start", params, nil); err != nil {
		p.forget()
		return nil, fmt.Errorf("cannot start %s in %s: %w", req.Argv[0], req.Dir(), err)
	}
	go p.begin()
	return p, nil
}

// overlay returns an object with some members replaced. It keeps those that we do not know.
func overlay(object json.RawMessage, changes any) (json.RawMessage, error) {
	replacing, err := json.Marshal(changes)
	var members map[string]json.RawMessage
	if err := errors.Join(err, json.Unmarshal(object, &members), json.Unmarshal(replacing, &members)); err != nil {
		return nil, err
	}
	return json.Marshal(members)
}

type nativeProcess struct {
	server   *codex.Process
	ref      processRef
	out      Output
	confined bool
	forget   func()
	closed   chan struct{}

	mu    sync.Mutex
	begun bool
	seq   int
	early map[int]processEvent // events can overtake each other
	code  int
}

// begin lets events through. One may come before the answer to process/start. Passing it on
// then would wait for that answer, on the goroutine that has to read it.
func (p *nativeProcess) begin() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.begun = true
	p.deliver()
}

func (p *nativeProcess) take(event processEvent) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.early[event.Seq] = event; p.begun {
		p.deliver()
	}
}

func (p *nativeProcess) deliver() {
	for event, ok := p.early[p.seq+1]; ok; event, ok = p.early[p.seq+1] {
		p.seq++
		delete(p.early, p.seq)
		switch {
		case event.Stream != "":
			p.out(event.Stream, event.Chunk)
		case event.ExitCode != nil:
			p.code = *event.ExitCode
			go p.terminate() // its children, which may hold the output open
		default:
			close(p.closed)
		}
	}
}

func (p *nativeProcess) Wait() (int, error) {
	defer p.forget()
	select {
	case <-p.closed:
		return p.code, nil
	case <-p.server.Done():
		return 0, p.server.Err()
	}
}

func (p *nativeProcess) Write(ctx context.Context, data []byte) error {
	var result status
	if err := p.server.Call(ctx, "process/write", writeParams{p.ref, data, rand.Text()}, &result); err != nil {
		return err
	}
	if result.Status != "accepted" {
		return fmt.Errorf("the process took no input (%s)", result.Status)
	}
	return nil
}

func (p *nativeProcess) Interrupt(ctx context.Context) error {
	return p.server.Call(ctx, "process/signal", signalParams{p.ref, "interrupt"}, nil)
}

// sandboxGrace is how long Codex's sandbox has to end at an interrupt.
const sandboxGrace = 2 * time.Second

// endSandbox lets a sandbox end by itself: killed, it would leave its mount points in the project.
func (p *nativeProcess) endSandbox() {
	ctx, cancel := context.WithTimeout(context.Background(), sandboxGrace)
	defer cancel()
	if p.confined && p.Interrupt(ctx) == nil {
		select {
		case <-p.closed:
		case <-ctx.Done():
		}
	}
}

func (p *nativeProcess) Kill() {
	go func() {
		p.endSandbox()
		p.terminate()
	}()
}

func (p *nativeProcess) terminate() {
	_ = p.server.Call(context.Background(), "process/terminate", p.ref, nil) // it may have ended
}
