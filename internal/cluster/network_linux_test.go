package cluster_test

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
)

// The ports between servers, counted from the one for clients.
const peerPort, firstEtcdPort = 3, 4

// network is proxies between the servers, which can hold up what one sends to another.
type network struct {
	mu      sync.Mutex
	changed sync.Cond
	pids    map[int]int // by server
	// blocks is asked about a connection's caller and callee, and whether the bytes are the callee's.
	blocks func(caller, callee, port int, answer bool) bool
}

func newNetwork() *network {
	n := &network{pids: map[int]int{}}
	n.changed.L = &n.mu
	return n
}

func (n *network) set(blocks func(caller, callee, port int, answer bool) bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.blocks = blocks
	n.changed.Broadcast()
}

func (n *network) started(server, pid int) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.pids[server] = pid
}

func shifted(address string, by int) string {
	host, port, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(port)
	return net.JoinHostPort(host, strconv.Itoa(number+by))
}

// front gives a member an address at which the other servers reach it through the network.
func (n *network) front(t *testing.T, server int, m *servertest.Member) {
	m.Advertise = servertest.FreeAddress()
	for port := peerPort; port < servertest.Ports; port++ {
		listener, err := net.Listen("tcp", shifted(m.Advertise, port))
		Must(t, err)
		t.Cleanup(func() { _ = listener.Close() })
		go func() {
			for in, err := listener.Accept(); err == nil; in, err = listener.Accept() {
				go n.relay(in, server, port, shifted(m.Listen, port))
			}
		}()
	}
}

func (n *network) relay(in net.Conn, callee, port int, address string) {
	defer func() { _ = in.Close() }()
	out, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer func() { _ = out.Close() }()
	// A server calls before it has said that it is ready, so it is looked for only once that matters.
	caller := sync.OnceValue(func() int { return n.owner(in) })
	ended := make(chan struct{}, 2)
	pump := func(from, to net.Conn, answer bool) {
		defer func() { ended <- struct{}{} }()
		for buffer := make([]byte, 32<<10); ; {
			size, err := from.Read(buffer)
			n.mu.Lock()
			for n.blocks != nil && n.blocks(caller(), callee, port, answer) {
				n.changed.Wait()
			}
			n.mu.Unlock()
			if _, failure := to.Write(buffer[:size]); err != nil || failure != nil {
				return
			}
		}
	}
	go pump(in, out, false)
	go pump(out, in, true)
	<-ended
}

// owner returns the server that has the other end of a connection, or -1. The network is locked.
func (n *network) owner(in net.Conn) int {
	ends := fmt.Sprintf(":%04X 0100007F:%04X", in.RemoteAddr().(*net.TCPAddr).Port, in.LocalAddr().(*net.TCPAddr).Port)
	sockets, _ := os.ReadFile("/proc/net/tcp")
	_, line, found := strings.Cut(string(sockets), ends)
	if !found {
		return -1
	}
	const inodeField = 6
	socket := "socket:[" + strings.Fields(line[:min(len(line), 120)])[inodeField] + "]"
	for server, pid := range n.pids {
		files, _ := os.ReadDir(fmt.Sprintf("/proc/%d/fd", pid))
		for _, file := range files {
			if target, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%s", pid, file.Name())); target == socket {
				return server
			}
		}
	}
	return -1
}
