package jsonrpc

import (
	"encoding/json"
	"errors"
	"fmt"
)

// The error codes that JSON-RPC itself defines.
const (
	CodeParse          = -32700
	CodeInvalidRequest = -32600
	CodeMethodNotFound = -32601
	CodeInvalidParams  = -32602
	CodeInternal       = -32603
)

// The error codes that ACP adds.
const (
	CodeAuthRequired = -32000
	// CodeNotFound is for a file, terminal or session that does not exist.
	CodeNotFound = -32002
)

// An Error is a peer's refusal, or ours. Handlers' other errors are sent as CodeInternal.
type Error struct {
	Code    int             `json:"code"`
	Message string          `json:"message"`
	Data    json.RawMessage `json:"data,omitempty"`
}

// Error includes the data, where many peers put the real cause.
func (e *Error) Error() string {
	if len(e.Data) == 0 || string(e.Data) == "null" {
		return e.Message
	}
	return fmt.Sprintf("%s %.1000s", e.Message, e.Data)
}

// Errorf returns an Error with a formatted message.
func Errorf(code int, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Code returns the code of the Error that err wraps, or 0.
func Code(err error) int {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Code
	}
	return 0
}

// asError keeps the code only of an Error that a handler returned as it is.
// One that it wrapped came from another link, where codes mean other things.
func asError(err error) *Error {
	if e, ok := err.(*Error); ok { //nolint:errorlint // see above
		return e
	}
	return &Error{Code: CodeInternal, Message: err.Error()}
}
