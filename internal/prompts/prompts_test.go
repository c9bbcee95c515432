package prompts

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
)

const sample = "---\ndescription: Fix: a café\nargument-hint: [file] [focus]\n---\nLook at $1.\n\n---\nThen stop.\n"

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want := Prompt{"p", "Fix: a café", "[file] [focus]", "Look at $1.\n\n---\nThen stop."}
	swap := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(sample) }
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(swap("\n", "\r\n"))
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"clean":         sample,
		"CRLF":          swap("\n", "\r\n"),
		"BOM":           "\uFEFF" + sample,
		"UTF-16":        utf16,
		"blank lines":   "\n \n" + swap("[focus]\n---\n", "[focus]\n\n--- \n\n") + "\n\n",
		"quotes":        swap("Fix: a café", `"Fix: a caf\u00e9"`, "[file] [focus]", "'[file] [focus]'"),
		"folded":        swap("Fix: a café", ">-\n  Fix:\n  a café"),
		"wrapped":       swap(" a café", "\n  a café"),
		"key spellings": swap("description: ", "Description :", "argument-hint", "argument_hint"),
		"other fields":  swap("argument-hint", "# note\ntags:\n- a\nmeta:\n  b: c\nargument-hint"),
	} {
		if got, err := parse("p", []byte(text)); got != want || err != nil {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestTextWithNoFrontMatterIsAllBody(t *testing.T) {
	for _, text := range []string{
		"Do it.", "    indented\ncode", "---\nA rule above.", "---\nBetween rules.\n---\nBelow.",
		"---\nNote: be brief.\nAnd kind.\n---\nBelow.", "---\n# Title\n---\nBelow.",
	} {
		if got, err := parse("p", []byte(text)); got != (Prompt{Name: "p", Body: text}) || err != nil {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestLoad(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		"a.md": "A", "a-b.MD": "B", "notes.txt": "x", "._a.md": "\x00", "folder.md/c.md": "x",
		"latin.md": "caf\xe9", "open.md": "---\ndescription: d\nBody", "empty.md": "\n", "two words.md": "x",
	})
	got, err := Load(dir)
	if want := []Prompt{{Name: "a", Body: "A"}, {Name: "a-b", Body: "B"}}; !slices.Equal(got, want) {
		t.Errorf("got %q; want %q", got, want)
	}
	if err == nil {
		t.Fatal("no bad file was reported")
	}
	reports := strings.Split(err.Error(), "\n")
	want := []string{`empty.md": the file has no`, `latin.md": the file is not UTF-8`, `open.md": the front matter has no closing`, `words.md": a command's name`}
	if !slices.EqualFunc(reports, want, strings.Contains) {
		t.Errorf("got %q; want %q", reports, want)
	}
	if got, err := Load(filepath.Join(dir, "missing")); got != nil || err != nil {
		t.Errorf("a missing folder gave %q, %v", got, err)
	}
}

func TestLoadFollowsLinks(t *testing.T) {
	dir := writeFiles(t, map[string]string{"target.txt": "linked"})
	for link, target := range map[string]string{"good.md": "target.txt", "broken.md": "missing"} {
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skip(err)
		}
	}
	got, err := Load(dir)
	if !slices.Equal(got, []Prompt{{Name: "good", Body: "linked"}}) || err == nil || !strings.Contains(err.Error(), "broken.md") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestReadStaysInItsFolder(t *testing.T) {
	root := writeFiles(t, map[string]string{"outside.md": "x", "prompts/a.MD": "A", "prompts/sub/b.md": "x", "prompts/bad.md": ""})
	dir := filepath.Join(root, "prompts")
	if p, ok, err := Read(dir, "a"); p.Body != "A" || !ok || err != nil {
		t.Errorf("got %q, %t, %v", p, ok, err)
	}
	if _, ok, err := Read(dir, "bad"); ok || err == nil {
		t.Errorf("a bad file gave %t, %v", ok, err)
	}
	for _, name := range []string{"", "..", "../outside", `..\outside`, "sub/b", "./a", "a\x00", filepath.Join(root, "outside")} {
		if p, ok, err := Read(dir, name); ok || err != nil {
			t.Errorf("%q gave %q, %v", name, p, err)
		}
	}
}

func TestExpand(t *testing.T) {
	for _, c := range []struct{ body, args, want string }{
		{"Go.", " ", "Go."},
		{"Go.", "don't stop", "Go.\n\ndon't stop"},
		{"Do: $ARGUMENTS!", "don't \"quote\"\n  this", "Do: don't \"quote\"\n  this!"},
		{"$2, $1_test, [$3]", `'a b' c\ d`, "c d, a b_test, []"},
		{"$1|$2|$3|$4|$5", "$HOME ~ *.go #12 `id`;$(id)", "$HOME|~|*.go|#12|`id`;$(id)"},
		{"$1 $2", `'$2' $ARGUMENTS`, "$2 $ARGUMENTS"},
		{"[$1][$2]", `"" b`, "[][b]"},
		{"Fix $1.", "a.go and test it", "Fix a.go.\n\nand test it"},
		{"$1 of $ARGUMENTS", "a b", "a of a b"},
		{"$$1 $$A $100 $0 $Foo $x $", "", "$$1 $$A $100 $0 $Foo $x $"},
		{"$FILE $FILE_2 $FILE $1", `FILE_2="x=y z" FILE=a`, "a x=y z a $1"},
		{"See $FILE.", "FILE= OTHER=b please", "See .\n\nOTHER=b please"},
	} {
		if got, err := (Prompt{Name: "p", Body: c.body}).Expand(c.args); got != c.want || err != nil {
			t.Errorf("%q with %q: got %q, %v; want %q", c.body, c.args, got, err, c.want)
		}
	}
}

func TestExpandErrors(t *testing.T) {
	for args, want := range map[string]string{
		"B=1":         "/p needs A=value C=value",
		"A=1 A=2":     "/p: A is given twice",
		"A=don't B=1": "double quotes",
	} {
		if _, err := (Prompt{Name: "p", Body: "$C $B $A"}).Expand(args); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v; want %s", args, err, want)
		}
	}
}

func FuzzPrompt(f *testing.F) {
	f.Add([]byte(sample), `a "b c"`)
	f.Add([]byte("---\ndescription: |\n  'x'\n---\n$A $$ $ARGUMENTS"), "A=1")
	f.Fuzz(func(t *testing.T, data []byte, args string) {
		p, err := parse("p", data)
		if err != nil {
			return
		}
		if p.Body == "" || !utf8.ValidString(p.Body) || strings.Contains(p.Body, "\r") {
			t.Fatalf("the body is %q", p.Body)
		}
		got, err := p.Expand(args)
		if !strings.Contains(p.Body, "$") && (err != nil || !strings.HasPrefix(got, p.Body) || !strings.HasSuffix(got, strings.TrimSpace(args))) {
			t.Fatalf("got %q, %v", got, err)
		}
	})
}
