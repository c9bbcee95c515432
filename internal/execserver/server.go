// Package execserver serves Codex's exec-server protocol from an executor's workspace.
//
// Each session registers an Environment, which Codex reaches over a WebSocket on
// loopback with that session's token. The package translates and decides nothing:
// every command and every edit goes to the environment's Host. A method that is
// not in the table is refused, so a newer Codex can do nothing that we do not know.
package execserver

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/coder/websocket"
	"github.com/hashicorp/go-hclog"

	"github.com/codexacpremote/codex-acp-remote/internal/jsonrpc"
)

// A Server accepts Codex's connections. Its methods may be called concurrently.
type Server struct {
	// URL is where Codex connects.
	URL  string
	http *http.Server
	log  hclog.Logger

	mu sync.Mutex
	// byToken is keyed by hash, so that the time of a look-up says nothing of a token.
	byToken map[[sha256.Size]byte]*Environment
}

// Listen serves on a free port of the loopback interface.
func Listen(log hclog.Logger) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("cannot listen on loopback for Codex: %w", err)
	}
	s := &Server{URL: "ws://" + listener.Addr().String(), log: log, byToken: map[[sha256.Size]byte]*Environment{}}
	s.http = &http.Server{Handler: http.HandlerFunc(s.accept), ReadHeaderTimeout: 10 * time.Second}
	go func() { _ = s.http.Serve(quickAck(listener)) }() // until Close
	return s, nil
}

// Close stops listening. Environments are closed one by one.
func (s *Server) Close() error { return s.http.Close() }

// Register returns a token that opens the environment, and no other, until that is closed.
func (s *Server) Register(env *Environment) (token string) {
	token = rand.Text()
	key := sha256.Sum256([]byte(token))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.byToken[key] = env
	context.AfterFunc(env.ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.byToken, key)
	})
	return token
}

func (s *Server) accept(w http.ResponseWriter, r *http.Request) {
	token, _ := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	s.mu.Lock()
	env := s.byToken[sha256.Sum256([]byte(token))]
	s.mu.Unlock()
	if env == nil {
		http.Error(w, "unknown token", http.StatusUnauthorized)
		return
	}
	socket, err := websocket.Accept(w, r, nil)
	if err != nil {
		return // Accept has answered
	}
	socket.SetReadLimit(2 * jsonrpc.MaxLine) // a file of the largest size, in base64
	env.serve(frames{socket}, s.log)
}
