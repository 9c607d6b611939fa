package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/coord"
)

const (
	devServers = 3
	// A server uses devPortsEach ports, and the next begins devPortStep further on.
	devPortsEach, devPortStep = 6, 10
	devPatience               = 2 * time.Minute
)

func (a *app) clusterDevCommand() *cobra.Command {
	var port int
	var shardSize string
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Run a cluster of three servers on this machine, until Ctrl-C",
		Long: `Run three servers on loopback, in folders of --dir (by default ./pyro-cluster), until Ctrl-C. Once the cluster is
ready, print the value to give as --server. Kill a server to see the others carry on. Run it again to restart them.`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if given(cmd).Any("server") {
				return ask.Usagef("--server names another server; to say where these listen, give --port")
			} else if most := math.MaxUint16 - devServers*devPortStep; port < 1 || port > most {
				return ask.Usagef("--port must be from 1 to %d", most)
			} else if !given(cmd).Any("dir") { // PYRO_DIR names a single server's directory
				a.dir = "./pyro-cluster"
			}
			flags, err := a.devFlags(shardSize)
			if err != nil {
				return err
			}
			return a.runDevCluster(cmd.Context(), planDevServers(a.dir, port, flags))
		},
	}
	cmd.Flags().IntVar(&port, "port", 7654, "the first server's `port`; the others' are 10 and 20 higher, and each also uses the next five")
	cmd.Flags().StringVar(&shardSize, "shard-size", "", "the `size` at which a new cluster's shards split")
	return cmd
}

// devFlags returns those that each server is given.
func (a *app) devFlags(shardSize string) (flags []string, err error) {
	if _, err = a.memoryBytes(); a.memory != "" {
		flags = append(flags, "--memory", a.memory)
	}
	if shardSize != "" && err == nil {
		_, err = sizeFlag("shard-size", shardSize)
		flags = append(flags, "--shard-size", shardSize)
	}
	return flags, err
}

// devServer is a child process.
type devServer struct {
	dir  string
	port int
	args []string
	cmd  *exec.Cmd
	err  error // with which it ended
}

func loopback(port int) string       { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }
func (s *devServer) logPath() string { return s.dir + ".log" }

func (s *devServer) isMember() bool {
	_, err := os.Stat(filepath.Join(s.dir, coord.MemberFile))
	return err == nil
}

func devAddresses(servers []*devServer) string {
	var addresses []string
	for _, s := range servers {
		addresses = append(addresses, loopback(s.port))
	}
	return strings.Join(addresses, ",")
}

func planDevServers(dir string, port int, flags []string) (servers []*devServer) {
	for i := range devServers {
		servers = append(servers, &devServer{dir: filepath.Join(dir, fmt.Sprint("server", i+1)), port: port + i*devPortStep})
	}
	for i, s := range servers {
		// A first server whose folder was wiped must not found a second cluster.
		entry := []string{"--init"}
		if i > 0 || slices.ContainsFunc(servers, (*devServer).isMember) {
			entry = []string{"--join", devAddresses(slices.Delete(slices.Clone(servers), i, i+1))}
		}
		s.args = slices.Concat([]string{"serve", "--dir", s.dir, "--listen", loopback(s.port)}, entry, flags)
	}
	return servers
}

// checkDevPorts keeps the servers from joining some other cluster that has one of the ports.
func checkDevPorts(servers []*devServer) error {
	for _, s := range servers {
		for i := range devPortsEach {
			listener, err := net.Listen("tcp", loopback(s.port+i))
			if err == nil {
				err = listener.Close()
			}
			if err != nil {
				return fmt.Errorf("%w; stop what uses that port, or give --port", err)
			}
		}
	}
	return nil
}

// start runs the server until ctx ends.
func (s *devServer) start(ctx context.Context, token string) error {
	program, err := os.Executable()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.dir), 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(s.logPath(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }() // the child has its own copy
	s.cmd = exec.CommandContext(ctx, program, s.args...)
	s.cmd.Args[0], s.cmd.Stderr, s.cmd.WaitDelay = os.Args[0], log, 30*time.Second
	// Settings that are meant for one server, such as PYRO_HTTP, would clash.
	s.cmd.Env = append(slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "PYRO_") && !strings.HasPrefix(setting, "PYRO_LOG_")
	}), "PYRO_TOKEN="+token)
	stopGently(s.cmd)
	return s.cmd.Start()
}

func (s *devServer) lastWords() string {
	log, _ := os.ReadFile(s.logPath()) // without a log there is still the exit status
	lines := strings.Split(strings.TrimSpace(string(log)), "\n")
	return strings.Join(lines[max(0, len(lines)-3):], "\n  ")
}

func (a *app) runDevCluster(ctx context.Context, servers []*devServer) error {
	if err := checkDevPorts(servers); err != nil {
		return err
	}
	var running sync.WaitGroup
	defer running.Wait()
	life, stop := context.WithCancel(ctx)
	defer stop()
	starting, abort := context.WithCancelCause(life)
	defer abort(nil)
	ended := make(chan *devServer, len(servers))
	for _, s := range servers {
		if err := s.start(life, a.token); err != nil {
			return err
		}
		running.Go(func() {
			s.err = cmp.Or(s.cmd.Wait(), errors.New("it was stopped"))
			abort(fmt.Errorf("the server in %s ended (%w); %s ends:\n  %s", s.dir, s.err, s.logPath(), s.lastWords()))
			ended <- s
		})
		a.say("Started process %d on %s, in %s; it logs to %s.", s.cmd.Process.Pid, loopback(s.port), s.dir, s.logPath())
	}

	a.server, a.caFile = devAddresses(servers), ""
	if err := a.awaitServers(starting, len(servers), devPatience, nil); errors.Is(err, fault.Unauthenticated) || errors.Is(err, fault.Denied) {
		a.say("The cluster has tokens, and without an admin's it cannot be asked whether it is ready. Give this as --server:")
	} else if err != nil {
		return err
	} else {
		a.say("The cluster is ready. Kill a server to see it carry on; Ctrl-C stops all. Give this as --server or PYRO_SERVER:")
	}
	if _, err := fmt.Fprintln(a.out, a.server); err != nil {
		return err
	}
	for range servers {
		s := <-ended
		if ctx.Err() == nil {
			a.say("The server on %s has ended (%v). To bring it back:\n  pyro %s", loopback(s.port), s.err, strings.Join(s.args, " "))
		}
	}
	if ctx.Err() == nil {
		return errors.New("all servers have ended")
	}
	a.say("Stopped. The data stays in %s.", a.dir)
	return nil
}
