package prompts

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"
)

const allArguments = "ARGUMENTS"

// dollarWord matches whole words, so that $100 and $Foo are not taken for $1 and $F.
var dollarWord = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\$(?:\$|[0-9]+|[A-Z][A-Za-z0-9_]*)`)
})

// Expand returns the body with args, the text typed after the command, filled in.
//
// A body with $UPPER_CASE names takes KEY=value arguments, all required.
// Otherwise $1 to $9 are the arguments, or empty where there are too few.
// $ARGUMENTS is args exactly as typed, and $$ is left alone. Arguments that
// have no place in the body follow it as a paragraph of their own.
//
// Arguments are split at spaces with a shell's quoting, and nothing in them is
// expanded. They are not split at all, so need no quoting, unless the body has
// a name or a number to fill.
func (p Prompt) Expand(args string) (string, error) {
	args = strings.TrimSpace(args)
	names, positions, takesAll := p.placeholders()
	values, spare := map[string]string{}, args
	if len(names)+len(positions) > 0 {
		words, err := shellquote.Split(strings.ReplaceAll(args, "\r\n", "\n"))
		if err != nil {
			return "", fmt.Errorf("/%s: cannot split the arguments (%w); put a value that has an apostrophe or a space in double quotes", p.Name, err)
		}
		if len(names) > 0 {
			words, err = p.bindNames(values, names, words)
		} else {
			words = bindPositions(values, positions, words)
		}
		if err != nil {
			return "", err
		}
		spare = strings.Join(words, " ")
	}
	values[allArguments] = args

	text := dollarWord().ReplaceAllStringFunc(p.Body, func(word string) string {
		if value, ok := values[word[1:]]; ok {
			return value
		}
		return word
	})
	if spare != "" && !takesAll {
		text += "\n\n" + spare
	}
	return text, nil
}

// placeholders returns the names and the numbers in the body, sorted and each
// once, and whether it has $ARGUMENTS.
func (p Prompt) placeholders() (names, positions []string, takesAll bool) {
	words := dollarWord().FindAllString(p.Body, -1)
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		switch word = word[1:]; {
		case word == allArguments:
			takesAll = true
		case len(word) == 1 && "1" <= word && word <= "9":
			positions = append(positions, word)
		case word[0] >= 'A' && word == strings.ToUpper(word):
			names = append(names, word)
		}
	}
	return names, positions, takesAll
}

// bindNames puts the KEY=value words in values, and returns the other words.
func (p Prompt) bindNames(values map[string]string, names, words []string) (spare []string, err error) {
	for _, word := range words {
		key, value, ok := strings.Cut(word, "=")
		if _, wanted := slices.BinarySearch(names, key); !ok || !wanted {
			spare = append(spare, word)
			continue
		}
		if _, twice := values[key]; twice {
			return nil, fmt.Errorf("/%s: %s is given twice", p.Name, key)
		}
		values[key] = value
	}
	var missing []string
	for _, name := range names {
		if _, ok := values[name]; !ok {
			missing = append(missing, name+"=value")
		}
	}
	if len(missing) > 0 {
		return nil, fmt.Errorf("/%s needs %s", p.Name, strings.Join(missing, " "))
	}
	return spare, nil
}

// bindPositions puts the numbered words in values, and returns the other words.
func bindPositions(values map[string]string, positions, words []string) (spare []string) {
	for _, n := range positions {
		values[n] = ""
	}
	for i, word := range words {
		if n := fmt.Sprint(i + 1); slices.Contains(positions, n) {
			values[n] = word
		} else {
			spare = append(spare, word)
		}
	}
	return spare
}
