# The far side of a connection; doc.go describes the frames. Commands inherit this shell's
# exported variables, so every name here has a prefix.
#
# Descriptor 3 is the connection. 4 is a FIFO that holds one newline while nobody is writing to 3.
# 5 is a FIFO that only the main shell keeps open, so that its end is seen however it dies.

via_start() { # greeting sandbox
	if [ -t 0 ]; then
		echo 'the command must not allocate a terminal: leave out -t' >&2
		exit 1
	fi
	for via_tool in base64 cat dd head mv rm tail sh; do
		command -v $via_tool >/dev/null || { echo "$via_tool is not installed there" >&2; exit 1; }
	done
	via_sh=$(command -v sh)
	if command -v codex >/dev/null || [ -x "$2" ]; then
		# Commands in Codex's sandbox can write to the temporary folder. A link that one left among our files would lead out of it.
		mkdir -p -m 700 "$HOME/.codex" 2>/dev/null
		via_dir=$(via_make "$HOME/.codex" 2>/dev/null || via_make /var/tmp) || exit
	else
		via_dir=$(via_make "${TMPDIR:-/tmp}") || exit
	fi
	mkfifo "$via_dir/turn" "$via_dir/alive" || { rm -rf "$via_dir"; exit 1; }
	exec 3>&1 4<>"$via_dir/turn" >/dev/null 2>&1
	echo >&4
	via_janitor &
	exec 5>"$via_dir/alive"
	printf 'via-%s\000' "$1" >&3
}

via_make() { # parent
	mktemp -d "$1/codex-acp-remote.XXXXXXXX"
}

via_janitor() {
	via_job
	read -r via_line <"$via_dir/alive"
	# Once the folder has another name, no job can add to it.
	mv "$via_dir" "$via_dir.gone"
	for via_file in "$via_dir.gone"/*.pid; do
		read -r via_pid <"$via_file" && kill "$via_pid"
	done
	rm -rf "$via_dir.gone"
	via_note 0 gone
}

# A job outlives the connection, to finish its write and pass on its turn.
via_job() {
	exec 5>&-
	trap '' HUP PIPE TERM
}

# The folder is made again if something has emptied /tmp.
via_folder() {
	[ -O "$via_dir" ] || mkdir -m 700 "$via_dir" || exit
}

via_spawn() { # command...
	jobs # makes the shell forget those that have ended
	{ via_job; "$@"; } &
}

# Writes run in the foreground, so that one which was given up cannot overtake the one that undoes it.
via_in_order() { # command...
	(via_job; "$@")
}

via_note() { # id kind [detail]
	read -r via_line <&4
	printf '%s %s\000\000%s\000' "$1" "$2" "${3-}" >&3
	echo >&4
}

via_send() { # id kind command...
	read -r via_line <&4
	printf '%s %s\000' "$1" "$2" >&3
	shift 2
	via_said=$({ { "$@" || echo via-failed >&2; } | base64 >&3 || echo via-failed; } 2>&1)
	printf '\000%s\000' "$via_said" >&3
	echo >&4
}

via_read() { # id path limit
	if [ -f "$2" ]; then
		via_send "$1" data head -c "$3" "$2"
	elif [ -e "$2" ]; then
		via_note "$1" error 'not a regular file'
	else
		via_file=$2
		while [ ! -e "$via_file/" ]; do via_file=${via_file%/*}; done
		if [ -x "$via_file/" ]; then
			via_note "$1" missing
		else
			via_note "$1" error 'permission denied'
		fi
	fi
}

# Writing in place keeps the mode, the owner and links. All the text has arrived by now.
via_write() { # id path command...
	via_id=$1 via_file=$2
	shift 2
	if [ -e "$via_file" ] && [ ! -f "$via_file" ]; then
		via_note "$via_id" error 'not a regular file'
	elif via_said=$({ "$@" >"$via_file"; } 2>&1); then
		via_note "$via_id" data
	else
		via_note "$via_id" error "$via_said"
	fi
}

# Shells parse slowly, so a large text follows its request as plain bytes. Both this shell and
# head read ahead: nothing else is sent from the request until the second "next". Whatever fails,
# the text must not be left for the shell to run.
via_upload() { # id path size
	via_folder
	via_spawn via_note 0 next
	{ head -c "$3" || kill -9 $$; } | { cat >"$via_dir/$1.text" || cat; }
	via_spawn via_note 0 next
	via_in_order via_store "$@"
}

via_store() { # id path size
	# Opened first, so that the janitor cannot take it away once the file is emptied.
	{ [ $(($(wc -c <"$via_dir/$1.text"))) = "$3" ] && { via_write "$1" "$2" cat || true; }; } <"$via_dir/$1.text" ||
		via_note "$1" error "no room in ${via_dir%/*}"
	rm -f "$via_dir/$1.text"
}

# A command started with & would ignore SIGINT for good. So it starts in the foreground, and kills
# the subshell that the main shell is waiting for. The request has defined via_command.
via_terminal() { # id limit
	via_folder
	true >"$via_dir/$1.out"
	(
		exec 5>&- </dev/null
		via_waiter=$(exec "$via_sh" -c 'echo $PPID')
		(via_run "$1" | via_spool "$1" "$2")
		true # keeps the line above in a process of its own
	)
}

via_run() { # id
	(
		exec 2>&1 3>&- 4>&-
		via_command "$via_sh" -c 'echo $$ >"$1" && kill -9 "$2" && shift 2 && exec "$@"' sh "$via_dir/$1.pid" "$via_waiter"
	)
	via_status=$?
	via_job
	true >"$via_dir/$1.pid"
	via_note "$1" exit $via_status
}

# Unlike head, dd passes on each read at once. After a full count of them, the file is cut to its tail.
via_spool() { # id limit
	via_job
	via_file=$via_dir/$1.out
	while via_said=$({ LC_ALL=C dd bs=32768 count=1024 >>"$via_file"; } 2>&1); do
		via_said=${via_said%% records in*}
		if [ $((${via_said##*[!0-9+]})) -lt 1024 ]; then
			via_send "$1" end tail -c "$2" "$via_file"
			rm -f "$via_dir/$1".*
			return
		fi
		via_said=$({ tail -c "$2" "$via_file" >"$via_file.new" && mv -f "$via_file.new" "$via_file"; } 2>&1) || break
	done
	cat
	via_note "$1" end "$via_said via-failed"
	rm -f "$via_dir/$1".*
}

via_output() { # id terminal limit
	via_send "$1" data tail -c "$3" "$via_dir/$2.out"
}

via_kill() { # terminal
	read -r via_pid <"$via_dir/$1.pid" && kill "$via_pid"
}
