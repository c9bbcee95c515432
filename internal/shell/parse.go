package shell

import (
	"errors"
	"io"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxFrames leaves room for hundreds of levels of nesting.
const maxFrames = 5000

// A shallowReader fails once its caller's stack is deep. The parser recurses without a limit, and
// a stack overflow cannot be recovered from; but it reads little at a time, so this stops it early.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errors.New("the script is nested too deeply")
	}
	return r.Reader.Read(p)
}

func parse(script string) (*syntax.File, error) {
	return syntax.NewParser(syntax.KeepComments(true)).Parse(shallowReader{strings.NewReader(script)}, "")
}

func parseWords(line string) ([]*syntax.Word, error) {
	var words []*syntax.Word
	for w, err := range syntax.NewParser().WordsSeq(shallowReader{strings.NewReader(line)}) {
		if err != nil {
			return nil, err
		}
		words = append(words, w)
	}
	return words, nil
}

// walk visits nodes in syntax.Walk's order, and skips the children of those for which visit is
// false. It does not recurse, because a pipeline makes a tree as deep as it is long.
func walk(root syntax.Node, visit func(syntax.Node) bool) {
	for stack := []syntax.Node{root}; len(stack) > 0; {
		top := len(stack) - 1
		node := stack[top]
		stack = stack[:top]
		if !visit(node) {
			continue
		}
		self := true
		syntax.Walk(node, func(child syntax.Node) bool {
			if self {
				self = false
				return true
			}
			if child != nil {
				stack = append(stack, child)
			}
			return false
		})
		slices.Reverse(stack[top:])
	}
}

// source returns a node as it was written. The parser's own values have lost CRs.
func source(script string, n syntax.Node) string {
	end := min(int(n.End().Offset()), len(script))
	return script[min(int(n.Pos().Offset()), end):end]
}

// Names returns the literal command names that the script calls anywhere, each once.
// It is nil only if the script cannot be parsed.
func Names(script string) []string {
	file, err := parse(script)
	if err != nil {
		return nil
	}
	names, seen := []string{}, map[string]bool{}
	walk(file, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			if name, ok := readArg(script, call.Args[0]); ok && name.exact && !seen[name.text] {
				seen[name.text] = true
				names = append(names, name.text)
			}
		}
		return true
	})
	return names
}
