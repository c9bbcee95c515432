# Runs the command line $1 with a pipe for its input, through a real terminal if the workspace can make one.
# Opening the pipe for writing too keeps it from ever reporting its end.
mkfifo "$ACP_SPOOL/in" || exit 125
inside='echo $$ >"$ACP_SPOOL/leader"; stty -onlcr rows 24 cols 80 2>/dev/null; SHELL=$ACP_SHELL; exec '$1
export ACP_SHELL="$SHELL"
if SHELL=/bin/sh script -qec true /dev/null >/dev/null 2>&1; then
	SHELL=/bin/sh exec script -qec "$inside" /dev/null <>"$ACP_SPOOL/in"
elif python3 -I -c 'from os import waitstatus_to_exitcode' 2>/dev/null; then
	exec python3 -I -c 'import os, pty, sys; c = os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])); sys.exit(c if c >= 0 else 128 - c)' sh -c "$inside" <>"$ACP_SPOOL/in"
fi
eval "exec $1" <>"$ACP_SPOOL/in"
