package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

const codexRemedy = "npm install -g @openai/codex@"

// rewritingCodex is the real Codex, with what we send it and what it answers passed through sed, as if it were another release.
func rewritingCodex(t *testing.T, sent, answered string) []string {
	return wrappedCodex(t, `sed -u '`+sent+`' | "$codex" "$@" | sed -u '`+answered+`'`)
}

func TestSessionUnusableCodexIsRefused(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		args []string
		want string
	}{
		"missing":                      {[]string{"--codex", "no-such-codex"}, "cannot find Codex"},
		"without an app-server":        {wrappedCodex(t, `echo "unrecognized subcommand '$1'" >&2; exit 2`), "unrecognized subcommand"},
		"too old":                      {rewritingCodex(t, "", `s|"userAgent":"[^ ]*|"userAgent":"x/0.160.1|`), "0.160.1"},
		"with a local environment":     {wrappedCodex(t, `unset CODEX_EXEC_SERVER_URL; exec "$codex" "$@"`), "could run commands on the agent's machine"},
		"silent about its environment": {rewritingCodex(t, "s|environment/status|renamed|", ""), "does not say where"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			a := harness.Start(t, harness.Options{Args: c.args})
			wantError(t, tryNew(a), -32603, c.want, codexRemedy)
			wantEqual(t, "the number of sessions", len(savedTitles(t, a)), 0)
		})
	}
}

func TestSessionCodexThatIgnoresOurEnvironment(t *testing.T) {
	t.Parallel()
	a := harness.Start(t, harness.Options{Mode: "full-access"})
	saved := a.NewSession()
	saved.Run()
	b := a.Restart(func(o *harness.Options) { o.Args = rewritingCodex(t, `s|"environments":|"renamed":|`, "") })
	turn := b.NewSession().Start(scripted.Exec("touch ran"))
	_, err := turn.Wait()
	wantError(t, err, -32603, "nothing is run", codexRemedy)
	wantEqual(t, "the number of requests to the model", len(turn.Requests()), 0)
	wantError(t, tryLoad(b, saved.ID), -32603, "nothing is run", codexRemedy)
}

// Codex prefers this file to the variable by which we turn its local environment off.
func TestSessionWithEnvironmentsOfTheUsersOwn(t *testing.T) {
	t.Parallel()
	m := harness.NewMachine(t, scripted.Config{})
	file := filepath.Join(m.CodexHome, "environments.toml")
	writeOwnFile(t, file, "")
	a := harness.Start(t, harness.Options{Machine: m, Mode: "full-access"})
	wantError(t, tryNew(a), -32603, file, "include_local = false")

	must(t, os.WriteFile(file, []byte("include_local = false\n"), 0o600))
	wantAlive(t, a, a.NewSession())
}
