#!/bin/sh
# Usage: fuzz.sh TIME
# Runs every fuzz target for that long. go test takes only one at a time.
set -eu
for package in $(go list ./...); do
	listed=$(go test -list '^Fuzz' "$package")
	for target in $(echo "$listed" | grep '^Fuzz'); do
		echo "== $package $target"
		go test -run '^$' -fuzz "^$target\$" -fuzztime "$1" "$package"
	done
done
