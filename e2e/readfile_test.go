package e2e

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
	"github.com/codexacpremote/codex-acp-remote/internal/scripted"
)

func TestReadFile(t *testing.T) {
	editEverywhere(t, []string{"zed", "toad", "native-nothing"}, readFileGivesSlicesAndBlocks, readFileSaysWhatItCut, readFileExplainsFailures)
}

func readFileWith(arguments string) scripted.Step {
	return scripted.Call("read_file", json.RawMessage(arguments))
}

func readFileGivesSlicesAndBlocks(r *editRig) {
	source := "\ufeffimport os\r\n\r\n# Adds.\r\ndef add(a, b):\r\n    if a:\r\n        return a + b\r\n    return b\r\n\r\ndef other():\r\n    pass"
	r.begin("read-only", harness.Files{"src/é 1.py": source})
	turn := r.s.Run(
		readFileWith(`{"file_path": "src/é 1.py", "offset": 9}`),
		readFileWith(fmt.Sprintf(`{"file_path": %q, "limit": 1}`, r.w.Path("src/é 1.py"))),
		readFileWith(`{"file_path": "./x/../src/é 1.py", "mode": "indentation", "indentation": {"anchor_line": 6}}`),
	)
	for i, want := range []string{
		"L9: def other():\nL10:     pass",
		"L1: import os\n[Cut by limit: 9 more lines of 10. Continue with offset 2.]",
		"L3: # Adds.\nL4: def add(a, b):\nL5:     if a:\nL6:         return a + b\nL7:     return b",
	} {
		if got := turn.Output(i).Text; got != want {
			r.Errorf("read %d gave %q, want %q", i, got, want)
		}
	}
}

// Codex shortens a long result in the middle, which must not happen to a page that claims to be whole.
func readFileSaysWhatItCut(r *editRig) {
	const lines = 3000
	r.begin("read-only", harness.Files{"wide": strings.Repeat("é", 400) + "\n", "long": strings.Repeat(strings.Repeat("word ", 16)+"\n", lines)})
	turn := r.s.Run(scripted.ReadFile("wide"), scripted.ReadFile("long"))
	harness.WantContains(r, "a wide line", turn.Output(0).Text, "é [line cut: 300 more bytes]")
	page := strings.Split(turn.Output(1).Text, "\n")
	for i, line := range page[:len(page)-1] {
		if !strings.HasPrefix(line, fmt.Sprintf("L%d: word", i+1)) {
			r.Fatalf("line %d of a page of %d bytes is %q", i+1, len(turn.Output(1).Text), line)
		}
	}
	harness.WantContains(r, "the page's last line", page[len(page)-1], fmt.Sprintf("of %d. Continue with offset %d.]", lines, len(page)))
}

func readFileExplainsFailures(r *editRig) {
	r.begin("read-only", harness.Files{"folder/short": "x\n", "binary": "\x00\x01\xff"})
	causes := [][2]string{
		{`{"file_path": "folder"}`, "is a directory"},
		{`{"file_path": "binary"}`, "is not text"},
		{`{"file_path": "folder/short", "offset": 5}`, "past the end"},
		{`{"file_path": "folder/short", "mode": "all"}`, "mode must be"},
		{`{"file_path": "folder/short", "limit": "ten"}`, "limit"},
		{`{}`, "needs a file_path"},
	}
	var steps []scripted.Step
	for _, c := range causes {
		steps = append(steps, readFileWith(c[0]))
	}
	turn := r.s.Run(steps...)
	for i, c := range causes {
		harness.WantContains(r, c[0], turn.Output(i).Text, c[1])
	}
}
