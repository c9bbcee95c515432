package jsonrpc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/synctest"
)

func TestWireFormat(t *testing.T) {
	for bare, want := range map[bool]string{
		false: `{"jsonrpc":"2.0","method":"note","params":"<a>\n"}`,
		true:  `{"method":"note","params":"<a>\n"}`,
	} {
		withPeer(t, func(t *testing.T, p *peer) {
			p.opts.Bare = bare
			if err := p.Notify("note", "<a>\n"); err != nil {
				t.Fatal(err)
			}
			if got := p.line(); got != want {
				t.Errorf("sent %s, want %s", got, want)
			}
		})
	}
}

func TestIDsComeBackAsTheyWere(t *testing.T) {
	withPeer(t, func(_ *testing.T, p *peer) {
		for _, id := range []string{`0`, `-1`, `"7"`, `""`, `123456789012345678901234567890`, `null`} {
			p.say(`{"id":` + id + `,"method":"echo","params":"x"}`)
			p.wantResult(id, `"x"`)
		}
	})
}

var badMessages = []struct {
	line, id string
	code     int
}{
	{`not JSON`, `null`, CodeParse},
	{`{"id":1,"method":"echo"`, `null`, CodeParse},
	{"\x00\xff", `null`, CodeParse},
	{`[{"id":1,"method":"echo"}]`, `null`, CodeInvalidRequest},
	{`null`, `null`, CodeInvalidRequest},
	{`{}`, `null`, CodeInvalidRequest},
	{`{"id":1,"method":2}`, `1`, CodeInvalidRequest},
	{`{"id":1,"method":""}`, `1`, CodeInvalidRequest},
	{`{"id":1,"params":"x"}`, `1`, CodeInvalidRequest},
	{`{"id":1,"method":"missing"}`, `1`, CodeMethodNotFound},
	{`{"id":1,"method":"echo","params":2}`, `1`, CodeInvalidParams},
}

func TestBadMessagesAreRefused(t *testing.T) {
	for _, bad := range badMessages {
		t.Run(bad.line, func(t *testing.T) {
			withPeer(t, func(_ *testing.T, p *peer) {
				p.say(bad.line)
				_ = p.wantError(bad.id, bad.code)
				p.wantAlive()
			})
		})
	}
}

// Answering an answer could go on for ever.
func TestWhatNeedsNoReplyGetsNone(t *testing.T) {
	withPeer(t, func(_ *testing.T, p *peer) {
		p.say(`{"method":"missing"}`, `{"method":"echo","params":2}`, `{"id":9,"result":null}`,
			`{"id":null,"error":{"code":-32700,"message":"no"}}`, `{"error":{"code":-32700,"message":"no"}}`)
		p.wantAlive()
	})
}

func TestAnswersFindTheirCalls(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		firstID, first := p.call(t.Context())
		secondID, second := p.call(t.Context())
		p.say(`{"id":` + secondID + `,"error":{"code":7,"message":"no","data":{"why":"full"}}}`)
		if err := (<-second).err; Code(err) != 7 || err.Error() != `no {"why":"full"}` {
			t.Errorf("got %v with code %d", err, Code(err))
		}
		p.say(`{"id":`+firstID+`,"result":"one"}`, `{"id":`+firstID+`,"result":"again"}`)
		if got := <-first; got != (outcome{"one", nil}) {
			t.Errorf("got %+v", got)
		}
		p.wantAlive()
	})
}

func TestAnAnswerMayLeaveOutItsResult(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		id, done := p.call(t.Context())
		p.say(`{"jsonrpc":"2.0","id":` + id + `}`)
		if got := <-done; got != (outcome{}) {
			t.Errorf("got %+v", got)
		}
		p.wantAlive()
	})
}

func TestAMalformedAnswerFailsItsCall(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		for _, rest := range []string{`"result":2}`, `"error":"text"}`, `"result":"cut`} {
			id, done := p.call(t.Context())
			p.say(`{"id":` + id + `,` + rest)
			if got := <-done; got.err == nil {
				t.Errorf("%s: got %+v", rest, got)
			}
		}
		p.wantAlive()
	})
}

func TestCancellingACall(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		why := errors.New("the user left")
		ctx, cancel := context.WithCancelCause(t.Context())
		id, done := p.call(ctx)
		cancel(why)
		if err := (<-done).err; !errors.Is(err, why) {
			t.Errorf("in flight: got %v", err)
		}
		if err := p.Call(ctx, "unsent", nil, nil); !errors.Is(err, why) {
			t.Errorf("afterwards: got %v", err)
		}
		if len(p.pending) > 0 {
			t.Error("the call is still remembered")
		}
		p.say(`{"id":` + id + `,"result":"late"}`)
		p.wantAlive()
	})
}

func TestTheEndOfInputEndsEverything(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		ended := make(chan struct{})
		p.opts.Handlers["wait"] = Method(func(ctx context.Context, _ struct{}) (any, error) {
			<-ctx.Done()
			close(ended)
			return nil, ctx.Err()
		})
		id, answered := p.call(t.Context())
		_, unanswered := p.call(t.Context())
		p.say(`{"id":1,"method":"wait"}`, `{"id":`+id+`,"result":"last words"}`)
		_ = p.input.Close()

		<-ended
		<-p.Done()
		if got := <-answered; got != (outcome{"last words", nil}) {
			t.Errorf("the answered call got %+v", got)
		}
		if err := (<-unanswered).err; !errors.Is(err, ErrClosed) {
			t.Errorf("the unanswered call got %v", err)
		}
		if err := <-p.served; err != nil {
			t.Errorf("Serve returned %v", err)
		}
	})
}

func TestServeReportsABrokenInput(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		p.input.CloseWithError(io.ErrNoProgress)
		if err := <-p.served; !errors.Is(err, io.ErrNoProgress) {
			t.Errorf("Serve returned %v", err)
		}
	})
}

// FuzzServe checks that any input gets well-formed answers, at most one a line, and leaves the connection working.
func FuzzServe(f *testing.F) {
	for _, bad := range badMessages {
		f.Add(bad.line)
	}
	f.Add(`{"id":{"a": [1]},"method":"echo","params":"\ud800"}` + "\r\n\n" + `{"id":1,"result":`)
	f.Fuzz(func(t *testing.T, input string) {
		withPeer(t, func(t *testing.T, p *peer) {
			heard := make(chan []byte)
			go func() {
				all, _ := io.ReadAll(p.output)
				heard <- all
			}()
			p.say(input)
			synctest.Wait()
			p.say(`{"id":0,"method":"echo","params":"alive"}`)
			synctest.Wait()
			_ = p.Close()

			count, last := 0, incoming{}
			for line := range bytes.Lines(<-heard) {
				count, last = count+1, incoming{}
				if err := json.Unmarshal(line, &last); err != nil || last.ID == nil || (last.Result == nil) == (last.Error == nil) {
					t.Errorf("%q is no answer (%v)", line, err)
				}
			}
			if count > strings.Count(input, "\n")+2 || string(last.Result) != `"alive"` {
				t.Errorf("got %d answers, the last with %s and %v", count, last.Result, last.Error)
			}
		})
	})
}
