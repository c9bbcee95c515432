package agent

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// An authMethod is a way to sign in. One with a variable takes an API key from it.
type authMethod struct{ id, name, description, login, variable string }

var signIns = []authMethod{
	{"chatgpt", "ChatGPT", "Sign in with a browser on the agent's machine", "chatgpt", ""},
	{"chatgpt-device-code", "ChatGPT, with a code", "Sign in with a browser on any device", "chatgptDeviceCode", ""},
	{"codex-api-key", "CODEX_API_KEY", "Use the API key in the agent's CODEX_API_KEY", "apiKey", "CODEX_API_KEY"},
	{"openai-api-key", "OPENAI_API_KEY", "Use the API key in the agent's OPENAI_API_KEY", "apiKey", "OPENAI_API_KEY"},
}

func authMethods(p *peer) (methods []acp.AuthMethod) {
	_, noBrowser := os.LookupEnv("NO_BROWSER")
	for _, m := range signIns {
		if m.id != "chatgpt" || !noBrowser {
			methods = append(methods, acp.AuthMethod{Agent: &acp.AuthMethodAgent{Id: acp.AuthMethodId(m.id), Name: m.name, Description: &m.description}})
		}
	}
	if p.login {
		methods = append(methods, acp.AuthMethod{Terminal: &acp.AuthMethodTerminalInline{
			Type: "terminal", Id: "terminal", Name: "Sign in from a terminal", Args: []string{"login"},
		}})
	}
	return methods
}

func (a *agent) authenticate(ctx context.Context, req acp.AuthenticateRequest) (none, error) {
	m, known := find(signIns, func(m authMethod) bool { return m.id == string(req.MethodId) })
	if !known {
		return none{}, invalid("there is no sign-in method %q", req.MethodId)
	}
	params := codex.LoginParams{Type: m.login, APIKey: strings.TrimSpace(os.Getenv(m.variable))}
	if m.variable != "" && params.APIKey == "" {
		return none{}, jsonrpc.Errorf(codeAuthRequired, "%s is not set in the agent's environment", m.variable)
	}
	server, err := a.engine.get(ctx)
	if err != nil {
		return none{}, err
	}
	if account, err := codex.ReadAccount.Call(ctx, server, codex.None{}); m.variable == "" && err == nil &&
		account.Account != nil && account.Account.Type == "chatgpt" && !a.expired.Load() {
		return none{}, nil
	}
	login, err := codex.StartLogin.Call(ctx, server, params)
	if err == nil && m.variable == "" {
		err = a.awaitLogin(ctx, server, login)
	}
	if err == nil {
		a.expired.Store(false)
	}
	return none{}, err
}

// awaitLogin leads the user to the sign-in page, and waits until they are through.
func (a *agent) awaitLogin(ctx context.Context, server *codex.Server, login codex.Login) error {
	ended := a.logins.outcome(login.LoginID)
	page, instructions := login.AuthURL, "Sign in to ChatGPT at "+login.AuthURL
	if login.UserCode != "" {
		page, instructions = login.VerificationURL, fmt.Sprintf("Open %s and enter the code %s", login.VerificationURL, login.UserCode)
	}
	declined := make(chan struct{})
	switch {
	case login.UserCode == "" && openBrowser(page) == nil:
	case a.peer.Load().links:
		go func() {
			req := elicitation{Mode: "url", Message: instructions, RequestID: jsonrpc.RequestID(ctx), URL: page, ElicitationID: login.LoginID}
			if a.elicit(ctx, req).Action != "accept" {
				close(declined)
			}
		}()
		defer func() {
			_ = a.conn.Notify("elicitation/complete", acp.CompleteElicitationNotification{ElicitationId: acp.ElicitationId(login.LoginID)})
		}()
	default: // an error is the one text that every client shows; the sign-in goes on behind it
		return jsonrpc.Errorf(codeAuthRequired, "%s, then try again.", instructions)
	}
	select {
	case e := <-ended:
		if !e.Success {
			return jsonrpc.Errorf(codeAuthRequired, "the sign-in failed: %s", e.Error)
		}
		return nil
	case <-server.Done():
		return server.Err()
	case <-declined:
	case <-ctx.Done():
	}
	_, _ = codex.CancelLogin.Call(a.ctx, server, login.LoginRef) // it would time out anyway
	return jsonrpc.Errorf(codeAuthRequired, "the sign-in was cancelled")
}

func openBrowser(url string) error {
	opener := map[string][]string{"darwin": {"open"}, "windows": {"rundll32", "url.dll,FileProtocolHandler"}}[runtime.GOOS]
	if named := os.Getenv("BROWSER"); named != "" || opener == nil {
		opener = []string{cmp.Or(named, "xdg-open")}
	}
	cmd := exec.Command(opener[0], append(opener[1:], url)...)
	if err := cmd.Start(); err != nil {
		return err
	}
	go func() { _ = cmd.Wait() }()
	return nil
}

// logins hands the end of each sign-in to whoever waits for it, whichever comes first.
type logins struct{ byID sync.Map }

func (l *logins) outcome(id string) chan codex.LoginEvent {
	ended, _ := l.byID.LoadOrStore(id, make(chan codex.LoginEvent, 1))
	return ended.(chan codex.LoginEvent)
}

func (l *logins) completed(e codex.LoginEvent) {
	select {
	case l.outcome(e.LoginID) <- e:
	default: // nobody waits for a key's
	}
}

func (a *agent) authStatus(ctx context.Context, _ none) (acp.UnstableAuthStatusResponse, error) {
	status := acp.UnstableAuthStatusResponse{State: "not_required"}
	server, err := a.engine.get(ctx)
	if err != nil {
		return status, err
	}
	result, err := codex.ReadAccount.Call(ctx, server, codex.None{})
	if result.Account != nil {
		status.State = "authenticated"
		status.Accounts = []acp.UnstableAuthAccount{{Label: describeAccount(result), Email: unlessEmpty(result.Account.Email), Active: new(true)}}
	} else if result.RequiresOpenAIAuth {
		status.State = "unauthenticated"
	}
	return status, err
}

func describeAccount(result codex.AccountResult) string {
	switch account := result.Account; {
	case account == nil && result.RequiresOpenAIAuth:
		return "not signed in"
	case account == nil:
		return "none is needed for this provider"
	case account.Type == "apiKey":
		return "API key"
	case account.Type == "chatgpt":
		return fmt.Sprintf("ChatGPT (%s, %s)", account.Email, account.PlanType)
	default:
		return account.Type
	}
}

func (a *agent) logout(ctx context.Context, _ none) (none, error) {
	server, err := a.engine.get(ctx)
	if err == nil {
		_, err = codex.Logout.Call(ctx, server, nil)
	}
	return none{}, err
}
