put() { printf '%s\0' "$@"; }

# look PATH prints its kind, l and its target if it is a link, the nearest real folder, and the real path's rest.
# Only a link costs a process. The folder is empty if it cannot be reached.
look() {
	if [ -d "$1" ]; then kind=d
	elif [ -f "$1" ] && [ -r "$1" ]; then kind=f
	elif [ -e "$1" ]; then kind=o
	else kind=m
	fi
	link=
	[ -L "$1" ] && link=l
	p=$1 rest= hops=0
	until [ -d "$p/" ] || [ $hops -gt 40 ]; do
		if [ -L "$p" ]; then
			# The x keeps a target's own final newlines.
			to=$(readlink "$p" && echo x)
			to=${to%?x} hops=$((hops + 1))
			[ "$link" = l ] && link=l$to
			case $to in
			/*) p=$to ;;
			*) p=${p%/*}/$to ;;
			esac
		else
			rest=/${p##*/}$rest p=${p%/*}
		fi
	done
	if cd -P "$p/" 2>/dev/null; then p=$PWD; else p=; fi
	put "$kind" "$link" "$p" "$rest"
}
