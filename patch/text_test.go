package patch

import (
	"slices"
	"strings"
	"testing"
)

func TestConform(t *testing.T) {
	for _, c := range []struct{ text, model, want string }{
		{"a\nB\n", BOM + "a\r\nb\r\n", BOM + "a\r\nB\r\n"},
		{BOM + "a\r\nb", "a\n", "a\nb"},
		{"z\na\nb\nd\n", "a\r\nb\nc\nd\r", "z\r\na\r\nb\nd\r"},
		{"a\nb\nc", "a\r\nb", "a\r\nb\r\nc"},
		{"a\nb\n\n", "a\nb\r", "a\nb\r\r\n"},
		{"\xff\n\xfe\n", "\xff\r\n", "\xff\r\n\xfe\r\n"},
		{"a\n", "", "a\n"},
	} {
		if got := Conform(c.text, c.model); got != c.want {
			t.Errorf("Conform(%q, %q) = %q; want %q", c.text, c.model, got, c.want)
		}
	}
}

func TestMixedEndingsSurviveManyEdits(t *testing.T) {
	r := seeded(1)
	model := numberedLines(3000)
	for i := 1; i < len(model); i++ {
		model[i] = strings.Replace(model[i], "\n", pick(r, "\n", "\r\n", "\r"), 1)
	}
	want := slices.Clone(model)
	for range 500 {
		i := r.IntN(len(want))
		want[i] = pick(r, "", "new\n", "new\n"+want[i])
	}
	if Conform(Plain(join(want)), join(model)) != join(want) {
		t.Error("some line has the wrong ending")
	}
}

func FuzzConform(f *testing.F) {
	f.Add(BOM+BOM+"\r\r\n\n\xff", "\n\r")
	for seed := range uint64(200) {
		r := seeded(seed)
		f.Add(awkwardText(r), awkwardText(r))
	}
	f.Fuzz(func(t *testing.T, text, model string) {
		if got := Conform(Plain(model), model); got != model {
			t.Fatalf("%q came back as %q", model, got)
		}
		if got := Conform(text, model); Plain(got) != Plain(text) {
			t.Fatalf("Conform(%q, %q) = %q, which reads differently", text, model, got)
		}
	})
}

func TestUnified(t *testing.T) {
	const head = "--- f\n+++ f\n"
	for _, c := range []struct{ name, old, updated, want string }{
		{"f", "a\n", "a\n", ""},
		{"f", "", "a\n", head + "@@ -0,0 +1 @@\n+a\n"},
		{"a\nb", "a\n", "", `--- "a\nb"` + "\n" + `+++ "a\nb"` + "\n@@ -1 +0,0 @@\n-a\n"},
		{"f", "a\r\nb", "a\r\nb\r\n", head + "@@ -1,2 +1,2 @@\n a\r\n-b\n\\ No newline at end of file\n+b\r\n"},
		{
			"f", "a\n1\n2\n3\n4\n5\n6\nb\n", "1\n2\n3\n4\n5\n6\n",
			head + "@@ -1,8 +1,6 @@\n-a\n 1\n 2\n 3\n 4\n 5\n 6\n-b\n",
		},
		{
			"f", "a\n1\n2\n3\n4\n5\n6\n7\nb\n", "1\n2\n3\n4\n5\n6\n7\nB\n",
			head + "@@ -1,4 +1,3 @@\n-a\n 1\n 2\n 3\n@@ -6,4 +5,4 @@\n 5\n 6\n 7\n-b\n+B\n",
		},
	} {
		if got := Unified(c.name, c.old, c.updated); got != c.want {
			t.Errorf("%q to %q: got\n%s\nwant\n%s", c.old, c.updated, got, c.want)
		}
	}
}
