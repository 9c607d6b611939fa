package systems

import (
	"context"
	"crypto/rand"
	"errors"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/servertest"
)

// Cluster is servers of the real command, and a client of them all.
type Cluster struct {
	*client.Client
	servers []*server
}

// StartCluster returns once every server has joined. The cluster must be closed, also after an error.
func StartCluster(ctx context.Context, command, dir string, servers int, flags ...string) (c *Cluster, err error) {
	c = &Cluster{}
	role, secret := "--init", rand.Text()
	var addresses []string
	for i := range servers {
		address := servertest.FreeAddress()
		own := []string{"serve", role, "--join-secret", secret, "--dir", filepath.Join(dir, strconv.Itoa(i)), "--listen", address, "--http", "off"}
		s, err := startServer(exec.CommandContext(ctx, command, append(own, flags...)...), address[strings.LastIndex(address, ":")+1:], listens)
		if err != nil {
			return c, err
		}
		c.servers, addresses = append(c.servers, s), append(addresses, address)
		role = "--join=" + addresses[0]
	}
	c.Client, err = client.Config{}.Dial(addresses...)
	return c, err
}

// Close ends the servers at once.
func (c *Cluster) Close() (err error) {
	if c.Client != nil {
		err = c.Client.Close()
	}
	for _, s := range c.servers {
		err = errors.Join(err, s.Process.Kill())
		_ = s.Wait() // it was killed
	}
	return err
}
