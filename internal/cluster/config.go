package cluster

import (
	"context"
	"crypto/tls"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/internal/private"
)

// The defaults of Options.
const (
	DefaultShardBytes = 1 << 30
	DefaultLostAfter  = 5 * time.Minute
	DefaultCopyRate   = 64 << 20
)

// Options is what a user says about a server's part in a cluster. A directory that is a member's needs none of it.
type Options struct {
	// Init makes a directory that is in no cluster the first member of a new one, with its tables.
	Init bool
	// Join lists servers through which an empty directory joins their cluster.
	Join []string
	// Secret is what a server needs to join. Init makes one unless it is given.
	Secret string
	// Advertise is the address at which others reach the server, if that is not the one it listens on.
	Advertise string
	Zone      string
	// Etcd lists the URLs of an outside etcd, for Init. EtcdTLS is how to reach it.
	Etcd    []string
	EtcdTLS *tls.Config
	// ShardBytes, for Init, is the size of the rows at which a shard splits.
	ShardBytes int64
	// LostAfter is how long a server may be down before its replicas are rebuilt elsewhere.
	LostAfter time.Duration
	// CopyRate is the bytes a second at which this server sends replicas to others.
	CopyRate int64
	// MaxRate, unless it is 0, is the most reads and writes a second that this server's shards serve.
	MaxRate int
	// NoHotSplits leaves hot regions alone.
	NoHotSplits bool
}

// Config is what a member needs.
type Config struct {
	Options
	Dir, Listen string
	Logger      *slog.Logger
	// ScrubEvery is the time between two comparisons of a shard's replicas.
	ScrubEvery time.Duration
	// Tokens are the directory's own, which Init makes the cluster's. SetTokens is told of the cluster's from then on.
	Tokens    []byte
	SetTokens func([]byte) error
	// Paced returns the context for work that another server asks for.
	Paced func(context.Context) context.Context
	// Shared lists files of the directory that a joining server gets a copy of.
	Shared []string
}

// A member's other ports, counted from the one for clients. Those between are for HTTP and SQL.
const (
	peerPort = iota + 3
	etcdPeerPort
	etcdClientPort
)

// port returns an address with a later port. The address must have passed checkAddress.
func port(address string, offset int) string {
	host, text, _ := net.SplitHostPort(address)
	number, _ := strconv.Atoi(text)
	return net.JoinHostPort(host, strconv.Itoa(number+offset))
}

func checkAddress(address string) error {
	host, text, err := net.SplitHostPort(address)
	if number, _ := strconv.Atoi(text); err != nil || number < 1 || number+etcdClientPort > 65535 {
		return fault.Invalid.Errorf("%q is no address for a server of a cluster: give HOST:PORT, with a fixed port and five more above it", address)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		return fault.Invalid.Errorf("other servers cannot reach %s: give --advertise HOST:PORT, or listen on one address", address)
	}
	return nil
}

const identityVersion = 1

// identity is who a data directory is.
type identity struct {
	Version         int
	Cluster, Server uint64
	Address, Secret string
	// Founding holds the settings until the first member has stored them and its tables in etcd.
	Founding *founding `json:",omitempty"`
	// Etcd is the member of the embedded etcd whose data the directory has, or 0.
	Etcd uint64 `json:",omitzero"`
}

type founding struct {
	ShardBytes int64
	Etcd       []string `json:",omitempty"`
}

func (c *Config) path(name string) string {
	return filepath.Join(c.Dir, filepath.Dir(coord.MemberFile), name)
}

// loadIdentity returns nil for a directory that is in no cluster.
func (c *Config) loadIdentity() (*identity, error) {
	path, id := filepath.Join(c.Dir, coord.MemberFile), &identity{}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, id); err != nil {
		return nil, fault.Corrupt.Errorf("%s is damaged: %w", path, err)
	}
	if id.Version != identityVersion {
		return nil, fmt.Errorf("%s has version %d, and this Pyro reads version %d", path, id.Version, identityVersion)
	}
	return id, nil
}

func (c *Config) saveIdentity(id *identity) error {
	id.Version = identityVersion
	data, err := json.Marshal(id)
	if err != nil {
		return err
	}
	return private.WriteFile(filepath.Join(c.Dir, coord.MemberFile), data)
}
