# Runs the arguments in $workdir. The terminal shows the output, and the spool keeps it for poll.sh.
# $library is the text of spool.sh and signal.sh. A sandbox hides the spool, so descriptors
# carry what is needed of it: 6 the signals for a $confined command, and 7 an uploaded script.
exec </dev/null
eval "$library"
make_spool && : >"$d/out" && mkfifo "$d/pipe" "$d/life" || exit 125
exec 2>/dev/null
[ -z "$banner" ] || echo "[$mark]"
tee -a "$d/out" <"$d/pipe" &
tee=$!
exec 9<>"$d/life" 8<"$d/life"
[ -z "$confined" ] || { mkfifo "$d/signals" && exec 6<>"$d/signals"; }
[ ! -e "$d/data" ] || exec 7<"$d/data"

# The command gets a process group of its own. In it a watchdog reads a pipe that
# only this shell can write, so however the client kills us, the group dies too.
set -- sh -c "$library"'
	d=$1
	echo $$ $2 >"$d/pid" && [ -p "$d/pipe" ] || exit
	( (
		trap "" HUP TERM
		read line <&8 || { kill_all; remove_spool; }
	) >/dev/null & )
	exec >"$d/pipe" 2>&1 8<&-
	cd "$3" 2>/dev/null || { printf "The working directory does not exist or cannot be entered: %s\n" "$3"; exit 1; }
	shift 3
	ACP_SPOOL=$d exec "$@"
' sh "$d" "$tee $$" "$workdir" "$@"
if command -v setsid >/dev/null; then set -- setsid "$@"; else set -m; fi
# With job control, a shell takes the interrupt of a foreground job for its own. Without, a background job ignores it.
case $- in
*m*) "$@" 9>&- & wait $! ;;
*) "$@" 9>&- ;;
esac
code=$?
set +m
echo ended >&9
read pid others <"$d/pid" && kill -9 -$pid

# A daemon that left the group may hold the pipe open for ever.
(sleep 2; kill $tee) >/dev/null 8<&- 9>&- &
wait $tee
kill $!

# The spool stays if the terminal alone cannot give the output back exactly.
size=$(wc -c <"$d/out") kept=
if [ $size -gt $direct ] || [ -e "$d/cut" ]; then kept=' kept'
elif [ -n "$screen" ] && LC_ALL=C tr -c ' -~\n' '\t' <"$d/out" | grep -q -e "$(printf '\t')" -e ' $'; then kept=' kept'
else remove_spool
fi
printf '\n[%s exit %d, %d bytes%s]\n' "$mark" $code $size "$kept"
exit $code
