package agent_test

import (
	"context"
	"log"
	"os"
	"os/signal"

	"github.com/codexacpremote/codex-acp-remote/agent"
)

// This is a whole ACP agent. examples/host serves one for each connection to a socket.
func ExampleServe() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	if err := agent.Serve(ctx, os.Stdin, os.Stdout, agent.Options{Mode: "read-only", SessionDir: "/data/sessions"}); err != nil {
		log.Print(err)
	}
}
