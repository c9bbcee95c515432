package harness

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

func TestTheAgentCannotSeeTheWorkspace(t *testing.T) {
	t.Parallel()
	if !CanHide() {
		t.Skip("no mount namespaces here")
	}
	for _, visible := range []bool{false, true} {
		p := startPuppet(t, Options{Visible: visible, Files: Files{"f": ""}})
		_, err := os.Stat(fmt.Sprintf("/proc/%d/root%s", p.PID(), p.Workspace.Path("f")))
		wantEqual(t, "the agent sees the file", err == nil, visible)
	}
}

func TestTheChecksCatchABadAgent(t *testing.T) {
	t.Parallel()
	c := &complaints{TB: t}
	editor := Plain
	editor.NoFiles = true
	p := startPuppet(c, Options{Editor: editor})
	p.create("touch \"$TMPDIR/litter\"", 10)
	p.Await("the litter", func() bool { return p.Workspace.Exists(p.Workspace.Tmp + "/litter") })
	_, _ = p.read("f")
	p.update(acp.StartToolCall("c", "title", acp.WithStartContent([]acp.ToolCallContent{acp.ToolTerminalRef("nobody")})))
	check(t, p.stream.Write([]byte("not JSON")))
	check(t, p.stream.Write([]byte(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":7}}`)))
	check(t, p.conn.Call(p.Context(), Question, acp.RequestPermissionRequest{SessionId: puppetSession, ToolCall: acp.ToolCallUpdate{ToolCallId: "c"}}, nil))
	check(t, os.WriteFile(p.log, []byte("WARNING: DATA RACE"), 0o600))
	check(t, p.conn.Close())
	p.Stop()
	WantContains(t, "the complaints", c.text.String(),
		"was not released", "litter", "fs/read_text_file, which was not offered", `shows "nobody"`,
		"not valid ACP: not JSON", "got number, want string", "did not expect", "DATA RACE")
}

func TestHooks(t *testing.T) {
	t.Parallel()
	p := startPuppet(t, Options{Latency: time.Millisecond, Files: Files{"f": "text"}})
	p.Fail(On(Write, "/a").Nth(2), "the disk is full")
	check(t, p.write("a", "first"))
	WantContains(t, "the error", fmt.Sprint(p.write("a", "second")), "the disk is full")

	garbled := p.Garble(On(Read), "42")
	_, err := p.read("f")
	WantContains(t, "the error", fmt.Sprint(err), "malformed")
	garbled.Release()

	held, late := p.Hold(On(Write, "/held")), p.HoldAnswer(On(Write, "/late"))
	var writes sync.WaitGroup
	writes.Go(func() { _ = p.write("held", "") })
	writes.Go(func() { _ = p.write("late", "") })
	wantEqual(t, "the held call", held.Await().Path, p.Workspace.Path("held"))
	late.Await()
	p.Workspace.WantFiles(Files{"f": "text", "a": "first", "late": ""})
	held.Release()
	late.Release()
	writes.Wait()
	wantEqual(t, "written once released", p.Workspace.Exists("held"), true)
}

func TestToolCallsAreFolded(t *testing.T) {
	t.Parallel()
	p := startPuppet(t, Options{})
	p.Answer(AllowAlways)
	p.update(acp.StartToolCall("c", "Edit", acp.WithStartContent([]acp.ToolCallContent{acp.ToolDiffContent("/f", "new", "old")})))
	resp, err := jsonrpc.Invoke[acp.RequestPermissionResponse](p.Context(), p.conn, Question, acp.RequestPermissionRequest{
		SessionId: puppetSession, ToolCall: acp.ToolCallUpdate{ToolCallId: "c"},
		Options: []acp.PermissionOption{{Kind: AllowOnce, OptionId: "once"}, {Kind: AllowAlways, OptionId: "always"}},
	})
	check(t, err)
	wantEqual(t, "the answer", resp.Outcome.Selected.OptionId, "always")
	p.update(acp.UpdateToolCall("c", acp.WithUpdateStatus(acp.ToolCallStatusCompleted)))
	call := p.AwaitToolCall("the end", func(c ToolCall) bool { return c.Status == acp.ToolCallStatusCompleted })
	wantEqual(t, "the title", call.Title, "Edit")
	wantEqual(t, "the diff in the question", p.Questions()[0].Diffs[0].NewText, "new")
}

func TestRawLines(t *testing.T) {
	t.Parallel()
	p := startPuppet(t, Options{})
	wantEqual(t, "the code", p.Exchange("{").Error.Code, jsonrpc.CodeParse)
}

func TestRoundTripsCountChainsNotCalls(t *testing.T) {
	t.Parallel()
	p := startPuppet(t, Options{CountRoundTrips: true})
	var calls sync.WaitGroup
	for i := range 10 {
		calls.Go(func() { _ = p.write(strings.Repeat("f", i+1), "") })
	}
	calls.Wait()
	wantEqual(t, "ten writes at once", p.RoundTrips(), 1)

	terminal := p.create("sleep 0.3; echo done", 100)
	calls.Go(func() { _ = p.conn.Call(p.Context(), WaitForExit, terminal, nil) })
	out, err := jsonrpc.Invoke[acp.TerminalOutputResponse](p.Context(), p.conn, Output, terminal)
	check(t, err)
	calls.Wait()
	wantEqual(t, "a short command's output", out.Output, "done\n")
	check(t, p.conn.Call(p.Context(), Release, terminal, nil))
	wantEqual(t, "and a command", p.RoundTrips(), 3)
}
