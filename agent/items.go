package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
	"github.com/codexacpremote/codex-acp-remote/internal/codex"
	"github.com/codexacpremote/codex-acp-remote/internal/shell"
	"github.com/codexacpremote/codex-acp-remote/readfile"
)

// This is the one translation from Codex's items to what the user sees. Live turns
// and imported history both use it, and the journal keeps what it returns.

// message returns the text of an item that is speech or thought.
func message(item codex.Item) (kind, text string) {
	switch item.Type {
	case "agentMessage", "plan":
		text = item.Text
		if len(item.Questions) > 0 {
			text += "\n\n" // the model goes on
		}
	case "reasoning":
		parts := item.Summary
		if len(parts) == 0 {
			_ = json.Unmarshal(item.Content, &parts) // there may be none
		}
		return agentThought, strings.Join(parts, "\n\n")
	}
	return agentMessage, text
}

// describe returns the tool call that an item stands for, as it is when the item has ended.
func (t *thread) describe(item codex.Item) (call toolCall, ok bool) {
	call = toolCall{ID: item.ID, Kind: acp.ToolKindOther, Status: completed}
	if item.Status != "" && item.Status != "completed" {
		call.Status = failed
	}
	switch item.Type {
	case "commandExecution":
		t.describeCommand(item, &call)
	case "fileChange":
		t.describePatch(item, &call)
	case "dynamicToolCall":
		t.describeRead(item, &call)
	case "mcpToolCall":
		t.describeMCP(item, &call)
	case "webSearch":
		call.Kind, call.Title = acp.ToolKindFetch, strings.TrimSuffix("Search the web: "+item.Query, ": ")
		if item.Action.Pattern != "" {
			call.Title = "Find " + item.Action.Pattern + " in " + cmp.Or(item.Action.URL, "a page")
		} else if item.Action.URL != "" {
			call.Title = "Open " + item.Action.URL
		}
	case "imageView":
		call.Kind, call.Title, call.Locations = acp.ToolKindRead, "View "+t.short(item.Path), t.locate(item.Path)
	case "imageGeneration":
		if call.Title = "Generate an image"; item.SavedPath != "" {
			call.Content = []content{textContent("Saved as " + item.SavedPath)}
		}
	case "sleep":
		call.Title = "Wait"
	case "contextCompaction":
		call.Kind, call.Title = acp.ToolKindThink, "Compact the conversation"
	case "enteredReviewMode":
		call.Kind, call.Title = acp.ToolKindThink, "Review: "+item.Review
	case "subAgentActivity":
		call.Kind, call.Title = acp.ToolKindThink, fmt.Sprintf("Subagent %s %s", strings.TrimPrefix(item.AgentPath, "/root/"), item.Kind)
	case "collabAgentToolCall":
		call.Kind, call.Title = acp.ToolKindThink, cmp.Or(map[string]string{
			"spawnAgent": "Start a subagent", "wait": "Wait for subagents", "closeAgent": "Close a subagent",
			"interruptAgent": "Interrupt a subagent", "listAgents": "List subagents",
		}[item.Tool], "Instruct a subagent")
		if item.Prompt != "" {
			call.Content = []content{textContent(shortened(item.Prompt))}
		}
	default:
		return call, false
	}
	call.Title = headline(call.Title, 2*maxTitle)
	return call, true
}

// short spells a path as briefly as is clear.
func (t *thread) short(path string) string {
	if rel, inside := executor.Rel(t.roots[0], executor.Resolve(t.roots[0], path)); inside {
		return rel
	}
	return path
}

func (t *thread) locate(path string) []location {
	return []location{{Path: executor.Native(executor.Resolve(t.roots[0], path))}}
}

// commandCall describes a command by its own text.
func commandCall(id, script, cwd string) toolCall {
	return toolCall{
		ID: id, Kind: acp.ToolKindExecute, Title: cmp.Or(headline(script, 2*maxTitle), "Run a command"),
		RawInput: raw(commandInput{Command: shortened(script), Cwd: executor.Native(cwd)}),
	}
}

// scriptOf returns what a command line gives its shell, or else the line.
func scriptOf(argv []string) string {
	if len(argv) >= 3 && (strings.HasPrefix(argv[1], "-") && strings.HasSuffix(argv[1], "c") || argv[len(argv)-2] == "-Command") {
		return argv[len(argv)-1]
	}
	return shell.Join(argv...)
}

func scriptOfLine(line string) string {
	if argv, err := shell.Split(line); err == nil {
		return scriptOf(argv)
	}
	return line
}

func (t *thread) describeCommand(item codex.Item, call *toolCall) {
	status := call.Status
	*call = commandCall(item.ID, scriptOfLine(item.Command), item.Cwd)
	if call.Status = status; item.ExitCode != nil {
		call.RawOutput = &commandResult{ExitCode: item.ExitCode, Output: shortened(item.Output)}
	}
	var titles []string
	var locations []location
	kind := acp.ToolKindRead
	for _, action := range item.Actions {
		path := executor.Resolve(item.Cwd, cmp.Or(action.Path, "."))
		switch action.Type {
		case "read":
			titles, locations = append(titles, "Read "+t.short(path)), append(locations, t.locate(path)...)
		case "listFiles":
			titles, kind = append(titles, "List "+cmp.Or(action.Path, t.short(path))), acp.ToolKindSearch
		case "search":
			titles, kind = append(titles, fmt.Sprintf("Search for %s in %s", cmp.Or(action.Query, "files"), cmp.Or(action.Path, t.short(path)))), acp.ToolKindSearch
		default:
			return
		}
	}
	// Codex's summary leaves things out, so it must not stand for a script that may do more than read.
	if len(titles) > 0 && shell.OnlyReads(scriptOfLine(item.Command)) {
		call.Title, call.Kind, call.Locations = strings.Join(titles, ", "), kind, locations
	}
}

func (t *thread) describePatch(item codex.Item, call *toolCall) {
	var changes []change
	for _, c := range item.Changes {
		summary := change{Path: c.Path, MoveTo: c.Kind.MovePath, Before: new(blob("")), After: new(blob(""))}
		switch c.Kind.Type {
		case "add":
			summary.Before, summary.After = nil, new(blob(c.Diff))
		case "delete":
			summary.Before, summary.After = new(blob(c.Diff)), nil
		}
		changes = append(changes, summary)
		// Whole texts replace this as soon as the files are read. Imported history has only these hunks.
		if call.ended() && item.Status != "inProgress" {
			call.Content = append(call.Content, textContent(t.short(c.Path)+"\n"+fenced("diff", shortened(c.Diff))))
		}
	}
	call.Title, call.Kind, call.Locations = t.summarize(changes)
}

// maxLocations keeps the line for a patch of thousands of files short.
const maxLocations = 100

// summarize gives a title, a kind and locations to a set of changes.
func (t *thread) summarize(changes []change) (title string, kind acp.ToolKind, locations []location) {
	var names []string
	for _, c := range changes {
		target := cmp.Or(c.MoveTo, c.Path)
		names, locations = append(names, t.short(target)), append(locations, t.locate(target)...)
	}
	if len(changes) != 1 {
		if len(names) > 3 {
			names = append(names[:3], fmt.Sprintf("%d more", len(names)-3))
		}
		return "Edit " + strings.Join(names, ", "), acp.ToolKindEdit, locations[:min(len(locations), maxLocations)]
	}
	switch c := changes[0]; {
	case c.MoveTo != "":
		return "Move " + t.short(c.Path) + " to " + names[0], acp.ToolKindMove, locations
	case c.After == nil:
		return "Delete " + names[0], acp.ToolKindDelete, locations
	}
	return "Edit " + names[0], acp.ToolKindEdit, locations
}

func (t *thread) describeRead(item codex.Item, call *toolCall) {
	var req readfile.Request
	if call.Title = item.Tool; json.Unmarshal(item.Arguments, &req) == nil && req.FilePath != "" {
		call.Kind, call.Title, call.Locations = acp.ToolKindRead, "Read "+t.short(req.FilePath), t.locate(req.FilePath)
		call.Locations[0].Line = max(0, req.Offset)
	}
	call.RawInput = shownInput(item.Arguments)
	for _, part := range item.ContentItems {
		call.Content = append(call.Content, textContent(fenced("", shortened(part.Text))))
	}
}

func (t *thread) describeMCP(item codex.Item, call *toolCall) {
	call.Title, call.RawInput = t.servers.label(item.Server)+": "+item.Tool, shownInput(item.Arguments)
	var result struct {
		Content []codex.ToolContent `json:"content"`
	}
	_ = json.Unmarshal(item.Result, &result) // there is none before the end
	var texts []string
	for _, part := range result.Content {
		texts = append(texts, cmp.Or(part.Text, "["+part.Type+"]"))
	}
	if item.Error != nil {
		texts = append(texts, item.Error.Message)
	}
	if len(texts) > 0 {
		call.Content = []content{textContent(shortened(strings.Join(texts, "\n")))}
	}
}

func shownInput(arguments json.RawMessage) json.RawMessage {
	if len(arguments) > maxShown {
		return raw(shortened(string(arguments)))
	}
	return arguments
}

func planEntries(e codex.PlanEvent) []planEntry {
	entries := []planEntry{}
	for _, step := range e.Plan {
		status := cmp.Or(map[string]string{"inProgress": running, "completed": completed}[step.Status], pending)
		entries = append(entries, planEntry{Content: step.Step, Priority: "medium", Status: status})
	}
	return entries
}
