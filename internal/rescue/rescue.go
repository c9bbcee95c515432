// Package rescue keeps a panic in one session's work from ending the program, and with it every other session.
package rescue

import (
	"fmt"
	"runtime/debug"

	"github.com/hashicorp/go-hclog"
)

// Call returns what f returns. If f panics, that is logged and becomes the error.
func Call[T any](log hclog.Logger, f func() (T, error)) (result T, err error) {
	defer func() {
		if problem := recover(); problem != nil {
			log.Error("panic", "panic", problem, "stack", string(debug.Stack()))
			err = fmt.Errorf("internal error: %v", problem)
		}
	}()
	return f()
}

// Go runs f, which nobody waits for, on a goroutine of its own. A panic is only logged.
func Go(log hclog.Logger, f func()) {
	go func() {
		_, _ = Call(log, func() (none struct{}, _ error) {
			f()
			return none, nil
		})
	}()
}
