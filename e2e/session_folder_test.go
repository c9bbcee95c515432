package e2e

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// moveMachine kills an agent, destroys its CODEX_HOME, and starts another that has only the session folder, mounted elsewhere.
func moveMachine(t *testing.T, a *harness.Agent, dir string) (*harness.Agent, string) {
	t.Helper()
	a.Kill()
	harness.Await(t, "the machine to stop", func() bool {
		for _, p := range a.Machine.Processes() {
			p.Kill()
		}
		return len(a.Machine.Processes()) == 0
	})
	moved := filepath.Join(t.TempDir(), "my sessions")
	must(t, os.CopyFS(moved, os.DirFS(dir)))
	must(t, os.RemoveAll(dir))
	must(t, os.RemoveAll(a.Machine.CodexHome))
	return a.Another(func(o *harness.Options) { o.Machine, o.Args = nil, []string{"--session-persist=" + moved} }), moved
}

func TestSessionFolderAloneIsEnough(t *testing.T) {
	t.Parallel()
	harness.EachModel(t, func(t *testing.T, model string) {
		opts, dir := harness.Options{Model: model, Mode: "full-access"}, t.TempDir()
		if model == scripted.CodeModel { // in the other, the first machine has the default folder
			opts.Env = []string{"CODEX_SESSION_DIR=" + dir}
		}
		a := harness.Start(t, opts)
		if opts.Env == nil {
			dir = sessionDir(a)
		}
		s := a.NewSession()
		var said []string
		for i := range 2 {
			said = append(said, fmt.Sprintf("Question %d.", i), fmt.Sprintf("Answer %d.", i))
			s.Prompt(said[2*i], scripted.Exec("true"), scripted.Text(said[2*i+1]))
			a, dir = moveMachine(t, a, dir)
			s = a.LoadSession(s.ID)
			harness.WantContains(t, "the replay", s.UserText()+s.Reply(), said...)
			if told := wantAlive(t, a, s, said...).Requests()[0].Text(); strings.Contains(told, "turn_aborted") {
				t.Error("the model was told that a finished turn was cut off")
			}
		}
	})
}

func TestSessionGoesBackAndForthBetweenMachines(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	a := harness.Start(t, harness.Options{Model: scripted.CodeModel, Mode: "full-access", Args: []string{"--session-persist", dir}})
	b := a.Another(func(o *harness.Options) { o.Machine = nil })
	b.NewSession().Run() // this Codex has made its index before the session comes
	s, unseen := a.NewSession(), a.NewSession()
	a.Model.Script("Watch the walrus.", scripted.Text("Watching."))
	s.Prompt("Remember the pelican.", scripted.Spawn("helper", "Watch the walrus."), scripted.WaitAgent())
	s.Close()

	s = b.LoadSession(s.ID)
	s.Prompt("Remember the ocelot.")
	helper := b.Model.Script("Report.", scripted.Text("All quiet."))
	s.Run(scripted.Call("collaboration.followup_task", map[string]string{"target": "helper", "message": "Report."}), scripted.WaitAgent())
	harness.WantContains(t, "what the subagent remembers", lastOf(t, helper.Requests()).Text(), "Watching.")
	s.Close()
	wantAlive(t, a, a.LoadSession(s.ID), "pelican", "ocelot")

	unseen.Prompt("Remember the heron.")
	unseen.Close()
	must(t, tryDelete(b, unseen.ID))
	wantNoTrace(t, dir, "heron", string(unseen.ID))
}

func TestSessionSaveCostsOneTurn(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	a := harness.Start(t, harness.Options{Args: []string{"--session-persist", dir}})
	s := a.NewSession()
	const history = 2_000_000
	s.Run(scripted.Text(strings.Repeat("x", history)))
	moved := func() (total int) {
		var read, written int
		_, err := fmt.Sscanf(readOwnFile(t, fmt.Sprintf("/proc/%d/io", a.PID())), "rchar: %d\nwchar: %d", &read, &written)
		must(t, err)
		return read + written
	}
	before := moved()
	s.Prompt("Remember the pelican.")
	if cost := moved() - before; cost > history/4 {
		t.Errorf("after a history of %d bytes, a short turn read and wrote %d", history, cost)
	}
	wantEqual(t, "the number of files with the turn: journal and mirror", len(tracesOf(t, dir, "pelican")), 2)

	// A new session does not read the manifest, or write it again.
	manifest := filepath.Join(dir, "manifest.jsonl")
	var others strings.Builder
	for i := 0; others.Len() < 2*history; i++ {
		fmt.Fprintf(&others, `{"session_id":"old-%d","conversation_id":"","rollout_path":"","cwd":"/srv"}`+"\n", i)
	}
	writeOwnFile(t, manifest, others.String()+readOwnFile(t, manifest))
	before = moved()
	a.NewSession().Run()
	if cost := moved() - before; cost > history/4 {
		t.Errorf("with a manifest of %d bytes, a new session read and wrote %d", others.Len(), cost)
	}
}

func TestSessionFailedSaveIsReported(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	a := harness.Start(t, harness.Options{Mode: "full-access", Args: []string{"--session-persist", dir}})
	s, closed, lost := a.NewSession(), a.NewSession(), a.NewSession()
	s.Prompt("Remember the pelican.")
	manifest := filepath.Join(dir, "manifest.jsonl")
	must(t, os.Rename(manifest, manifest+".aside"))
	must(t, os.Mkdir(manifest, 0o700))

	harness.WantContains(t, "the reply", s.Prompt("Remember the ocelot.").Reply(), "could not be saved", manifest)
	wantError(t, tryNew(a), -32603, "could not be saved")
	closed.Prompt("Remember the heron.")
	lost.Run()
	_, err := a.Client.CloseSession(a.Context(), acp.CloseSessionRequest{SessionId: lost.ID})
	wantError(t, err, -32603, "could not be saved")

	must(t, os.Remove(manifest))
	must(t, os.Rename(manifest+".aside", manifest))
	wantEqual(t, "the reply once the folder is mended", s.Run().Reply(), scripted.Done)
	closed.Close()
	b, _ := moveMachine(t, a, dir)
	wantEqual(t, "the number of sessions", len(savedTitles(t, b)), 3)
	wantAlive(t, b, b.LoadSession(closed.ID), "heron")
	wantAlive(t, b, b.LoadSession(s.ID), "pelican", "ocelot")
}

func TestSessionManifestIsSharedAndPrivate(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "sessions")
	a := harness.Start(t, harness.Options{Mode: "full-access", Args: []string{"--session-persist", dir}})
	web := acp.McpServer{Http: &acp.McpServerHttpInline{Type: "http", Name: "web", Url: httpServer(t), Headers: []acp.HttpHeader{{Name: "X-Token", Value: "http-secret"}}}}
	s := a.NewSession(withServers(stdioServer(t, "tools", "own"), web))
	s.Prompt("Remember the pelican.")
	wantNoTrace(t, dir, "stdio-secret", "http-secret")
	must(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
		info, err := entry.Info()
		if err == nil && info.Mode()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
		return err
	}))

	manifest := filepath.Join(dir, "manifest.jsonl")
	writeOwnFile(t, manifest, "\x00\x00 damage\n"+readOwnFile(t, manifest)+`{"version":9,"session_id":"future"}`+"\n"+`{"session_id":"`+string(s.ID)+`","cwd":"/to`)
	b := a.Another()
	other := b.NewSession()
	wantEqual(t, "the number of sessions", len(savedTitles(t, b)), 2)
	wantError(t, tryLoad(b, "future"), -32603, "newer version")

	wantError(t, tryLoad(b, s.ID), -32603, "open in another process")
	wantError(t, tryDelete(b, s.ID), -32603, "open in another process")
	s.Close()
	wantAlive(t, b, b.LoadSession(s.ID), "pelican")
	wantError(t, tryLoad(a, s.ID), -32603, "open in another process")
	other.Prompt("Remember the ocelot.")
	b.Kill()
	wantAlive(t, a, a.LoadSession(other.ID), "ocelot")
}

// forkTranscript is a transcript as the Codex of late 2025, which the fork linked, wrote them.
const forkTranscript = `{"timestamp":"2025-11-02T09:00:00.000Z","type":"session_meta","payload":{"id":"THREAD","timestamp":"2025-11-02T09:00:00.000Z","cwd":CWD,"originator":"codex_cli_rs","cli_version":"0.0.0","instructions":null,"source":"unknown","model_provider":"scripted"}}
{"timestamp":"2025-11-02T09:00:01.000Z","type":"response_item","payload":{"type":"message","role":"user","content":[{"type":"input_text","text":"Remember the pelican."}]}}
{"timestamp":"2025-11-02T09:00:01.000Z","type":"event_msg","payload":{"type":"user_message","message":"Remember the pelican.","images":[]}}
{"timestamp":"2025-11-02T09:00:01.000Z","type":"turn_context","payload":{"cwd":CWD,"approval_policy":"never","sandbox_policy":{"type":"danger-full-access"},"model":"gpt-5.5","effort":"high","summary":"auto"}}
{"timestamp":"2025-11-02T09:00:02.000Z","type":"event_msg","payload":{"type":"agent_reasoning","text":"A bird."}}
{"timestamp":"2025-11-02T09:00:02.000Z","type":"event_msg","payload":{"type":"agent_message","message":"I will."}}
{"timestamp":"2025-11-02T09:00:02.000Z","type":"response_item","payload":{"type":"message","role":"assistant","content":[{"type":"output_text","text":"I will."}]}}
`

// forkManifest has the fork's fields, with an old line and a new one for the same session.
const forkManifest = `{"version":1,"session_id":"THREAD","conversation_id":"THREAD","rollout_path":ROLLOUT,"cwd":CWD,"mcp_servers":[],"model_id":null,"mode_id":"read-only","last_updated":1762074000}
{"session_id":"lost","conversation_id":"019a43c0-0000-7000-8000-00000000dead","rollout_path":"/gone/sessions/2025/11/01/rollout-lost.jsonl","cwd":"/srv"}
{"version":1,"session_id":"THREAD","conversation_id":"THREAD","rollout_path":ROLLOUT,"cwd":CWD,"mcp_servers":[{"name":"db","command":"db-mcp","args":[],"env":[{"name":"TOKEN","value":"mcp-secret"}]}],"model_id":"gpt-5.5/high","mode_id":null,"approval_policy":"never","sandbox_policy":{"type":"danger-full-access"},"reasoning_effort":"high","last_updated":1762074100}
`

func TestSessionThatTheForkSaved(t *testing.T) {
	t.Parallel()
	const thread = "019a43c0-5c00-7a51-9d0e-2f3b6c1d8e47"
	dir, workspace := t.TempDir(), harness.NewWorkspace(t, harness.System)
	rollout := filepath.Join(t.TempDir(), "sessions/2025/11/02/rollout-2025-11-02T09-00-00-"+thread+".jsonl")
	quoted := func(text string) string {
		data, _ := json.Marshal(text) // cannot fail
		return string(data)
	}
	fill := strings.NewReplacer("THREAD", thread, "CWD", quoted(workspace.Dir), "ROLLOUT", quoted(rollout))
	writeOwnFile(t, rollout, fill.Replace(forkTranscript))
	writeOwnFile(t, filepath.Join(dir, "manifest.jsonl"), fill.Replace(forkManifest))

	a := harness.Start(t, harness.Options{Workspace: workspace, Model: scripted.CodeModel, Args: []string{"--session-persist", dir}})
	wantEqual(t, "the number of sessions", len(savedTitles(t, a)), 2)
	wantError(t, tryLoad(a, "lost"), -32603, "transcript not found")
	s := a.LoadSession(thread)
	wantEqual(t, "the replay", s.UserText()+s.Thoughts()+s.Reply(), "Remember the pelican.A bird.I will.")
	wantEqual(t, "the mode", s.Modes.CurrentModeId, "full-access")
	asked := wantAlive(t, a, s, "Remember the pelican.", "I will.").Requests()[0]
	wantEqual(t, "the model", asked.Model+"/"+asked.Reasoning.Effort, "gpt-5.5/high")

	// From its first turn on, the folder has all of it.
	must(t, os.Remove(rollout))
	b, _ := moveMachine(t, a, dir)
	s = b.LoadSession(thread)
	wantEqual(t, "the times that the first prompt is replayed", strings.Count(s.UserText(), "pelican"), 1)
	wantAlive(t, b, s, "Remember the pelican.")
}
