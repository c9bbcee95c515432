// Package agent is an ACP agent that drives the stock Codex CLI, and does all
// of Codex's work in the client's workspace. [Serve] is the whole interface.
//
// One Codex app-server serves all sessions (engine.go), and a second one deletes
// them (eraser.go). A session (session.go) lasts until the client closes it.
// While it is resident it has a thread (thread.go): a Codex thread, bound to an
// environment whose commands (run.go) and patches (edit.go) come back to us,
// where the mode is enforced.
//
// Prompts wait in line (prompt.go). Codex's events (events.go) become tool calls
// and messages in one place (items.go), and reach the client and the session's
// journal through a view (view.go), which also replays them.
//
// Nothing that holds a session's mutex writes to the client or waits for Codex,
// so a slow peer never delays a cancellation.
package agent
