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
)

// Options change how the server runs.
type Options struct {
	// Wrapper goes before sshd's own words, as in "unshare -m sh -c SCRIPT sh". It runs once for
	// each connection, which is its standard input and output: it must leave those alone.
	Wrapper []string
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
	sshd, ssh, keygen := find(t, "sshd"), find(t, "ssh"), find(t, "ssh-keygen")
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
		ssh, "-F", "none", "-i", key, "-p", strconv.Itoa(int(listener.Addr().(*net.TCPAddr).AddrPort().Port())),
		"-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-o", "IdentityAgent=none",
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

func find(t testing.TB, program string) string {
	t.Helper()
	for _, name := range []string{program, "/usr/sbin/" + program} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") != "" {
		t.Fatalf("%s is not installed: install openssh-server", program)
	}
	t.Skipf("%s is not installed", program)
	return ""
}
