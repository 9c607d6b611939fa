package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/rpc"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pyro/pyro/bench/systems"
)

// contestant is the parent's side of a [Worker].
type contestant struct {
	systems.Kind
	Loaded
	process *exec.Cmd
	client  *rpc.Client
	// peak is the most memory seen, in bytes, of the worker and the servers that it started.
	peak int64
}

func startWorker() (*contestant, error) {
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(ends[1]), "worker")
	c := &contestant{process: exec.Command("/proc/self/exe", workerCommand), client: rpc.NewClient(os.NewFile(uintptr(ends[0]), "parent"))}
	c.process.Stdout, c.process.Stderr, c.process.ExtraFiles = os.Stderr, os.Stderr, []*os.File{theirs}
	return c, errors.Join(c.process.Start(), theirs.Close())
}

// enter starts a system and loads it. The contestant must be closed unless there is an error.
func enter(ctx context.Context, o *options, kind int, rows rowFile) (*contestant, error) {
	dir, err := os.MkdirTemp(o.Dir, systems.Kinds[kind].System)
	if err == nil && systems.Kinds[kind].System == "pyro" && systems.Kinds[kind].Mode == systems.Served {
		err = o.buildCommand(ctx)
	}
	if err != nil {
		return nil, err
	}
	c, err := startWorker()
	if err != nil {
		return nil, err
	}
	c.Kind = systems.Kinds[kind]
	log.Print("loading ", c)
	load := c.client.Go("Worker.Load", Start{*o, kind, dir, rows.Path}, &c.Loaded, nil)
	for tick := time.Tick(250 * time.Millisecond); ; c.noteMemory() {
		select {
		case <-tick:
			continue
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), c.process.Process.Kill(), c.close())
		case <-load.Done:
		}
		if load.Error != nil {
			return nil, errors.Join(fmt.Errorf("loading %s: %w", c, load.Error), c.close())
		}
		return c, nil
	}
}

func (c *contestant) call(ctx context.Context, method string, argument, reply any) error {
	if err := errors.Join(ctx.Err(), c.client.Call("Worker."+method, argument, reply)); err != nil {
		return fmt.Errorf("%s: %w", c, err)
	}
	return nil
}

func (c *contestant) close() error { return errors.Join(c.client.Close(), c.process.Wait()) }

// noteMemory leaves out the client of a server.
func (c *contestant) noteMemory() {
	own, below := memoryOf(strconv.Itoa(c.process.Process.Pid))
	if c.Mode == systems.Served {
		own = 0
	}
	c.peak = max(c.peak, own+below)
}

var proportionalSize = regexp.MustCompile(`(?m)^Pss: +(\d+) kB`)

// memoryOf counts shared memory once. A process that has just ended counts as none.
func memoryOf(pid string) (own, below int64) {
	rollup, _ := os.ReadFile(filepath.Join("/proc", pid, "smaps_rollup"))
	if found := proportionalSize.FindSubmatch(rollup); found != nil {
		own, _ = strconv.ParseInt(string(found[1]), 10, 64)
	}
	lists, _ := filepath.Glob(filepath.Join("/proc", pid, "task", "*", "children"))
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			its, theirs := memoryOf(child)
			below += its + theirs
		}
	}
	return own << 10, below
}

type contestants []*contestant

func (all contestants) close() (err error) {
	for _, c := range all {
		err = errors.Join(err, c.close())
	}
	return err
}
