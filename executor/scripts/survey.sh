# Reports the system, then for each argument (a folder) the landmarks in it, then the text of the documents.
survey() {
	put system "$(uname -s)" "$shell" "$HOME" "${TMPDIR:-/tmp}"
	for dir do
		mark "$dir"
	done
	for dir do
		for name in $texts; do
			if [ -f "${dir%/}/$name" ]; then keep "${dir%/}/$name"; fi
		done
		for tree in $trees; do
			[ -d "${dir%/}/$tree" ] || continue
			note "${dir%/}/$tree"
			mark_above "${p%/*}"
			walk "${dir%/}/$tree" "$depth"
		done
	done
	i=0
	while [ $i -lt $kept ]; do
		i=$((i + 1))
		eval "file=\$kept$i"
		put text "$file"
		cat "$file" || exit 0
		put '' "$end"
	done
}
survey "$@" 2>/dev/null | head -c "$limit"
