package patch

import "github.com/aymanbagabas/go-udiff/lcs"

// settle picks one place for each insertion or deletion that repeated lines let
// slide: where it makes a replacement with a neighbouring change, or else as low
// as it goes. Merge relies on one change looking the same in two diffs.
func settle(a, b []string, changes []lcs.Diff) []lcs.Diff {
	var out []lcs.Diff
	for i, d := range changes {
		for len(out) > 0 {
			// The change above is already as low as it goes, so only d can close the gap.
			above := out[len(out)-1]
			if slide(a, b, d, -1, d.Start-above.End).Start != above.End {
				break
			}
			gap := d.Start - above.End
			d = lcs.Diff{Start: above.Start, End: d.End - gap, ReplStart: above.ReplStart, ReplEnd: d.ReplEnd - gap}
			out = out[:len(out)-1]
		}
		floor := len(a)
		if i+1 < len(changes) {
			floor = changes[i+1].Start
		}
		// The lines that d has beyond a line-for-line replacement may slide too.
		n := min(d.End-d.Start, d.ReplEnd-d.ReplStart)
		surplus := lcs.Diff{Start: d.Start + n, End: d.End, ReplStart: d.ReplStart + n, ReplEnd: d.ReplEnd}
		switch lowest := slide(a, b, surplus, +1, floor-d.End); {
		case lowest == surplus:
			out = append(out, d)
		case n == 0:
			out = append(out, lowest)
		default:
			d.End, d.ReplEnd = surplus.Start, surplus.ReplStart
			out = append(out, d, lowest)
		}
	}
	return out
}

// slide moves a pure insertion or deletion up (-1) or down (+1), by at most
// limit lines, for as long as it still has the same effect.
func slide(a, b []string, d lcs.Diff, step, limit int) lcs.Diff {
	lines, start, end := a, d.Start, d.End
	if (start == end) == (d.ReplStart == d.ReplEnd) {
		return d
	}
	if start == end {
		lines, start, end = b, d.ReplStart, d.ReplEnd
	}
	if step < 0 {
		start, end = start-1, end-1
	}
	by := 0
	for by != step*limit && lines[start+by] == lines[end+by] {
		by += step
	}
	return lcs.Diff{Start: d.Start + by, End: d.End + by, ReplStart: d.ReplStart + by, ReplEnd: d.ReplEnd + by}
}
