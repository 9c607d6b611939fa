package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/server"
)

type serveFlags struct {
	server.Config
	drain                          time.Duration
	logFormat, logLevel, scrubRate string
	cluster                        memberFlags
}

func (a *app) serveCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve the data directory over gRPC, HTTP and SQL, with a map",
		Long: `Serve the data directory over gRPC, HTTP and SQL, with a map, until SIGTERM or Ctrl-C.

On any address but loopback the server needs a token to exist, and uses TLS. It makes its own
certificate unless you give one.

With --init the directory becomes the first server of a cluster, and with --join an empty one becomes
another. Such a server also uses the five ports above --listen's. Each flag can also be set by a variable, such as PYRO_LISTEN.`,
		Example: `  pyro serve
  pyro token create ops --admin '*' && pyro serve --listen 0.0.0.0:7654
  pyro serve --dir one --init
  pyro serve --dir two --listen 127.0.0.1:7664 --join 127.0.0.1:7654`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd.Context(), &f) },
	}
	flags := cmd.Flags()
	flags.StringVar(&f.Listen, "listen", server.DefaultListen, "the gRPC `address`")
	flags.StringVar(&f.HTTP, "http", "", "the `address` of the HTTP API, the map and /metrics, or off (default: the port after --listen's)")
	flags.StringVar(&f.PG, "pg", "", "the `address` for PostgreSQL's clients, or off (default: the second port after --listen's)")
	flags.StringSliceVar(&f.AllowOrigins, "allow-origin", nil, "let pages from these `origins` call the HTTP API, like https://maps.example.com")
	flags.StringSliceVar(&f.AllowHosts, "allow-host", nil, "more host `names` under which the HTTP API answers")
	flags.StringVar(&f.Basemap, "basemap", "", "the `URL` of raster tiles to draw under the map, with {z}, {x} and {y}")
	flags.BoolVar(&f.TLS, "tls", false, "use TLS on loopback too")
	flags.StringVar(&f.CertFile, "tls-cert", "", "use the certificate in this PEM `file`")
	flags.StringVar(&f.KeyFile, "tls-key", "", "the PEM `file` of that certificate's key")
	flags.StringSliceVar(&f.TLSNames, "tls-name", nil, "more `names` or addresses for the server's own certificate")
	f.SlowQuery, f.Stall, f.drain = server.DefaultSlowQuery, server.DefaultStall, 20*time.Second
	flags.Var((*ask.Duration)(&f.SlowQuery), "slow-query", "log queries that take this long")
	flags.Var((*ask.Duration)(&f.Stall), "stall", "end a query whose client reads nothing for this long")
	f.ScrubEvery = region.DefaultScrubEvery
	flags.Var((*ask.Duration)(&f.ScrubEvery), "scrub-every", "check every file, and compare replicas, this often")
	flags.StringVar(&f.scrubRate, "scrub-rate", "8MiB", "the `size` that is checked in a second")
	flags.Var((*ask.Duration)(&f.drain), "drain", "how long calls may go on after SIGTERM")
	flags.StringVar(&f.logFormat, "log-format", "text", "text or json")
	flags.StringVar(&f.logLevel, "log-level", "info", "debug, info, warn or error")
	f.cluster.add(flags, &f.Cluster)
	return cmd
}

func (f *serveFlags) logger(c *console) (*slog.Logger, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(f.logLevel)); err != nil {
		return nil, ask.Usagef("--log-level is %q: give debug, info, warn or error", f.logLevel)
	}
	options := &slog.HandlerOptions{Level: level}
	switch f.logFormat {
	case "text":
		return slog.New(slog.NewTextHandler(c.messages, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(c.messages, options)), nil
	}
	return nil, ask.Usagef("--log-format is %q: give text or json", f.logFormat)
}

func (a *app) serve(ctx context.Context, f *serveFlags) (err error) {
	if f.SlowQuery <= 0 || f.Stall < time.Second || f.drain < 0 {
		return ask.Usagef("--slow-query must be above zero, --stall a second or more, and --drain not negative")
	}
	rate, err := humanize.ParseBytes(f.scrubRate)
	if f.ScrubRate = int64(rate); err != nil || f.ScrubRate <= 0 || f.ScrubEvery <= 0 {
		return ask.Usagef("--scrub-rate must be a size such as 8MiB, and --scrub-every above zero")
	}
	if f.Logger, err = f.logger(a.console); err != nil {
		return err
	}
	slog.SetDefault(f.Logger)
	if err := a.readMemberFlags(ctx, f); err != nil {
		return err
	}
	var limited bool
	if f.Memory, limited, err = a.limitMemory(); err != nil {
		return err
	}
	if f.Dir = a.dir; limited && os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400) // the limit bounds the heap, so a small one need not be collected often
	}
	s, err := a.awaitStore(ctx, func() (*server.Server, error) {
		s, err := server.StartContext(ctx, f.Config)
		if errors.Is(err, fault.Locked) {
			if holder, dialErr := a.dialHolder(); dialErr == nil {
				return nil, errors.Join(errors.New("another server is running on "+a.dir), holder.Close())
			}
		}
		return s, err
	})
	if errors.Is(err, fault.Invalid) {
		return ask.UsageError{Cause: err}
	} else if err != nil {
		return err
	}
	select {
	case <-ctx.Done():
	case err = <-s.Failed():
	}
	f.Logger.Info("draining", "for_at_most", f.drain)
	deadline, cancel := context.WithTimeout(context.WithoutCancel(ctx), f.drain)
	defer cancel()
	if err = errors.Join(err, s.Shutdown(deadline)); err == nil {
		f.Logger.Info("stopped")
	}
	return err
}
