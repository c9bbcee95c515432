package shell

import (
	"slices"
	"strings"
)

// A rule reports whether a program just reads when given these arguments.
type rule func(args []arg) bool

// dispatch applies the rule that the first argument names to the others.
func dispatch(rules map[string]rule, args []arg) bool {
	if len(args) == 0 || !args[0].exact {
		return false
	}
	reads, ok := rules[args[0].text]
	return ok && reads(args[1:])
}

func all(args []arg, ok func(arg) bool) bool {
	return !slices.ContainsFunc(args, func(a arg) bool { return !ok(a) })
}

// options are the options that a program may be given. Any other is refused, abbreviations too.
type options map[string]bool

// allow reads a list such as "-n -k= --all --sort=". One that ends in = takes a value; one that is
// listed both ways takes it only in the same word. "-NUM" stands for options such as -5.
func allow(list string) options {
	o := options{}
	for name := range strings.FieldsSeq(list) {
		o[name] = true
	}
	return o
}

// A commandLine is a program's arguments, sorted.
type commandLine struct {
	values   map[string][]string // by option; "" for each use with no value
	operands []arg
	// mixed is set if an option follows an operand. GNU programs see an option there,
	// and BSD ones an operand.
	mixed bool
}

// reads is the rule for a program whose operands are all harmless.
func (o options) reads(args []arg) bool {
	_, ok := o.parse(args)
	return ok
}

func (o options) parse(args []arg) (commandLine, bool) {
	line := commandLine{values: map[string][]string{}}
	for i := 0; i < len(args); i++ {
		a := args[i]
		if a.operand() {
			line.operands = append(line.operands, a)
			continue
		}
		if !a.exact {
			return line, false
		}
		line.mixed = line.mixed || len(line.operands) > 0
		if a.text == "--" {
			line.operands = append(line.operands, args[i+1:]...)
			break
		}
		name, value, attached, ok := o.option(a.text)
		if !ok {
			return line, false
		}
		if !attached && !o[name] && i+1 < len(args) {
			i++
			// A value may not look like an option, in case some version of the program takes
			// none here. They all agree on -e, which exists for such values.
			if !args[i].exact || !args[i].operand() && name != "-e" {
				return line, false
			}
			value = args[i].text
		}
		line.values[name] = append(line.values[name], value)
	}
	return line, true
}

// option checks a long option or a cluster of short ones, and returns the last in the word.
func (o options) option(word string) (name, value string, attached, ok bool) {
	if strings.HasPrefix(word, "--") {
		name, value, attached = strings.Cut(word, "=")
		return name, value, attached, o[name+"="] || o[name] && !attached
	}
	if madeOf(word[1:], digits) && o["-NUM"] {
		return "-NUM", word[1:], true, true
	}
	for i := 1; i < len(word); i++ {
		name = "-" + word[i:i+1]
		if o[name+"="] {
			return name, word[i+1:], i+1 < len(word), true
		}
		if !o[name] {
			return "", "", false, false
		}
	}
	return name, "", false, true
}
