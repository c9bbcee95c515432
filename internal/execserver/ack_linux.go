package execserver

import (
	"net"

	"golang.org/x/sys/unix"
)

// quickAck makes a listener's connections acknowledge each message at once. Codex holds a small message
// back until its last one is acknowledged, and Linux waits 40 ms with that if we have nothing to answer yet.
func quickAck(l net.Listener) net.Listener { return quickListener{l} }

type quickListener struct{ net.Listener }

func (l quickListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if tcp, ok := conn.(*net.TCPConn); ok {
		return quickConn{tcp}, nil
	}
	return conn, err
}

type quickConn struct{ *net.TCPConn }

// Read sets the option each time, because it does not last.
func (c quickConn) Read(p []byte) (int, error) {
	n, err := c.TCPConn.Read(p)
	if raw, failure := c.SyscallConn(); failure == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_QUICKACK, 1) }) // only speed is at stake
	}
	return n, err
}
