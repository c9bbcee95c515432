# family PID prints the process and its descendants. Without ps it finds none.
family() {
	echo $1
	ps -A -o pid= -o ppid= | awk -v root=$1 '
		{ parent[$1] = $2 }
		END {
			for (p in parent) {
				for (q = p + 0; q > 1 && q != root && (q in parent); q = parent[q] + 0) continue
				if (q == root && p != root) print p
			}
		}'
}
# freeze PID is family, but stops them all, so that none can start a child that is not listed.
freeze() {
	root=$1 count=0
	while [ $# -gt $count ]; do
		count=$#
		kill -STOP "$@"
		echo "$@"
		set -- $(family $root)
	done
}
# relay NAME sends a signal inside the command's sandbox, and fails if it has none.
relay() { [ -p "$d/signals" ] && echo $1 1<>"$d/signals"; }
# Interrupts the command's process group, or its family where sh could not make a group.
interrupt() {
	relay INT && return
	read pid others <"$d/leader" || read pid others <"$d/pid" || return 0
	kill -INT -$pid || kill -INT $(family $pid) || :
} 2>/dev/null
# Kills the command, with the children that have groups of their own.
# A sandbox gets time to end by itself: killed, it would leave its mount points in the project.
kill_all() {
	# A command that is just starting writes its pid and then looks for the pipe, so one of us sees the other.
	# Opening the pipe frees a tee that waits for it, or leaves a file that keeps the pipe from being made.
	{ [ ! -p "$d/pipe" ] || rm -f "$d/pipe"; } 5<>"$d/pipe"
	read pid others <"$d/pid" || return 0
	read leader <"$d/leader" || leader=$pid
	set -- $(family $pid)
	tries=0
	if relay KILL; then
		while kill -0 $pid && [ $((tries += 1)) -le 40 ]; do sleep 0.05; done
	fi
	kill -0 -$pid || set -- "$@" $(freeze $pid)
	remove_spool
	kill -9 "$@"
	kill -9 -$leader
	kill -9 -$pid || :
} 2>/dev/null
