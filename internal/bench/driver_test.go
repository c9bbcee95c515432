package bench

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }

func must(b *testing.B, err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

// A site is an agent's machine and a workspace that it can see. It outlasts many runs of the agent.
type site struct {
	b         *testing.B
	machine   *harness.Machine
	workspace *harness.Workspace
	// latency is added to each of the client's answers, and readDelay to each update.
	latency, readDelay time.Duration
}

func newSite(b *testing.B, model string) *site {
	s := &site{b: b, machine: harness.NewMachine(b, scripted.Config{Model: model}), workspace: harness.NewWorkspace(b, harness.System)}
	s.machine.Env = append(s.machine.Env, "SHELL="+s.workspace.Shell)
	s.machine.Model.Always(func(r *scripted.Request) bool { // the official adapter asks for a title
		return strings.Contains(string(r.Body), `"type":"json_schema"`)
	}, scripted.Text(`{"title": "A task"}`))
	return s
}

// A driver is as light a client as can be, so that the agent's own costs show.
type driver struct {
	*site
	cmd     *exec.Cmd
	conn    *jsonrpc.Conn
	local   *client.Local
	started time.Time
	// streamed counts the deltas in the agent's messages.
	streamed atomic.Int64
}

type update struct {
	Update struct {
		Kind    string `json:"sessionUpdate"`
		Content text   `json:"content"`
	} `json:"update"`
}

// text counts the deltas in an update's content, whatever its shape.
type text struct{ size int }

func (t *text) UnmarshalJSON(data []byte) error {
	t.size = strings.Count(string(data), delta)
	return nil
}

// delta is what the scripted model streams.
const delta = "word "

func served[P, R any](d *driver, serve func(context.Context, P) (R, error)) jsonrpc.Handler {
	return jsonrpc.Method(func(ctx context.Context, params P) (R, error) {
		time.Sleep(d.latency / 2)
		defer time.Sleep(d.latency / 2)
		return serve(ctx, params)
	})
}

func (s *site) launch(argv ...string) *driver {
	d := &driver{site: s, cmd: s.machine.Command(argv...), local: &client.Local{Env: s.workspace.Env}}
	stdin, err := d.cmd.StdinPipe()
	must(s.b, err)
	stdout, err := d.cmd.StdoutPipe()
	must(s.b, err)
	d.conn = jsonrpc.NewConn(jsonrpc.Lines(stdout, stdin), jsonrpc.Options{Handlers: map[string]jsonrpc.Handler{
		"session/update": jsonrpc.Notification(func(u update) {
			if time.Sleep(s.readDelay); u.Update.Kind == "agent_message_chunk" {
				d.streamed.Add(int64(u.Update.Content.size))
			}
		}),
		"fs/read_text_file": served(d, d.local.ReadTextFile), "fs/write_text_file": served(d, d.local.WriteTextFile),
		"terminal/create": served(d, d.local.CreateTerminal), "terminal/output": served(d, d.local.TerminalOutput),
		"terminal/wait_for_exit": served(d, d.local.WaitForTerminalExit),
		"terminal/kill":          served(d, d.local.KillTerminal), "terminal/release": served(d, d.local.ReleaseTerminal),
	}})
	d.started = time.Now()
	must(s.b, d.cmd.Start())
	go func() { _ = d.conn.Serve() }()
	d.call("initialize", acp.InitializeRequest{ProtocolVersion: 1, ClientCapabilities: acp.ClientCapabilities{
		Terminal: true, Fs: acp.FileSystemCapabilities{ReadTextFile: true, WriteTextFile: true},
	}}, nil)
	return d
}

func (d *driver) call(method string, params, result any) {
	d.b.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	if err := d.conn.Call(ctx, method, params, result); err != nil {
		d.b.Errorf("%s: %s: %v", filepath.Base(d.cmd.Path), method, err)
	}
}

func (d *driver) stop() {
	_ = d.conn.Close()
	killer := time.AfterFunc(3*time.Second, func() { _ = d.cmd.Process.Kill() })
	_ = d.cmd.Wait()
	killer.Stop()
	d.local.Close()
	for _, p := range d.machine.Processes() {
		p.Kill()
	}
}

func (d *driver) open(dir string) acp.SessionId {
	var opened struct {
		SessionID acp.SessionId `json:"sessionId"`
	}
	d.call("session/new", acp.NewSessionRequest{Cwd: d.workspace.Path(dir), McpServers: []acp.McpServer{}}, &opened)
	return opened.SessionID
}

var tasks atomic.Int64

// turn has the model play steps, and returns how long the turn took and what the model was told.
func (d *driver) turn(session acp.SessionId, steps ...scripted.Step) (time.Duration, *scripted.Script) {
	d.b.Helper()
	task := fmt.Sprintf("Do task %d.", tasks.Add(1))
	script := d.machine.Model.Script(task, steps...)
	began := time.Now()
	d.call("session/prompt", acp.PromptRequest{SessionId: session, Prompt: []acp.ContentBlock{acp.TextBlock(task)}}, nil)
	took := time.Since(began)
	if script.Remove() > 0 {
		d.b.Errorf("%s did not finish its turn", d.cmd.Path)
	}
	return took, script
}

// want fails the benchmark unless the work was really done.
func (d *driver) want(what, got, part string) {
	d.b.Helper()
	if !strings.Contains(got, part) {
		d.b.Fatalf("%s: %s lacks %q: %.300q", d.cmd.Path, what, part, got)
	}
}

// memory returns the proportional set size of the agent's own process, in MB.
func (d *driver) memory() float64 { return d.procValue("smaps_rollup", "\nPss:") / 1000 }

// peakMemory returns its largest resident size so far, in MB.
func (d *driver) peakMemory() float64 { return d.procValue("status", "\nVmHWM:") / 1000 }

func (d *driver) procValue(file, label string) (value float64) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", d.cmd.Process.Pid, file))
	must(d.b, err)
	_, rest, _ := strings.Cut(string(data), label)
	_, err = fmt.Sscan(rest, &value)
	must(d.b, err)
	return value
}

// cpu returns the processor time of the agent's own threads.
func (d *driver) cpu() (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", d.cmd.Process.Pid))
	for _, thread := range threads {
		var ran time.Duration
		data, _ := os.ReadFile(thread) // it may have ended
		_, _ = fmt.Sscan(string(data), &ran)
		total += ran
	}
	return total
}

// setLine returns a patch that changes the line "version N" in each file to the next N.
func setLine(from int, files ...string) scripted.Step {
	var b strings.Builder
	for _, file := range files {
		fmt.Fprintf(&b, "*** Update File: %s\n@@\n-version %d\n+version %d\n", file, from, from+1)
	}
	return scripted.Patch(b.String())
}

// makeFiles writes n files for setLine.
func (s *site) makeFiles(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprintf("src/file%d.txt", i))
		s.workspace.Write(names[i], "a line above\nversion 0\na line below\n")
	}
	return names
}
