# Ways to reach a running command. await FILE gives a slow terminal time to start it.
await() {
	tries=0
	until [ -e "$d/$1" ] || [ $tries -ge 100 ]; do
		sleep 0.05
		tries=$((tries + 1))
	done
}
signal() {
	for file in leader pid; do
		{ read pid tee <"$d/$file"; } 2>/dev/null && { kill -$1 -$pid || kill -$1 $pid; } 2>/dev/null
	done
	return 0
}
# With no real terminal, nothing else turns Ctrl-C into a signal.
send() {
	await in
	[ -p "$d/in" ] || { echo "the command has ended"; return 1; }
	if [ "$ACP_INPUT" = Aw== ] && [ ! -e "$d/leader" ]; then signal INT
	else printf %s "$ACP_INPUT" | base64 -d 1<>"$d/in"
	fi
}
