package e2e

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/client"
	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// A acknowledged is what agents have acknowledged of one session.
type acknowledged struct {
	id    acp.SessionId
	turns []string
	// title is the last one acknowledged, and later holds those that were asked for since.
	title   string
	later   []string
	doomed  bool // a delete was sent
	deleted bool // and acknowledged
}

// A sessionWriter is a line of agents, each of which works until it is killed. Their client offers nothing, which keeps them cheap.
type sessionWriter struct {
	t        *testing.T
	machine  *harness.Machine
	argv     []string
	random   *rand.Rand
	promises []*acknowledged
}

// live runs one agent. The kill comes some time after the start of a request, both chosen at random.
func (w *sessionWriter) live() {
	cmd := w.machine.Command(w.argv...)
	stdin, _ := cmd.StdinPipe() // Start reports a failure
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		w.t.Error(err)
		return
	}
	c := client.New(jsonrpc.Lines(stdout, stdin), client.Options{})
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer func() {
		cancel()
		_, _, _ = cmd.Process.Kill(), c.Close(), cmd.Wait()
	}()
	random := rand.New(rand.NewPCG(w.random.Uint64(), 0)) // how much one life draws does not affect the next
	fatal, delay := random.IntN(7), time.Duration(random.ExpFloat64()*float64(4*time.Millisecond))
	requests := 0
	next := func() context.Context {
		if requests++; requests == fatal+1 {
			time.AfterFunc(delay, func() { _ = cmd.Process.Kill() })
		}
		return ctx
	}
	_, err := c.Initialize(next())
	for err == nil {
		err = w.work(c, next, random)
	}
	if jsonrpc.Code(err) != 0 || requests <= fatal || ctx.Err() != nil {
		w.t.Errorf("request %d failed, and not by the kill: %v", requests, err)
	}
}

// work takes one session, new or old, through some requests.
func (w *sessionWriter) work(c *client.Client, next func() context.Context, random *rand.Rand) error {
	p := &acknowledged{}
	if len(w.promises) > 0 && random.IntN(2) == 0 {
		p = w.promises[random.IntN(len(w.promises))]
	}
	if p.id == "" || p.doomed {
		opened, err := c.NewSession(next(), acp.NewSessionRequest{Cwd: "/project"})
		if err != nil {
			return err
		}
		p = &acknowledged{id: opened.SessionId}
		w.promises = append(w.promises, p)
	} else if _, err := c.ResumeSession(next(), acp.ResumeSessionRequest{SessionId: p.id, Cwd: "/project"}); err != nil {
		return err
	}
	text := fmt.Sprintf("Word %d.", random.Uint64())
	p.later = append(p.later, text)
	if _, err := c.SetTitle(next(), acp.UnstableSetSessionTitleRequest{SessionId: p.id, Title: text}); err != nil {
		return err
	}
	p.title, p.later = text, nil
	switch random.IntN(4) {
	case 0:
		p.doomed = true
		_, err := c.DeleteSession(next(), acp.DeleteSessionRequest{SessionId: p.id})
		p.deleted = err == nil
		return err
	case 1, 2:
		if _, err := c.Prompt(next(), acp.PromptRequest{SessionId: p.id, Prompt: []acp.ContentBlock{acp.TextBlock(text)}}); err != nil {
			return err
		}
		p.turns = append(p.turns, text)
	}
	_, err := c.CloseSession(next(), acp.CloseSessionRequest{SessionId: p.id})
	return err
}

func TestSessionKillsLoseNothing(t *testing.T) {
	t.Parallel()
	const writers, kills = 8, 200
	flags := []string{"--session-persist", t.TempDir()}
	machine := harness.NewMachine(t, scripted.Config{})
	var all []*sessionWriter
	var writing sync.WaitGroup
	for seed := range uint64(writers) {
		w := &sessionWriter{t: t, machine: machine, argv: append([]string{harness.Binary(t)}, flags...), random: rand.New(rand.NewPCG(seed, 0))}
		all = append(all, w)
		writing.Go(func() {
			for range kills / writers {
				w.live()
			}
		})
	}
	writing.Wait()

	// The judge has nothing but the folder.
	judge := harness.Start(t, harness.Options{Editor: harness.CoCalc, Args: flags})
	titles, sessions, turns := savedTitles(t, judge), 0, 0
	for _, w := range all {
		for _, p := range w.promises {
			title, listed := titles[p.id]
			if p.doomed {
				wantEqual(t, "whether a deleted session is listed", p.deleted && listed, false)
				continue
			}
			if sessions++; !listed || title != p.title && !slices.Contains(p.later, title) {
				t.Errorf("%+v is listed: %t, with the title %q", *p, listed, title)
			}
			s := judge.LoadSession(p.id)
			if turns += len(p.turns); p.turns != nil {
				harness.WantContains(t, "the replay", s.UserText(), p.turns...)
				harness.WantContains(t, "what the model remembers", s.Run().Requests()[0].Text(), p.turns...)
			}
			s.Close()
		}
	}
	if t.Logf("%d sessions and %d turns were acknowledged", sessions, turns); sessions < writers || turns < writers {
		t.Error("that is too few to prove anything")
	}
}
