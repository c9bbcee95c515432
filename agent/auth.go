package agent

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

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
			Type: "terminal", Id: terminalSignIn, Name: "Sign in from a terminal", Args: []string{"login"},
		}})
	}
	return methods
}

// terminalSignIn is the method that the client carries out itself.
const terminalSignIn = "terminal"

// chosenSignIn also knows the official adapter's ids, which editors' presets send, and its way to pass a key.
func chosenSignIn(req acp.AuthenticateRequest) (m authMethod, key string, known bool) {
	id := strings.Replace(string(req.MethodId), "chat-gpt", "chatgpt", 1)
	var given struct {
		Key string `json:"apiKey"`
	}
	if id == "api-key" {
		_ = req.Meta.Get("api-key", &given) // without it, a variable has the key
		if id = "openai-api-key"; os.Getenv("CODEX_API_KEY") != "" {
			id = "codex-api-key"
		}
	}
	m, known = find(signIns, func(m authMethod) bool { return m.id == id })
	return m, strings.TrimSpace(cmp.Or(given.Key, os.Getenv(m.variable))), known
}

func (a *agent) authenticate(ctx context.Context, req acp.AuthenticateRequest) (none, error) {
	m, key, known := chosenSignIn(req)
	if !known && req.MethodId != terminalSignIn {
		return none{}, invalid("there is no sign-in method %q", req.MethodId)
	}
	params := codex.LoginParams{Type: m.login, APIKey: key}
	if m.variable != "" && params.APIKey == "" {
		return none{}, jsonrpc.Errorf(jsonrpc.CodeAuthRequired, "%s is not set in the agent's environment", m.variable)
	}
	if m.variable == "" {
		switch current, err := withAccount(ctx, a, readAccount); {
		case req.MethodId == terminalSignIn:
			return none{}, cmp.Or(err, current.missing())
		case current.Account != nil && current.Account.Type == "chatgpt" && !a.expired.Load():
			return none{}, nil
		}
	}
	server, err := a.engine.get(ctx)
	if err != nil {
		return none{}, err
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
	defer a.logins.byID.Delete(login.LoginID)
	link := elicitation{Mode: "url", RequestID: jsonrpc.RequestID(ctx), ElicitationID: login.LoginID, URL: login.AuthURL, Message: "Sign in to ChatGPT at " + login.AuthURL}
	unopened, declined := make(chan struct{}, 1), make(chan struct{}, 1)
	if login.UserCode != "" {
		link.URL, link.Message = login.VerificationURL, "Open "+login.VerificationURL+" and enter the code "+login.UserCode
		unopened <- struct{}{}
	} else {
		go func() {
			if openBrowser(link.URL) != nil {
				unopened <- struct{}{}
			}
		}()
	}
	var offered bool
	defer func() {
		if offered {
			_ = a.conn.Notify("elicitation/complete", acp.CompleteElicitationNotification{ElicitationId: acp.ElicitationId(login.LoginID)})
		}
	}()
	for {
		select {
		case <-unopened:
			if offered = a.peer.Load().links; !offered { // an error is the one text that every client shows; the sign-in goes on behind it
				return jsonrpc.Errorf(jsonrpc.CodeAuthRequired, "%s and then try again.", link.Message)
			}
			go func() {
				if a.elicit(ctx, link).Action != "accept" {
					declined <- struct{}{}
				}
			}()
		case e := <-ended:
			if !e.Success {
				return jsonrpc.Errorf(jsonrpc.CodeAuthRequired, "the sign-in failed: %s", e.Error)
			}
			return nil
		case <-declined:
			_, _ = codex.CancelLogin.Call(ctx, server, login.LoginRef) // it would time out anyway
			return jsonrpc.Errorf(jsonrpc.CodeAuthRequired, "the sign-in was cancelled")
		case <-server.Done():
			return server.Err()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// openBrowser may not return until the browser has ended.
func openBrowser(url string) error {
	opener := map[string][]string{"darwin": {"open"}, "windows": {"rundll32", "url.dll,FileProtocolHandler"}}[runtime.GOOS]
	if named := os.Getenv("BROWSER"); named != "" || opener == nil {
		opener = []string{cmp.Or(named, "xdg-open")}
	}
	return exec.Command(opener[0], append(opener[1:], url)...).Run()
}

// logins follows the sign-ins that are under way, and the one that is saved.
type logins struct {
	// byID hands the end of each sign-in to whoever waits for it, whichever comes first.
	byID sync.Map

	mu sync.Mutex
	// loaded is the time of the saved sign-in for which Codex was last restarted, and replaced is the Codex that ended then.
	loaded   time.Time
	replaced *codex.Server
}

func (l *logins) outcome(id string) chan codex.LoginEvent {
	ended, _ := l.byID.LoadOrStore(id, make(chan codex.LoginEvent, 1))
	return ended.(chan codex.LoginEvent)
}

func (a *agent) loginCompleted(e codex.LoginEvent) {
	if e.Success {
		a.expired.Store(false)
	}
	select {
	case a.logins.outcome(e.LoginID) <- e:
	default: // nobody waits for a key's
	}
}
