package client

import (
	"sync"
	"unicode/utf8"
)

// A Tail keeps the last Limit bytes written to it. Its methods may be called concurrently.
type Tail struct {
	Limit int

	mu      sync.Mutex
	kept    []byte // grows to twice the limit, so that each byte is moved at most once
	written int64
}

// Write never fails.
func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.written += int64(len(p))
	t.kept = append(t.kept, p...)
	if extra := len(t.kept) - t.Limit; extra > t.Limit {
		t.kept = append(t.kept[:0], t.kept[extra:]...)
	}
	return len(p), nil
}

// Text returns what is kept, from a character boundary on. Unless the output
// is complete, a character that has only partly arrived is left for later.
func (t *Tail) Text(complete bool) (text string, truncated bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	kept := t.kept[max(0, len(t.kept)-t.Limit):]
	truncated = t.written > int64(len(kept))
	for n := 1; truncated && n < utf8.UTFMax && len(kept) > 0 && !utf8.RuneStart(kept[0]); n++ {
		kept = kept[1:]
	}
	for i := max(0, len(kept)-utf8.UTFMax+1); !complete && i < len(kept); i++ {
		if !utf8.FullRune(kept[i:]) {
			kept = kept[:i]
		}
	}
	return string(kept), truncated
}
