// Host serves the agent on a Unix socket, one agent for each connection. See docs/hosting.md.
//
//	go run ./examples/host FOLDER
//
// Clients connect to FOLDER/acp.sock, and share the sessions in FOLDER/sessions.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"os/signal"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/codexacpremote/codex-acp-remote/agent"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: host FOLDER")
	}
	if err := serve(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func serve(dir string) error {
	// Whoever can connect can use this machine's Codex account, and have an MCP server started here.
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	socket := filepath.Join(dir, "acp.sock")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		return err
	}
	var agents sync.WaitGroup
	defer agents.Wait()
	defer func() { _ = listener.Close() }()
	if err := os.Chmod(socket, 0o600); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, func() { _ = listener.Close() })

	for {
		conn, err := listener.Accept()
		if ctx.Err() != nil {
			return nil
		} else if err != nil {
			return err
		}
		agents.Go(func() {
			if err := agent.Serve(ctx, conn, conn, agent.Options{SessionDir: filepath.Join(dir, "sessions")}); err != nil {
				log.Print(err)
			}
		})
	}
}
