package sessionstore

import (
	"bytes"
	"io"
	"slices"
	"strings"
)

const blockSize = 64 << 10

// A span is a range of bytes in a file.
type span struct{ start, end int64 }

// A scan calls visit with each trimmed line that is not blank, last line first,
// until visit returns false. The span covers the line and its line ending.
type scan func(visit func(line string, at span) bool) error

// backwards scans r, holding one block (or the longest line) in memory.
func backwards(r *io.SectionReader) scan {
	return func(visit func(string, span) bool) error {
		var buf []byte
		var lines []string
		for end, size := r.Size(), int64(blockSize); end > 0; {
			start := max(0, end-size)
			buf = slices.Grow(buf[:0], int(end-start))[:end-start]
			if _, err := r.ReadAt(buf, start); err != nil {
				return err
			}
			lines = slices.AppendSeq(lines[:0], strings.Lines(string(buf)))
			whole := lines
			if start > 0 {
				whole = lines[1:] // The first may begin in the block before.
			}
			if len(whole) == 0 {
				size *= 2
			}
			for _, raw := range slices.Backward(whole) {
				at := span{end - int64(len(raw)), end}
				end = at.start
				if line := trim(raw); line != "" && !visit(line, at) {
					return nil
				}
			}
		}
		return nil
	}
}

// wholeLines returns r up to its last newline.
func wholeLines(r *io.SectionReader) (*io.SectionReader, error) {
	buf := make([]byte, 4<<10)
	end := r.Size()
	for end > 0 {
		block := buf[:min(end, int64(len(buf)))]
		end -= int64(len(block))
		if _, err := r.ReadAt(block, end); err != nil {
			return nil, err
		}
		if i := bytes.LastIndexByte(block, '\n'); i >= 0 {
			end += int64(i) + 1
			break
		}
	}
	return io.NewSectionReader(r, 0, end), nil
}

// from returns r without its first offset bytes.
func from(r *io.SectionReader, offset int64) *io.SectionReader {
	return io.NewSectionReader(r, offset, r.Size()-offset)
}
