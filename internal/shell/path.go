package shell

// SafePath returns commands that take from PATH each entry that is relative, empty, one of the roots or in a temporary folder,
// since the model can put a program there unasked. They use no program, and end so that a script can follow on the same line.
func SafePath(roots []string) string {
	isRoot := ""
	for _, root := range roots {
		isRoot += `[ "$acp_dir" -ef ` + Quote(root) + " ] || "
	}
	// An empty PATH would mean the current folder, so one with nothing left becomes the system's.
	return `unset ACP_PATH; acp_rest=${PATH}: acp_safe= acp_tmp=${TMPDIR:-/tmp}; ` +
		`while [ -n "$acp_rest" ]; do acp_dir=${acp_rest%%:*} acp_rest=${acp_rest#*:}; ` +
		`case $acp_dir/ in / | /tmp/* | "${acp_tmp%/}"/*) ;; /*) ` + isRoot + `acp_safe=${acp_safe}:$acp_dir ;; esac; done; ` +
		`[ "$acp_safe" = ":$PATH" ] || { export ACP_PATH="$PATH"; acp_safe=${acp_safe:-:/usr/bin:/bin}; PATH=${acp_safe#:}; }; `
}

// WithOwnPath goes before a command in sh, to give it the PATH that was there before [SafePath]. It expands to nothing if that changed nothing.
const WithOwnPath = `${ACP_PATH:+env} ${ACP_PATH:+"PATH=$ACP_PATH"} `
