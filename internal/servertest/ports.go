package servertest

import (
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
)

// Ports is how many a server of a cluster uses.
const Ports = 6

// ports is locked while one is tried, and while a server starts: a child that is forked in between keeps the port for a moment.
var ports struct {
	sync.Mutex
	// A claim is the UDP port of the same number. It keeps tests in all processes away, also while a server is down.
	claims []net.PacketConn
}

// FreeAddress returns a loopback address whose port and the next five are free. They lie below those that the system hands out.
func FreeAddress() string { return FreeRange(Ports) }

// FreeRange is FreeAddress for n ports in a row.
func FreeRange(n int) string {
	const first, count = 10_000, 3000
	address := func(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
	ports.Lock()
	defer ports.Unlock()
	for {
		port, free := first+Ports*rand.N(count), true
		for i := 0; i < n && free; i += Ports {
			claim, err := net.ListenPacket("udp", address(port+i))
			if free = err == nil; free {
				ports.claims = append(ports.claims, claim)
			}
		}
		for i := 0; i < n && free; i++ {
			listener, err := net.Listen("tcp", address(port+i))
			free = err == nil && listener.Close() == nil
		}
		if free {
			return address(port)
		}
	}
}
