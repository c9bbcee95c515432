package client

import (
	"context"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// Authenticate signs in.
func (c *Client) Authenticate(ctx context.Context, req acp.AuthenticateRequest) (acp.AuthenticateResponse, error) {
	return jsonrpc.Invoke[acp.AuthenticateResponse](ctx, c.Conn, acp.AgentMethodAuthenticate, req)
}

// AuthStatus asks who is signed in.
func (c *Client) AuthStatus(ctx context.Context, req acp.UnstableAuthStatusRequest) (acp.UnstableAuthStatusResponse, error) {
	return jsonrpc.Invoke[acp.UnstableAuthStatusResponse](ctx, c.Conn, acp.AgentMethodAuthStatus, req)
}

// Logout signs out.
func (c *Client) Logout(ctx context.Context, req acp.LogoutRequest) (acp.LogoutResponse, error) {
	return jsonrpc.Invoke[acp.LogoutResponse](ctx, c.Conn, acp.AgentMethodLogout, req)
}

// NewSession opens a session.
func (c *Client) NewSession(ctx context.Context, req acp.NewSessionRequest) (acp.NewSessionResponse, error) {
	return jsonrpc.Invoke[acp.NewSessionResponse](ctx, c.Conn, acp.AgentMethodSessionNew, req)
}

// LoadSession opens a saved session, whose history comes as updates first.
func (c *Client) LoadSession(ctx context.Context, req acp.LoadSessionRequest) (acp.LoadSessionResponse, error) {
	return jsonrpc.Invoke[acp.LoadSessionResponse](ctx, c.Conn, acp.AgentMethodSessionLoad, req)
}

// ResumeSession opens a saved session without its history.
func (c *Client) ResumeSession(ctx context.Context, req acp.ResumeSessionRequest) (acp.ResumeSessionResponse, error) {
	return jsonrpc.Invoke[acp.ResumeSessionResponse](ctx, c.Conn, acp.AgentMethodSessionResume, req)
}

// ForkSession opens a copy of a session.
func (c *Client) ForkSession(ctx context.Context, req acp.UnstableForkSessionRequest) (acp.UnstableForkSessionResponse, error) {
	return jsonrpc.Invoke[acp.UnstableForkSessionResponse](ctx, c.Conn, acp.AgentMethodSessionFork, req)
}

// ListSessions returns a page of saved sessions.
func (c *Client) ListSessions(ctx context.Context, req acp.ListSessionsRequest) (acp.ListSessionsResponse, error) {
	return jsonrpc.Invoke[acp.ListSessionsResponse](ctx, c.Conn, acp.AgentMethodSessionList, req)
}

// CloseSession frees what a session holds.
func (c *Client) CloseSession(ctx context.Context, req acp.CloseSessionRequest) (acp.CloseSessionResponse, error) {
	return jsonrpc.Invoke[acp.CloseSessionResponse](ctx, c.Conn, acp.AgentMethodSessionClose, req)
}

// DeleteSession removes a saved session.
func (c *Client) DeleteSession(ctx context.Context, req acp.DeleteSessionRequest) (acp.DeleteSessionResponse, error) {
	return jsonrpc.Invoke[acp.DeleteSessionResponse](ctx, c.Conn, acp.AgentMethodSessionDelete, req)
}

// SetTitle names a session.
func (c *Client) SetTitle(ctx context.Context, req acp.UnstableSetSessionTitleRequest) (acp.UnstableSetSessionTitleResponse, error) {
	return jsonrpc.Invoke[acp.UnstableSetSessionTitleResponse](ctx, c.Conn, acp.AgentMethodSessionSetTitle, req)
}

// SetMode changes a session's mode.
func (c *Client) SetMode(ctx context.Context, req acp.SetSessionModeRequest) (acp.SetSessionModeResponse, error) {
	return jsonrpc.Invoke[acp.SetSessionModeResponse](ctx, c.Conn, acp.AgentMethodSessionSetMode, req)
}

// SetConfigOption changes one of a session's options.
func (c *Client) SetConfigOption(ctx context.Context, req acp.SetSessionConfigOptionRequest) (acp.SetSessionConfigOptionResponse, error) {
	return jsonrpc.Invoke[acp.SetSessionConfigOptionResponse](ctx, c.Conn, acp.AgentMethodSessionSetConfigOption, req)
}

// Prompt runs a turn. To stop it, call Cancel and keep waiting.
func (c *Client) Prompt(ctx context.Context, req acp.PromptRequest) (acp.PromptResponse, error) {
	return jsonrpc.Invoke[acp.PromptResponse](ctx, c.Conn, acp.AgentMethodSessionPrompt, req)
}

// Cancel asks the agent to stop a session's turn.
func (c *Client) Cancel(session acp.SessionId) error {
	return c.Notify(acp.AgentMethodSessionCancel, acp.CancelNotification{SessionId: session})
}
