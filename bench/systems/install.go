package systems

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"
)

// peerDir is where a peer is kept between runs. Root's must be readable by the user that PostgreSQL runs as.
func peerDir(name string) string {
	cache, err := os.UserCacheDir()
	if err != nil || os.Getuid() == 0 {
		cache = "/var/cache"
	}
	return filepath.Join(cache, "pyro-bench", name)
}

func installUnless(ctx context.Context, present string, command ...string) error {
	if found, _ := filepath.Glob(present); found != nil {
		return nil
	}
	log.Print("installing: ", strings.Join(command, " "))
	if output, err := exec.CommandContext(ctx, command[0], command[1:]...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%sInstall %s and run this, or leave the peer out with --peers:\n  %s", err, output, command[0], strings.Join(command, " "))
	}
	return nil
}

// condaPackage is a program from conda-forge.
type condaPackage struct{ dir, name, program string }

func (p condaPackage) bin(program string) string {
	return filepath.Join(peerDir(p.dir), "bin", program)
}

func (p condaPackage) install(ctx context.Context) error {
	return installUnless(ctx, p.bin(p.program), "micromamba", "create", "--yes", "--quiet", "--prefix", peerDir(p.dir), "--channel", "conda-forge", p.name)
}

// freePort returns one that nothing listens on just now.
func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, _ := net.SplitHostPort(listener.Addr().String())
	return port, listener.Close()
}

// server is a process that listens on loopback.
type server struct {
	*exec.Cmd
	address string
	log     strings.Builder
}

// startServer waits until ready succeeds.
func startServer(cmd *exec.Cmd, port string, ready func(address string) error) (*server, error) {
	s := &server{Cmd: cmd, address: "127.0.0.1:" + port}
	if cmd.Stdout, cmd.Stderr = &s.log, &s.log; cmd.SysProcAttr == nil {
		cmd.SysProcAttr = dieWithParent(syscall.SIGKILL)
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	err := ready(s.address)
	for end := time.Now().Add(30 * time.Second); err != nil && time.Now().Before(end); err = ready(s.address) {
		time.Sleep(50 * time.Millisecond)
	}
	if err != nil {
		_ = s.Close() // its log tells more than its status
		return nil, fmt.Errorf("%s did not start: %w\n%s", cmd.Path, err, s.log.String())
	}
	return s, nil
}

func listens(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return conn.Close()
}

func (s *server) Close() error {
	_ = s.Process.Signal(os.Interrupt) // it may have ended already
	return s.Wait()
}
