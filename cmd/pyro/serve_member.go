package main

import (
	"context"
	"errors"
	"math"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"
	"go.etcd.io/etcd/client/pkg/v3/transport"

	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/cluster"
	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/server"
)

// memberFlags are those of serve that need reading before they are a cluster's options.
type memberFlags struct {
	shardSize, copyRate string
	etcd                transport.TLSInfo
}

func (f *memberFlags) add(flags *pflag.FlagSet, o *server.ClusterOptions) {
	flags.BoolVar(&o.Init, "init", false, "found a cluster, unless the directory is in one")
	flags.StringSliceVar(&o.Join, "join", nil, "join the cluster of these `addresses`, unless the directory is in one")
	flags.StringVar(&o.Secret, "join-secret", "", "the cluster's `secret`; better set PYRO_JOIN_SECRET")
	flags.StringVar(&o.Advertise, "advertise", "", "the `address` at which others reach this server (default: --listen's)")
	flags.StringVar(&o.Zone, "zone", "", "the `name` of this server's rack or site; replicas go to different ones")
	flags.StringSliceVar(&o.Etcd, "etcd", nil, "with --init, use the etcd at these `URLs` and embed none")
	flags.StringVar(&f.etcd.TrustedCAFile, "etcd-ca", "", "the PEM `file` of that etcd's certificate authority")
	flags.StringVar(&f.etcd.CertFile, "etcd-cert", "", "the PEM `file` of a certificate to show that etcd")
	flags.StringVar(&f.etcd.KeyFile, "etcd-key", "", "the PEM `file` of that certificate's key")
	flags.StringVar(&f.shardSize, "shard-size", humanize.IBytes(cluster.DefaultShardBytes), "with --init, the `size` of uncompressed rows at which a shard splits")
	flags.StringVar(&f.copyRate, "copy-rate", humanize.IBytes(cluster.DefaultCopyRate), "the `size` of replicas that this server may send each second")
	flags.IntVar(&o.MaxRate, "max-rate", 0, "the most `requests` a second that this server's shards serve (default: no limit)")
	flags.BoolVar(&o.NoHotSplits, "no-hot-splits", false, "leave hot regions as they are")
	o.LostAfter = cluster.DefaultLostAfter
	flags.Var((*ask.Duration)(&o.LostAfter), "lost-after", "rebuild the replicas of a server that has been down this long")
}

func (a *app) readMemberFlags(ctx context.Context, f *serveFlags) (err error) {
	o := &f.Cluster
	if o.Init && len(o.Join) > 0 {
		return ask.Usagef("give --init to the first server, and --join to the others; not both")
	} else if o.LostAfter < time.Second || o.MaxRate < 0 {
		return ask.Usagef("--lost-after must be a second or more, and --max-rate not negative")
	}
	if o.ShardBytes, err = sizeFlag("shard-size", f.cluster.shardSize); err != nil {
		return err
	}
	if o.CopyRate, err = sizeFlag("copy-rate", f.cluster.copyRate); err != nil {
		return err
	}
	for _, text := range o.Etcd {
		if u, err := url.Parse(text); err != nil || u.Port() == "" || u.Scheme != "https" && (u.Scheme != "http" || !protocol.IsLoopback(u.Hostname())) {
			return ask.Usagef("--etcd has %q: give https://HOST:PORT, or on loopback http://HOST:PORT", text)
		}
	}
	if files := f.cluster.etcd; files.TrustedCAFile+files.CertFile+files.KeyFile != "" {
		if o.EtcdTLS, err = files.ClientConfig(); err != nil {
			return ask.Usagef("the TLS files for etcd: %w", err)
		}
	}
	for i, address := range o.Join {
		if strings.Contains(address, "/") {
			return ask.Usagef("--join has %q: give HOST or HOST:PORT", address)
		} else if _, _, err := net.SplitHostPort(address); err != nil {
			o.Join[i] = net.JoinHostPort(strings.Trim(address, "[]"), protocol.DefaultPort)
		}
	}
	o.Secret = strings.TrimSpace(o.Secret)
	if _, err := os.Stat(filepath.Join(a.dir, coord.MemberFile)); err != nil && len(o.Join) > 0 && o.Secret == "" {
		return a.fetchJoinSecret(ctx, f)
	}
	return nil
}

func sizeFlag(name, text string) (int64, error) {
	const least = 1 << 10
	size, err := humanize.ParseBytes(text)
	if err != nil || size < least || size > math.MaxInt64/2 {
		return 0, ask.Usagef("--%s is %q: give a size of at least 1KiB, such as 64MiB", name, text)
	}
	return int64(size), nil
}

// fetchJoinSecret asks servers on this machine, which tell whoever may administer them. It waits for one to start.
func (a *app) fetchJoinSecret(ctx context.Context, f *serveFlags) error {
	const needed = "joining needs the cluster's secret: pyro cluster secret prints it, and PYRO_JOIN_SECRET passes it"
	for _, address := range f.Cluster.Join {
		if host, _, _ := net.SplitHostPort(address); !protocol.IsLoopback(host) {
			return ask.Usagef(needed)
		}
	}
	for attempt := 0; ; attempt++ {
		c, err := client.Config{Token: a.token, CAFile: a.caFile}.Dial(f.Cluster.Join...)
		if err == nil {
			f.Cluster.Secret, err = c.JoinSecret(ctx)
			err = errors.Join(err, c.Close())
		}
		switch {
		case errors.Is(err, fault.Unauthenticated) || errors.Is(err, fault.Denied):
			return ask.Usagef(needed)
		case !errors.Is(err, fault.Unavailable):
			return err
		case attempt%100 == 30:
			f.Logger.Warn("waiting to join; if that server uses TLS, "+needed, "error", err)
		}
		if err := pause(ctx, lockRetry); err != nil {
			return err
		}
	}
}
