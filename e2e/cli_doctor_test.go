//go:build unix

package e2e

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

type cliCheck struct{ Name, Status, Detail, Remedy string }

// doctor wants the named checks to have these statuses, and each problem to have a remedy.
func (u *cliUser) doctor(want map[string]string, args ...string) map[string]cliCheck {
	u.t.Helper()
	code := 0
	if slices.Contains(slices.Collect(maps.Values(want)), "fail") {
		code = 1
	}
	var report struct {
		OK     bool
		Checks []cliCheck
	}
	must(u.t, json.Unmarshal([]byte(u.run(code, append([]string{"doctor", "--json"}, args...)...).stdout), &report))
	checks := map[string]cliCheck{}
	for _, c := range report.Checks {
		if checks[c.Name] = c; (c.Status == "fail" || c.Status == "warn") && c.Remedy == "" {
			u.t.Errorf("no remedy in %+v", c)
		}
	}
	for name, status := range want {
		if checks[name].Status != status || report.OK != (code == 0) {
			u.t.Errorf("%q: %s is %+v, want %s", args, name, checks[name], status)
		}
	}
	return checks
}

func TestCLIDoctorAndLogin(t *testing.T) {
	t.Parallel()
	const key = "sk-not-a-real-key-1234567890"
	u := cliStart(t, scripted.Config{Provider: "requires_openai_auth = true"})
	checks := u.doctor(map[string]string{"sign-in": "warn", "sessions": "ok", "workspace": "ok", "proof": "ok"})
	path, err := codex.Find(harness.Codex(t))
	must(t, err)
	version, err := u.Command(path, "--version").Output()
	must(t, err)
	harness.WantContains(t, "the check of Codex", checks["codex"].Detail, path, strings.Fields(string(version))[1])
	harness.WantContains(t, "the check of sessions", checks["sessions"].Detail, filepath.Join(u.CodexHome, "sessions"))

	login := u.start(key+"\n", "--session-persist", "login", "--with-api-key").exits(0)
	report := u.run(0, "doctor", "--log-level=trace")
	harness.WantContains(t, "the report", report.stdout, "ok    sign-in    API key\n", " sandbox ", "ok    proof ")
	wantNone(t, "the output", login.stdout+login.err+report.stdout+report.err, key)
	if n := len(u.Model.Requests()); n > 0 {
		t.Errorf("the user's own model got %d requests", n)
	}

	script := u.Model.Script("hello", scripted.Text("Hello."))
	u.run(0, "run", "hello")
	if got := script.Requests()[0].Header.Get("Authorization"); got != "Bearer "+key {
		t.Errorf("the model was sent %q", got)
	}
	harness.WantContains(t, "a login with no key", u.run(1, "login", "--with-api-key").err, "API key")
}

func TestCLIDoctorFindsFaults(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	u.project.Write("file", "")
	checks := u.doctor(map[string]string{"codex": "fail", "sign-in": "skip", "sessions": "fail", "workspace": "fail", "proof": "skip"},
		"--codex=absent", "--session-persist=file/sessions", `--via=sh -c 'echo no route >&2; exit 9'`)
	harness.WantContains(t, "the remedy", checks["codex"].Remedy, "npm install")
	harness.WantContains(t, "the cause", checks["workspace"].Detail, "no route")

	checks = u.with("CODEX_HOME="+u.Dir+"/absent").doctor(map[string]string{"workspace": "fail"}, "--via=false")
	if _, missing := os.Stat(u.Dir + "/absent"); missing != nil {
		harness.WantContains(t, "the remedy", checks["codex"].Remedy, "CODEX_HOME")
	}
	checks = u.doctor(map[string]string{"codex": "fail"}, "-c", "model_reasoning_summary=3", "--via=false")
	harness.WantContains(t, "the check of Codex", checks["codex"].Detail+checks["codex"].Remedy, "model_reasoning_summary", "-c flags")

	// A workspace whose sh cannot run the demo's script.
	u.project.Write(u.project.Bin+"/sh", "#!/bin/sh\n[ \"$1\" != mean.sh ] || exit 1\nexec /bin/sh \"$@\"\n")
	checks = u.doctor(map[string]string{"workspace": "ok", "proof": "fail"}, "--via=env PATH="+u.project.Bin+":/usr/bin:/bin")
	harness.WantContains(t, "the cause", checks["proof"].Detail, "did not pass")
}
