package shell

import (
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestQuote(t *testing.T) {
	const want = `ls -l src/a.go '' 'a b' 'it'\''s' 'A=b' 'if' '~'`
	if got := Join("ls", "-l", "src/a.go", "", "a b", "it's", "A=b", "if", "~"); got != want {
		t.Errorf("got %s", got)
	}
}

func TestShellsReadQuotedWordsBack(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var words []string
	for i := range 2000 {
		word := []byte{byte(1 + i%255)}
		for range i / 255 {
			word = append(word, byte(1+r.IntN(255)))
		}
		words = append(words, string(word))
	}
	eachShell(t, func(t *testing.T, shell []string) {
		out, err := tree{t, t.TempDir()}.run(shell, `printf '%s\000' `+Join(words...))
		if err != nil || out != strings.Join(words, "\x00")+"\x00" {
			t.Errorf("the words changed: %v", err)
		}
	})
}

func TestSplit(t *testing.T) {
	for line, want := range map[string][]string{
		"":                             nil,
		" ssh  -p 22\tbox ":            {"ssh", "-p", "22", "box"},
		`a\ b 'c "d'"e \"\$\f" ''`:     {"a b", `c "de "$\f`, ""},
		`$HOME/x "$(a "b")" ~/* {a,b}`: {"$HOME/x", `$(a "b")`, "~/*", "{a,b}"},
		"env A=b \\\n i\\\nf":          {"env", "A=b", "if"},
	} {
		if got, err := Split(line); err != nil || !slices.Equal(got, want) {
			t.Errorf("Split(%q) = %q, %v", line, got, err)
		}
	}
	for _, line := range []string{"a 'b", "a; b", "a | b", "a >b"} {
		if got, err := Split(line); err == nil {
			t.Errorf("Split(%q) = %q", line, got)
		}
	}
}

func FuzzSplitUndoesJoin(f *testing.F) {
	f.Add("it's", "a\r\n\\\nb")
	f.Fuzz(func(t *testing.T, a, b string) {
		_, _ = Split(a)
		if !utf8.ValidString(a) || !utf8.ValidString(b) || strings.Contains(a+b, "\x00") {
			return
		}
		if got, err := Split(Join(a, b)); err != nil || !slices.Equal(got, []string{a, b}) {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func TestNames(t *testing.T) {
	got := Names(`A=1 'go' test | tee "$(mktemp)"; f() { r\m x; }; $x y; if ./a; then go vet; fi; echo ls`)
	if want := []string{"go", "tee", "mktemp", "rm", "./a", "echo"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if Names("a 'b") != nil || Names("A=b") == nil {
		t.Error("nil must mean that the script cannot be parsed")
	}
}

func TestHugeScripts(t *testing.T) {
	// A small limit, so that recursion as deep as the script is long would crash.
	defer debug.SetMaxStack(debug.SetMaxStack(32 << 20))
	for _, opener := range []string{"( ", "(", "$(", `"$(`, "${a:-", "{ ", "if ", "f() ", "$((1+", "time "} {
		script := strings.Repeat(opener, 1<<20/len(opener)) + "apply_patch"
		if _, _, err := LeadingPatches(script); OnlyReads(script) || Names(script) != nil || err != nil {
			t.Errorf("nested %q was understood (%v)", opener, err)
		}
	}
	chain := strings.Repeat("ls|", 50_000) + "wc"
	if !OnlyReads(chain) || !slices.Equal(Names(chain), []string{"ls", "wc"}) {
		t.Error("a long pipeline was not understood")
	}
	body := strings.Repeat("+`(\n", 1<<18)
	patches, _, err := LeadingPatches("apply_patch <<E\n" + body + "E\n" + strings.Repeat("apply_patch <<E\nx\nE\n", 2000))
	if err != nil || len(patches) != 2001 || patches[0].Text != body {
		t.Errorf("got %d patches, %v", len(patches), err)
	}
}
