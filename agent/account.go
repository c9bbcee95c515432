package agent

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// An account is the sign-in that the running Codex has.
type account struct {
	codex.AccountResult
	// refusal says why a saved sign-in no longer works, and outage why it could not be checked.
	refusal, outage error
}

func readAccount(ctx context.Context, server *codex.Server) (account, error) {
	result, err := codex.ReadAccount.Call(ctx, server, codex.None{})
	for range 2 {
		if codex.SignInChanged(err) {
			result, err = codex.ReadAccount.Call(ctx, server, codex.None{})
		}
	}
	switch {
	case codex.SignInRefused(err):
		return account{AccountResult: codex.AccountResult{RequiresOpenAIAuth: true}, refusal: err}, nil
	case codex.SignInUnchecked(err):
		return account{AccountResult: codex.AccountResult{Account: &codex.Account{Type: "chatgpt"}}, outage: err}, nil
	}
	return account{AccountResult: result}, err
}

// missing returns the error that makes a client offer the sign-in methods, or nil if there is no need.
func (c account) missing() error {
	if c.Account != nil || !c.RequiresOpenAIAuth {
		return nil
	}
	reason := "Codex is not signed in."
	if c.refusal != nil {
		reason = "Codex's sign-in no longer works: " + sentence(c.refusal)
	}
	return jsonrpc.Errorf(jsonrpc.CodeAuthRequired, "%s Use one of the sign-in methods, or run `%s login`.", reason, name)
}

func (c account) String() string {
	switch {
	case c.missing() != nil:
		return "not signed in"
	case c.Account == nil:
		return "none is needed for this provider"
	case c.outage != nil:
		return fmt.Sprintf("ChatGPT, which cannot be reached (%v)", c.outage)
	case c.Account.Type == "apiKey":
		return "API key"
	case c.Account.Type == "chatgpt":
		return fmt.Sprintf("ChatGPT (%s, %s)", c.Account.Email, c.Account.PlanType)
	}
	return c.Account.Type
}

// withAccount returns what read finds, on a Codex that knows of a sign-in made in a terminal.
// Codex loads the saved one only as it starts, so it is restarted if its own is of no use and another has been saved.
func withAccount[T interface{ missing() error }](ctx context.Context, a *agent, read func(context.Context, *codex.Server) (T, error)) (found T, err error) {
	for {
		server, err := a.engine.get(ctx)
		if err != nil {
			return found, err
		}
		found, err = read(ctx, server)
		if useless := err == nil && (found.missing() != nil || a.expired.Load()); !a.restartForSignIn(server, useless) {
			return found, err
		}
	}
}

// restartForSignIn reports whether server has been stopped for a newer sign-in, by this call or another.
func (a *agent) restartForSignIn(server *codex.Server, useless bool) bool {
	l := &a.logins
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.replaced == server || !useless {
		return l.replaced == server
	}
	saved, err := os.Stat(filepath.Join(server.Home, "auth.json"))
	if err != nil || saved.ModTime().Equal(l.loaded) || slices.ContainsFunc(a.openSessions(), (*session).atWork) {
		return false
	}
	a.log.Info("restarting Codex, to load the saved sign-in")
	l.loaded, l.replaced = saved.ModTime(), server
	a.expired.Store(false)
	server.Stop()
	return true
}

func (s *session) atWork() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.thread != nil && s.thread.working()
}

// signedInCatalog returns what Codex offers in a folder, if it is signed in.
func (a *agent) signedInCatalog(ctx context.Context, cwd string) (*catalog, error) {
	c, err := withAccount(ctx, a, func(ctx context.Context, server *codex.Server) (*catalog, error) {
		return readCatalog(ctx, server, cwd)
	})
	if err != nil {
		return nil, err
	}
	return c, c.missing()
}

// checkSignIn comes before a prompt. It costs nothing unless the sign-in was refused or given up.
func (a *agent) checkSignIn(ctx context.Context) error {
	if !a.expired.Load() {
		return nil
	}
	current, err := withAccount(ctx, a, readAccount)
	if err != nil {
		return err
	}
	return current.missing()
}

func (a *agent) authStatus(ctx context.Context, _ none) (status acp.UnstableAuthStatusResponse, err error) {
	switch current, err := withAccount(ctx, a, readAccount); {
	case err != nil:
		return status, err
	case current.missing() != nil, current.Account != nil && a.expired.Load():
		status.State = acp.UnstableAuthStateUnauthenticated
	case current.Account == nil:
		status.State = acp.UnstableAuthStateNotRequired
	default:
		status.State = acp.UnstableAuthStateAuthenticated
		status.Accounts = []acp.UnstableAuthAccount{{Label: current.String(), Email: unlessEmpty(current.Account.Email), Active: new(true)}}
	}
	return status, nil
}

func (a *agent) logout(ctx context.Context, _ none) (none, error) {
	server, err := a.engine.get(ctx)
	if err == nil {
		_, err = codex.Logout.Call(ctx, server, nil)
	}
	if err == nil {
		a.expired.Store(true)
		a.rateLimits.Store(nil)
	}
	return none{}, err
}
