#!/bin/sh
# Usage: compat.sh 'RELEASE...' GO_TEST_ARGUMENT...
# Runs the tests on each release of Codex, and ends with a line for each.
set -eu
releases=$1
shift

summary='' status=0
for release in $releases; do
	if [ "$release" = latest ]; then
		release=$(npm view @openai/codex version)
		case " $releases " in *" $release "*) continue ;; esac
	fi
	echo "== Codex $release"
	dir=$PWD/.cache/codex/$release
	if [ ! -f "$dir/node_modules/.package-lock.json" ] &&
		! npm install --prefix "$dir" --ignore-scripts --no-audit --no-fund --loglevel=error "@openai/codex@$release"; then
		result='could not be installed' status=1
	elif codex=$(ls "$dir"/node_modules/@openai/codex-*/vendor/*/bin/codex) && CODEX_PATH=$codex go test -count=1 "$@"; then
		result=passed
	else
		result=FAILED status=1
	fi
	summary="$summary
Codex $release: $result"
done
echo "$summary"
exit $status
