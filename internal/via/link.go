package via

import (
	"cmp"
	"context"
	"crypto/rand"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
)

//go:embed far.sh
var farScript string

const (
	connectTimeout = 2 * time.Minute // long enough to type a password
	closeTimeout   = 2 * time.Second
)

// A link is one run of the command.
type link struct {
	ready    chan struct{} // closed when the far shell has answered
	done     chan struct{} // closed when the command has ended
	err      error         // why; set before done is closed
	stop     context.CancelCauseFunc
	requests chan request
	next     chan struct{} // an upload's go-aheads

	mu       sync.Mutex
	handlers map[uint64]func(frame) // called by the reader, so they must not block
}

// A request is a line for the far shell, and the bytes that it will then ask for.
type request struct {
	script string
	upload io.Reader
}

// dial starts the command and returns without waiting for an answer.
func dial(argv []string, sandbox string, mayAsk bool, log hclog.Logger) (*link, error) {
	ctx, stop := context.WithCancelCause(context.Background())
	l := &link{
		ready: make(chan struct{}), done: make(chan struct{}), stop: stop,
		requests: make(chan request), next: make(chan struct{}, 2), handlers: map[uint64]func(frame){},
	}
	name := filepath.Base(argv[0]) // the other words may hold a password
	var stderr, noise lastWords
	stdout, stdoutWriter := io.Pipe()
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = client.Environ()
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = stdoutWriter, &stderr, closeTimeout
	takeTerminalBack := detach(cmd, mayAsk)
	stdin, err := cmd.StdinPipe()
	if err == nil {
		cmd.Cancel = func() error {
			if !isClosed(l.ready) {
				return cmd.Process.Kill()
			}
			return stdin.Close()
		}
		err = cmd.Start()
	}
	if err != nil {
		stop(err)
		takeTerminalBack()
		return nil, fmt.Errorf("cannot reach the workspace: %w", err)
	}
	log.Debug("connecting to the workspace", "via", name)

	exited := make(chan error, 1)
	go func() {
		exited <- cmd.Wait()
		_ = stdoutWriter.Close()
	}()
	token := rand.Text()
	go l.write(stdin, "via_start "+token+" "+shell.Quote(sandbox))
	go func() {
		frames, what := newFrameReader(stdout), "cannot reach the workspace"
		timer := time.AfterFunc(connectTimeout, func() { stop(fmt.Errorf("no answer in %v", connectTimeout)) })
		err := frames.skipTo("via-"+token, &noise)
		timer.Stop()
		takeTerminalBack()
		if err == nil {
			stderr.reset() // a banner explains no later failure
			noise.reset()
			what = "lost the connection to the workspace"
			close(l.ready)
			err = l.read(frames)
		}
		_ = cmd.Process.Kill()
		_ = stdout.Close()
		if status := <-exited; errors.Is(err, io.EOF) {
			err = cmp.Or(status, errors.New("the command ended"))
		}
		stop(err) // keeps an earlier cause
		l.err = fmt.Errorf("%s through %s: %w", what, name, context.Cause(ctx))
		if words := cmp.Or(stderr.String(), noise.String()); words != "" {
			l.err = fmt.Errorf("%w: %s", l.err, words)
		}
		log.Debug("disconnected", "cause", l.err)
		close(l.done)
	}()
	return l, nil
}

func (l *link) close() {
	l.stop(errClosed)
	<-l.done
}

func (l *link) read(frames frameReader) error {
	for {
		f, err := frames.next()
		if err != nil {
			return err
		}
		switch f.kind {
		case kindGone:
			return errors.New("the far shell ended")
		case kindNext:
			select {
			case l.next <- struct{}{}:
			default:
			}
		default:
			l.mu.Lock()
			handle := l.handlers[f.id]
			l.mu.Unlock()
			if handle != nil {
				handle(f)
			}
		}
	}
}

// write sends requests until the link fails. The reader will find out why.
func (l *link) write(stdin io.WriteCloser, start string) {
	defer stdin.Close() //nolint:errcheck // as above
	goAhead := func() bool {
		select {
		case <-l.next:
			return true
		case <-l.done:
			return false
		}
	}
	for r := (request{script: farScript + start}); ; {
		// In braces, a request that is cut short is a syntax error and not a shorter request.
		if _, err := io.WriteString(stdin, "{ "+r.script+"\n}\n"); err != nil {
			return
		}
		if r.upload != nil {
			if !goAhead() {
				return
			}
			if _, err := io.Copy(stdin, r.upload); err != nil || !goAhead() {
				return
			}
		}
		select {
		case r = <-l.requests:
		case <-l.done:
			return
		}
	}
}

// send returns once the request has its place in the order of requests.
func (l *link) send(ctx context.Context, r request) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	select {
	case l.requests <- r:
		return nil
	case <-l.done:
		return l.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// listen passes a request's frames to handle until forget is called.
func (l *link) listen(id uint64, handle func(frame)) (forget func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.handlers[id] = handle
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.handlers, id)
	}
}

// await waits for c to be closed, for as long as the link and the context last.
func (l *link) await(ctx context.Context, c <-chan struct{}) error {
	select {
	case <-c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-l.done:
		if isClosed(c) {
			return nil
		}
		return l.err
	}
}

// call sends a request and returns its answer.
func (l *link) call(ctx context.Context, id uint64, r request) (frame, error) {
	var answer frame
	answered := make(chan struct{})
	defer l.listen(id, func(f frame) {
		if !isClosed(answered) {
			answer = f
			close(answered)
		}
	})()
	if err := l.send(ctx, r); err != nil {
		return frame{}, err
	}
	if err := l.await(ctx, answered); err != nil {
		return frame{}, err
	}
	return answer, answer.err()
}
