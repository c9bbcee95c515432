package bench

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// A table collects samples by row and column, and prints their medians as Markdown.
type table struct {
	rows, columns []string
	samples       map[[2]string][]float64
}

func (t *table) add(row, column string, value float64) {
	if t.samples == nil {
		t.samples = map[[2]string][]float64{}
	}
	if !slices.Contains(t.rows, row) {
		t.rows = append(t.rows, row)
	}
	if !slices.Contains(t.columns, column) {
		t.columns = append(t.columns, column)
	}
	t.samples[[2]string{row, column}] = append(t.samples[[2]string{row, column}], value)
}

func ms(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }

func (t *table) median(row, column string) float64 {
	sorted := slices.Sorted(slices.Values(t.samples[[2]string{row, column}]))
	if len(sorted) == 0 {
		return 0
	}
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

// print ends each row with the ratio of two columns, if they are named.
func (t *table) print(title, over, under string) {
	head := slices.Concat([]string{title}, t.columns)
	if over != "" {
		head = append(head, over+" ÷ "+under)
	}
	fmt.Printf("\n| %s |\n|%s\n", strings.Join(head, " | "), strings.Repeat("---|", len(head)))
	for _, row := range t.rows {
		fmt.Printf("| %s |", row)
		for _, column := range t.columns {
			value, digits := t.median(row, column), 0
			if value < 20 {
				digits = 1
			}
			fmt.Printf(" %.*f |", digits, value)
		}
		if over != "" {
			fmt.Printf(" %.2f |", t.median(row, over)/t.median(row, under))
		}
		fmt.Println()
	}
}
