//go:build unix

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// cliPrompt is how the line editor starts to read a prompt.
const cliPrompt = "\x1b[?2004h> "

func TestCLIConversation(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	add := func(name string) scripted.Step { return scripted.Patch("*** Add File: " + name + "\n+text\n") }
	p := u.terminal(u.command("run", "--mode=read-only"))
	say := func(prompt string, steps ...scripted.Step) *scripted.Script {
		script := u.Model.Script(prompt, steps...)
		p.sees(cliPrompt).types(prompt + "\r")
		return script
	}

	// There is a sign of life, and Ctrl-C cancels only the turn.
	say("think", scripted.NewGate().Then())
	p.sees("Working").types("\x03").sees("Cancelled.")
	say("count", scripted.Exec("seq 2; tail -f /dev/null", scripted.Escalate("to count")))
	p.sees("to count").sees("Answer (y/a/n): ").types("y\r").sees("│ 2").types("\x03").sees("Cancelled.")

	// What was typed ahead answers nothing, and an empty line is no.
	gate := scripted.NewGate()
	say("ahead", gate.Then(add("ahead")), scripted.Text("Went on."))
	harness.AwaitClosed(t, "the request", gate.Reached())
	p.types("y\r").sees("y\r\n")
	gate.Open()
	p.sees("Answer").types("maybe\r").sees("Answer").types("\r").sees("Went on.")

	say("allow", add("allowed"), scripted.Patch("*** Update File: allowed\n@@\n-text\n+more\n"), scripted.Text("Asked once."))
	p.sees("\x1b[32m  +text\x1b[0m").sees("Answer").types("a\r").sees("\x1b[31m  -text\x1b[0m").sees("Asked once.")
	say("drop", add("dropped"))
	p.sees("Answer").types("\x03").sees("Cancelled.")
	say("fail", scripted.HTTPError(400, "bad_request", "out of order"))
	p.sees("out of order")

	// The agent's own commands and choices work.
	say("/status")
	p.sees("read-only")
	u.Model.Script("design it", scripted.Text("<proposed_plan>\n- One step.\n</proposed_plan>"))
	p.sees(cliPrompt).types("/plan design it\r").sees("One step.").sees("Answer (y/n): ").types("y\r").sees(scripted.Done)

	// Ctrl-C drops a line, and a paste is one prompt.
	pasted := u.Model.Script("first\nsecond", scripted.Text("Got both."))
	p.sees(cliPrompt).types("never mind\x03").sees(cliPrompt).types("\x1b[200~first\r\nsecond\x1b[201~\r").sees("Got both.")
	wantNone(t, "what the model was sent", pasted.Requests()[0].Text(), "never mind")
	p.sees(cliPrompt).types("\x04").sees("run --resume ").exits(0)
	u.project.WantFiles(harness.Files{"allowed": "more\n"})

	// The conversation is shown again, here without colour.
	id := regexp.MustCompile(`--resume ([-0-9a-f]+)`).FindStringSubmatch(p.stdout)[1]
	u = u.with("NO_COLOR=1")
	p = u.terminal(u.command("run", "--resume", id))
	p.sees("> think").sees("$ seq 2; tail -f /dev/null\r\n  │ 1\r\n  │ 2\r\n").sees("+more").sees("Got both.").sees(cliPrompt).types("/exit\r").exits(0)
	if colour := regexp.MustCompile(`\x1b\[[0-9;]*m`).FindString(p.stdout); colour != "" {
		t.Errorf("NO_COLOR is set, and the output has %q", colour)
	}

	// One that never began is not kept.
	u.terminal(u.command("run")).sees(cliPrompt).types("\x03").exits(0)
	if list := u.run(0, "sessions").stdout; strings.Count(list, "\n") != 2 {
		t.Errorf("want one session, got:\n%s", list)
	}
}

func TestCLIEscapesStayText(t *testing.T) {
	t.Parallel()
	const nasty, spelled = "\x1b]0;title\a\x1b[2J\u009b1A\u202e\b", `\x1b]0;title\a\x1b[2J\u009b1A\u202e\b`
	u := cliStart(t, scripted.Config{})
	u.project.Write("data", "file:"+nasty+"\rover\n")
	steps := func() []scripted.Step {
		return []scripted.Step{
			scripted.Together(scripted.Reasoning("thought:"+nasty), scripted.Text("reply:"+nasty[:1], nasty[1:]),
				scripted.Exec("tee copy <data # command:"+nasty+"\n```\necho second line", scripted.Escalate("reason:"+nasty))),
			scripted.Patch("*** Add File: name:" + nasty + "\n+line:" + nasty + "\n"),
		}
	}
	wantText := func(output string) {
		t.Helper()
		wantNone(t, "the output", cliOwnEscapes.ReplaceAllString(output, ""), "\x1b", "\a", "\b", "\u009b", "\u202e", "\rover")
	}
	u.Model.Script("show", steps()...)
	p := u.terminal(u.command("run", "--mode=read-only", "show"))
	p.sees("thought:" + spelled).sees("reply:" + spelled).sees("reason:" + spelled)
	p.sees("│ tee copy <data # command:" + spelled).sees("│ ```").sees("│ echo second line").sees("Answer").types("y\r")
	p.sees("name:" + spelled).sees("+line:" + spelled).sees("Answer").types("n\r").exits(0)
	wantText(p.stdout)

	u.Model.Script("print", scripted.Exec("tee copy <data"))
	p = u.terminal(u.command("run", "--mode=full-access", "print")).sees("file:" + spelled + `\rover`).exits(0)
	wantText(p.stdout)

	u.Model.Script("encode", scripted.Text(nasty+"\U000e0041"))
	p = u.run(0, "run", "--json", "encode")
	if wantText(p.stdout); p.result().Text != nasty+"\U000e0041" {
		t.Errorf("the JSON holds %q", p.result().Text)
	}
}

func TestCLIShowsAnEditToALargeFile(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	u.project.Write("large", strings.Repeat(strings.Repeat("x", 999)+"\n", 5000)+"end\n")
	u.Model.Script("grow", scripted.Patch("*** Update File: large\n@@\n end\n+more\n"))
	p := u.terminal(u.command("run", "--mode=read-only", "grow")).sees("\x1b[32m  +more").sees("Answer").types("y\r").exits(0)
	if n := strings.Count(p.stdout, "+more"); n != 1 {
		t.Errorf("the edit was shown %d times", n)
	}
	u.Model.Script("shrink", scripted.Patch("*** Update File: large\n@@\n end\n-more\n"))
	harness.WantContains(t, "the output", u.run(0, "run", "shrink").stdout, "  -more\n")
}

func TestCLIAsksOnTheTerminalWhenOutputIsRedirected(t *testing.T) {
	t.Parallel()
	u := cliStart(t, scripted.Config{})
	u.Model.Script("add", scripted.Patch("*** Add File: a.txt\n+one\n"), scripted.Text("Added."))
	var file cliBuffer
	cmd := u.command("run", "--mode=read-only", "add")
	cmd.Stdout = &file
	u.terminal(cmd).sees("+one").sees("Answer").types("yes\r").exits(0)
	harness.WantContains(t, "the redirected output", file.String(), "Allowed", "+one", "Added.")
	wantNone(t, "the redirected output", file.String(), "\x1b", "Answer")
	u.project.WantFiles(harness.Files{"a.txt": "one\n"})
}
