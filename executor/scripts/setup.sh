# What costs too much to learn for each command: what the login shell adds, where PATH leads,
# and whether $sandbox, or else $own, works.
variables='BEGIN { for (name in ENVIRON) printf "%s=%s\001", name, ENVIRON[name] }'
case ${shell##*/} in
bash) names='compgen -A function' ;;
zsh) names='print -l ${(k)functions} ${(k)aliases}' ;;
*) names=: ;;
esac
# A file, not a pipe, takes the answer: an agent that the profile starts would hold a pipe open.
make_spool || exit
PATH=${ACP_PATH:-$PATH} "$shell" -lc '{ awk "$1"; printf "\0"; '"$names"'; } >"$2"; printf %s "$PATH" >"$2.path"' "$shell" "$variables" "$d/login" >/dev/null 2>&1 &

# The sandbox must run a command, and stop it from writing.
sandbox=$(command -v "$sandbox" || command -v "$own") && proof=$("$sandbox" "$@" sh -c 'echo ran; echo >"$1"' sh "$d/proof" 2>/dev/null)
if [ "$proof" = ran ] && [ ! -e "$d/proof" ]; then put "$sandbox"; (look "$sandbox"); else put ''; fi
wait
(
	set -f
	IFS=: top=$PWD
	for dir in ${ACP_PATH:-$PATH} $(cat "$d/login.path" 2>/dev/null); do
		case $dir in /*) ;; *) dir=$top/$dir ;; esac
		[ "$dir" -ef "$top" ] || { put "$dir"; look "$dir"; }
	done
)
put '' "$(awk "$variables" 2>/dev/null)"
cat "$d/login" 2>/dev/null
remove_spool
