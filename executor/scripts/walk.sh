# walk FOLDER DEPTH lists what lies in it, following links and passing over hidden folders.
# It collects the files named $document.
count=0 documents=0
note() {
	put entry "$1"
	look "$1"
}
keep() {
	documents=$((documents + 1))
	eval "document$documents=\$1"
}
walk() {
	for entry in "$1"/* "$1"/.[!.]*; do
		[ -e "$entry" ] || continue
		count=$((count + 1))
		[ $count -le "$most" ] || return
		note "$entry"
		case $kind/${entry##*/} in
		d/.*) ;;
		d/*) [ "$2" -eq 0 ] || walk "$entry" $(($2 - 1)) ;;
		f/"$document") keep "$entry" ;;
		esac
	done
	[ $count -gt "$most" ] || put listed "$1"
}
