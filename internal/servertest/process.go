// Package servertest runs a Pyro server as a real process, for tests and benchmarks.
package servertest

import (
	"bufio"
	"encoding/json/v2"
	"fmt"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
)

// Process is a running server.
type Process struct {
	*exec.Cmd
	// GRPC, HTTP and PG are the addresses that it listens on.
	GRPC, HTTP, PG string

	// OnLog, if set, is told each line of the log.
	OnLog atomic.Pointer[func(line string)]

	log    strings.Builder
	silent chan struct{}
}

// Start runs "serve" with these flags, and returns once the server is ready. It is killed when the test ends.
func Start(t testing.TB, program string, flags ...string) *Process {
	t.Helper()
	p := &Process{Cmd: exec.Command(program, append([]string{"serve", "--log-format", "json"}, flags...)...), silent: make(chan struct{})}
	messages, err := p.StderrPipe()
	if err == nil {
		ports.Lock()
		err = p.Start()
		ports.Unlock()
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = p.Stop(syscall.SIGKILL) })
	ready := make(chan struct{})
	go func() {
		defer close(p.silent)
		for lines := bufio.NewScanner(messages); lines.Scan(); {
			fmt.Fprintln(&p.log, lines.Text())
			if tell := p.OnLog.Load(); tell != nil {
				(*tell)(lines.Text())
			}
			var addresses struct {
				GRPC string `json:"grpc"`
				HTTP string `json:"http"`
				PG   string `json:"pg"`
			}
			if json.Unmarshal(lines.Bytes(), &addresses) == nil && addresses.GRPC != "" {
				p.GRPC, p.HTTP, p.PG = addresses.GRPC, addresses.HTTP, addresses.PG
				close(ready)
			}
		}
	}()
	select {
	case <-ready:
	case <-p.silent:
		t.Fatalf("the server did not start:\n%s", p.log.String())
	}
	return p
}

// Stop signals the server and waits for it to end. It returns the log, and an error unless the exit status is 0.
func (p *Process) Stop(signal syscall.Signal) (log string, err error) {
	_ = p.Process.Signal(signal) // it may have ended already
	<-p.silent
	return p.log.String(), p.Wait()
}
