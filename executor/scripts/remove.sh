# Removes all the arguments or none: each is renamed first, which can be undone.
for file do
	mv -- "$file" "${file%/*}/.$mark-$((moved += 1))" && continue
	i=0
	for file do
		[ $((i += 1)) -lt $moved ] && mv -- "${file%/*}/.$mark-$i" "$file"
	done
	exit 1
done
i=0
for file do
	shift
	set -- "$@" "${file%/*}/.$mark-$((i += 1))"
done
rm -f -- "$@" || exit
