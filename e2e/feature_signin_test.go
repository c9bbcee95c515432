package e2e

import (
	"encoding/json"
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

const chatGPTStatus = "authenticated: ChatGPT (" + accountEmail + ", plus)"

func authMethods(a *harness.Agent) string {
	var ids []string
	for _, m := range a.Info.AuthMethods {
		if m.Terminal != nil {
			ids = append(ids, string(m.Terminal.Id)+":"+strings.Join(m.Terminal.Args, " "))
		} else {
			ids = append(ids, string(m.Agent.Id))
		}
	}
	return strings.Join(ids, ", ")
}

func acceptedForm() acp.CreateElicitationResponse { return harness.Filled(nil) }

func TestSignInWithAnAPIKeyAndOut(t *testing.T) {
	t.Parallel()
	opts, _ := signedOut(t, harness.Options{Env: []string{"CODEX_API_KEY= codex-secret\n", "OPENAI_API_KEY=openai-secret", "NO_BROWSER=1", "ACP_DEBUG=1"}})
	a := harness.Start(t, opts)
	wantEqual(t, "the methods", authMethods(a), "chatgpt-device-code, codex-api-key, openai-api-key")
	wantEqual(t, "the status", authStatus(t, a), "unauthenticated")
	wantError(t, tryNew(a), jsonrpc.CodeAuthRequired, "not signed in", "login")
	wantError(t, authenticate(a, "password"), jsonrpc.CodeInvalidParams, "password")

	must(t, authenticate(a, "codex-api-key"))
	wantEqual(t, "the status", authStatus(t, a), "authenticated: API key")
	s := a.NewSession()
	wantEqual(t, "the key", bearerOf(t, s), "codex-secret")
	must(t, authenticate(a, "openai-api-key"))
	wantEqual(t, "the key in the same session", bearerOf(t, s), "openai-secret")
	must(t, a.Client.Call(a.Context(), "authenticate", json.RawMessage(`{"methodId": "api-key", "_meta": {"api-key": {"apiKey": "given-secret"}}}`), nil))
	wantEqual(t, "the key from the request", bearerOf(t, s), "given-secret")
	must(t, authenticate(a, "api-key"))
	wantEqual(t, "the key when the request has none", bearerOf(t, s), "codex-secret")
	wantNoSecrets(t, a, "auth.json")

	for _, signOut := range []func(){
		func() { harness.WantContains(t, "the reply", s.Prompt("/logout").Reply(), "Signed out") },
		func() { must(t, a.Client.Call(a.Context(), "logout", struct{}{}, nil)) },
	} {
		signOut()
		wantEqual(t, "the status", authStatus(t, a), "unauthenticated")
		turn := s.Start()
		_, err := turn.Wait()
		wantError(t, err, jsonrpc.CodeAuthRequired, "not signed in")
		wantEqual(t, "the number of requests with no key", len(turn.Requests()), 0)
		must(t, authenticate(a, "codex-api-key"))
		wantEqual(t, "the key", bearerOf(t, s), "codex-secret")
	}

	a = a.Restart(func(o *harness.Options) { o.Env = nil })
	wantError(t, authenticate(a, "openai-api-key"), jsonrpc.CodeAuthRequired, "OPENAI_API_KEY is not set")
	wantEqual(t, "the saved key", bearerOf(t, a.NewSession()), "codex-secret")
}

func TestSignInFromATerminal(t *testing.T) {
	t.Parallel()
	opts, _ := signedOut(t, harness.Options{Editor: harness.Zed})
	a := harness.Start(t, opts)
	wantEqual(t, "the methods", authMethods(a), "chatgpt, chatgpt-device-code, codex-api-key, openai-api-key, terminal:login")
	login := func(key string) {
		cmd := a.Machine.Command(harness.Binary(t), "login", "--with-api-key")
		cmd.Stdin = strings.NewReader(key)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	wantError(t, tryNew(a), jsonrpc.CodeAuthRequired, "not signed in")
	wantError(t, authenticate(a, "terminal"), jsonrpc.CodeAuthRequired, "not signed in")
	login("first-key")
	s := a.NewSession() // of the agent that was running meanwhile
	wantEqual(t, "the key", bearerOf(t, s), "first-key")
	s.Prompt("Remember the heron.")

	a.Model.Always(func(r *scripted.Request) bool { return r.Header.Get("Authorization") == "Bearer first-key" },
		scripted.HTTPError(401, "invalid_api_key", "The key was revoked."))
	_, err := s.Start().Wait()
	wantError(t, err, jsonrpc.CodeAuthRequired, "The key was revoked.")
	wantEqual(t, "the status", authStatus(t, a), "unauthenticated")
	login("second-key")
	req := lastRequest(t, s.Run())
	wantEqual(t, "the key", req.Header.Get("Authorization"), "Bearer second-key")
	harness.WantContains(t, "the conversation", req.Text(), "heron")
	wantEqual(t, "the status", authStatus(t, a), "authenticated: API key")
}

func TestSignInWithADeviceCode(t *testing.T) {
	t.Parallel()
	opts, issuer := signedOut(t, harness.Options{Editor: harness.Zed, Env: []string{"ACP_DEBUG=1"}})
	a := harness.Start(t, opts)
	a.AnswerForm(harness.Declined())
	wantError(t, authenticate(a, "chatgpt-device-code"), jsonrpc.CodeAuthRequired, "cancelled")

	entering := a.Before(harness.On(harness.Elicitation), func(harness.Call) { issuer.denied.Store(true) })
	a.AnswerForm(acceptedForm())
	wantError(t, authenticate(a, "chatgpt-device-code"), jsonrpc.CodeAuthRequired, "the sign-in failed", "400")
	entering.Release()
	issuer.denied.Store(false)

	a.Before(harness.On(harness.Elicitation), func(harness.Call) { issuer.entered.Store(true) })
	a.AnswerForm(acceptedForm())
	must(t, authenticate(a, "chatgpt-device-code"))
	wantEqual(t, "the number of times that the code was shown", len(a.Calls(harness.Elicitation, userCode, issuer.url+"/codex/device")), 3)
	wantEqual(t, "the number of links that were closed", strings.Count(strings.Join(a.Lines(), ""), "elicitation/complete"), 3)
	wantEqual(t, "the status", authStatus(t, a), chatGPTStatus)
	s := a.NewSession()
	harness.WantContains(t, "/status", s.Prompt("/status").Reply(), accountEmail, "42% used of a window of 5 hours, until 17 Mar")
	wantEqual(t, "the token", bearerOf(t, s), "fresh-secret")
	wantNoSecrets(t, a, "auth.json")
}

func TestSignInWithABrowser(t *testing.T) {
	t.Parallel()
	opts, issuer := signedOut(t, harness.Options{})
	browser := filepath.Join(opts.Machine.Dir, "browser")
	opts.Env = []string{"BROWSER=" + browser}
	a := harness.Start(t, opts)
	// Codex's port for this is fixed, and it would cancel whoever else's sign-in had it.
	harness.Await(t, "port 1455 to be free", func() bool {
		port, err := net.Listen("tcp", "127.0.0.1:1455")
		return err == nil && port.Close() == nil
	})
	writeOwnFile(t, browser, "#!/bin/sh\nexit 3\n")
	wantError(t, authenticate(a, "chatgpt"), jsonrpc.CodeAuthRequired, issuer.url+"/oauth/authorize?")

	writeOwnFile(t, browser, "#!/bin/sh\nprintf %s \"$1\" >\"$0.new\" && mv \"$0.new\" \"$0.page\"\n")
	done := make(chan error, 1)
	go func() { done <- authenticate(a, "chatgpt") }()
	var opened []byte
	a.Await("the page to be opened", func() bool {
		opened, _ = os.ReadFile(browser + ".page")
		return opened != nil
	})
	page, err := url.Parse(string(opened))
	must(t, err)
	wantEqual(t, "the page's host", "http://"+page.Host, issuer.url)
	back := page.Query().Get("redirect_uri") + "?code=code&state=" + page.Query().Get("state")
	stayLocal := &http.Client{CheckRedirect: func(r *http.Request, via []*http.Request) error {
		if r.URL.Host != via[0].URL.Host {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	answer, err := stayLocal.Get(back)
	must(t, err)
	must(t, answer.Body.Close())
	must(t, <-done)
	wantEqual(t, "the token", bearerOf(t, a.NewSession()), "fresh-secret")
}

func TestASavedChatGPTSignIn(t *testing.T) {
	t.Parallel()
	opts, issuer := signedOut(t, harness.Options{Editor: harness.Acpx})
	saveLogin(t, opts.Machine, "saved-secret")
	a := harness.Start(t, opts)
	must(t, authenticate(a, "chatgpt")) // some editors always send it
	wantEqual(t, "the status", authStatus(t, a), chatGPTStatus)
	s := a.NewSession()
	wantEqual(t, "the token", bearerOf(t, s), "saved-secret")

	// An old token is renewed unasked.
	expired := scripted.HTTPError(401, "token_expired", "Expired.")
	a.Model.Always(func(r *scripted.Request) bool { return r.Header.Get("Authorization") == "Bearer saved-secret" }, expired)
	wantEqual(t, "the token", bearerOf(t, s), "refreshed-secret")

	issuer.revoked.Store(true)
	a.Model.Always(func(*scripted.Request) bool { return issuer.revoked.Load() }, expired)
	_, err := s.Start().Wait()
	wantError(t, err, jsonrpc.CodeAuthRequired, "refresh token has expired")

	a = a.Restart()
	wantError(t, tryNew(a), jsonrpc.CodeAuthRequired, "sign-in")
	wantEqual(t, "the status", authStatus(t, a), "unauthenticated")

	// This editor cannot show a link, so the error has the code, and the sign-in goes on behind it.
	wantError(t, authenticate(a, "chatgpt-device-code"), jsonrpc.CodeAuthRequired, issuer.url+"/codex/device", userCode)
	wantError(t, tryNew(a), jsonrpc.CodeAuthRequired)
	issuer.entered.Store(true)
	a.Await("the sign-in", func() bool { return authStatus(t, a) == chatGPTStatus })
	wantEqual(t, "the token", bearerOf(t, a.ResumeSession(s.ID)), "fresh-secret")

	// An outage is no reason to sign in again.
	issuer.down.Store(true)
	a = a.Restart()
	harness.WantContains(t, "the status", authStatus(t, a), "authenticated: ChatGPT, which cannot be reached")
	must(t, authenticate(a, "chatgpt"))
	s = a.NewSession()
	harness.WantContains(t, "/status", s.Prompt("/status").Reply(), "cannot be reached")
	issuer.down.Store(false)
	wantEqual(t, "the token", bearerOf(t, s), "fresh-secret")
}
