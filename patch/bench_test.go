package patch

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// BenchmarkSizes runs each function at two sizes, to show that time grows with
// size and no faster, whatever the shape of the change.
func BenchmarkSizes(b *testing.B) {
	const linesPerMB = 25_000
	for _, mb := range []int{5, 50} {
		for _, shape := range []string{"few-edits", "many-edits", "rewrite", "shuffle", "equal-lines", "two-kinds"} {
			b.Run(fmt.Sprintf("%dMB/%s", mb, shape), func(b *testing.B) { benchmarkShape(b, shape, mb*linesPerMB) })
		}
	}
}

func benchmarkShape(b *testing.B, shape string, n int) {
	r := seeded(1)
	before := numberedLines(n)
	after, kinds := slices.Clone(before), slices.Clone(before[:2])
	var chunks strings.Builder
	replaceEvery := func(step int, padding string) {
		for i := step / 2; i < n; i += step {
			after[i] = "new " + before[i]
			fmt.Fprintf(&chunks, "@@\n-%s%s+%s", padding, before[i], after[i])
		}
	}
	switch shape {
	case "few-edits":
		replaceEvery(n/4, "")
	case "many-edits":
		replaceEvery(100, " ") // each chunk matches only loosely
	case "rewrite":
		replaceEvery(1, "")
	case "shuffle":
		r.Shuffle(n, func(i, j int) { after[i], after[j] = after[j], after[i] })
	case "equal-lines":
		before = append(slices.Repeat(kinds[:1], n-1), kinds[1])
		after = slices.Clone(before)
		replaceEvery(100, "")
		chunks.Reset()
		chunks.WriteString(strings.Repeat(" "+kinds[0], n/100) + "-" + kinds[1])
	case "two-kinds":
		for i := range before {
			before[i], after[i] = pick(r, kinds...), pick(r, kinds...)
		}
	}
	old, updated := join(before), join(after)
	theirs, mixed := "top\n"+old, strings.Replace(old, "\n", "\r\n", n/2)

	run := func(name string, f func() error) {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(old)))
			for b.Loop() {
				if err := f(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	if chunks.Len() > 0 {
		op := updateOf(b, strings.TrimSuffix(chunks.String(), "\n"))
		run("Apply", func() error { _, err := op.Apply(old); return err })
	}
	run("Merge", func() error { _, err := Merge(old, updated, theirs); return err })
	run("Conform", func() error { Conform(updated, mixed); return nil })
	run("Unified", func() error { Unified("f", old, updated); return nil })
}
