package jsonrpc

import (
	"context"
	"encoding/json"
	"fmt"
	"runtime/debug"
	"sync"

	fastjson "github.com/go-json-experiment/json/v1"
)

// A Handler serves one method. Method, InOrder and Notification make them.
type Handler func(*request)

type request struct {
	conn   *Conn
	id     json.RawMessage
	method string
	params json.RawMessage

	proceed func()   // lets the connection read on
	after   []func() // run once the reply is sent
}

type requestKey struct{}

// Method serves each request on a goroutine of its own.
func Method[P, R any](serve func(context.Context, P) (R, error)) Handler {
	return func(r *request) { go answer(r, serve) }
}

// InOrder is Method, except that no later message is read until serve calls
// Proceed or returns. It is for requests that a later message may refer to.
func InOrder[P, R any](serve func(context.Context, P) (R, error)) Handler {
	return func(r *request) {
		released := make(chan struct{})
		r.proceed = sync.OnceFunc(func() { close(released) })
		go answer(r, serve)
		<-released
	}
}

// Notification serves notifications in order, on the goroutine that reads the
// connection. So serve must not wait for an answer from the same peer.
func Notification[P any](serve func(P)) Handler {
	return func(r *request) {
		_, err := invoke(r, func(_ context.Context, params P) (struct{}, error) {
			serve(params)
			return struct{}{}, nil
		})
		if err != nil {
			r.conn.opts.Log.Warn("dropped a notification", "method", r.method, "error", err)
		}
		if r.id != nil {
			go r.reply(struct{}{}, err)
		}
	}
}

// Proceed lets the connection read the messages after an InOrder request.
func Proceed(ctx context.Context) {
	if r, ok := ctx.Value(requestKey{}).(*request); ok && r.proceed != nil {
		r.proceed()
	}
}

// AfterReply runs f once the reply to the request behind ctx has been sent.
// Call it from the handler's own goroutine.
func AfterReply(ctx context.Context, f func()) {
	if r, ok := ctx.Value(requestKey{}).(*request); ok {
		r.after = append(r.after, f)
	}
}

func answer[P, R any](r *request, serve func(context.Context, P) (R, error)) {
	result, err := invoke(r, serve)
	if r.proceed != nil {
		r.proceed()
	}
	if r.id != nil {
		r.reply(result, err)
	}
	defer r.recoverInto(&err)
	for _, f := range r.after {
		f()
	}
}

func invoke[P, R any](r *request, serve func(context.Context, P) (R, error)) (result R, err error) {
	defer r.recoverInto(&err)
	var params P
	if len(r.params) > 0 {
		if err := fastjson.Unmarshal(r.params, &params); err != nil {
			return result, Errorf(CodeInvalidParams, "invalid params for %s: %v", r.method, err)
		}
	}
	r.params = nil // a long request need not hold them twice
	return serve(context.WithValue(r.conn.ctx, requestKey{}, r), params)
}

func (r *request) recoverInto(err *error) {
	if p := recover(); p != nil {
		r.conn.opts.Log.Error("panic", "method", r.method, "panic", p, "stack", string(debug.Stack()))
		*err = fmt.Errorf("internal error in %s: %v", r.method, p)
	}
}

func (r *request) reply(result any, err error) {
	if err == nil {
		err = r.succeed(result)
	}
	if err != nil {
		r.conn.fail(r.id, asError(err))
	}
}

func (r *request) succeed(result any) (err error) {
	defer r.recoverInto(&err) // the result may encode itself
	if result == nil {
		result = json.RawMessage("null")
	}
	return r.conn.send(outgoing{ID: r.id, Result: result})
}

// RequestID returns the id of the request behind ctx.
func RequestID(ctx context.Context) json.RawMessage {
	if r, ok := ctx.Value(requestKey{}).(*request); ok {
		return r.id
	}
	return nil
}
