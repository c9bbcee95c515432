count=0 kept=0
note() {
	put entry "$1"
	look "$1"
}
keep() {
	kept=$((kept + 1))
	eval "kept$kept=\$1"
}

# mark FOLDER notes the landmarks in it, once.
marked=
mark() {
	case $marked in *"<$1>"*) return ;; esac
	marked="$marked<$1>"
	note "$1"
	for name in $markers $texts $trees; do
		if [ -e "${1%/}/$name" ]; then note "${1%/}/$name"; fi
	done
	put marked "$1"
}
mark_above() {
	[ -z "$1" ] || { mark "$1"; mark_above "${1%/*}"; }
}

# walk FOLDER DEPTH lists what lies in it, following links and passing over hidden folders.
# An engine goes on to look for landmarks above wherever a link leads.
walk() {
	for entry in "$1"/* "$1"/.[!.]*; do
		[ -e "$entry" ] || continue
		count=$((count + 1))
		[ $count -le "$most" ] || return
		note "$entry"
		case $kind/${entry##*/} in
		d/.*) ;;
		d/*)
			[ -z "$link" ] || mark_above "${p%/*}"
			[ "$2" -eq 0 ] || walk "$entry" $(($2 - 1))
			;;
		f/*) case " $documents " in *" ${entry##*/} "*) keep "$entry" ;; esac ;;
		esac
	done
	[ $count -gt "$most" ] || put listed "$1"
}
