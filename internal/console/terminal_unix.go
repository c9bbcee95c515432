//go:build unix

package console

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

func takesEscapes(*os.File) bool { return true }

// keysWaiting reports whether a read of standard input would return, after waiting a while for that.
// It uses select, because poll does not work on macOS's terminals.
func keysWaiting(patience time.Duration) bool {
	var set unix.FdSet
	set.Set(unix.Stdin)
	n, err := unix.Select(unix.Stdin+1, &set, nil, nil, new(unix.NsecToTimeval(int64(patience))))
	return n > 0 || err != nil && !errors.Is(err, unix.EINTR)
}

// dropKeys forgets what was typed ahead.
func dropKeys() {
	for buf := make([]byte, 4096); keysWaiting(0); {
		if _, err := os.Stdin.Read(buf); err != nil {
			return
		}
	}
}
