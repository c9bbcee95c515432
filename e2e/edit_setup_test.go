package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// editSetups cover each editor, toolbox and kind of model, with and without --native-shell.
var editSetups = map[string]harness.Options{
	"plain":             {Editor: harness.Plain, Model: scripted.CodeModel, Tools: harness.BusyBox},
	"zed":               {Editor: harness.Zed, Model: scripted.CodeModel},
	"acpx":              {Editor: harness.Acpx, Tools: harness.Dash},
	"toad":              {Editor: harness.Toad},
	"cocalc-2025":       {Editor: harness.CoCalc2025},
	"native-zed":        editNative(harness.Zed, scripted.PlainModel),
	"native-files-only": editNative(harness.CodeCompanion, scripted.CodeModel),
	"native-nothing":    editNative(harness.CoCalc, scripted.PlainModel),
}

func editNative(editor harness.Editor, model string) harness.Options {
	return harness.Options{Editor: editor, Model: model, Args: []string{"--native-shell"}, Visible: true}
}

// An editRig is one session in which many cases run, because an agent is slow to start.
type editRig struct {
	*testing.T
	a    *harness.Agent
	s    *harness.Session
	w    *harness.Workspace
	opts harness.Options
}

func startEditRig(t *testing.T, opts harness.Options) *editRig {
	t.Helper()
	a := harness.Start(t, opts)
	return &editRig{T: t, a: a, s: a.NewSession(), w: a.Workspace, opts: opts}
}

// editEverywhere runs the cases in order in each of the named setups, or in all.
func editEverywhere(t *testing.T, names []string, cases ...func(*editRig)) {
	t.Parallel()
	for name, opts := range editSetups {
		if names != nil && !slices.Contains(names, name) {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startEditRig(t, opts)
			for _, run := range cases {
				run(r)
			}
		})
	}
}

// begin starts a case in a mode, with only these files. Cases use different names, because editors keep buffers.
func (r *editRig) begin(mode string, files harness.Files) {
	r.Helper()
	entries, err := os.ReadDir(r.w.Dir)
	r.must(err)
	for _, entry := range entries {
		r.must(os.RemoveAll(r.w.Path(entry.Name())))
	}
	for name, text := range files {
		r.w.Write(name, text)
	}
	r.s.SetMode(mode)
}

func (r *editRig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *editRig) patch(text string) *harness.Turn {
	r.Helper()
	return r.s.Run(scripted.Patch(text))
}

// editSwap is the part of a patch that replaces one line.
func editSwap(name, old, updated string) string {
	return "*** Update File: " + name + "\n@@\n-" + old + "\n+" + updated + "\n"
}

// editMove is the part of a patch that moves a file, which has the line.
func editMove(from, to, line string) string {
	return "*** Update File: " + from + "\n*** Move to: " + to + "\n@@\n " + line + "\n"
}

func editAdd(name, line string) string { return "*** Add File: " + name + "\n+" + line + "\n" }
func editDelete(name string) string    { return "*** Delete File: " + name + "\n" }

// editHeredoc is a call of apply_patch in a script.
func editHeredoc(body string) string {
	return "apply_patch <<'EOF'\n*** Begin Patch\n" + body + "*** End Patch\nEOF\n"
}

// editNews returns what reached the model after its last tool call: the output, and any note of ours.
func editNews(turn *harness.Turn) (news string) {
	requests := turn.Requests()
	for _, item := range requests[len(requests)-1].Input[len(requests[len(requests)-2].Input):] {
		news += item.Content.Text() + item.Output.Text() + "\n"
	}
	return news
}

// lastEdit returns the turn's last call that changes files.
func (r *editRig) lastEdit(turn *harness.Turn) harness.ToolCall {
	r.Helper()
	for _, call := range slices.Backward(turn.ToolCalls()) {
		if slices.Contains([]acp.ToolKind{acp.ToolKindEdit, acp.ToolKindMove, acp.ToolKindDelete}, call.Kind) {
			return call
		}
	}
	r.Errorf("no edit among the tool calls: %+v", turn.ToolCalls())
	return harness.ToolCall{}
}

// wantFailure checks that both the user and the model learned the cause.
func (r *editRig) wantFailure(turn *harness.Turn, cause ...string) {
	r.Helper()
	call := r.lastEdit(turn)
	if call.Status != acp.ToolCallStatusFailed {
		r.Errorf("the call %q is %s, want failed", call.Title, call.Status)
	}
	harness.WantContains(r, "what the user was told", strings.ToLower(call.Text), cause...)
	harness.WantContains(r, "what the model was told", strings.ToLower(editNews(turn)), cause...)
}

const editNoFile = "(no file)"

func (r *editRig) wantDiff(call harness.ToolCall, name, old, updated string) {
	r.Helper()
	for _, d := range call.Diffs {
		if d.Path != r.w.Path(name) {
			continue
		}
		got := editNoFile
		if d.OldText != nil {
			got = *d.OldText
		}
		if got != old || d.NewText != updated {
			r.Errorf("%s is shown as %q to %q, want %q to %q", name, got, d.NewText, old, updated)
		}
		return
	}
	r.Errorf("no diff of %s in %+v", name, call)
}

func (r *editRig) wantMode(name string, want os.FileMode) {
	r.Helper()
	if got := r.w.Mode(name); got != want {
		r.Errorf("%s has mode %o, want %o", name, got, want)
	}
}

func (r *editRig) wantText(name, want string) {
	r.Helper()
	if got := r.w.Read(name); got != want {
		r.Errorf("%s holds %q, want %q", name, got, want)
	}
}

func (r *editRig) wantAbsent(name string) {
	r.Helper()
	if r.w.Exists(name) {
		r.Errorf("%s should not exist", name)
	}
}

// whileAsked allows the turn's one question, after doing something while it is open.
func (r *editRig) whileAsked(do func(), steps ...scripted.Step) *harness.Turn {
	r.Helper()
	hook := r.a.Before(harness.On(harness.Question), func(harness.Call) { do() })
	defer hook.Release()
	r.a.Answer(harness.AllowOnce)
	return r.s.Run(steps...)
}

// restart loads the session in a new agent.
func (r *editRig) restart() {
	r.Helper()
	r.a = r.a.Restart()
	r.s = r.a.LoadSession(r.s.ID)
}
