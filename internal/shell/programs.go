package shell

import (
	"regexp"
	"strings"
	"sync"
)

// harmless programs have no option or operand that writes or executes, in GNU, BSD or BusyBox.
const harmless = `: basename cat cd cmp comm cut df dirname du echo egrep false fgrep grep head id jq
	ls nl od paste pwd readlink realpath seq sleep tail tr true type uname wc which whoami`

// programs is the allow-list. A comment names what a list of options is there to keep out.
var programs = sync.OnceValue(func() map[string]rule {
	rules := map[string]rule{
		// --pre, --hostname-bin, -z
		"rg": allow(`-0 -a -b -c -F -H -h -I -i -L -l -N -n -o -P -p -q -S -s -U -u -V -v -w -x -.
			-A= -B= -C= -d= -E= -e= -f= -g= -j= -M= -m= -r= -T= -t=
			--after-context= --before-context= --binary --byte-offset --case-sensitive --color= --column
			--context= --context-separator= --count --count-matches --crlf --encoding= --file= --files
			--files-with-matches --files-without-match --fixed-strings --follow --glob= --heading --help
			--hidden --iglob= --ignore-case --invert-match --json --line-number --line-regexp
			--max-columns= --max-columns-preview --max-count= --max-depth= --max-filesize= --multiline
			--multiline-dotall --no-config --no-filename --no-heading --no-ignore --no-ignore-vcs
			--no-line-number --no-messages --null --only-matching --passthru --pcre2 --pretty --quiet
			--regexp= --replace= --smart-case --sort= --sortr= --stats --text --trim --type= --type-add=
			--type-list --type-not= --unrestricted --version --vimgrep --with-filename --word-regexp`).reads,
		// -o, -T, --compress-program
		"sort": allow(`-b -c -d -f -g -h -i -M -n -r -s -u -V -z -k= -t= --field-separator=
			--human-numeric-sort --ignore-case --key= --numeric-sort --reverse --stable --unique
			--version-sort`).reads,
		// -l
		"diff": allow(`-a -B -b -c -d -i -N -p -q -r -s -u -w -y -I= -U= -W= -x= --brief --color --color=
			--exclude= --ignore-all-space --new-file --recursive --side-by-side --strip-trailing-cr
			--suppress-common-lines --unified --unified=`).reads,
		// -C, -p, -z
		"file": allow(`-b -h -I -i -k -L --brief --dereference --mime --mime-encoding --mime-type`).reads,
		// -A and -H, with which zsh's module of this name sets a variable
		"stat": allow(`-f -L -l -t -x -c= --dereference --format= --printf= --terse`).reads,
		// -exec, -ok, -delete, -fprint, -fls
		"find": primaries(`-E -H -L -P -a -and -depth -empty -executable -false -follow -group -iname
			-ipath -iregex -links -lname -ls -maxdepth -mindepth -mmin -mtime -name -newer -newermt -not
			-o -or -path -perm -print -print0 -printf -prune -quit -readable -regex -regextype -size
			-true -type -user -wholename -xdev`),
		"test":    testReads,
		"[":       testReads,
		"command": func(args []arg) bool { return len(args) > 0 && args[0] == arg{"-v", true} },
		"git":     gitRule(),
		"printf":  printfRule(),
		"sed":     sedRule(),
		"set":     setReads,
		"uniq":    uniqReads,
	}
	for name := range strings.FieldsSeq(harmless) {
		rules[name] = func([]arg) bool { return true }
	}
	return rules
})

// primaries is the rule for an expression, in which any word with a dash may be an operator.
func primaries(list string) rule {
	allowed := allow(list)
	return func(args []arg) bool {
		return all(args, func(a arg) bool {
			return a.operand() || a.exact && (allowed[a.text] || madeOf(strings.TrimRight(a.text[1:], "ckMG"), digits))
		})
	}
}

// testReads keeps out -v, -t and the comparisons of numbers, whose operands some shells evaluate.
func testReads(args []arg) bool {
	return primaries(`-a -d -e -ef -f -h -L -n -nt -o -ot -p -r -S -s -w -x -z`)(args)
}

// setReads accepts "set -eu", "set -o pipefail" and the like.
func setReads(args []arg) bool {
	return len(args) > 0 && all(args, func(a arg) bool {
		return a.exact && (a.text == "pipefail" || len(a.text) > 1 && madeOf(a.text[:1], "-+") && madeOf(a.text[1:], "euxo"))
	})
}

// uniqReads keeps out a second operand, which is written.
func uniqReads(args []arg) bool {
	line, ok := allow(`-c -d -i -u -f= -s= -w= --count --ignore-case --repeated --unique`).parse(args)
	return ok && !line.mixed && (len(line.operands) == 0 || len(line.operands) == 1 && line.operands[0].exact)
}

// printfRule keeps out -v and %n, which set variables, and zsh's evaluation of a number's argument.
func printfRule() rule {
	format := regexp.MustCompile(`^(?:[^%\\]|\\[abfnrtv\\"]|%%|%-?[0-9]*(?:\.[0-9]+)?s)*$`)
	return func(args []arg) bool {
		ended := len(args) > 0 && args[0] == arg{"--", true}
		if ended {
			args = args[1:]
		}
		if len(args) == 0 || !args[0].exact {
			return false
		}
		return (ended || args[0].operand() || strings.HasPrefix(args[0].text, "---")) && format.MatchString(args[0].text)
	}
}

// sedRule keeps out -i and -f, and all but a few commands: w, W and e write and execute,
// as do those flags of s.
func sedRule() rule {
	// Seds disagree on whether a delimiter in brackets ends a pattern, so none may be there.
	plain := func(delimiter string) string { return `[^` + delimiter + `\\\[\n]|\\.` }
	pattern := func(delimiter string) string {
		member := func(not string) string { return `(?:[^` + delimiter + `\\\[\]\n` + not + `]|\[:[a-z]+:\])` }
		return `(?:` + plain(delimiter) + `|\[(?:\^` + member("") + `|` + member("^") + `)` + member("") + `*\])*`
	}
	command := `[=dlNnPpq]`
	for _, d := range []string{`/`, `\|`, `#`} {
		command += `|s` + d + pattern(d) + d + `(?:` + plain(d) + `)*` + d + `[gIp0-9]*`
	}
	address := `(?:[0-9]+(?:~[0-9]+)?|\+[0-9]+|\$|/` + pattern("/") + `/I?)`
	lines := `(?:` + address + `(?:, *` + address + `)?)? *!? *`
	script := regexp.MustCompile(`^(?:[ \t\n;}]|` + lines + `(?:\{|(?:` + command + `) *(?:[\n;}]|$)))*$`)

	allowed := allow(`-E -n -r -e= --quiet --regexp-extended --silent`)
	return func(args []arg) bool {
		line, ok := allowed.parse(args)
		if !ok || line.mixed {
			return false
		}
		for _, text := range line.values["-e"] {
			ok = ok && script.MatchString(text)
		}
		if len(line.values["-e"]) > 0 {
			return ok
		}
		return len(line.operands) > 0 && line.operands[0].exact && script.MatchString(line.operands[0].text)
	}
}
