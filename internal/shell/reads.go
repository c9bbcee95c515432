package shell

import (
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"
)

// OnlyReads reports whether the script provably just reads, whether bash, zsh, dash or BusyBox
// runs it with [ReadEnv] set. Any doubt makes it false.
func OnlyReads(script string) bool {
	if !plainText(script) {
		return false
	}
	file, err := parse(script)
	if err != nil {
		return false
	}
	ok := true
	walk(file, func(n syntax.Node) bool {
		ok = ok && nodeReads(script, n)
		_, isWord := n.(*syntax.Word) // its command or redirection has judged it
		return ok && !isWord
	})
	return ok
}

// plainText refuses what the parser and the shells may split differently: control characters
// (CR is a blank to the parser alone), and a line that is continued in the middle of a word.
func plainText(script string) bool {
	control := func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
	return !strings.ContainsFunc(script, control) &&
		strings.Count(script, "\\\n") == strings.Count(script, " \\\n")
}

func nodeReads(script string, n syntax.Node) bool {
	switch n := n.(type) {
	case *syntax.File, *syntax.Subshell, *syntax.IfClause, *syntax.Word, *syntax.Lit:
		return true
	case *syntax.Comment:
		at := n.Pos().Offset()
		return (at == 0 || strings.Contains(" \t\n", script[at-1:at])) && !strings.Contains(n.Text, `\`)
	case *syntax.Stmt: // zsh runs a pager for a redirection with no command
		return n.Cmd != nil && !n.Background && !n.Coprocess && !n.Disown
	case *syntax.BinaryCmd:
		return n.Op != syntax.PipeAll
	case *syntax.Redirect:
		return redirectReads(script, n)
	case *syntax.CallExpr:
		return callReads(script, n)
	}
	return false
}

func redirectReads(script string, r *syntax.Redirect) bool {
	// To dash, a longer number is an argument.
	if r.N != nil && (len(r.N.Value) != 1 || !madeOf(r.N.Value, "012")) {
		return false
	}
	target, ok := readArg(script, r.Word)
	if !ok || !target.exact {
		return false
	}
	switch r.Op {
	case syntax.RdrOut, syntax.AppOut:
		return target.text == "/dev/null"
	case syntax.DplOut:
		return target.text == "1" || target.text == "2"
	case syntax.RdrIn: // bash connects to /dev/tcp/host/port, and <1-9> is a pattern to zsh
		return target.text == "/dev/null" || !strings.HasPrefix(target.text, "/dev/") && !madeOf(target.text, digits+"-")
	default: // this includes &>, after which dash starts a new command
		return false
	}
}

func callReads(script string, call *syntax.CallExpr) bool {
	if len(call.Assigns) > 0 || len(call.Args) == 0 {
		return false
	}
	args := make([]arg, len(call.Args))
	for i, w := range call.Args {
		var ok bool
		if args[i], ok = readArg(script, w); !ok {
			return false
		}
	}
	return dispatch(programs(), args)
}
