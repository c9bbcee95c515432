package via

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/coder/acp-go-sdk"
	"github.com/hashicorp/go-hclog"
)

var errClosed = errors.New("the connection to the workspace was closed")

// A Provider serves ACP's file and terminal calls. Its methods may be called concurrently.
type Provider struct {
	// Sandbox is the path of a Codex that may confine commands if the far side has it, besides
	// any on its PATH. Set it before the first call.
	Sandbox string

	argv []string
	log  hclog.Logger
	ids  atomic.Uint64

	mu        sync.Mutex
	link      *link // the latest, which may have ended
	closed    bool
	terminals map[acp.TerminalId]*terminal
}

// New returns a Provider that runs argv followed by "sh" when it is first used. The log may be nil.
func New(argv []string, log hclog.Logger) *Provider {
	if log == nil {
		log = hclog.NewNullLogger()
	}
	return &Provider{argv: slices.Concat(argv, []string{"sh"}), log: log, terminals: map[acp.TerminalId]*terminal{}}
}

// Connect connects now, unless that has been done. If we are a terminal's foreground job, the command
// has it meanwhile and may ask for a password, so nothing else should be reading it.
// A connection that another call makes cannot ask.
func (p *Provider) Connect(ctx context.Context) error {
	_, err := p.connect(ctx, true)
	return err
}

// Warm starts to connect, with no terminal. The first call meets a failure again.
func (p *Provider) Warm() { _, _, _ = p.current(false) }

func (p *Provider) connect(ctx context.Context, mayAsk bool) (*link, error) {
	l, fresh, err := p.current(mayAsk)
	if err != nil {
		return nil, err
	}
	select {
	case <-l.ready:
		return l, nil
	case <-l.done:
		return nil, l.err
	case <-ctx.Done():
		if fresh && mayAsk {
			l.close() // to get the terminal back
		}
		return nil, ctx.Err()
	}
}

func (p *Provider) current(mayAsk bool) (l *link, fresh bool, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, false, errClosed
	}
	if p.link != nil && !isClosed(p.link.done) {
		return p.link, false, nil
	}
	p.link, err = dial(p.argv, p.Sandbox, mayAsk, p.log)
	return p.link, true, err
}

// Close ends the connection and its commands. It waits a short while for the far side to tidy up.
func (p *Provider) Close() error {
	p.mu.Lock()
	l := p.link
	p.closed = true
	p.mu.Unlock()
	if l != nil {
		l.close()
	}
	return nil
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
