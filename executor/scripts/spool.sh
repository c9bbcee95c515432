# The spool $d is a private folder for one command or upload. The last one out removes their parent.
make_spool() {
	mkdir -p -m 700 "${d%/*}" "$d" 2>/dev/null || mkdir -p -m 700 "${d%/*}" "$d"
}
remove_spool() {
	rm -rf "$d"
	rmdir "${d%/*}" 2>/dev/null || :
}
