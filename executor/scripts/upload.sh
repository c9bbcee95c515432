# Saves one $part of $size bytes of data, which the environment carries.
data=$ACP_DATA0$ACP_DATA1$ACP_DATA2$ACP_DATA3
unset ACP_DATA0 ACP_DATA1 ACP_DATA2 ACP_DATA3
make_spool && printf %s "$data" | base64 -d >"$d/part$part" || exit
join_parts() {
	cat "$d"/part* >"$d/data" || return
	[ $(wc -c <"$d/data") -eq "$size" ] || {
		echo "the client's terminal did not pass on its environment"
		return 1
	}
}
