package query

import (
	"context"
	"io"

	"github.com/pyro/pyro/geom"
)

// Files is the part of a [Store] that deals in whole files. Package backup is the way to use Dump, Load and Mend.
type Files interface {
	// Dump writes one moment of a table, in a cluster of each shard, without the files that have these digests.
	Dump(ctx context.Context, name string, known []string, to io.Writer) error
	// Load makes a table from a dump that has all its files. The table appears only once it is whole.
	Load(ctx context.Context, name string, options LoadOptions, from io.Reader) error

	// Damage checks a table, and lists its damaged files. A cluster has none to list, since it mends itself.
	Damage(ctx context.Context, name string) ([]Damage, error)
	// Mend replaces a damaged file by a copy of what it was.
	Mend(ctx context.Context, name, file string, from io.Reader) error
	// SetAside keeps the readable rows of a damaged file, and returns what is lost.
	SetAside(ctx context.Context, name, file string) (Damage, error)
}

// LoadOptions says how a table is restored.
type LoadOptions struct {
	// Replace lets it take the place of a table that has its name.
	Replace bool
	// Forever lifts its retention, which would remove the rows that have grown too old since.
	Forever bool
}

// Damage is some rows of a file that cannot be read.
type Damage struct {
	// File is its name in the data directory, and Digest the one in a backup.
	File, Digest string
	Cause        string
	Rows         int64
	// Bounds and the times from First to Last, in microseconds since 1970, hold those rows.
	Bounds      geom.Rect
	First, Last int64
}
