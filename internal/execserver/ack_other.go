//go:build !linux

package execserver

import "net"

func quickAck(l net.Listener) net.Listener { return l }
