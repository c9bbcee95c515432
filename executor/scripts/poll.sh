# Waits up to $patience seconds for output past $offset, unless this is the $final call. Prints the spool's size
# (nothing if there is none), whether the command runs, whether the spool was emptied, and the new bytes:
# of too many, $half from each end.
exec 2>/dev/null
read pid tee shell <"$d/pid"
pause=0.05 pauses=0
sleep $patience >/dev/null &
while size=$(wc -c <"$d/out") && [ -z "$final" ] && [ $size -le $offset ] && kill -0 $shell && kill -0 $!; do
	sleep $pause || sleep 1
	pauses=$((pauses + 1))
	[ $pauses -lt 40 ] || [ -p "$d/in" ] || pause=0.25
done
kill -9 $!

# A flood must not fill the disk. With tee stopped, nothing is lost between reading and emptying.
emptied=
if [ -z "$final" ] && [ ${size:-0} -gt $most ] && : >"$d/cut" && kill -STOP $tee; then
	trap 'kill -CONT $tee' EXIT
	trap 'exit 1' HUP INT TERM
	size=$(wc -c <"$d/out") emptied=yes
fi
printf '%s\0' "$size" "$(kill -0 $shell && echo yes)" "$emptied"
new=$((${size:-0} - offset))
if [ $new -gt $((2 * half)) ]; then
	tail -c +$((offset + 1)) "$d/out" | head -c $half
	tail -c +$((size - half + 1)) "$d/out" | head -c $half
elif [ $new -gt 0 ]; then
	tail -c +$((offset + 1)) "$d/out" | head -c $new
fi
[ -z "$emptied" ] || : >"$d/out"
[ -z "$final" ] || remove_spool
