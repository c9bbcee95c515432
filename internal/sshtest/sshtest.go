// Package sshtest runs OpenSSH's real server on loopback for tests, with throw-away keys.
// It logs in as the current user, and reads nobody's SSH configuration.
package sshtest

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/codexacpremote/codex-acp-remote/internal/testenv"
)

// Options change how the server runs.
type Options struct {
	// Wrapper goes before sshd's own words, as in "unshare -m sh -c SCRIPT sh". It runs once for
	// each connection, which is its standard input and output: it must leave those alone.
	Wrapper []string
	// Passphrase locks the user's key, so that ssh has to ask for it on a terminal.
	Passphrase string
}

// A Server lasts until its test ends.
type Server struct {
	// Argv is an ssh command that runs the words after it on the server.
	Argv []string

	mu    sync.Mutex
	conns []*net.TCPConn
}

// Start starts a server and returns its Argv.
func Start(t testing.TB) []string {
	t.Helper()
	return New(t, Options{}).Argv
}

// New starts a server. Where OpenSSH is not installed it skips the test, or fails it if CI is set.
func New(t testing.TB, opts Options) *Server {
	t.Helper()
	sshd, ssh, keygen := testenv.Program(t, "sshd", "/usr/sbin/sshd"), testenv.Program(t, "ssh"), testenv.Program(t, "ssh-keygen")
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("cannot start sshd: %v", err)
		}
	}
	if os.Geteuid() == 0 {
		must(os.MkdirAll("/run/sshd", 0o755)) // root's sshd needs it, and a container has not made it
	}
	dir := t.TempDir()
	key, config := filepath.Join(dir, "key"), filepath.Join(dir, "sshd_config")
	must(exec.Command(keygen, "-q", "-t", "ed25519", "-N", "", "-f", key).Run())
	public, err := os.ReadFile(key + ".pub")
	must(err)
	identity, batch := key, "BatchMode=yes"
	if opts.Passphrase != "" { // the host keeps the unlocked one
		private, err := os.ReadFile(key)
		must(err)
		identity, batch = key+"-locked", "BatchMode=no"
		must(os.WriteFile(identity, private, 0o600))
		must(exec.Command(keygen, "-q", "-p", "-a", "1", "-P", "", "-N", opts.Passphrase, "-f", identity).Run())
	}
	known := filepath.Join(dir, "known_hosts")
	must(os.WriteFile(known, append([]byte("sshtest "), public...), 0o600))
	must(os.WriteFile(config, fmt.Appendf(nil, `HostKey %q
AuthorizedKeysFile %q
AuthenticationMethods publickey
StrictModes no
PermitUserRC no
DisableForwarding yes
LogLevel ERROR
`, key, key+".pub"), 0o600))

	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(err)
	s := &Server{Argv: []string{
		ssh, "-F", "none", "-i", identity, "-p", strconv.Itoa(int(listener.Addr().(*net.TCPAddr).AddrPort().Port())),
		"-o", batch, "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none",
		"-o", "HostKeyAlias=sshtest", "-o", fmt.Sprintf("UserKnownHostsFile=%q", known),
		"-o", "KexAlgorithms=curve25519-sha256", // much quicker than the default
		"127.0.0.1",
	}}
	argv := slices.Concat(opts.Wrapper, []string{sshd, "-i", "-e", "-f", config})
	var serving sync.WaitGroup
	accepted := make(chan struct{})
	go func() {
		defer close(accepted)
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			s.mu.Lock()
			s.conns = append(s.conns, conn)
			s.mu.Unlock()
			serving.Go(func() { serve(t, conn, argv) })
		}
	}()
	t.Cleanup(func() {
		_ = listener.Close()
		<-accepted
		s.Drop()
		serving.Wait()
	})
	return s
}

// serve hands a connection to an sshd of its own, as inetd would.
func serve(t testing.TB, conn *net.TCPConn, argv []string) {
	defer conn.Close() //nolint:errcheck // sshd has had its say
	socket, err := conn.File()
	if err != nil {
		t.Errorf("cannot pass a connection to sshd: %v", err)
		return
	}
	defer socket.Close() //nolint:errcheck // as above
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = socket, socket, t.Output()
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Errorf("cannot run sshd: %v", err)
	}
}

// Connections returns how many connections have been made so far.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

// Drop cuts the open connections. New ones are still accepted.
func (s *Server) Drop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		_, _ = conn.CloseRead(), conn.CloseWrite() // closing our copy of the socket would not end it
	}
}
