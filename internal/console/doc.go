// Package console is the terminal front end: the commands run and sessions.
//
// [Run] opens a session (session.go) and takes turns (run.go). A view shows the agent's updates, to
// people (transcript.go) or as JSON (json.go), and questions go to the keyboard (question.go).
//
// Text from the model, a command or a file must not drive the terminal. So all that is shown
// passes through a screen (screen.go), which alone writes escape sequences.
package console
