package sessionstore

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// find returns the last record of id. It calls skip for the id's damaged lines.
func find(lines scan, skip func(span), id string) (Record, error) {
	var h head
	found := false
	err := lines(func(line string, at span) bool {
		if idOf(line) == id {
			if h, found = parseHead(line); !found {
				skip(at)
			}
		}
		return !found
	})
	if err != nil {
		return Record{}, err
	}
	if !found {
		return Record{}, fmt.Errorf("session %q: %w", id, ErrNotFound)
	}
	return h.record()
}

// A rank is a record's place in a listing. It owes nothing to the line's
// offset, so a cursor, which is a rank, outlives a compaction.
type rank struct {
	micros int64
	id     string
}

// compare puts the newest first.
func (a rank) compare(b rank) int {
	if a.micros != b.micros {
		return cmp.Compare(b.micros, a.micros)
	}
	return strings.Compare(b.id, a.id)
}

func (a rank) cursor() string {
	return base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, "%d:%s", a.micros, a.id))
}

func parseCursor(cursor string) (rank, error) {
	if cursor == "" {
		return rank{micros: math.MaxInt64}, nil
	}
	text, textErr := base64.RawURLEncoding.DecodeString(cursor)
	number, id, _ := strings.Cut(string(text), ":")
	micros, numberErr := strconv.ParseInt(number, 10, 64)
	if textErr != nil || numberErr != nil || id == "" {
		return rank{}, fmt.Errorf("%w: %q", ErrBadCursor, cursor)
	}
	return rank{micros, id}, nil
}

// A ranker ranks records as a backward scan meets them.
//
// Stamped lines were appended in order of time, so each is a ceiling for all
// lines above it. Enforcing that lets a scan stop early yet miss nothing when a
// clock was set back or two manifests were joined. The fork sorts its lines by
// id, so they set no ceiling.
type ranker struct{ ceiling int64 }

func (r *ranker) rank(h head) rank {
	if h.stamp > 0 {
		r.ceiling = min(h.stamp, r.ceiling-1)
		return rank{r.ceiling, h.id}
	}
	return rank{min(h.seconds*1e6, r.ceiling-1), h.id}
}

// idSet holds copies of its ids, so that it keeps no block of a scan alive.
type idSet map[string]bool

func (s idSet) add(id string) { s[strings.Clone(id)] = true }

type candidate struct {
	rank rank
	head head
}

// best sorts the candidates and keeps one more than limit: that one shows that
// another page follows.
func best(candidates []candidate, limit int) []candidate {
	slices.SortFunc(candidates, func(a, b candidate) int { return a.rank.compare(b.rank) })
	return candidates[:min(len(candidates)-1, limit)+1]
}

// list returns the limit records in cwd that follow the rank after. It calls
// skip for lines that are not records.
func list(lines scan, skip func(span), cwd string, after rank, limit int) (page []Record, next string, err error) {
	var candidates []candidate
	seen := idSet{}
	ranks := ranker{ceiling: math.MaxInt64}
	floor := rank{micros: math.MinInt64} // Nothing below this can reach the page.
	stamped := 0
	err = lines(func(line string, at span) bool {
		if seen[idOf(line)] {
			return true
		}
		h, ok := parseHead(line)
		if !ok {
			skip(at)
			return true
		}
		seen.add(h.id)
		if h.version > Version {
			return true
		}
		r := ranks.rank(h)
		if r.compare(after) <= 0 || cwd != "" && !sameFolder(h.cwd, cwd) {
			return true
		}
		if r.compare(floor) < 0 {
			candidates = append(candidates, candidate{r, h})
		}
		if len(candidates)/2 > limit {
			candidates = best(candidates, limit)
			floor = candidates[limit].rank
		}
		if h.stamp > 0 {
			stamped++
		}
		return stamped <= limit
	})
	if err != nil {
		return nil, "", err
	}
	if candidates = best(candidates, limit); len(candidates) > limit {
		candidates, next = candidates[:limit], candidates[limit-1].rank.cursor()
	}
	for _, c := range candidates {
		// A line that will not decode is damaged, and costs only itself.
		if rec, err := c.head.record(); err == nil {
			page = append(page, rec)
		}
	}
	return page, next, nil
}

// sameFolder compares as text, because the folders are on the client's machine.
func sameFolder(a, b string) bool {
	return strings.TrimRight(a, `/\`) == strings.TrimRight(b, `/\`)
}
