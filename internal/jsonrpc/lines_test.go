package jsonrpc

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
)

func TestLinesAsProgramsWriteThem(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	stream := Lines(strings.NewReader("\ufeff1\r\n\n \t\r\n"+long+"\n3"), io.Discard)
	defer func() { _ = stream.Close() }()
	var got []string
	line, err := stream.Read()
	for ; err == nil; line, err = stream.Read() {
		got = append(got, strings.TrimSpace(string(line)))
	}
	if !slices.Equal(got, []string{"1", long, "3"}) || !errors.Is(err, io.EOF) {
		t.Errorf("got %.20q, then %v", got, err)
	}
}

// FuzzLines checks that lines come out as they went in, however they fall across the reader's buffer.
func FuzzLines(f *testing.F) {
	f.Add("a\r\n\n \n\ufeffb", uint32(0))
	f.Add("\nnext\n", uint32(64<<10-1))
	f.Add("", uint32(128<<10))
	f.Fuzz(func(t *testing.T, text string, lead uint32) {
		input := strings.Repeat("x", int(lead%(200<<10))) + text
		stream := Lines(iotest.HalfReader(strings.NewReader(input)), io.Discard)
		defer func() { _ = stream.Close() }()
		for want := range strings.Lines(input) {
			if want = strings.TrimPrefix(want, "\ufeff"); strings.TrimSpace(want) == "" {
				continue
			}
			if got, err := stream.Read(); string(got) != want || err != nil {
				t.Fatalf("got %d bytes and %v, want %d bytes", len(got), err, len(want))
			}
		}
		if got, err := stream.Read(); !errors.Is(err, io.EOF) {
			t.Errorf("got %.20q and %v after the last line", got, err)
		}
	})
}

// padded returns a line of that size, with the padding between head and tail.
func padded(size int, head, padding, tail string) string {
	return head + strings.Repeat(padding, size-len(head)-len(tail)) + tail
}

func TestTheLongestLineIsServed(t *testing.T) {
	t.Parallel()
	withPeer(t, func(_ *testing.T, p *peer) {
		const head, tail = `{"id":1,"method":"size","params":"`, `"}`
		p.say(padded(MaxLine, head, "x", tail))
		p.wantResult(`1`, strconv.Itoa(MaxLine-len(head+tail)))
	})
}

func TestALongerLineIsRefusedAndTheConnectionLives(t *testing.T) {
	t.Parallel()
	withPeer(t, func(t *testing.T, p *peer) {
		p.say(padded(MaxLine+1, `{"id":1,"method":"size","params":"`, "x", `"}`))
		if err := p.wantError(`1`, CodeInvalidRequest); !strings.Contains(err.Message, "64 MiB") {
			t.Errorf("%q should name the limit", err)
		}
		p.say(padded(MaxLine+9, `{"method":"size","params":"`, "x", `","id":"last","jsonrpc":"2.0"}`))
		_ = p.wantError(`"last"`, CodeInvalidRequest)
		p.wantAlive()
	})
}

func TestAnOverlongAnswerFailsItsCall(t *testing.T) {
	t.Parallel()
	for name, ends := range map[string][2]string{
		"id first": {`{"jsonrpc":"2.0","id":1,"result":"`, `"}`},
		"id last":  {`{"jsonrpc":"2.0","result":{"id":2,"text":"`, `"}, "id": 1}` + "\r"},
	} {
		t.Run(name, func(t *testing.T) {
			withPeer(t, func(t *testing.T, p *peer) {
				_, done := p.call(t.Context())
				_, other := p.call(t.Context())
				p.say(padded(MaxLine+4, ends[0], "x", ends[1]))
				if err := (<-done).err; err == nil || !strings.Contains(err.Error(), "64 MiB") {
					t.Errorf("got %v", err)
				}
				p.say(`{"id":2,"result":"fine"}`)
				if got := <-other; got != (outcome{"fine", nil}) {
					t.Errorf("another call got %+v", got)
				}
				p.wantAlive()
			})
		})
	}
}

const floodSize, floodMessage = 2000, 1000

// flood sends numbered notifications until the peer's silence stops it.
func flood(p *peer) (sent int64, done <-chan error) {
	var count atomic.Int64
	ended := make(chan error, 1)
	go func() {
		var err error
		for ; err == nil && count.Load() < floodSize; count.Add(1) {
			err = p.Notify(strconv.FormatInt(count.Load(), 10), strings.Repeat("x", floodMessage))
		}
		ended <- err
	}()
	synctest.Wait()
	return count.Load(), ended
}

func TestASlowPeerSlowsTheSenderAndLosesNothing(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		// One batch is being written while the next is queued.
		sent, done := flood(p)
		if sent*floodMessage > 2*(maxQueued+floodMessage) {
			t.Errorf("%d messages are held in memory", sent)
		}
		for n := range floodSize {
			if got := p.hear().Method; got != strconv.Itoa(n) {
				t.Fatalf("got message %s, want %d", got, n)
			}
		}
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
}

func TestReadingGoesOnWhileThePeerReadsNothing(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		id, done := p.call(t.Context())
		flood(p)
		p.say(`{"id":1,"method":"echo"}`, `{"id":2,"method":"missing"}`, `bad`, `{"id":`+id+`,"result":"read"}`)
		if got := <-done; got != (outcome{"read", nil}) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestCloseSendsWhatIsQueued(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		p.opts.Bare = true
		closed := make(chan error)
		go func() { closed <- errors.Join(p.Notify("a", nil), p.Notify("b", nil), p.Close(), p.Close()) }()
		synctest.Wait()
		all, err := io.ReadAll(p.output)
		if err := errors.Join(err, <-closed); err != nil || string(all) != `{"method":"a"}`+"\n"+`{"method":"b"}`+"\n" {
			t.Errorf("got %q and %v", all, err)
		}
		if err := p.Notify("c", nil); !errors.Is(err, ErrClosed) {
			t.Errorf("sending afterwards got %v", err)
		}
	})
}

func TestCloseGivesUpOnAPeerThatReadsNothing(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		_, done := flood(p)
		if p.Close() == nil {
			t.Error("Close should say that messages were left")
		}
		if err := <-done; !errors.Is(err, ErrClosed) {
			t.Errorf("the sender got %v", err)
		}
	})
}

func TestABrokenOutputFreesTheSender(t *testing.T) {
	withPeer(t, func(t *testing.T, p *peer) {
		_, done := flood(p)
		p.output.CloseWithError(io.ErrShortWrite)
		if err := <-done; !errors.Is(err, ErrClosed) || !errors.Is(err, io.ErrShortWrite) {
			t.Errorf("the sender got %v", err)
		}
	})
}
