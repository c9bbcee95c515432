package codex

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestLastToolCall(t *testing.T) {
	t.Parallel()
	record := func(payload string, args ...any) string {
		return `{"timestamp":"2026-01-01T00:00:00Z","type":"response_item","payload":{` + fmt.Sprintf(payload, args...) + "}}\n"
	}
	custom := func(id, input string) string {
		return record(`"type":"custom_tool_call","call_id":%q,"input":%q`, id, input)
	}
	output := func(text string) string {
		return record(`"type":"function_call_output","call_id":"answered","output":%q`, text)
	}
	old, long := custom("old", "x"), strings.Repeat("a line\n", 50_000)
	for name, test := range map[string]struct{ transcript, id, input string }{
		"empty":              {"", "", ""},
		"no call":            {output(long), "", ""},
		"custom":             {old + custom("new", "é\n"), "new", "é\n"},
		"function":           {old + record(`"type":"function_call","call_id":"new","arguments":"{}"`), "new", "{}"},
		"a long call":        {old + custom("new", long), "new", long},
		"far from the end":   {old + strings.Repeat(output(long), 5), "old", "x"},
		"quoted in output":   {old + output(custom("quoted", "y")), "old", "x"},
		"half written":       {old + custom("new", long)[:500], "old", "x"},
		"no last newline":    {old + strings.TrimSpace(custom("new", "y")), "new", "y"},
		"CRLF, empty lines":  {strings.ReplaceAll(old+"\n\n", "\n", "\r\n"), "old", "x"},
		"at a window's edge": {old + strings.Repeat("\n", 16<<10-len(old)+1), "old", "x"},
	} {
		path := filepath.Join(t.TempDir(), "rollout.jsonl")
		check(t, os.WriteFile(path, []byte(test.transcript), 0o600))
		if id, input := LastToolCall(path); id != test.id || input != test.input {
			t.Errorf("%s: got %q with %.40q, want %q with %.40q", name, id, input, test.id, test.input)
		}
	}
	for _, path := range []string{"", t.TempDir(), filepath.Join(t.TempDir(), "missing")} {
		if id, input := LastToolCall(path); id != "" || input != "" {
			t.Errorf("%q is no transcript, and gave %q with %q", path, id, input)
		}
	}
}
