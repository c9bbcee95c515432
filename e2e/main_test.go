// Package e2e tests the built agent and the real Codex as an editor's user would. See package harness.
package e2e

import (
	"os"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/harness"
)

func TestMain(m *testing.M) { os.Exit(harness.Main(m)) }
