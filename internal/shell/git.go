package shell

import (
	"fmt"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// ReadEnv holds the variables, as NAME=value, that a script needs for [OnlyReads] to be true of it.
//
// Git runs programs that a repository's configuration names, and takes any folder that holds HEAD,
// objects and refs for a repository. Plain files are enough to make one, so git is told to use only
// those named .git; it obeys from version 2.38. Hooks and the file monitor are off because their
// scripts often live in the work tree.
var ReadEnv = []string{
	"GIT_OPTIONAL_LOCKS=0",
	"GIT_PAGER=cat",
	"GIT_ALLOW_PROTOCOL=none", // a partial clone would fetch what it lacks
	"GIT_CONFIG_COUNT=4",
	"GIT_CONFIG_KEY_0=safe.bareRepository", "GIT_CONFIG_VALUE_0=explicit",
	"GIT_CONFIG_KEY_1=core.fsmonitor", "GIT_CONFIG_VALUE_1=false",
	"GIT_CONFIG_KEY_2=core.hooksPath", "GIT_CONFIG_VALUE_2=/dev/null",
	"GIT_CONFIG_KEY_3=log.showSignature", "GIT_CONFIG_VALUE_3=false",
}

// GitObeysReadEnv reports whether the git that printed this for "git --version" is 2.38 or later.
func GitObeysReadEnv(version string) bool {
	var major, minor int
	_, err := fmt.Sscanf(version, "git version %d.%d", &major, &minor)
	return err == nil && slices.Compare([]int{major, minor}, []int{2, 38}) >= 0
}

// ChangesFolder reports whether a script that [OnlyReads] may run git elsewhere than in its working directory.
func ChangesFolder(script string) bool {
	file, err := parse(script)
	if err != nil {
		return true
	}
	changes := false
	walk(file, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			name, _ := readArg(script, call.Args[0])
			changes = changes || name.text == "cd" || name.text == "git" && slices.ContainsFunc(call.Args, func(w *syntax.Word) bool {
				option, _ := readArg(script, w)
				return option.text == "-C"
			})
		}
		return !changes
	})
	return changes
}

// These keep out --output, --ext-diff, --textconv, --show-signature, --remerge-diff and --help.
const (
	gitDiffOptions = `-a -b -p -R -r -s -u -W -w -z -B -B= -C -C= -M -M= -U -U= -G= -S=
		--abbrev --abbrev= --binary --cached --check --color --color= --color-words --compact-summary
		--diff-algorithm= --diff-filter= --dirstat --exit-code --find-copies --find-renames
		--find-renames= --full-index --function-context --histogram --ignore-all-space
		--ignore-blank-lines --ignore-cr-at-eol --ignore-space-at-eol --ignore-space-change --merge-base
		--minimal --name-only --name-status --no-color --no-ext-diff --no-index --no-patch --no-prefix
		--no-renames --no-textconv --numstat --patch --patience --quiet --raw --relative --shortstat
		--staged --stat --stat= --summary --text --unified --unified= --word-diff --word-diff= `
	gitLogOptions = gitDiffOptions + `-NUM -E -F -g -i -L= -n= --abbrev-commit --after= --all
		--ancestry-path --author= --before= --branches --cherry-pick --committer= --count --date=
		--date-order --decorate --decorate= --first-parent --follow --format= --graph --grep=
		--left-right --max-count= --merges --no-decorate --no-merges --not --oneline --parents --pretty
		--pretty= --regexp-ignore-case --remotes --reverse --since= --skip= --tags --topo-order --until=`
)

func gitRule() rule {
	log := allow(gitLogOptions).reads
	commands := map[string]rule{
		"diff":     allow(gitDiffOptions).reads,
		"log":      log,
		"show":     log,
		"rev-list": log,
		"status": allow(`-b -s -v -z -u -u= --branch --ignored --ignored= --long --no-renames --porcelain
			--porcelain= --short --show-stash --untracked-files --untracked-files= --verbose`).reads,
		"blame": allow(`-e -f -l -n -p -s -t -w -C -C= -M -M= -L= --date= --line-porcelain --porcelain
			--show-email`).reads,
		"ls-files": allow(`-c -d -i -m -o -s -t -u -z --cached --deleted --directory --eol --error-unmatch
			--exclude-standard --full-name --ignored --modified --others --stage --unmerged`).reads,
		"ls-tree": allow(`-d -l -r -t -z --full-name --full-tree --long --name-only`).reads,
		"rev-parse": allow(`-q --abbrev-ref --absolute-git-dir --git-common-dir --git-dir
			--is-inside-work-tree --quiet --short --short= --show-cdup --show-prefix --show-toplevel
			--symbolic-full-name --verify`).reads,
		"merge-base": allow(`-a --all --fork-point --is-ancestor --octopus`).reads,
		"cat-file":   allow(`-e -p -s -t`).reads,
		// -O, --textconv
		"grep": allow(`-NUM -a -c -E -F -H -h -I -i -L -l -n -o -P -p -q -v -W -w -z -A= -B= -C= -e= --and
			--break --cached --color --color= --count --extended-regexp --files-with-matches
			--fixed-strings --full-name --heading --ignore-case --line-number --max-depth= --name-only
			--no-color --not --or --untracked --word-regexp`).reads,
		"branch": listing(`-a -r -v --all --color --color= --contains= --format= --list --merged= --no-color
			--no-merged= --points-at= --remotes --show-current --sort= --verbose`),
		"tag":    listing(`--contains= --list --points-at= --sort=`),
		"remote": listing(`-v --verbose`),
	}
	global := allow(`-P --literal-pathspecs --no-optional-locks --no-pager`)
	return func(args []arg) bool {
		for len(args) > 1 && args[0].exact {
			if args[0].text == "-C" && args[1].exact {
				args = args[2:]
			} else if global[args[0].text] {
				args = args[1:]
			} else {
				break
			}
		}
		return !slices.ContainsFunc(args, checksSignature) && dispatch(commands, args)
	}
}

// checksSignature finds the placeholders of a format that make git run gpg.
func checksSignature(a arg) bool {
	for _, after := range strings.Split(a.text, "%")[1:] {
		after = strings.TrimLeft(after, "+- (*")
		if strings.HasPrefix(after, "G") || strings.HasPrefix(after, "signature") {
			return true
		}
	}
	return false
}

// listing is the rule for a command that changes what its operands name, unless it has --list.
func listing(list string) rule {
	allowed := allow(list)
	return func(args []arg) bool {
		line, ok := allowed.parse(args)
		return ok && (len(line.operands) == 0 || len(line.values["--list"]) > 0)
	}
}
