// Package demo proves an installation with no account: the real Codex and a scripted model mend
// a failing script in a scratch folder. It is behind `run --demo` and doctor's last check.
package demo

import (
	"context"
	"fmt"
	"path"
	"strings"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

// Prompt starts the model's script.
const Prompt = "Make test.sh pass."

// Label says what is real and what is not.
const Label = "Demo: the real Codex and a scripted model, in a scratch folder. No account is used."

const (
	broken = `# Prints the mean of its arguments.
sum=0
for n in "$@"; do
  sum=$n
done
echo $((sum / $#))
`
	test = `got=$(sh mean.sh 2 4 9)
[ "$got" = 5 ] || { echo "FAIL: the mean of 2 4 9 is 5, not $got"; exit 1; }
echo "PASS: the mean of 2 4 9 is 5"
`
	fault, remedy = "  sum=$n\n", "  sum=$((sum + n))\n"
)

func steps() []scripted.Step {
	say := func(text string) scripted.Step { return scripted.Text(strings.SplitAfter(text, " ")...) }
	runTest := scripted.Exec("sh test.sh", scripted.Login(false))
	return []scripted.Step{
		scripted.Together(say("I'll run the test first."), runTest),
		scripted.ReadFile("mean.sh"),
		scripted.Together(say("The loop keeps only the last number. It should add them up."),
			scripted.Patch("*** Update File: mean.sh\n@@\n-"+fault+"+"+remedy)),
		runTest,
		scripted.Func(func(r *scripted.Request) scripted.Step {
			if !passed(r.Output()) {
				return say("The test still does not pass.")
			}
			return say("The test passes: mean.sh now sums all of its arguments.")
		}),
	}
}

func passed(out scripted.Output) bool { return out.ExitCode == 0 && strings.Contains(out.Text, "PASS") }

// Verify checks, after the turn, what the model was told and what is on the disk.
func (p *Project) Verify(ctx context.Context) error {
	told := p.script.Outputs()
	if want := len(steps()) - 1; len(told) != want {
		return fmt.Errorf("the scripted model got the results of %d tool calls, not %d", len(told), want)
	}
	if !strings.Contains(told[0].Text, "FAIL") {
		return fmt.Errorf("the command did not run: %s", told[0].Text)
	}
	file, err := p.place.ReadTextFile(ctx, acp.ReadTextFileRequest{Path: path.Join(p.Dir, "mean.sh")})
	switch {
	case err != nil:
		return err
	case file.Content != strings.Replace(broken, fault, remedy, 1):
		return fmt.Errorf("the patch was not applied: %s", told[2].Text)
	case !passed(told[3]):
		return fmt.Errorf("the mended script did not pass its test: %s", told[3].Text)
	}
	return nil
}
