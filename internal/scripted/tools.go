package scripted

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
)

// An Option varies Exec or WriteStdin.
type Option func(*commandArgs)

type commandArgs struct {
	Cmd           string `json:"cmd,omitempty"`
	Workdir       string `json:"workdir,omitempty"`
	Shell         string `json:"shell,omitempty"`
	Login         *bool  `json:"login,omitempty"`
	TTY           bool   `json:"tty,omitempty"`
	Permissions   string `json:"sandbox_permissions,omitempty"`
	Justification string `json:"justification,omitempty"`
	SessionID     int    `json:"session_id,omitempty"`
	Chars         string `json:"chars,omitempty"`
	YieldMS       int64  `json:"yield_time_ms,omitempty"`
	MaxTokens     int    `json:"max_output_tokens,omitempty"`
}

// Workdir runs the command in dir.
func Workdir(dir string) Option { return func(a *commandArgs) { a.Workdir = dir } }

// Shell runs the command with another shell than the user's.
func Shell(path string) Option { return func(a *commandArgs) { a.Shell = path } }

// Login says whether the shell is a login shell.
func Login(on bool) Option { return func(a *commandArgs) { a.Login = &on } }

// TTY asks for a terminal, without which Codex sends a command no input.
func TTY() Option { return func(a *commandArgs) { a.TTY = true } }

// Yield is how long Codex waits for the command before the model goes on. The least is 250 ms.
func Yield(d time.Duration) Option { return func(a *commandArgs) { a.YieldMS = d.Milliseconds() } }

// MaxTokens is how much output the model asks for.
func MaxTokens(n int) Option { return func(a *commandArgs) { a.MaxTokens = n } }

// Escalate asks to run outside the sandbox.
func Escalate(why string) Option {
	return func(a *commandArgs) { a.Permissions, a.Justification = "require_escalated", why }
}

// Session names the command that WriteStdin writes to.
func Session(id int) Option { return func(a *commandArgs) { a.SessionID = id } }

// Exec runs a shell command.
func Exec(cmd string, opts ...Option) Step {
	return command("exec_command", commandArgs{Cmd: cmd}, opts)
}

// WriteStdin writes to the latest command that yielded. With no chars it only polls.
func WriteStdin(chars string, opts ...Option) Step {
	return Func(func(req *Request) Step {
		return command("write_stdin", commandArgs{SessionID: req.SessionID(), Chars: chars}, opts)
	})
}

func command(tool string, args commandArgs, opts []Option) Step {
	for _, opt := range opts {
		opt(&args)
	}
	return call(tool, args, showCommand)
}

// Patch applies a patch in Codex's format. The Begin and End lines are added unless it has the first.
func Patch(patch string) Step {
	if !strings.Contains(patch, "*** Begin Patch") {
		patch = "*** Begin Patch\n" + strings.Trim(patch, "\n") + "\n*** End Patch"
	}
	return Call("apply_patch", patch)
}

// ReadFile calls read_file with a path alone. Call passes its other arguments.
func ReadFile(path string) Step { return Call("read_file", map[string]string{"file_path": path}) }

// ViewImage looks at an image file.
func ViewImage(path string) Step { return call("view_image", map[string]string{"path": path}, "") }

// Spawn starts a subagent, which follows the script whose key is in task. It needs CodeModel.
func Spawn(name, task string) Step {
	return Call("collaboration.spawn_agent", map[string]string{"task_name": name, "message": task})
}

// WaitAgent waits for news from a subagent.
func WaitAgent() Step { return Call("collaboration.wait_agent", struct{}{}) }

// Call calls any tool, by its "name" or "namespace.name". A string is the input
// of a free-form tool. Anything else, a json.RawMessage too, is a function's arguments.
func Call(tool string, args any) Step { return call(tool, args, "") }

// JavaScript runs a program in code mode, as it is written.
func JavaScript(source string) Step { return Call("exec", source) }

func call(tool string, args any, then string) Step {
	return func(r *response) {
		if _, direct := r.req.direct()[tool]; !direct && r.req.CodeMode() {
			r.nested = append(r.nested, fmt.Sprintf("tools.%s(%s)%s", strings.ReplaceAll(tool, ".", "__"), encode(args), then))
			return
		}
		item := Item{CallID: r.newID("call"), Name: tool}
		if namespace, name, ok := strings.Cut(tool, "."); ok {
			item.Namespace, item.Name = namespace, name
		}
		if input, ok := args.(string); ok {
			item.Type, item.Input = "custom_tool_call", input
		} else {
			item.Type, item.Arguments = "function_call", json.RawMessage(encode(encode(args)))
		}
		r.item(item)
	}
}

const (
	// scriptError is how Codex begins the report of an exception.
	scriptError = "Script error:\n"
	// showCommand words a command's result as plain mode does. As JSON, it would not survive being cut.
	showCommand = `.then(r => (r.session_id ? "Process running with session ID " + r.session_id` +
		` : "Process exited with code " + r.exit_code) + "\nOutput:\n" + r.output)`
)

// program makes the calls at once and shows one part for each. It waits as long as plain mode would.
func program(calls []string) string {
	return `// @exec: {"yield_time_ms": 600000}
for (const r of await Promise.allSettled([
  ` + strings.Join(calls, ",\n  ") + `
])) r.status == "rejected" ? text(String(r.reason)) : r.value?.image_url ? image(r.value.image_url) : text(r.value)`
}
