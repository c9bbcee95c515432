# Runs the command line $1 with a pipe for its input, through a real terminal if the workspace can make one.
# Further arguments are a sandbox, in which the terminal is then made.
# Opening the pipe for writing too keeps it from ever reporting its end.
line=$1
shift
inside='stty -onlcr rows 24 cols 80 2>/dev/null; SHELL=$ACP_SHELL; exec '$line
[ $# -gt 0 ] || inside='echo $$ >"$ACP_SPOOL/leader"; '$inside
export ACP_SHELL="$SHELL"
if SHELL=/bin/sh script -qec true /dev/null >/dev/null 2>&1; then
	export SHELL=/bin/sh
	set -- "$@" script -qec "$inside" /dev/null
elif python3 -I -c 'from os import waitstatus_to_exitcode' 2>/dev/null; then
	set -- "$@" python3 -I -c 'import os, pty, sys; c = os.waitstatus_to_exitcode(pty.spawn(sys.argv[1:])); sys.exit(c if c >= 0 else 128 - c)' sh -c "$inside"
else
	set -- "$@" sh -c "exec $line"
	: >"$ACP_SPOOL/no-terminal"
fi
mkfifo "$ACP_SPOOL/in" && exec "$@" <>"$ACP_SPOOL/in"
