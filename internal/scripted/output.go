package scripted

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// NoExit is the ExitCode of a command that still runs or never started, and of other tools.
const NoExit = -1 << 31

// An Output is what the model was told of one tool call.
type Output struct {
	// Text is a command's own output, without Codex's header, or another tool's whole answer.
	// A patch that worked says so in plain mode, and says "{}" in code mode.
	Text     string
	ExitCode int
	// SessionID is set while a command still runs.
	SessionID int
	// Images are data URLs.
	Images []string
}

// Outputs returns the outputs of the calls in the model's last response.
func (r *Request) Outputs() (outputs []Output) {
	last := ""
	for _, item := range slices.Backward(r.Input) {
		if item.Role == "assistant" && last == "" {
			break
		}
		if !strings.HasSuffix(item.Type, "_output") {
			continue
		}
		response, _, _ := strings.Cut(item.CallID, idSeparator)
		if last != "" && response != last {
			break
		}
		last = response
		outputs = append(item.outputs(), outputs...)
	}
	return outputs
}

// Output returns the last of Outputs, or an empty one.
func (r *Request) Output() Output {
	outputs := r.Outputs()
	if len(outputs) == 0 {
		return Output{ExitCode: NoExit}
	}
	return outputs[len(outputs)-1]
}

// SessionID returns the id of the latest command that yielded while still running, or 0.
func (r *Request) SessionID() int {
	for _, item := range slices.Backward(r.Input) {
		for _, output := range slices.Backward(item.outputs()) {
			if output.SessionID != 0 {
				return output.SessionID
			}
		}
	}
	return 0
}

// outputs splits a script's output, which has a header and then a part for each call.
func (item Item) outputs() (outputs []Output) {
	if len(item.Output) == 0 {
		return nil
	}
	if item.Type != "custom_tool_call_output" || !strings.HasPrefix(item.Output[0].Text, "Script ") || len(item.Output) == 1 {
		return []Output{parseOutput(item.Output)}
	}
	if strings.HasPrefix(item.Output[1].Text, "Warning: truncated output") { // the parts no longer match the calls
		return []Output{parseOutput(item.Output[1:])}
	}
	for part := range slices.Chunk(item.Output[1:], 1) {
		outputs = append(outputs, parseOutput(part))
	}
	return outputs
}

func parseOutput(parts Parts) Output {
	output := Output{Text: strings.TrimPrefix(parts.Text(), scriptError), ExitCode: NoExit, Images: parts.images()}
	if m := commandHeader().FindStringSubmatch(output.Text); m != nil {
		output.Text = output.Text[len(m[0]):]
		if code, err := strconv.Atoi(m[1]); err == nil {
			output.ExitCode = code
		}
		output.SessionID, _ = strconv.Atoi(m[2]) // absent once it has ended
	}
	return output
}

var commandHeader = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\A(?:.*\n){0,4}?Process (?:exited with code (-?\d+)|running with session ID (\d+))\n(?:.+\n)*?Output:\n`)
})
