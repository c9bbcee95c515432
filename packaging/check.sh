#!/bin/sh
# Usage: check.sh VERSION
# Installs what `make dist` built in each way that docs/install.md offers, outside the
# checkout, and runs the demo from it. Then builds it again and compares the bytes.
set -eu
version=$1 name=codex-acp-remote repo=$PWD dist=$PWD/dist
os=$(go env GOHOSTOS) arch=$(go env GOHOSTARCH)
archive=${name}_${version}_${os}_$arch
native=$name-$(node -p 'process.platform + "-" + process.arch')

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
cd "$work"
unset CODEX_PATH
export npm_config_cache="$work/npm-cache" npm_config_loglevel=error npm_config_audit=false npm_config_fund=false \
	npm_config_ignore_scripts=true npm_config_update_notifier=false

fail() {
	echo "check.sh: $*" >&2
	exit 1
}

# try VERSION_PATTERN CODEX_FOLDER COMMAND...
try() (
	want=$1 PATH=$2:$PATH
	shift 2
	said=$("$@" --version)
	# shellcheck disable=SC2254
	case $said in "$name "$want) ;; *) fail "--version says '$said', not $want" ;; esac
	if ! "$@" run --demo </dev/null >"$work/demo" 2>&1 || ! grep -q 'The test passes' "$work/demo"; then
		fail "the demo failed:
$(cat "$work/demo")"
	fi
	echo "$said ran the demo"
)

# A package from npm must bring its own Codex, so the one on its PATH is useless.
real=$repo/tools/node_modules/.bin useless=$work/useless
mkdir "$useless"
printf '#!/bin/sh\nexit 9\n' >"$useless/codex"
chmod +x "$useless/codex"

echo '== Checksums'
(cd "$dist" && if command -v sha256sum >/dev/null; then sha256sum -c SHA256SUMS; else shasum -a 256 -c SHA256SUMS; fi)

echo '== From the archive'
tar -xzf "$dist/$archive.tar.gz"
go version -m "$archive/$name" >built
grep -q 'CGO_ENABLED=0' built || fail 'the program is not static'
grep -q 'Apache License' "$archive/LICENSE" || fail 'the licence is missing'
awk '$1 == "dep" { print $2, $3 }' built | while read -r module; do
	grep -qF "==== $module:" "$archive/THIRD-PARTY-NOTICES" || fail "the notices lack $module"
done
try "$version" "$real" "$work/$archive/$name"

echo '== From npm install -g of the native package'
npm install -g --prefix "$work/global" "$dist/$native-$version.tgz"
try "$version" "$useless" "$work/global/bin/$name"
if CODEX_PATH=$useless/codex "global/bin/$name" run --demo </dev/null >demo 2>&1; then
	fail 'the packaged Codex ran although CODEX_PATH names another'
fi
rm -rf global

echo '== From npx of the native package'
try "$version" "$useless" npx --yes "file:$dist/$native-$version.tgz"

echo '== From the package for all systems'
# The overrides stand in for a registry that has the native packages.
mkdir project
tar -xzOf "$dist/$name-$version.tgz" package/package.json | node -e '
	const { name, version, optionalDependencies } = JSON.parse(fs.readFileSync(0));
	const tarballs = (names) => Object.fromEntries(names.map((n) => [n, `file:${process.argv[1]}/${n}-${version}.tgz`]));
	console.log(JSON.stringify({ dependencies: tarballs([name]), overrides: tarballs(Object.keys(optionalDependencies)) }));
' "$dist" >project/package.json
(cd project && npm install)
try "$version" "$useless" "$work/project/node_modules/.bin/$name"
try "$version" "$useless" "$work/project/node_modules/$name/bin/$name.js"

echo '== From a clone and go install'
git clone -q "file://$repo" clone
(cd clone && GOBIN=$work/gobin GOFLAGS=-buildvcs=auto go install "./cmd/$name")
tag=$(git -C clone describe --tags --exact-match --match 'v[0-9]*' 2>/dev/null) || tag=$(git -C clone rev-parse HEAD | cut -c1-12)
try "*${tag#v}" "$real" "$work/gobin/$name"

echo '== A second build, in another folder and with an empty cache'
git -C "$repo" diff --binary HEAD | git -C clone apply --allow-empty
(cd "$repo" && git ls-files -z --others --exclude-standard | tar -cf - --null -T -) | tar -xf - -C clone
(cd clone && go build -o "$work/packaging" ./packaging)
(cd clone && umask 077 && TZ=Asia/Tokyo GOCACHE=$work/go-cache "$work/packaging" -version "$version" -out "$work/again" "$os/$arch")
cmp "$dist/$archive.tar.gz" "again/$archive.tar.gz"
cmp "$dist/$native-$version.tgz" "again/$native-$version.tgz"
echo 'The bytes are the same.'
