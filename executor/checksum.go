package executor

import (
	"hash/crc32"
	"math/bits"
)

// A checksum is what POSIX cksum prints. It tells whether a file on a far disk
// holds some text without moving the file.
type checksum struct {
	crc  uint32
	size int64
}

// sumOf computes cksum's CRC, which is the usual CRC-32 with every bit order
// reversed, a start of zero, and the length appended.
func sumOf(data string) checksum {
	crc := ^uint32(0)
	var buf [4096]byte
	feed := func(s string) {
		for s != "" {
			n := copy(buf[:], s)
			for i, b := range buf[:n] {
				buf[i] = bits.Reverse8(b)
			}
			crc, s = crc32.Update(crc, crc32.IEEETable, buf[:n]), s[n:]
		}
	}
	feed(data)
	for n := len(data); n > 0; n >>= 8 {
		feed(string([]byte{byte(n)}))
	}
	return checksum{crc: bits.Reverse32(crc), size: int64(len(data))}
}
