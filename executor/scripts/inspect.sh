# Looks at each argument. Then come the time, and for the readable files a line
# each of identity, mode and time of change, and a line each of checksum and size.
for file do
	shift
	look "$file"
	[ $kind = f ] && set -- "$@" "$file"
done
[ $# -gt 0 ] || exit 0
# POSIX has no stat, and its ls tells no exact time.
stats=$({ stat -L -c '%d:%i %a %.9Z' "$@" || stat -L -f '%d:%i %Mp%Lp %Fc' "$@"; } 2>/dev/null) ||
	stats=$(for file do ls -dLin "$file" || exit; done) || exit
printf '%s\n' "$stats"
put '' "$(date +%s.%N)"
if command -v cksum >/dev/null; then
	cksum "$@"
else
	for file do
		sum=$(md5sum <"$file") && echo "${sum%% *}" $(wc -c <"$file") || exit
	done
fi
