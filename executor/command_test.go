package executor_test

import (
	"context"
	"strings"
	"testing"

	"github.com/coder/acp-go-sdk"

	"github.com/codexacpremote/codex-acp-remote/executor"
)

type panickyProvider struct {
	executor.Files
	executor.Terminals
}

func (panickyProvider) CreateTerminal(context.Context, acp.CreateTerminalRequest) (acp.CreateTerminalResponse, error) {
	panic("no terminals today")
}

func TestAProvidersPanicFailsOnlyItsCall(t *testing.T) {
	w := executor.Open(executor.Config{Roots: []string{"/project"}, Files: panickyProvider{}, Terminals: panickyProvider{}})
	defer w.Close(t.Context())
	_, err := w.Start(t.Context(), executor.Command{Argv: []string{"true"}, Dir: "/project"}).Wait()
	if err == nil || !strings.Contains(err.Error(), "no terminals today") {
		t.Errorf("got %v, want the panic as an error", err)
	}
}
