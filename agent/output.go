package agent

import (
	"slices"
	"time"

	"github.com/coder/acp-go-sdk"
)

const (
	// maxStreamed is how much output is streamed to a client that shows it as a terminal. The end follows at the end.
	maxStreamed = 1 << 20
	// refreshPause is the least time between two updates that each carry all the output so far.
	refreshPause = 500 * time.Millisecond
)

// A commandOutput shows what a command prints, in the best way that the client has:
// its own terminal, Zed's stand-in for one, or text. It is guarded by its view's mutex.
type commandOutput struct {
	way  outputWay
	all  excerpt
	code *int
	kept bool // the journal has the call, as it stood at the end of its turn

	partial   string // the start of a character
	streamed  int
	refreshed time.Time
}

type outputWay int

const (
	inTerminal outputWay = iota
	asTerminal
	asText
)

// foreignWay is the way for output that none of the client's terminals holds.
func (v *view) foreignWay() outputWay {
	if v.a.peer.Load().terminalOutput {
		return asTerminal
	}
	return asText
}

// run marks a call as a command that has begun.
func (v *view) run(id, cwd string, way outputWay) {
	v.with(id, func(open *openCall) toolCall {
		open.ours, open.output = true, &commandOutput{way: way}
		call := toolCall{Status: running}
		if way == asTerminal {
			// Zed makes the stand-in only for a call that it is told of anew.
			call = open.toolCall
			call.Status, call.Content = running, append(slices.Clone(open.Content), content{Type: "terminal", TerminalID: id})
			call.Meta = &terminalMeta{Info: &terminalEvent{TerminalID: id, Cwd: cwd}}
			open.toolCall = toolCall{}
		}
		return call
	})
}

func (v *view) embed(id string, terminal acp.TerminalId) {
	v.with(id, func(open *openCall) toolCall {
		return toolCall{Content: append(slices.Clone(open.Content), content{Type: "terminal", TerminalID: string(terminal)})}
	})
}

func (v *view) print(id, text string) {
	v.with(id, func(open *openCall) (change toolCall) {
		o := open.output
		if o == nil {
			return change
		}
		o.all.add(text)
		switch {
		case o.way == asTerminal && o.streamed < maxStreamed:
			text = o.partial + text
			n := wholeRunes(text)
			o.partial, o.streamed = text[n:], o.streamed+n
			for piece := range pieces(text[:n]) {
				v.send(toolCall{Update: "tool_call_update", ID: id, Meta: &terminalMeta{Output: &terminalEvent{TerminalID: id, Data: piece}}})
			}
		case o.way == asText && time.Since(o.refreshed) > refreshPause:
			o.refreshed = time.Now()
			change.Content = o.text()
		}
		return change
	})
}

// exited notes a command's exit code, and why it has no proper one.
func (v *view) exited(id string, code int, err error) {
	v.with(id, func(open *openCall) (change toolCall) {
		if open.output != nil {
			open.output.code = &code
		}
		if err != nil && open.output != nil {
			open.output.all.add("\n" + sentence(err) + "\n")
			if open.output.way == asTerminal {
				change.Content = append(slices.Clone(open.Content), textContent(sentence(err)))
			} else { // a terminal is released by now, and must not be named again
				change.Content = open.output.text()
			}
		}
		return change
	})
}

func (o *commandOutput) text() []content {
	if o.all.total == 0 {
		return []content{}
	}
	return []content{textContent(fenced("", o.all.String()))}
}

// end adds the command's result to the update that ends its call.
func (o *commandOutput) end(open *openCall, last *toolCall) {
	last.RawOutput = &commandResult{ExitCode: o.code, Output: o.all.String()}
	switch o.way {
	case asTerminal:
		last.Meta = &terminalMeta{Exit: &terminalEvent{TerminalID: open.ID, ExitCode: o.code}}
		if missed := o.all.total - o.streamed; missed > len(o.all.tail) {
			last.Meta.Output = &terminalEvent{TerminalID: open.ID, Data: "\n[output omitted]\n" + o.all.tail}
		} else if missed > 0 {
			last.Meta.Output = &terminalEvent{TerminalID: open.ID, Data: o.all.tail[len(o.all.tail)-missed:]}
		}
	case asText:
		last.Content = o.text()
	case inTerminal:
	}
}
