package e2e

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestLargeEditsKeepLinesShort(t *testing.T) {
	t.Parallel()
	strict := harness.Plain
	strict.MaxLine = 10 << 20
	// A client with file calls must be sent each file whole, so its largest is under its limit.
	for name, setup := range map[string]struct {
		opts  harness.Options
		lines int
		whole bool // the medium files fit
	}{
		"files":    {harness.Options{Editor: strict}, 95_000, true},
		"no files": {editNative(harness.CoCalc, scripted.CodeModel), 60_000, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := startEditRig(t, setup.opts)
			const line = "<a href=\"x\">\tlinked</a>\n" // JSON spells it longer
			large := strings.Repeat(line, setup.lines)
			files := harness.Files{"large": "top\n" + large, "doomed": large[:len(line)*20_000], "small": "top\n"}
			text := editSwap("large", "top", "TOP") + editDelete("doomed") + editSwap("small", "top", "TOP")
			for i := range 8 {
				name := fmt.Sprint("medium", i)
				files[name], text = "top\n"+strings.Repeat(line, 3000), text+editSwap(name, "top", "TOP")
			}
			r.begin("read-only", files)
			_, question := r.asked(harness.AllowOnce, scripted.Patch(text))
			r.wantDiff(question.ToolCall, "small", "top\n", "TOP\n")
			harness.WantContains(t, "the question", question.Text, r.w.Path("large"), "-top\n+TOP\n")
			if medium := files["medium7"]; setup.whole {
				r.wantDiff(question.ToolCall, "medium7", medium, strings.Replace(medium, "top", "TOP", 1))
			} else {
				harness.WantContains(t, "the question", question.Text, r.w.Path("medium7"))
			}
			if r.w.Read("large") != "TOP\n"+large || r.w.Exists("doomed") {
				t.Error("the large files were not edited")
			}

			r.restart()
			r.s.Prompt("/undo")
			r.w.WantFiles(files)
		})
	}
}

func TestEditsOfHugeFiles(t *testing.T) {
	t.Parallel()
	r := startEditRig(t, editNative(harness.CoCalc, scripted.PlainModel))
	// The first, in base64, is more than Codex takes in one WebSocket frame.
	body := strings.Repeat(strings.Repeat("x", 1023)+"\n", 13<<10)
	r.begin("auto", harness.Files{"huge": "top\n" + body, "over": "top\n"})
	r.must(os.Truncate(r.w.Path("over"), 50_000_001))
	turn := r.s.Run(scripted.Patch(editSwap("over", "top", "TOP")), scripted.Patch(editSwap("huge", "top", "TOP")))
	harness.WantContains(t, "the refusal", turn.Output(0).Text, "larger than the limit of 50 MB")
	if r.w.Read("huge") != "TOP\n"+body {
		t.Errorf("the huge file was not edited: %.300s", editNews(turn))
	}
}
