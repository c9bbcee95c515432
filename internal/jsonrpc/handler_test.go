package jsonrpc

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/hashicorp/go-hclog"
)

func TestNotificationsComeInOrderAndBeforeALaterAnswer(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		var got, want []int
		p.opts.Handlers["note"] = Notification(func(n int) { got = append(got, n) })
		id, done := p.call(t.Context())
		for n := range 3000 {
			want = append(want, n)
			p.say(fmt.Sprintf(`{"method":"note","params":%d}`, n))
		}
		p.say(`{"id":` + id + `,"result":""}`)
		<-done
		if !slices.Equal(got, want) {
			t.Errorf("got %d notifications, or not in order", len(got))
		}
	})
}

func TestAHandlerCanCallBackWhileOthersAreServed(t *testing.T) {
	withPeer(t, func(_ *testing.T, p *peer) {
		p.opts.Handlers["relay"] = Method(func(ctx context.Context, _ struct{}) (string, error) {
			return Invoke[string](ctx, p.Conn, "ask", RequestID(ctx))
		})
		p.say(`{"id":5,"method":"relay"}`)
		question := p.hear()
		p.wantAlive()
		p.say(fmt.Sprintf(`{"id":%s,"result":"for %s"}`, question.ID, question.Params))
		p.wantResult(`5`, `"for 5"`)
	})
}

func TestInOrderHoldsLaterMessagesUntilProceed(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		registered, cancelled := make(chan struct{}), make(chan struct{})
		p.opts.Handlers["cancel"] = Notification(func(struct{}) { close(cancelled) })
		p.opts.Handlers["prompt"] = InOrder(func(ctx context.Context, _ struct{}) (string, error) {
			<-registered
			Proceed(ctx)
			<-cancelled
			return "cancelled", nil
		})
		p.say(`{"id":1,"method":"prompt"}` + "\n" + `{"method":"cancel"}`)
		synctest.Wait()
		select {
		case <-cancelled:
			t.Error("the notification overtook the request")
		default:
		}
		close(registered)
		p.wantResult(`1`, `"cancelled"`)
	})
}

func TestAfterReplyFollowsTheReply(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		p.opts.Handlers["new"] = Method(func(ctx context.Context, _ struct{}) (any, error) {
			AfterReply(ctx, func() { _ = p.Notify("update", nil) })
			return nil, nil
		})
		p.say(`{"id":1,"method":"new"}`)
		p.wantResult(`1`, `null`)
		if got := p.hear().Method; got != "update" {
			t.Errorf("got %q", got)
		}
	})
}

func TestOnlyAHandlersOwnErrorKeepsItsCode(t *testing.T) {
	own := Errorf(-32000, "sign in")
	for code, failures := range map[int][]error{own.Code: {own}, CodeInternal: {fmt.Errorf("elsewhere: %w", own), errors.New("plain")}} {
		for _, failure := range failures {
			withPeer(t, func(t *testing.T, p *peer) {
				p.opts.Handlers["fail"] = Method(func(context.Context, struct{}) (any, error) { return nil, failure })
				p.say(`{"id":1,"method":"fail"}`)
				if got := p.wantError(`1`, code); got.Message != failure.Error() {
					t.Errorf("got %q, want %q", got, failure)
				}
			})
		}
	}
}

type explosive struct{}

func (explosive) MarshalJSON() ([]byte, error) { panic("boom") }

func TestAFaultyHandlerFailsOnlyItsRequest(t *testing.T) {
	explode := func(context.Context, struct{}) (any, error) { panic("boom") }
	returning := func(result any, err error) Handler {
		return Method(func(context.Context, struct{}) (any, error) { return result, err })
	}
	for name, handler := range map[string]Handler{
		"a method panics":       Method(explode),
		"one in order panics":   InOrder(explode),
		"a notification panics": Notification(func(struct{}) { panic("boom") }),
		"encoding fails":        returning(func() {}, nil),
		"encoding panics":       returning(explosive{}, nil),
	} {
		t.Run(name, func(t *testing.T) {
			withPeer(t, func(_ *testing.T, p *peer) {
				p.opts.Handlers["faulty"] = handler
				p.say(`{"method":"faulty"}`, `{"id":1,"method":"faulty"}`)
				_ = p.wantError(`1`, CodeInternal)
				p.wantAlive()
			})
		})
	}
}

func TestTheLogHasPanicsAndNoParams(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		var log strings.Builder
		p.opts.Log = hclog.New(&hclog.LoggerOptions{Output: &log, Level: hclog.Trace})
		p.opts.Handlers["login"] = Method(func(ctx context.Context, key string) (string, error) {
			AfterReply(ctx, func() { panic("boom") })
			return key, nil
		})
		p.say(`{"id":1,"method":"login","params":"a secret"}`)
		p.wantResult(`1`, `"a secret"`)
		synctest.Wait()
		if got := log.String(); !strings.Contains(got, "boom") || !strings.Contains(got, "login") || strings.Contains(got, "a secret") {
			t.Errorf("the log is:\n%s", got)
		}
	})
}
