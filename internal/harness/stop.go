package harness

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/coder/acp-go-sdk"
)

// tidyTime is how long the agent has to tidy up, and then to exit.
const tidyTime = 20 * time.Second

// sandboxFolder is what the workspace's own "codex sandbox" keeps in TMPDIR.
const sandboxFolder = "codex-bwrap-"

// Signal sends the agent a signal, which excuses it from tidying up.
func (a *Agent) Signal(sig os.Signal) {
	a.Workspace.littered.Store(true)
	a.excused.Store(true)
	_ = a.cmd.Process.Signal(sig) // it may have ended
}

// Kill is kill -9, and waits until the agent has gone.
func (a *Agent) Kill() {
	a.t.Helper()
	a.Signal(os.Kill)
	a.AwaitExit()
}

// CloseStdin ends the agent's input without warning, which excuses it from tidying up.
func (a *Agent) CloseStdin() {
	a.Workspace.littered.Store(true)
	a.excused.Store(true)
	_ = a.link.Close() // it fails if the agent has stopped reading
}

// AwaitExit waits for the agent to end, and returns its exit code, or -1 after a signal.
func (a *Agent) AwaitExit() int {
	a.t.Helper()
	AwaitClosed(a.t, "the agent to exit", a.exited)
	return a.cmd.ProcessState.ExitCode()
}

// Stop closes the sessions, ends the agent's input, waits for it to exit, and makes the package's checks.
func (a *Agent) Stop() {
	a.t.Helper()
	a.stopped.Do(func() {
		defer a.excused.Store(true)
		a.user.change(func() { a.user.leaving = true })
		for _, hook := range a.link.hooks.list() {
			hook.Release()
		}
		last := a.Workspace.agents.Add(-1) == 0
		if !a.opts.Leftovers && !a.excused.Load() {
			a.checkTidy(last && !a.Workspace.littered.Load())
		}
		_ = a.link.Close()
		if !closesWithin(tidyTime, a.exited) {
			a.t.Error("the agent did not exit when its input ended")
			a.Kill()
		}
		closesWithin(time.Second, a.link.ended) // a child may hold the output open
		if !a.opts.Unchecked {
			a.checkRecord()
		}
	})
}

func (a *Agent) checkTidy(tmpToo bool) {
	for _, id := range a.record.knownSessions() {
		_, _ = a.Client.CloseSession(a.Context(), acp.CloseSessionRequest{SessionId: id}) // it may be closed already
	}
	var left []string
	eventually(tidyTime, func() bool {
		left = nil
		for _, call := range a.Unreleased() {
			left = append(left, fmt.Sprintf("%s was not released: %.500s", call.Terminal, call.Params))
		}
		entries, _ := os.ReadDir(a.Workspace.Tmp)
		for _, entry := range entries {
			if tmpToo && !strings.HasPrefix(entry.Name(), sandboxFolder) {
				left = append(left, "left in the workspace's TMPDIR: "+entry.Name())
			}
		}
		return left == nil || closed(a.link.ended)
	})
	for _, what := range left {
		a.t.Error(what)
	}
}

func (a *Agent) checkRecord() {
	var lines []line
	var problems []string
	a.record.locked(func() { lines, problems = a.record.lines, slices.Clone(a.record.problems) })
	seen := map[string]bool{}
	for _, l := range lines {
		if !seen[string(l.text)] {
			seen[string(l.text)] = true
			if err := validate(l); err != nil {
				problems = append(problems, fmt.Sprintf("a line is not valid ACP: %.1000s\n%.2000v", l.text, err))
			}
		}
	}
	if sign := regexp.MustCompile(`DATA RACE|panic:|fatal error:|goroutine \d+ \[`).FindString(a.Stderr()); sign != "" {
		problems = append(problems, fmt.Sprintf("the agent's log has %q", sign))
	}
	for _, problem := range problems[:min(len(problems), 10)] {
		a.t.Error(problem)
	}
}

func (a *Agent) lastLines() string {
	var text strings.Builder
	lines := a.Lines()
	for _, l := range lines[max(0, len(lines)-30):] {
		fmt.Fprintf(&text, "%.400s\n", l)
	}
	return text.String()
}
