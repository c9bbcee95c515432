package patch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestApply(t *testing.T) {
	for _, c := range []struct{ name, old, chunks, want string }{
		{"line 1 after a BOM", BOM + "a\nb\n", "-a\n+A", BOM + "A\nb\n"},
		{"above line 1", BOM + "a\n", "+z\n a", BOM + "z\na\n"},
		{"the patch quotes the BOM", BOM + "a\n", "-" + BOM + "a\n+" + BOM + "A", BOM + "A\n"},
		{"the patch quotes the BOM as context", BOM + "a\n", "+z\n " + BOM + "a", BOM + "z\na\n"},
		{"a doubled BOM is not ours to fix", BOM + BOM + "a\nb\n", "-b\n+B", BOM + BOM + "a\nB\n"},
		{"only a BOM", BOM, "+a", BOM + "a\n"},
		{"empty file", "", "+a", "a\n"},
		{"no final newline", "a\nb", "-a\n+A", "A\nb"},
		{"last line changed", "a\r\nb", "-b\n+B", "a\r\nB"},
		{"last line deleted", "a\r\nb", "-b", "a"},
		{"last line deleted under an empty one", "a\n\nb", "-b", "a\n\n"},
		{"only line deleted", "a", "-a", ""},
		{"lines appended", "a\r\nb", "+c", "a\r\nb\r\nc"},
		{"mixed endings", "a\r\nb\nc\rd\n", " b\n-c\n+C", "a\r\nb\nC\r\nd\n"},
		{"not UTF-8", "caf\xe9\n\xff\u2014\xfe\nb\n", " \xff-\xfe\n-b\n+B", "caf\xe9\n\xff\u2014\xfe\nB\n"},
		{"a later exact match wins", "a \na\n", "-a\n+A", "a \nA\n"},
		{"a match that overlaps a false start", "a\na\na\nb\n", " a\n-a\n b", "a\na\nb\n"},
		{"exact after many loose", "a \nb \nc \nd \nd\n", "-a\n@@\n-b\n@@\n-c\n@@\n-d", "d \n"},
	} {
		if got, err := updateOf(t, c.chunks).Apply(c.old); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   badFirstLine,
		beginMarker:                          badLastLine,
		beginMarker + "\n" + endMarker:       "patch rejected: empty patch",
		wrap(updateHeader + "f"):             "invalid hunk at line 2, Update file hunk for path 'f' is empty",
		wrap(updateHeader + "f\n-x\n-y"):     "Failed to find expected lines in f:\nx\ny",
		wrap(updateHeader + "f\n@@ x\n+new"): "Failed to find context 'x' in f",
	} {
		if _, err := applyAll(map[string]string{"f": "a\n"}, text); err == nil || err.Error() != want {
			t.Errorf("%q: got %v; want %s", text, err, want)
		}
	}
	if _, err := (Op{}).Apply("a"); err == nil {
		t.Error("the zero Op applied")
	}
}

func TestReversingAPatchRestoresTheBytes(t *testing.T) {
	for seed := range uint64(1000) {
		r := seeded(seed)
		lines := numberedLines(2 + r.IntN(6))
		old := strings.ReplaceAll(strings.TrimSuffix(join(lines), pick(r, "", "\n")), "\n", pick(r, "\n", "\r\n"))
		old = pick(r, "", BOM) + old
		var forward, backward string
		kept := r.IntN(len(lines) - 1)
		for i, line := range lines {
			if r.IntN(3) == 0 {
				added := fmt.Sprintln("new", i)
				forward, backward = forward+"+"+added, backward+"-"+added
			}
			// Two lines stay, so that the file never forgets its kind of ending.
			if i != kept && i != kept+1 && r.IntN(2) == 0 {
				forward, backward = forward+"-"+line, backward+"+"+line
			} else {
				forward, backward = forward+" "+line, backward+" "+line
			}
		}
		updated, err := updateOf(t, forward+endOfFileMarker).Apply(old)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := updateOf(t, backward+endOfFileMarker).Apply(updated); got != old || err != nil {
			t.Fatalf("seed %d: %q became %q, then %q, %v", seed, old, updated, got, err)
		}
	}
}

func TestPaths(t *testing.T) {
	for text, want := range map[string][]string{
		"Add File: a\n*** Begin Patch":                                             nil,
		wrap("*** Update File: a b\r\n*** Move to: c\n*** Add File: a b"):          {"a b", "c"},
		"apply_patch <<'EOF'\n" + wrap(`  *** Delete File: C:\new\"x"`) + "EOF":    {`C:\new\"x"`},
		`{"input":"*** Begin Patch\r\n*** Add File: a\u0026\ud83d\ude00\r\n+x\n"}`: {"a&😀"},
		`f("*** Begin Patch\n*** Add File: C:\\new\n+\\\n*** Delete File: it's")`:  {`C:\new`, "it's"},
		`f('*** Begin Patch\n*** Add File: it\'s\n+x')`:                            {"it's"},
		`{"js":"f(\"*** Begin Patch\\n*** Add File: a\\\\n\\n+x\")"}`:              {`a\n`},
		`["*** Add File: a", '*** Delete File: b', "*** Move to: c\n"]`:            {"a", "b", "c"},
		`{"js":"[\"*** Add File: a\", \"+x\"]"}`:                                   {"a"},
	} {
		if got := Paths(text); !slices.Equal(got, want) {
			t.Errorf("Paths(%q) = %q; want %q", text, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for seed := range uint64(20) {
		r := seeded(seed)
		old := awkwardText(r)
		f.Add(damagedPatch(r), old)
		f.Add(wrap(updateHeader+"f\n"+randomChunks(r, old)), old)
	}
	f.Fuzz(func(t *testing.T, text, old string) {
		ops, err := Parse(text)
		if (err == nil) == (len(ops) == 0) {
			t.Fatalf("%d operations with error %v", len(ops), err)
		}
		for _, op := range ops {
			if op.Path == "" {
				t.Fatal("an operation has no path")
			}
			got, err := op.Apply(old)
			if err == nil && op.Kind == Update && strings.HasPrefix(old, BOM) && !strings.HasPrefix(got, BOM) {
				t.Fatalf("%q lost its BOM", got)
			}
		}
	})
}

func FuzzPaths(f *testing.F) {
	f.Add(`"x\n*** Add File: a\u00e9\\\n+\\n*** Move to: \u12`)
	f.Add(damagedPatch(seeded(1)))
	f.Fuzz(func(t *testing.T, text string) {
		for _, path := range Paths(text) {
			if path == "" || strings.Contains(path, "\n") {
				t.Fatalf("found the path %q", path)
			}
		}
	})
}
