package readfile

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSlice(t *testing.T) {
	long := strings.Repeat("x", MaxLineBytes-1)
	for _, c := range []struct {
		name, text string
		req        Request
		want       string
	}{
		{"whole", "a\n\nb\n", Request{}, "L1: a\nL2: \nL3: b"},
		{"BOM and endings", "\uFEFFa\r\nb\rc", Request{}, "L1: a\nL2: b\nL3: c"},
		{"empty", "", Request{}, "[The file is empty.]"},
		{"only a BOM", "\uFEFF", Request{Mode: "indentation"}, "[The file is empty.]"},
		{"one empty line", "\n", Request{}, "L1: "},
		{"limit", "a\nb\nc\n", Request{Offset: 2, Limit: 1}, "L2: b\n[Cut by limit: 1 more line of 3. Continue with offset 3.]"},
		{"limit just met", "a\nb\n", Request{Limit: 2}, "L1: a\nL2: b"},
		{"huge limit", "a\nb\n", Request{Offset: 2, Limit: math.MaxInt}, "L2: b"},
		{"longest line", long + "x", Request{}, "L1: " + long + "x"},
		{"cut inside a character", long + "😀", Request{}, "L1: " + long + " [line cut: 4 more bytes]"},
		{"not UTF-8", "caf\xe9", Request{}, "L1: caf\uFFFD"},
	} {
		if got, err := Render(c.text, c.req); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.name, got, err, c.want)
		}
	}
}

func TestBadRequests(t *testing.T) {
	for args, want := range map[string]string{
		`{"offset":3}`:                      "offset 3 is past the end of the file, which has 2 lines",
		`{"offset":-1}`:                     "offset must not be negative",
		`{"limit":-1}`:                      "limit must not be negative",
		`{"mode":"all"}`:                    `mode must be "slice" or "indentation", not "all"`,
		`{"indentation":{"max_levels":-1}}`: "max_levels must not be negative",
		`{"indentation":{"max_lines":-1}}`:  "max_lines must not be negative",
		`{"mode":"indentation","indentation":{"anchor_line":9}}`: "anchor_line 9 is past the end",
	} {
		var req Request
		if err := json.Unmarshal([]byte(args), &req); err != nil {
			t.Fatal(err)
		}
		if _, err := Render("a\nb\n", req); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v; want %s", args, err, want)
		}
	}
}

func TestPagingShowsEveryLineOnce(t *testing.T) {
	const total = 5000
	for _, width := range []int{1, 400} { // stopped by the limit, then by the size cap
		line := strings.Repeat("x", width)
		text := strings.Repeat(line+"\n", total)
		for next := 1; next <= total; {
			page, err := Render(text, Request{Offset: next})
			if err != nil || len(page) > MaxBytes {
				t.Fatalf("%d bytes, %v", len(page), err)
			}
			shown, note, _ := strings.Cut(page, "\n[")
			for got := range strings.SplitSeq(shown, "\n") {
				if got != fmt.Sprintf("L%d: %s", next, line) {
					t.Fatalf("line %d is %q", next, got)
				}
				next++
			}
			if more := strings.HasSuffix(note, fmt.Sprintf("offset %d.]", next)); more != (next <= total) {
				t.Fatalf("before line %d, the note is %q", next, note)
			}
		}
	}
}

const python = `import os

# A thing.
class Thing:
    def one(self):
        return 1

    # The second.
    @cached
    def two(
        self,
    ):
        if self.ready:
            a()
# old()
        else:
            b()

        return 2

    def three(self):
        pass

main()
`

const c = `int x;

/*
 * Adds.
 */
int add(int a)
{
	if (a) {
		a++;
    }
	return a;
}

/*
 * Next.
 */
int y;
`

func TestIndentation(t *testing.T) {
	for _, c := range []struct {
		name, text  string
		opt         Indentation
		first, last int
		note        string
	}{
		{"all levels", python, Indentation{AnchorLine: 14}, 3, 22, ""},
		{"one level", python, Indentation{AnchorLine: 17, MaxLevels: 1}, 13, 17, ""},
		{"two levels", python, Indentation{AnchorLine: 14, MaxLevels: 2}, 8, 19, ""},
		{"no header", python, Indentation{AnchorLine: 14, MaxLevels: 2, IncludeHeader: new(false)}, 10, 19, ""},
		{"siblings", python, Indentation{AnchorLine: 14, MaxLevels: 2, IncludeSiblings: true}, 5, 22, ""},
		{"a blank anchor", python, Indentation{AnchorLine: 7, MaxLevels: 1}, 5, 7, ""},
		{"a line on its own", python, Indentation{AnchorLine: 1}, 1, 1, ""},
		{"max_lines", python, Indentation{AnchorLine: 14, MaxLines: 3}, 13, 15, "Cut by max_lines: the block is lines 3 to 22."},
		{"max_lines near the end", python, Indentation{AnchorLine: 22, MaxLines: 3}, 20, 22, "Cut by max_lines"},
		{"braces", c, Indentation{AnchorLine: 9}, 3, 12, ""},
		{"a tab is four columns", c, Indentation{AnchorLine: 9, MaxLevels: 1}, 8, 10, ""},
		{"from a comment", c, Indentation{AnchorLine: 4}, 3, 12, ""},
		{"from a closing brace", c, Indentation{AnchorLine: 12}, 3, 12, ""},
	} {
		got, err := Render(c.text, Request{Mode: "indentation", Indentation: c.opt})
		got, note, _ := strings.Cut(got, "\n[")
		want, _ := Render(c.text, Request{Offset: c.first, Limit: c.last - c.first + 1})
		want, _, _ = strings.Cut(want, "\n[")
		if err != nil || got != want || !strings.HasPrefix(note, c.note) || (note == "") != (c.note == "") {
			t.Errorf("%s: got %v\n%s\n%s\nwant lines %d to %d", c.name, err, got, note, c.first, c.last)
		}
	}
}

func TestAHugeBlockKeepsItsAnchor(t *testing.T) {
	text := "top\n" + strings.Repeat(" "+strings.Repeat("x", 600)+"\n", 3000)
	got, err := Render(text, Request{Mode: "indentation", Offset: 2500})
	if err != nil || len(got) > MaxBytes || !strings.Contains(got, "\nL2500: ") || !strings.Contains(got, sizeCap) {
		t.Errorf("got %d bytes, %v", len(got), err)
	}
}

func TestSchemaNamesEveryField(t *testing.T) {
	type schema struct{ Properties map[string]schema }
	var root schema
	if err := json.Unmarshal([]byte(Schema), &root); err != nil {
		t.Fatal(err)
	}
	for typ, s := range map[reflect.Type]schema{
		reflect.TypeFor[Request]():     root,
		reflect.TypeFor[Indentation](): root.Properties["indentation"],
	} {
		if len(s.Properties) != typ.NumField() {
			t.Errorf("%s has %d fields and %d properties", typ, typ.NumField(), len(s.Properties))
		}
		for field := range typ.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if _, ok := s.Properties[name]; !ok {
				t.Errorf("the schema lacks %s", name)
			}
		}
	}
}

func FuzzRender(f *testing.F) {
	f.Add(python, 14, 5, 1, true, false)
	f.Add(c, 4, 0, 0, true, true)
	f.Add("\n\xff\r\n", 2, 1, 0, false, false)
	f.Fuzz(func(t *testing.T, text string, offset, limit, levels int, block, siblings bool) {
		req := Request{Offset: offset, Limit: limit, Indentation: Indentation{MaxLevels: levels, IncludeSiblings: siblings}}
		if block {
			req.Mode = "indentation"
		}
		got, err := Render(text, req)
		if err != nil || got == "[The file is empty.]" {
			return
		}
		if !utf8.ValidString(got) || len(got) > MaxBytes || !strings.Contains("\n"+got, fmt.Sprintf("\nL%d: ", max(offset, 1))) {
			t.Fatalf("got %q", got)
		}
	})
}

func BenchmarkRender50MB(b *testing.B) {
	text := strings.Repeat(python, 50<<20/len(python))
	for _, mode := range []string{"slice", "indentation"} {
		b.Run(mode, func(b *testing.B) {
			for b.Loop() {
				if _, err := Render(text, Request{Mode: mode, Offset: 1000}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
