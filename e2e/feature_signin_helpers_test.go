package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// A signInService stands in for OpenAI's sign-in and account services, on loopback.
// It is also Codex's proxy for every other host, and refuses them all.
type signInService struct {
	url string
	// entered is set once the user has entered the device code, and denied if they refused instead.
	entered, denied atomic.Bool
	// revoked makes the tokens worthless until the next sign-in. down fails the account service.
	revoked, down atomic.Bool
}

const (
	userCode     = "WXYZ-1234"
	accountEmail = "user@example.com"
)

// chatGPTTokens are a ChatGPT sign-in's, as members of a JSON object.
func chatGPTTokens(access string) string {
	encode := base64.RawURLEncoding.EncodeToString
	claims := `{"email": "` + accountEmail + `", "https://api.openai.com/auth": {"chatgpt_account_id": "account", "chatgpt_user_id": "user", "chatgpt_plan_type": "plus"}}`
	id := encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(claims)) + "." + encode([]byte("signature"))
	return fmt.Sprintf(`"id_token": %q, "access_token": %q, "refresh_token": "refresh-secret", "account_id": "account"`, id, access)
}

func (i *signInService) answer(r *http.Request) (status int, body string) {
	request, _ := io.ReadAll(r.Body)
	switch path := r.URL.Path; {
	case r.Method == http.MethodConnect || r.URL.IsAbs():
		return http.StatusForbidden, `{}`
	case strings.HasSuffix(path, "/deviceauth/usercode"):
		return http.StatusOK, `{"device_auth_id": "device", "user_code": "` + userCode + `", "interval": "1"}`
	case strings.HasSuffix(path, "/deviceauth/token") && i.denied.Load():
		return http.StatusBadRequest, `{}`
	case strings.HasSuffix(path, "/deviceauth/token") && i.entered.Load():
		return http.StatusOK, `{"authorization_code": "code", "code_challenge": "challenge", "code_verifier": "verifier"}`
	case strings.HasSuffix(path, "/deviceauth/token"):
		return http.StatusForbidden, `{}`
	case path == "/oauth/token" && strings.Contains(string(request), "authorization_code"):
		i.revoked.Store(false)
		return http.StatusOK, "{" + chatGPTTokens("fresh-secret") + "}"
	case i.revoked.Load():
		return http.StatusUnauthorized, `{"error": {"code": "refresh_token_expired"}}`
	case path == "/oauth/token" && strings.Contains(string(request), "refresh_token"):
		return http.StatusOK, "{" + chatGPTTokens("refreshed-secret") + "}"
	case path == "/oauth/revoke":
		return http.StatusOK, `{}`
	case i.down.Load():
		return http.StatusServiceUnavailable, `{}`
	case strings.HasSuffix(path, "/accounts/check"):
		return http.StatusOK, `{"accounts": [{"id": "account", "account_routing_override": "NO_CONSTRAINT", "workspace_backend_origin": "https://` + r.Host + `"}]}`
	case strings.HasSuffix(path, "/usage"):
		return http.StatusOK, `{"plan_type": "plus", "rate_limit": {"allowed": true, "limit_reached": false,
			"primary_window": {"used_percent": 42, "limit_window_seconds": 18000, "reset_after_seconds": 60, "reset_at": 1900000000}}}`
	}
	return http.StatusNotFound, `{}`
}

// signedOut returns options for an agent whose model needs a sign-in, and the service that gives one.
func signedOut(t *testing.T, opts harness.Options) (harness.Options, *signInService) {
	issuer := &signInService{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		status, body := issuer.answer(r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}))
	t.Cleanup(server.Close)
	issuer.url = server.URL
	opts.Machine = harness.NewMachine(t, scripted.Config{Provider: "requires_openai_auth = true"})
	opts.Machine.Env = append(opts.Machine.Env,
		"CODEX_APP_SERVER_LOGIN_ISSUER="+server.URL, "CODEX_REFRESH_TOKEN_URL_OVERRIDE="+server.URL+"/oauth/token",
		"CODEX_REVOKE_TOKEN_URL_OVERRIDE="+server.URL+"/oauth/revoke",
		"HTTPS_PROXY="+server.URL, "HTTP_PROXY="+server.URL, "NO_PROXY=127.0.0.1,localhost", "BROWSER=false",
	)
	opts.Args = append(opts.Args, "-c", "chatgpt_base_url="+server.URL)
	return opts, issuer
}

// saveLogin leaves what `codex login` does.
func saveLogin(t *testing.T, m *harness.Machine, access string) {
	writeOwnFile(t, authFile(m), fmt.Sprintf(`{"auth_mode": "chatgpt", "tokens": {%s}, "last_refresh": %q}`, chatGPTTokens(access), time.Now().UTC().Format(time.RFC3339)))
}

func authFile(m *harness.Machine) string { return filepath.Join(m.CodexHome, "auth.json") }

func authenticate(a *harness.Agent, method string) error {
	return a.Client.Call(a.Context(), "authenticate", acp.AuthenticateRequest{MethodId: acp.AuthMethodId(method)}, nil)
}

func authStatus(t *testing.T, a *harness.Agent) string {
	t.Helper()
	var status acp.UnstableAuthStatusResponse
	must(t, a.Client.Call(a.Context(), "auth/status", struct{}{}, &status))
	text := string(status.State)
	for _, account := range status.Accounts {
		text += ": " + account.Label
	}
	return text
}

// bearerOf runs a turn, and returns the credential that the model was given.
func bearerOf(t *testing.T, s *harness.Session) string {
	t.Helper()
	return strings.TrimPrefix(lastRequest(t, s.Run()).Header.Get("Authorization"), "Bearer ")
}

// wantNoSecrets looks for "-secret" wherever the agent or Codex may have put it:
// the log, every command line, and every file on both sides but those named.
func wantNoSecrets(t *testing.T, a *harness.Agent, kept ...string) {
	t.Helper()
	places := map[string]string{"the log": a.Stderr(), "a command line": fmt.Sprint(a.Machine.Processes(), a.Workspace.Processes())}
	for _, call := range a.Calls("") {
		places["a call to the client"] += string(call.Params)
	}
	for _, root := range []string{a.Machine.Dir, a.Workspace.Root} {
		_ = filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error { // files come and go meanwhile
			if err == nil && entry.Type().IsRegular() {
				data, _ := os.ReadFile(path)
				places[path] = string(data)
			}
			return nil
		})
	}
	for _, name := range kept {
		delete(places, filepath.Join(a.Machine.CodexHome, name))
	}
	for place, text := range places {
		if i := strings.Index(text, "-secret"); i >= 0 && !strings.Contains(place, "/skills/.system/") {
			t.Errorf("a secret is in %s: %q", place, text[max(0, i-300):i+len("-secret")])
		}
	}
}
