package execserver

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

const (
	// maxChunk keeps each event well under what Codex buffers for one.
	maxChunk = 256 << 10
	// maxKept is how much of a process's latest output can be read again.
	maxKept = 512 << 10
)

// A processEvent is the params of process/output, process/exited and process/closed.
type processEvent struct {
	processRef
	Seq      int    `json:"seq"`
	Stream   string `json:"stream,omitempty"`
	Chunk    []byte `json:"chunk,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
	// SandboxDenied must come with the exit, or Codex asks for it.
	SandboxDenied *bool `json:"sandboxDenied,omitempty"`
}

// A feed numbers a process's events and sends them to Codex. Its methods may be called concurrently.
type feed struct {
	conn *jsonrpc.Conn
	ref  processRef
	// replied is closed once Codex has its answer to process/start, which no event may come before.
	replied chan struct{}
	ended   atomic.Bool

	mu        sync.Mutex
	seq       int
	kept      []processEvent
	keptBytes int
	exitCode  *int
}

// send needs the mutex.
func (f *feed) send(method string, event processEvent) processEvent {
	f.seq++
	event.processRef, event.Seq = f.ref, f.seq
	_ = f.conn.Notify(method, event) // if Codex is gone, nobody needs it
	return event
}

func (f *feed) output(stream string, data []byte) {
	<-f.replied
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.exitCode != nil {
		return
	}
	for chunk := range slices.Chunk(data, maxChunk) {
		f.kept = append(f.kept, f.send("process/output", processEvent{Stream: stream, Chunk: chunk}))
		for f.keptBytes += len(chunk); f.keptBytes > maxKept; f.kept[0], f.kept = (processEvent{}), f.kept[1:] {
			f.keptBytes -= len(f.kept[0].Chunk)
		}
	}
}

func (f *feed) end(code int) {
	<-f.replied
	f.mu.Lock()
	defer f.mu.Unlock()
	f.exitCode = &code
	f.ended.Store(true)
	f.send("process/exited", processEvent{ExitCode: &code, SandboxDenied: new(false)})
	f.send("process/closed", processEvent{})
}

// A backlog is the result of process/read.
type backlog struct {
	Chunks   []processEvent `json:"chunks"`
	NextSeq  int            `json:"nextSeq"`
	Exited   bool           `json:"exited"`
	ExitCode *int           `json:"exitCode"`
	Closed   bool           `json:"closed"`
}

func (f *feed) since(seq int) backlog {
	f.mu.Lock()
	defer f.mu.Unlock()
	b := backlog{Chunks: []processEvent{}, NextSeq: f.seq + 1, Exited: f.exitCode != nil, ExitCode: f.exitCode, Closed: f.exitCode != nil}
	for _, event := range f.kept {
		if event.Seq > seq {
			b.Chunks = append(b.Chunks, event)
		}
	}
	return b
}
