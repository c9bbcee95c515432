package shell

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

var leadingCases = []struct {
	script  string
	patches []Patch
	rest    string
}{
	{"ls 'unclosed", nil, "ls 'unclosed"},
	{"cd a; rg apply_patch # apply_patch", nil, "cd a; rg apply_patch # apply_patch"},
	{"cat <<E\napply_patch <<F\nF\nE", nil, "cat <<E\napply_patch <<F\nF\nE"},
	{"apply_patch <<'EOF'\np\nEOF", []Patch{{"", "p\n"}}, ""},
	{"\n# edit\napplypatch<< \"A B\" # now\np\nA B\n\n# done\n", []Patch{{"", "p\n"}}, ""},
	{"apply_patch <<EOF\n+`$(a \\\n EOF\n\xff\r\nEOF\ngo test\n", []Patch{{"", "+`$(a \\\n EOF\n\xff\r\n"}}, "go test\n"},
	{"apply_patch <<'EOF'\r\np\r\nEOF\r\n", []Patch{{"", "p\r\n"}}, ""},
	{"apply_patch <<-\\E\n\t\tp\t\n\tE\nls", []Patch{{"", "p\t\n"}}, "ls"},
	{"apply_patch <<E\nunended", []Patch{{"", "unended"}}, ""},
	{"apply_patch <<E && go test\np\nE\nls", []Patch{{"", "p\n"}}, "go test\nls"},
	{"apply_patch <<E &&\np\nE\nls", []Patch{{"", "p\n"}}, "ls"},
	{"apply_patch <<E; apply_patch <<F\np\nE\nq\nF\nls", []Patch{{"", "p\n"}, {"", "q\n"}}, "ls"},
	{"apply_patch 'it'\\''s\r\n$x' && ls", []Patch{{"", "it's\r\n$x"}}, "ls"},
	{`apply_patch "a \"b\"` + "\n\"", []Patch{{"", "a \"b\"\n"}}, ""},
	{"cd 'a b' && apply_patch <<E\np\nE\n", []Patch{{"a b", "p\n"}}, ""},
	{
		"set -euo pipefail\ncd a\napply_patch p\ncd ../b && apply_patch q; cd /c; apply_patch r\ncd d\nls",
		[]Patch{{"a", "p"}, {"b", "q"}, {"/c", "r"}},
		"set -euo pipefail \ncd a || exit\ncd ../b || exit\ncd /c || exit\ncd d\nls",
	},
}

func TestLeadingPatches(t *testing.T) {
	for _, c := range leadingCases {
		patches, rest, err := LeadingPatches(c.script)
		if err != nil || !slices.Equal(patches, c.patches) || rest != c.rest {
			t.Errorf("%q: got %q, %q, %v", c.script, patches, rest, err)
		}
	}
}

func TestMisplacedPatches(t *testing.T) {
	for _, script := range []string{
		"ls; apply_patch <<E\np\nE",
		"apply_patch p; ls; applypatch q",
		"cat p | apply_patch",
		"apply_patch <p",
		"apply_patch",
		"apply_patch p q",
		`apply_patch "$(cat p)"`,
		`apply_patch "$p"`,
		"apply_patch <<E || true\np\nE",
		"apply_patch <<E | cat\np\nE",
		"apply_patch p &",
		"cd $d && apply_patch p",
		"cd ~/d && apply_patch p",
		"cd - && apply_patch p",
		"if true; then apply_patch p; fi",
		"echo $(apply_patch p)",
	} {
		if patches, _, err := LeadingPatches(script); !errors.Is(err, ErrMisplacedPatch) || patches != nil {
			t.Errorf("%q: got %q, %v", script, patches, err)
		}
	}
}

func FuzzLeadingPatches(f *testing.F) {
	for _, c := range leadingCases {
		f.Add(c.script)
	}
	f.Fuzz(func(t *testing.T, text string) {
		patches, rest, err := LeadingPatches(text)
		if err == nil && (len(patches) == 0 && rest != text || len(patches) > 0 && slices.ContainsFunc(Names(rest), isApplyPatch)) {
			t.Errorf("the rest is %q", rest)
		}
		if strings.Contains(text, "EOF") {
			return
		}
		patches, rest, err = LeadingPatches("apply_patch <<EOF\n" + text + "\nEOF\nls")
		if err != nil || !slices.Equal(patches, []Patch{{"", text + "\n"}}) || rest != "ls" {
			t.Errorf("as a body: %q, %q, %v", patches, rest, err)
		}
	})
}
