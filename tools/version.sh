#!/bin/sh
# Prints this checkout's version, in the form that npm accepts too.
if version=$(git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null); then
	echo "${version#v}"
elif commit=$(git describe --always --exclude '*' --abbrev=12 --dirty 2>/dev/null); then
	echo "0.0.0-g$commit"
else
	echo 0.0.0-unknown
fi
