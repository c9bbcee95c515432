package console

import (
	"os"
	"time"

	"golang.org/x/sys/windows"
)

// takesEscapes asks the console to, and reports whether it will.
func takesEscapes(f *os.File) bool {
	var mode uint32
	console := windows.Handle(f.Fd())
	return windows.GetConsoleMode(console, &mode) == nil && windows.SetConsoleMode(console, mode|windows.ENABLE_VIRTUAL_TERMINAL_PROCESSING) == nil
}

// keysWaiting reports whether standard input has an event, after waiting a while for one.
func keysWaiting(patience time.Duration) bool {
	event, err := windows.WaitForSingleObject(windows.Handle(os.Stdin.Fd()), uint32(patience.Milliseconds()))
	return err != nil || event == windows.WAIT_OBJECT_0
}

// dropKeys forgets what was typed ahead.
func dropKeys() { _ = windows.FlushConsoleInputBuffer(windows.Handle(os.Stdin.Fd())) }
