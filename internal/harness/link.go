package harness

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// A Message is one line of JSON-RPC.
type Message struct {
	Version string          `json:"jsonrpc"`
	ID      json.RawMessage `json:"id,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   *jsonrpc.Error  `json:"error,omitempty"`
}

// names are the members by which a message's params or result point at things.
type names struct {
	SessionID  acp.SessionId  `json:"sessionId"`
	TerminalID acp.TerminalId `json:"terminalId"`
	Path       string         `json:"path"`
	Cwd        string         `json:"cwd"`
	Additional []string       `json:"additionalDirectories"`
}

func namesIn(data json.RawMessage) (n names) {
	_ = json.Unmarshal(data, &n) // the schema check reports what is malformed
	return n
}

// A link stands between the agent and the editor's client, to which it is the stream.
// All that the agent sends is recorded here in order, and meets the test's hooks.
type link struct {
	wire      jsonrpc.Stream
	editor    Editor
	buffers   *buffers
	record    *record
	hooks     hooks
	rounds    *lockstep // nil unless round trips are counted
	readDelay time.Duration
	reading   sync.Mutex // held while the editor does not read

	inbox chan []byte   // what the client is to read
	ended chan struct{} // closed when the agent's output has ended
	stray chan Message  // answers to lines that the client did not send
}

func (l *link) Read() ([]byte, error) {
	select {
	case line := <-l.inbox:
		return line, nil
	case <-l.ended:
		return nil, io.EOF
	}
}

func (l *link) Close() error { return l.wire.Close() }

func (l *link) Write(line []byte) error {
	var msg Message
	if err := json.Unmarshal(line, &msg); err != nil {
		return err
	}
	if msg.Method == "" {
		l.answer(l.record.serving(msg.ID), msg)
		return nil
	}
	n := namesIn(msg.Params)
	if n.Cwd != "" && msg.Method != acp.AgentMethodSessionList {
		l.buffers.addRoots(append(n.Additional, n.Cwd)...)
	}
	l.record.request(msg, true)
	l.record.know(n.SessionID)
	defer l.record.sent(msg.Method, n.SessionID)
	return l.wire.Write(line)
}

func (l *link) pump() {
	defer close(l.ended)
	for {
		line, err := l.wire.Read()
		if err != nil {
			if errors.As(err, new(*jsonrpc.TooLongError)) {
				l.record.problem("%v", err)
			}
			return
		}
		l.reading.Lock()
		time.Sleep(l.readDelay)
		l.reading.Unlock()
		if limit := l.editor.MaxLine; limit > 0 && len(line) > limit {
			l.record.problem("%s ends an agent for a line of %d bytes: %.300s", l.editor.Name, len(line), line)
			return
		}
		l.receive(bytes.Clone(line))
	}
}

func (l *link) receive(line []byte) {
	var msg Message
	_ = json.Unmarshal(line, &msg) // the schema check reports it
	method, ours := l.record.received(line, msg)
	if !l.editor.offers(msg.Method) {
		l.record.problem("the agent called %s, which was not offered", msg.Method)
	}
	switch {
	case msg.Method == acp.ClientMethodSessionUpdate:
		l.record.update(msg.Params, l.editor.DropsEarlyUpdates)
	case msg.Method != "" && msg.ID != nil:
		l.serve(line, msg)
	case ours:
		if method == acp.AgentMethodSessionNew || method == acp.AgentMethodSessionFork {
			l.record.know(namesIn(msg.Result).SessionID)
		}
		l.forward(line)
	case msg.ID != nil:
		select {
		case l.stray <- msg:
		default:
			l.record.problem("an answer to nothing: %.300s", line)
		}
	}
}

func (l *link) forward(line []byte) {
	select {
	case l.inbox <- line:
	case <-l.ended:
	}
}

// serve passes one of the agent's calls to the client, unless a hook or the editor says otherwise.
func (l *link) serve(line []byte, msg Message) {
	n := namesIn(msg.Params)
	call := &Call{
		Method: msg.Method, Params: msg.Params, Session: n.SessionID, Path: n.Path, Terminal: n.TerminalID,
		Depth: l.rounds.depthAt(time.Now()) + 1, id: msg.ID,
	}
	call.hook = l.hooks.catch(*call)
	known := l.record.call(call)
	pass := func() {
		l.rounds.expect(call)
		l.forward(line)
	}
	usesWorkspace := strings.HasPrefix(call.Method, "fs/") || strings.HasPrefix(call.Method, "terminal/")
	switch {
	case !known && usesWorkspace && l.editor.RefusesEarlyCalls:
		l.answer(call, Message{Error: jsonrpc.Errorf(jsonrpc.CodeNotFound, "unknown session: %s", call.Session)})
	case call.hook == nil || call.hook.before == nil:
		pass()
	default:
		go func() {
			if instead := call.hook.before(*call); instead != nil {
				l.answer(call, *instead)
			} else {
				pass()
			}
		}()
	}
}

func (l *link) answer(call *Call, msg Message) {
	msg.Version, msg.ID = "2.0", call.id
	if msg.Error == nil && call.Method == acp.ClientMethodFsWriteTextFile && l.editor.files.nullResult {
		msg.Result = json.RawMessage("null")
	}
	l.rounds.served(call)
	if call.hook != nil && call.hook.after != nil {
		call.hook.after(*call)
	}
	line, err := json.Marshal(msg)
	if err != nil {
		l.record.problem("the answer to %s is not JSON: %v", call.Method, err)
		return
	}
	l.rounds.deliver(call, func() {
		l.record.answered(call, msg)
		_ = l.wire.Write(line) // the agent may have gone
	})
}

// PauseReading makes the editor stop reading the agent's output, after at most one more line.
func (a *Agent) PauseReading() (resume func()) {
	a.link.reading.Lock()
	resume = sync.OnceFunc(a.link.reading.Unlock)
	a.t.Cleanup(resume)
	return resume
}

// SendLine writes a line to the agent as it is. A request in it needs a string as its id.
func (a *Agent) SendLine(line string) {
	a.t.Helper()
	check(a.t, a.link.wire.Write([]byte(line)))
}

// Exchange is SendLine for a line that gets an answer.
func (a *Agent) Exchange(line string) (answer Message) {
	a.t.Helper()
	var msg Message
	if json.Unmarshal([]byte(line), &msg) == nil {
		a.record.request(msg, false)
	}
	a.SendLine(line)
	a.Await("an answer", func() bool { return len(a.link.stray) > 0 })
	return <-a.link.stray
}
