# Looks at each argument. Then come the time, and for the readable files a line
# each of identity, mode and time of change, and a line each of checksum and size.
for file do
	shift
	look "$file"
	[ $kind = f ] && set -- "$@" "$file"
done
[ $# -gt 0 ] || exit 0
stat -L -c '%d:%i %a %.9Z' "$@" 2>/dev/null || stat -L -f '%d:%i %Mp%Lp %Fc' "$@" 2>/dev/null
put '' "$(date +%s.%N)"
cksum "$@"
