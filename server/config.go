package server

import (
	"log/slog"
	"time"

	"github.com/pyro/pyro/internal/protocol"
)

// The defaults of Config.
const (
	DefaultListen    = "127.0.0.1:" + protocol.DefaultPort
	DefaultSlowQuery = time.Second
	DefaultStall     = 10 * time.Minute
)

// Off is the Config.HTTP or Config.PG that turns a port off.
const Off = "off"

// Config configures a server. The zero value of each field but Dir means its default.
type Config struct {
	Dir string
	// Listen is the gRPC address. Any but a loopback one turns TLS on, and needs a token to exist.
	Listen string
	// HTTP is the address of the HTTP API, the map and the metrics. The default is the port after Listen's, on its host.
	HTTP string
	// PG is the address for SQL clients. The default is the second port after Listen's.
	PG string
	// AllowOrigins lists the sites, like "https://maps.example.com", whose pages may call the HTTP API; "*" is any.
	// AllowHosts lists names under which it may be called, beside addresses and the server's own names.
	AllowOrigins, AllowHosts []string
	// Basemap is the URL of raster tiles for the map, with {z}, {x} and {y}.
	Basemap string
	// Memory is the budget, in bytes, of the store and of the requests in progress.
	Memory int64

	// TLS turns TLS on for a loopback address too.
	TLS bool
	// CertFile and KeyFile are a certificate to use. Without them, the server issues its own
	// for this machine's names and addresses and for TLSNames; see [CAFile].
	CertFile, KeyFile string
	TLSNames          []string

	// SlowQuery is the time from which a query is logged.
	SlowQuery time.Duration
	// Stall is how long a client may leave a result unread.
	Stall  time.Duration
	Logger *slog.Logger
	// ScrubRate is the bytes a second at which files are checked again, at most once in ScrubEvery.
	ScrubRate  int64
	ScrubEvery time.Duration

	// Cluster says how to found or join one.
	Cluster ClusterOptions
}
