package executor

import (
	"crypto/md5"
	"encoding/hex"
	"hash/crc32"
	"math/bits"
	"strconv"
)

// A checksum tells whether a file on a far disk holds some text without moving the file.
type checksum struct {
	// digest is what POSIX cksum prints, or md5sum in a BusyBox that was built without cksum.
	digest string
	size   int64
}

// fits reports whether this is the checksum of data.
func (c checksum) fits(data string) bool {
	switch {
	case c.size != int64(len(data)):
		return false
	case len(c.digest) == hex.EncodedLen(md5.Size):
		return c == md5Of(data)
	}
	return c == sumOf(data)
}

// sumsOf returns the checksum of data in each form.
func sumsOf(data string) []checksum { return []checksum{sumOf(data), md5Of(data)} }

func md5Of(data string) checksum {
	sum := md5.Sum([]byte(data))
	return checksum{digest: hex.EncodeToString(sum[:]), size: int64(len(data))}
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
	return checksum{digest: strconv.FormatUint(uint64(bits.Reverse32(crc)), 10), size: int64(len(data))}
}
