//go:build unix

package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestCLIVersionAndBadValues(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	version := regexp.MustCompile(`^codex-acp-remote (\S+)\n$`).FindStringSubmatch(u.run(0, "--version").stdout)
	if a := harness.Start(t, harness.Options{Machine: u.Machine}); version == nil || a.Info.AgentInfo.Version != version[1] {
		t.Errorf("--version says %q, and the agent %q", version, a.Info.AgentInfo.Version)
	}
	for want, args := range map[string][]string{
		"--nope":                {"--nope"},
		"read-only":             {"--mode=careful"},
		"--log-level":           {"--log-level=loud"},
		"-c number 2":           {"-c", "a=b", "-c", "sk-secret"},
		"--client-timeout must": {"--client-timeout=0s"},
		"duration":              {"--client-timeout=soon"},
		"--max-active-sessions": {"--max-active-sessions=-1"},
		"--via needs":           {"--via= "},
		"--via: ":               {"--via=ssh 'box"},
		"together":              {"--via=ssh box", "--native-shell"},
		"the value is empty":    {"--session-persist="},
		"the prompt is empty":   {"run", " "},
		"--demo has its own":    {"run", "--demo", "hi"},
		"<id>":                  {"sessions", "delete"},
	} {
		p := u.run(2, args...)
		harness.WantContains(t, "the error", p.err, want, "--help")
		wantNone(t, "the error", p.err, "sk-secret")
		if p.stdout != "" {
			t.Errorf("%q wrote to standard output", args)
		}
	}
	for _, name := range []string{"CODEX_SESSION_PERSIST", "CODEX_MAX_ACTIVE_SESSIONS", "COCALC_ACP_MAX_SESSIONS"} {
		harness.WantContains(t, "the error", u.with(name+"=maybe").run(2).err, name, `"maybe"`)
	}
	harness.WantContains(t, "the error", u.run(1, "--log-file=absent/log").err, "cannot open the log")
}

func TestCLIFindsCodexAndPassesSettings(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	// Each of these leaves a mark, and is then the real Codex.
	for _, name := range []string{"flag", "variable", "path"} {
		u.project.Write(name+"/codex", "#!/bin/sh\n[ \"$1\" != app-server ] || echo "+name+" >>"+u.project.Path("ran")+"\nexec '"+harness.Codex(t)+"' \"$@\"\n")
	}
	u = u.with("PATH="+u.project.Path("path")+":"+os.Getenv("PATH"), "CODEX_PATH="+u.project.Path("variable/codex"))
	script := u.Model.Script("settings", scripted.Text("Seen."))
	u.run(0, "--codex", "flag/codex", "-c", "model_reasoning_effort=high", "run", "-c", `developer_instructions="Say a=b, then c."`, "settings")
	u.run(0, "run", "hi")
	u.with("CODEX_PATH=").run(0, "run", "hi")
	if got := u.project.Read("ran"); got != "flag\nvariable\npath\n" {
		t.Errorf("the order of Codexes was %q", got)
	}
	request := script.Requests()[0]
	if harness.WantContains(t, "what the model was sent", request.Text(), "Say a=b, then c."); request.Reasoning.Effort != "high" {
		t.Errorf("the effort is %q", request.Reasoning.Effort)
	}
}

func TestCLILogs(t *testing.T) {
	t.Parallel()
	turn := func(env []string, args ...string) *harness.Agent {
		a := harness.Start(t, harness.Options{Env: env, Args: args, Mode: "full-access"})
		a.NewSession().Prompt("private words", scripted.Exec("echo private output"), scripted.Text("private reply"))
		a.Stop()
		for _, line := range a.Lines() {
			var m harness.Message
			if json.Unmarshal([]byte(line), &m) != nil || m.Version != "2.0" {
				t.Errorf("standard output has %q", line)
			}
		}
		return a
	}
	log := turn([]string{"ACP_DEBUG=0"}).Stderr()
	harness.WantContains(t, "the log", log, "[INFO]", "terminal=true")
	wantNone(t, "the log", log, "[DEBUG]")

	file := filepath.Join(t.TempDir(), "log")
	must(t, os.WriteFile(file, []byte("earlier\n"), 0o600))
	if log := turn([]string{"ACP_DEBUG=1"}, "--log-file", file).Stderr(); log != "" {
		t.Errorf("with a log file, standard error has %q", log)
	}
	data, err := os.ReadFile(file)
	must(t, err)
	harness.WantContains(t, "the log file", string(data), "earlier\n", "[DEBUG]")
	wantNone(t, "the log file", strings.ReplaceAll(string(data), "/private/", ""), "private")

	if log := turn([]string{"ACP_DEBUG=1"}, "--log-level=error").Stderr(); log != "" {
		t.Errorf("--log-level outranks ACP_DEBUG, but the log has %q", log)
	}
}
