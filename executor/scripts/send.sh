# await FILE gives a slow terminal time to start the command.
await() {
	tries=0
	until [ -e "$d/$1" ] || [ $tries -ge 100 ]; do
		sleep 0.05
		tries=$((tries + 1))
	done
}
# Passes on $ACP_INPUT. With no real terminal, nothing else turns Ctrl-C into a signal.
send() {
	await in
	[ -p "$d/in" ] || { echo "the command has ended"; return 1; }
	if [ "$ACP_INPUT" = Aw== ] && [ -e "$d/no-terminal" ]; then interrupt
	else printf %s "$ACP_INPUT" | base64 -d 1<>"$d/in"
	fi
}
