package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// eachSetup runs test in plain mode, in code mode under Zed, and with --native-shell.
func eachSetup(t *testing.T, test func(*testing.T, harness.Options)) {
	for name, opts := range map[string]harness.Options{
		"plain":  {},
		"code":   {Model: scripted.CodeModel, Editor: harness.Zed},
		"native": {Args: []string{"--native-shell"}, Visible: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, opts)
		})
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s is %#v, want %#v", what, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, code int, parts ...string) {
	t.Helper()
	if err == nil || jsonrpc.Code(err) != code {
		t.Fatalf("got the error %v, want code %d", err, code)
	}
	harness.WantContains(t, "the error", err.Error(), parts...)
}

// writeOwnFile writes a file on the agent's machine.
func writeOwnFile(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o700))
}

// updatesOf returns the updates of the kind that pick chooses.
func updatesOf[T any](v harness.View, pick func(acp.SessionUpdate) *T) (found []T) {
	for _, u := range v.Updates() {
		if one := pick(u); one != nil {
			found = append(found, *one)
		}
	}
	return found
}

func lastOf[T any](t *testing.T, items []T) T {
	t.Helper()
	if len(items) == 0 {
		t.Fatalf("there is no %T", *new(T))
	}
	return items[len(items)-1]
}

// lastRequest returns the turn's last request to the model.
func lastRequest(t *testing.T, turn *harness.Turn) *scripted.Request {
	t.Helper()
	return lastOf(t, turn.Requests())
}

// callTitled returns the tool call with that title.
func callTitled(t *testing.T, v harness.View, title string) harness.ToolCall {
	t.Helper()
	calls := v.ToolCalls()
	i := slices.IndexFunc(calls, func(c harness.ToolCall) bool { return c.Title == title })
	if i < 0 {
		t.Fatalf("no tool call is titled %q: %+v", title, calls)
	}
	return calls[i]
}

func sessionTitle(t *testing.T, v harness.View) string {
	t.Helper()
	title, _ := lastOf(t, updatesOf(v, func(u acp.SessionUpdate) *acp.SessionSessionInfoUpdate { return u.SessionInfoUpdate })).Title.Value()
	return title
}

// onePixel is an image of one pixel, in base64.
const onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
