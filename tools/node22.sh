#!/bin/sh
# Makes .cache/node22/bin/node a Node that acpx and the official adapter run on.
# Without one it says so and succeeds, because only they need it.
set -eu
link=.cache/node22/bin/node

new_enough() {
	"$1" -e 'const [a, b] = process.versions.node.split(".").map(Number); process.exit(a > 22 || (a == 22 && b >= 15) ? 0 : 1)' 2>/dev/null
}

if new_enough $link; then
	exit
elif new_enough node; then
	node=$(node -p process.execPath)
elif command -v micromamba >/dev/null && micromamba create -q -y -p "$PWD/.cache/node22/env" -c conda-forge 'nodejs>=22.15,<23'; then
	node=../env/bin/node
else
	echo 'Skipping acpx and the official adapter: they need Node 22.15 or later, or micromamba to install it.' >&2
	exit
fi
mkdir -p .cache/node22/bin
ln -sf "$node" $link
