# Reports the system, then for each argument (a folder) the landmarks in it, then the documents' text.
survey() {
	put system "$(uname -s)" "$shell" "$HOME" "${TMPDIR:-/tmp}"
	for dir do
		note "$dir"
		for name in $markers $texts $trees; do
			if [ -e "${dir%/}/$name" ]; then note "${dir%/}/$name"; fi
		done
		put marked "$dir"
	done
	for dir do
		for name in $texts; do
			if [ -f "${dir%/}/$name" ]; then keep "${dir%/}/$name"; fi
		done
		for name in $trees; do
			if [ -d "${dir%/}/$name" ]; then walk "${dir%/}/$name" "$depth"; fi
		done
	done
	i=0
	while [ $i -lt $documents ]; do
		i=$((i + 1))
		eval "file=\$document$i"
		put text "$file"
		cat "$file" || exit 0
		put '' "$end"
	done
}
survey "$@" 2>/dev/null | head -c "$limit"
