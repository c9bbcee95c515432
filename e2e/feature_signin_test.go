package e2e

import (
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

const (
	featAuthRequired = -32000
	featChatGPT      = "authenticated: ChatGPT (" + featEmail + ", plus)"
)

func featMethods(a *harness.Agent) string {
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

func featAccepted() acp.CreateElicitationResponse { return harness.Filled(nil) }

func TestSignInWithAnAPIKeyAndOut(t *testing.T) {
	t.Parallel()
	opts, _ := featSignedOut(t, harness.Options{Env: []string{"CODEX_API_KEY= codex-secret\n", "OPENAI_API_KEY=openai-secret", "NO_BROWSER=1", "ACP_DEBUG=1"}})
	a := harness.Start(t, opts)
	featEqual(t, "the methods", featMethods(a), "chatgpt-device-code, codex-api-key, openai-api-key")
	featEqual(t, "the status", featAuthStatus(t, a), "unauthenticated")
	featWantError(t, featOpen(a), featAuthRequired, "not signed in", "login")
	featWantError(t, featAuthenticate(a, "password"), jsonrpc.CodeInvalidParams, "password")

	featMust(t, featAuthenticate(a, "codex-api-key"))
	featEqual(t, "the status", featAuthStatus(t, a), "authenticated: API key")
	s := a.NewSession()
	featEqual(t, "the key", featBearer(t, s), "codex-secret")
	featMust(t, featAuthenticate(a, "openai-api-key"))
	featEqual(t, "the key in the same session", featBearer(t, s), "openai-secret")
	featWantNoSecrets(t, a, "auth.json")

	for _, signOut := range []func(){
		func() { harness.WantContains(t, "the reply", s.Prompt("/logout").Reply(), "Signed out") },
		func() { featMust(t, a.Client.Call(a.Context(), "logout", struct{}{}, nil)) },
	} {
		signOut()
		featEqual(t, "the status", featAuthStatus(t, a), "unauthenticated")
		turn := s.Start()
		_, err := turn.Wait()
		featWantError(t, err, featAuthRequired, "not signed in")
		featEqual(t, "the number of requests with no key", len(turn.Requests()), 0)
		featMust(t, featAuthenticate(a, "codex-api-key"))
		featEqual(t, "the key", featBearer(t, s), "codex-secret")
	}

	a = a.Restart(func(o *harness.Options) { o.Env = nil })
	featWantError(t, featAuthenticate(a, "openai-api-key"), featAuthRequired, "OPENAI_API_KEY is not set")
	featEqual(t, "the saved key", featBearer(t, a.NewSession()), "codex-secret")
}

func TestSignInFromATerminal(t *testing.T) {
	t.Parallel()
	opts, _ := featSignedOut(t, harness.Options{Editor: harness.Zed})
	a := harness.Start(t, opts)
	featEqual(t, "the methods", featMethods(a), "chatgpt, chatgpt-device-code, codex-api-key, openai-api-key, terminal:login")
	login := func(key string) {
		cmd := a.Machine.Command(harness.Binary(t), "login", "--with-api-key")
		cmd.Stdin = strings.NewReader(key)
		if out, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	featWantError(t, featOpen(a), featAuthRequired, "not signed in")
	featWantError(t, featAuthenticate(a, "terminal"), featAuthRequired, "not signed in")
	login("first-key")
	s := a.NewSession() // of the agent that was running meanwhile
	featEqual(t, "the key", featBearer(t, s), "first-key")
	s.Prompt("Remember the heron.")

	a.Model.Always(func(r *scripted.Request) bool { return r.Header.Get("Authorization") == "Bearer first-key" },
		scripted.HTTPError(401, "invalid_api_key", "The key was revoked."))
	_, err := s.Start().Wait()
	featWantError(t, err, featAuthRequired, "The key was revoked.")
	featEqual(t, "the status", featAuthStatus(t, a), "unauthenticated")
	login("second-key")
	req := featAsked(t, s.Run())
	featEqual(t, "the key", req.Header.Get("Authorization"), "Bearer second-key")
	harness.WantContains(t, "the conversation", req.Text(), "heron")
	featEqual(t, "the status", featAuthStatus(t, a), "authenticated: API key")
}

func TestSignInWithADeviceCode(t *testing.T) {
	t.Parallel()
	opts, issuer := featSignedOut(t, harness.Options{Editor: harness.Zed, Env: []string{"ACP_DEBUG=1"}})
	a := harness.Start(t, opts)
	a.AnswerForm(harness.Declined())
	featWantError(t, featAuthenticate(a, "chatgpt-device-code"), featAuthRequired, "cancelled")

	entering := a.Before(harness.On(harness.Elicitation), func(harness.Call) { issuer.denied.Store(true) })
	a.AnswerForm(featAccepted())
	featWantError(t, featAuthenticate(a, "chatgpt-device-code"), featAuthRequired, "the sign-in failed", "400")
	entering.Release()
	issuer.denied.Store(false)

	a.Before(harness.On(harness.Elicitation), func(harness.Call) { issuer.entered.Store(true) })
	a.AnswerForm(featAccepted())
	featMust(t, featAuthenticate(a, "chatgpt-device-code"))
	featEqual(t, "the number of times that the code was shown", len(a.Calls(harness.Elicitation, featUserCode, issuer.url+"/codex/device")), 3)
	featEqual(t, "the number of links that were closed", strings.Count(strings.Join(a.Lines(), ""), "elicitation/complete"), 3)
	featEqual(t, "the status", featAuthStatus(t, a), featChatGPT)
	s := a.NewSession()
	harness.WantContains(t, "/status", s.Prompt("/status").Reply(), featEmail, "42% used of a window of 5 hours, until 17 Mar")
	featEqual(t, "the token", featBearer(t, s), "fresh-secret")
	featWantNoSecrets(t, a, "auth.json")
}

func TestSignInWithABrowser(t *testing.T) {
	t.Parallel()
	opts, issuer := featSignedOut(t, harness.Options{})
	browser := filepath.Join(opts.Machine.Dir, "browser")
	opts.Env = []string{"BROWSER=" + browser}
	a := harness.Start(t, opts)
	// Codex's port for this is fixed, and it would cancel whoever else's sign-in had it.
	harness.Await(t, "port 1455 to be free", func() bool {
		port, err := net.Listen("tcp", "127.0.0.1:1455")
		return err == nil && port.Close() == nil
	})
	featWrite(t, browser, "#!/bin/sh\nexit 3\n")
	featWantError(t, featAuthenticate(a, "chatgpt"), featAuthRequired, issuer.url+"/oauth/authorize?")

	featWrite(t, browser, "#!/bin/sh\nprintf %s \"$1\" >\"$0.new\" && mv \"$0.new\" \"$0.page\"\n")
	done := make(chan error, 1)
	go func() { done <- featAuthenticate(a, "chatgpt") }()
	var opened []byte
	a.Await("the page to be opened", func() bool {
		opened, _ = os.ReadFile(browser + ".page")
		return opened != nil
	})
	page, err := url.Parse(string(opened))
	featMust(t, err)
	featEqual(t, "the page's host", "http://"+page.Host, issuer.url)
	back := page.Query().Get("redirect_uri") + "?code=code&state=" + page.Query().Get("state")
	stayLocal := &http.Client{CheckRedirect: func(r *http.Request, via []*http.Request) error {
		if r.URL.Host != via[0].URL.Host {
			return http.ErrUseLastResponse
		}
		return nil
	}}
	answer, err := stayLocal.Get(back)
	featMust(t, err)
	featMust(t, answer.Body.Close())
	featMust(t, <-done)
	featEqual(t, "the token", featBearer(t, a.NewSession()), "fresh-secret")
}

func TestASavedChatGPTSignIn(t *testing.T) {
	t.Parallel()
	opts, issuer := featSignedOut(t, harness.Options{Editor: harness.Acpx})
	featSaveLogin(t, opts.Machine, "saved-secret")
	a := harness.Start(t, opts)
	featMust(t, featAuthenticate(a, "chatgpt")) // some editors always send it
	featEqual(t, "the status", featAuthStatus(t, a), featChatGPT)
	s := a.NewSession()
	featEqual(t, "the token", featBearer(t, s), "saved-secret")

	// An old token is renewed unasked.
	expired := scripted.HTTPError(401, "token_expired", "Expired.")
	a.Model.Always(func(r *scripted.Request) bool { return r.Header.Get("Authorization") == "Bearer saved-secret" }, expired)
	featEqual(t, "the token", featBearer(t, s), "refreshed-secret")

	issuer.revoked.Store(true)
	a.Model.Always(func(*scripted.Request) bool { return issuer.revoked.Load() }, expired)
	_, err := s.Start().Wait()
	featWantError(t, err, featAuthRequired, "refresh token has expired")

	a = a.Restart()
	featWantError(t, featOpen(a), featAuthRequired, "sign-in")
	featEqual(t, "the status", featAuthStatus(t, a), "unauthenticated")

	// This editor cannot show a link, so the error has the code, and the sign-in goes on behind it.
	featWantError(t, featAuthenticate(a, "chatgpt-device-code"), featAuthRequired, issuer.url+"/codex/device", featUserCode)
	featWantError(t, featOpen(a), featAuthRequired)
	issuer.entered.Store(true)
	a.Await("the sign-in", func() bool { return featAuthStatus(t, a) == featChatGPT })
	featEqual(t, "the token", featBearer(t, a.ResumeSession(s.ID)), "fresh-secret")

	// An outage is no reason to sign in again.
	issuer.down.Store(true)
	a = a.Restart()
	harness.WantContains(t, "the status", featAuthStatus(t, a), "authenticated: ChatGPT, which cannot be reached")
	featMust(t, featAuthenticate(a, "chatgpt"))
	s = a.NewSession()
	harness.WantContains(t, "/status", s.Prompt("/status").Reply(), "cannot be reached")
	issuer.down.Store(false)
	featEqual(t, "the token", featBearer(t, s), "fresh-secret")
}
