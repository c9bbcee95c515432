// Package via supplies the executor's file and terminal calls through a command that reaches a
// shell, such as "ssh box" or "docker exec -i dev". The far side needs a POSIX sh, its usual
// utilities, base64, mktemp and a temporary folder.
//
// One connection carries everything. We send far.sh to the shell and then calls of its functions,
// without waiting for earlier ones. Each starts a job, and jobs take turns to answer in frames of
// three fields, each ended by a NUL:
//
//	ID KIND    the request's number, and what this says about it
//	DATA       base64
//	DETAIL     an exit status, or what the job wrote to its standard error
//
// A file call costs one round trip, and a write of more than 256 KiB two. So does a command, from
// its start to its output, which comes unasked when it ends. Until then the far side keeps the
// output's tail, and at most 32 MiB more, in a private folder.
//
// When the connection ends, the far side stops the commands and removes that folder. Calls in
// flight fail, and the next one connects again. Noticing a network that has gone silent is left to
// the command, as with ssh's ServerAliveInterval.
package via
