package shell

import (
	"os"
	"strings"
	"testing"
)

func TestTheManualListsEveryProgram(t *testing.T) {
	manual, err := os.ReadFile("../../docs/modes.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range programs() {
		if !strings.Contains(string(manual), "`"+name+"`") {
			t.Errorf("docs/modes.md does not list %s", name)
		}
	}
}
