package cluster_test

import (
	"os"
	"sync"
	"testing"

	"github.com/pyro/pyro/internal/servertest"
	. "github.com/pyro/pyro/internal/storetest"
)

var folder string

var build = sync.OnceValues(func() (string, error) { return servertest.Build(folder) })

func TestMain(m *testing.M) {
	var err error
	if folder, err = os.MkdirTemp("", "pyro-cluster"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()
	m.Run()
}

// processes returns a cluster of the real command, without members.
func processes(t testing.TB, flags ...string) *servertest.Cluster {
	t.Helper()
	program, err := build()
	Must(t, err)
	return &servertest.Cluster{T: t, Program: program, Flags: flags}
}
