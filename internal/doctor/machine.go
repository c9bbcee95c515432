package doctor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/sessionstore"
)

// patience bounds each check.
const patience = time.Minute

func bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, patience, fmt.Errorf("no answer in %s", patience))
}

// checkCodex starts Codex with the user's own settings, and asks who is signed in.
func (d *doctor) checkCodex(ctx context.Context) (works bool) {
	ctx, cancel := bounded(ctx)
	defer cancel()
	server, err := codex.Start(ctx, codex.Options{
		Overrides: slices.Concat(d.Agent.Config, []string{"features.plugins=false"}), // or it would start to download them
		Path:      d.Agent.Codex, Client: codex.ClientInfo{Name: "codex-acp-remote", Version: d.Agent.Version}, Log: d.Agent.Log,
	})
	if err != nil {
		d.add(codexFailure(err))
		d.skip("Codex does not run", "sign-in")
		return false
	}
	defer server.Stop()
	found := check{Name: "codex", Status: ok, Detail: server.Version + " at " + server.Path}
	if _, err := codex.ReadConfig.Call(ctx, server, codex.ConfigParams{}); err != nil {
		found.Status, found.Detail = failure, found.Detail+" cannot use its settings: "+err.Error()
		found.Remedy = mendSettings()
	} else if codex.Untested(server.Version) {
		found.Status, found.Detail = warning, found.Detail+" is newer than any that was tested"
		found.Remedy = "if anything goes wrong, use " + codex.TestedVersion + ": " + codex.Remedy
	}
	d.add(found)
	d.add(signIn(codex.ReadAccount.Call(ctx, server, codex.None{})))
	return true
}

func mendSettings() string {
	return "mend " + filepath.Join(codex.Home(), "config.toml") + ", or the -c flags"
}

func codexFailure(err error) check {
	detail, _, _ := strings.Cut(strings.TrimSuffix(err.Error(), ": "+codex.Remedy), "\nIf ")
	if _, missing := os.Stat(codex.Home()); missing != nil && strings.Contains(detail, "CODEX_HOME") {
		return check{"codex", failure, "CODEX_HOME cannot be used: " + missing.Error(), "make that folder, or unset CODEX_HOME"}
	}
	if strings.HasPrefix(detail, "Codex stopped") {
		return check{"codex", failure, detail, mendSettings() + ". If Codex itself is broken, " + codex.Remedy}
	}
	return check{"codex", failure, detail, codex.Remedy}
}

// signIn leaves out the account's address, as reports get pasted in public.
func signIn(result codex.AccountResult, err error) check {
	const remedy = "run `codex-acp-remote login`, or pipe a key to `codex-acp-remote login --with-api-key`"
	c := check{Name: "sign-in", Status: ok}
	switch account := result.Account; {
	case err != nil:
		c.Status, c.Detail, c.Remedy = failure, err.Error(), remedy
	case account == nil && result.RequiresOpenAIAuth:
		c.Status, c.Detail, c.Remedy = warning, "not signed in, so only the demo will work", remedy
	case account == nil:
		c.Detail = "this model provider needs none"
	default:
		c.Detail = cmp.Or(map[string]string{"apiKey": "API key", "chatgpt": "ChatGPT (" + account.PlanType + ")"}[account.Type], account.Type)
	}
	return c
}

func (d *doctor) sessions() check {
	dir := d.Agent.SessionDir
	if d.Agent.NoPersist {
		return check{Name: "sessions", Status: ok, Detail: "none are saved, as was asked"}
	}
	store := sessionstore.Open(dir)
	defer func() { _ = store.Close() }()
	_, _, err := store.List("", "", 1)
	if err = cmp.Or(writable(dir), err); err != nil {
		return check{"sessions", failure, fmt.Sprintf("cannot be saved in %s: %v", dir, err), "name another folder with --session-persist or CODEX_SESSION_DIR"}
	}
	return check{Name: "sessions", Status: ok, Detail: "saved in " + dir}
}

// writable tries the folder, or the one that it would be made in, and leaves nothing.
func writable(dir string) error {
	file, err := os.CreateTemp(dir, ".doctor-")
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		if _, missing := os.Lstat(dir); missing != nil {
			return writable(filepath.Dir(dir))
		}
	}
	if err != nil {
		return cmp.Or(errors.Unwrap(err), err)
	}
	return errors.Join(file.Close(), os.Remove(file.Name()))
}
