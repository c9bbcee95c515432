package e2e

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestSessionInTheExampleHost(t *testing.T) {
	t.Parallel()
	machine, workspace, dir := harness.NewMachine(t, scripted.Config{}), harness.NewWorkspace(t, harness.System), t.TempDir()
	program := filepath.Join(machine.Dir, "host")
	if out, err := exec.Command("go", "build", "-o", program, harness.Repo(t, "examples/host")).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	host := machine.Command(workspace.Hide(program, dir)...)
	host.Stderr = os.Stderr
	must(t, host.Start())
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	connect := func() *client.Client {
		var conn net.Conn
		harness.Await(t, "the socket", func() bool {
			conn, _ = net.Dial("unix", filepath.Join(dir, "acp.sock"))
			return conn != nil
		})
		local := &client.Local{Env: workspace.Env}
		t.Cleanup(local.Close)
		c := client.New(jsonrpc.Lines(conn, conn), client.Options{Files: local, Terminals: local})
		t.Cleanup(func() { _ = c.Close() })
		_, err := c.Initialize(ctx)
		must(t, err)
		return c
	}
	prompt := func(c *client.Client, id acp.SessionId, text string, step scripted.Step) *scripted.Script {
		script := machine.Model.Script(text, step)
		_, err := c.Prompt(ctx, acp.PromptRequest{SessionId: id, Prompt: []acp.ContentBlock{acp.TextBlock(text)}})
		must(t, err)
		return script
	}

	first := connect()
	opened, err := first.NewSession(ctx, acp.NewSessionRequest{Cwd: workspace.Dir})
	must(t, err)
	prompt(first, opened.SessionId, "Write of the pelican.", scripted.Patch("*** Add File: bird\n+pelican"))
	workspace.WantFiles(harness.Files{"bird": "pelican\n"})
	second, resume := connect(), acp.ResumeSessionRequest{SessionId: opened.SessionId, Cwd: workspace.Dir}
	_, err = second.ResumeSession(ctx, resume)
	wantError(t, err, -32603, "open in another process")

	// The host lives on, so Serve itself must let go of the session.
	must(t, first.Close())
	harness.Await(t, "the first agent to let go", func() bool {
		_, err := second.ResumeSession(ctx, resume)
		return err == nil
	})
	script := prompt(second, opened.SessionId, "Read it.", scripted.Exec("cat bird"))
	harness.WantContains(t, "what the model has read", lastOf(t, script.Requests()).Text(), "Write of the pelican.")
	wantEqual(t, "the command's output", lastOf(t, script.Outputs()).Text, "pelican\n")

	must(t, host.Process.Signal(syscall.SIGTERM))
	must(t, host.Wait())
	harness.Await(t, "every child to end", func() bool { return len(machine.Processes()) == 0 })
}
