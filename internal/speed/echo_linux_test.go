package speed

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pyro/pyro/internal/servertest"
)

// roles are what this test binary does as another process. Each prints a line when it is ready.
var roles = map[string]func(argument string){"echo": serveEcho, "http-echo": serveHTTPEcho, "carrier": serveCarrier, "hogs": runHogs}

func TestMain(m *testing.M) {
	if role, argument, ok := strings.Cut(os.Getenv("SPEED_ROLE"), " "); ok {
		roles[role](argument)
		must(io.Copy(io.Discard, os.Stdin)) // until the parent ends
		return
	}
	m.Run()
}

func startRole(b *testing.B, role, argument string) (line string) {
	child := exec.Command(os.Args[0])
	child.Env, child.Stderr = append(os.Environ(), "SPEED_ROLE="+role+" "+argument), os.Stderr
	out, in := must(child.StdoutPipe()), must(child.StdinPipe())
	check(child.Start())
	b.Cleanup(func() {
		check(in.Close())
		check(child.Wait())
	})
	return strings.TrimSpace(must(bufio.NewReader(out).ReadString('\n')))
}

func serveEcho(string) { fmt.Println(must(servertest.ServeEcho())) }

func newEcho(b *testing.B) func() {
	echo := must(servertest.DialEcho(b.Context(), startRole(b, "echo", "")))
	return func() { check(echo()) }
}
