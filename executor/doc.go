// Package executor works in a client's workspace: it runs commands, reads
// files and commits sets of edits. It speaks ACP and knows nothing of Codex,
// nor of what the user allows.
//
// ACP has two file calls and five terminal calls. Text goes through the file
// calls, so that an editor's unsaved changes count. Everything else (existence,
// links, exact bytes, deleting) goes through helpers: short POSIX sh scripts,
// kept in the scripts folder, that run in a terminal and frame their answer.
// A helper costs two round trips, so work is batched into few of them.
//
// Paths are absolute and use forward slashes on every system; see Clean.
package executor
