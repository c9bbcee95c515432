# Runs the arguments in $workdir. The terminal shows the output, and the spool keeps it for poll.sh.
exec </dev/null
make_spool && mkfifo "$d/pipe" "$d/life" || exit 125
exec 2>/dev/null
[ -z "$banner" ] || echo "[$mark]"
tee -a "$d/out" <"$d/pipe" &
tee=$!
exec 9<>"$d/life" 8<"$d/life"

# The command gets a process group of its own. In it a watchdog reads a pipe that
# only this shell can write, so however the client kills us, the group dies too.
group=setsid
command -v setsid >/dev/null || { group=; set -m; }
$group sh -c '
	d=$1
	( (
		trap "" HUP TERM
		read line <&8
		read leader <"$d/leader" && kill -9 -$leader
		rm -rf "$d"; rmdir "${d%/*}"
		kill -9 -$$ $$
	) >/dev/null & )
	echo $$ $2 >"$d/pid"
	exec >"$d/pipe" 2>&1 8<&-
	cd "$3" 2>/dev/null || { printf "The working directory does not exist or cannot be entered: %s\n" "$3"; exit 1; }
	shift 3
	ACP_SPOOL=$d exec "$@"
' sh "$d" $tee "$workdir" "$@" 9>&-
code=$?
set +m
read pid tee <"$d/pid" && kill -9 -$pid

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
