# Runs inside a sandbox: the arguments, in the folder $0. A signal from outside would hit the sandbox's
# own processes, so a relay sends those that are named on descriptor 6.
( (while read name <&6; do kill -$name 0; done) </dev/null >/dev/null 2>&1 & )
cd "$0" && exec "$@" 6<&-
