// Package systems puts the same questions to Pyro and to its peers.
package systems

import (
	"cmp"
	"context"
	"hash/fnv"
	"math"
	"slices"
	"syscall"
	"unsafe"

	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

// Setup is what a system is started with.
type Setup struct {
	Data *workload.Data
	// Dir is an empty folder for its files, and CSV the rows with a header.
	Dir, CSV string
	// Command is the path of the pyro command, and Memory its budget in bytes.
	Command string
	Memory  int64
	// SQL has a served Pyro asked in SQL, not through its SDK.
	SQL bool
}

// System is a running store.
type System interface {
	// Load reads the CSV file, and returns once the rows are durable and in their final layout.
	Load(ctx context.Context) error
	// Connect returns a session for one client.
	Connect(ctx context.Context) (Session, error)
	// Describe returns its version, and the bytes on disk of the table and its indexes.
	Describe(ctx context.Context) (version string, bytes int64, err error)
	Close() error
}

// Session adds the answer of a question to an empty result.
type Session func(ctx context.Context, q *workload.Question, into *Result) error

// Kind is a system and how it is reached.
type Kind struct {
	System, Mode string
	// Install fetches it if it is missing. It may be nil.
	Install func(context.Context) error
	Start   func(context.Context, Setup) (System, error)
}

// The modes.
const (
	Embedded = "embedded"
	Served   = "served"
)

func (k Kind) String() string { return k.System + " " + k.Mode }

// Kinds lists all systems, Pyro first in each mode.
var Kinds = []Kind{
	{"pyro", Embedded, nil, startEmbedded},
	{"duckdb", Embedded, nil, startDuckDB},
	{"clickhouse", Embedded, installClickHouse, startClickHouse},
	{"baseline", Embedded, nil, startBaseline},
	{"pyro", Served, nil, startServed},
	{"postgis", Served, postgisPackage.install, startPostGIS},
}

// Result is an answer in columns, in the caller's own memory. Rows have time, lon, lat, id and the attributes.
type Result struct {
	table.Batch
	text []byte
}

var (
	rowTypes = []table.Type{table.Timestamp, table.Float, table.Float, table.Text, table.Int, table.Float, table.Float, table.Float, table.Text}
	typesOf  = map[workload.Want][]table.Type{
		workload.Count: {table.Int}, workload.Mean: {table.Int, table.Float}, workload.Grid: {table.Float, table.Float, table.Int},
		workload.Rows: rowTypes, workload.Track: rowTypes, workload.Nearest: append(slices.Clip(rowTypes), table.Float),
	}
)

// Prepare empties the result for a kind of answer.
func (r *Result) Prepare(want workload.Want) {
	types := typesOf[want]
	r.Columns, r.text = slices.Grow(r.Columns[:0], len(types))[:len(types)], r.text[:0]
	r.Reset()
	for i, t := range types {
		r.Columns[i].Type = t
	}
}

// addText copies a text without an allocation of its own, which no peer should be charged for.
func (r *Result) addText(c *table.Column, text []byte) {
	r.text = append(r.text, text...)
	c.Texts = append(c.Texts, unsafe.String(unsafe.SliceData(r.text[len(r.text)-len(text):]), len(text)))
}

// Digest sums up an answer, so that two can be compared.
type Digest struct {
	Rows int64
	Hash uint64
	Mean float64
}

// Digest covers every stored value bit for bit, and the order where a question asks for one.
func (r *Result) Digest(q *workload.Question) Digest {
	d, columns := Digest{Rows: int64(r.Len())}, r.Columns
	switch q.Want {
	case workload.Mean:
		if columns[0].Ints[0] > 0 {
			d.Mean = columns[1].Floats[0]
		}
		columns = columns[:1]
	case workload.Nearest:
		columns = columns[:len(rowTypes)] // distances may differ in their last digits
	}
	for row := range r.Len() {
		var hash uint64
		for i := range columns {
			hash = (hash<<7|hash>>57)*0x9e3779b97f4a7c15 + word(&columns[i], row, q.Cell)
		}
		d.Hash += (hash ^ hash>>31) * 0xbf58476d1ce4e5b9 * (hash | 1)
		switch q.Want {
		case workload.Track:
			d.Hash += uint64(row) * uint64(columns[0].Ints[row])
		case workload.Nearest:
			d.Hash *= 31
		}
	}
	return d
}

func word(c *table.Column, row int, cell float64) uint64 {
	switch {
	case c.Type == table.Text:
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(c.Texts[row]))
		return hash.Sum64()
	case c.Type != table.Float:
		return uint64(c.Ints[row])
	case cell > 0:
		return uint64(int64(math.Round(c.Floats[row] / cell)))
	}
	return math.Float64bits(c.Floats[row] + 0) // the sum makes both zeros the same
}

// Equal allows means to have been summed in different orders.
func (d Digest) Equal(other Digest) bool {
	return d.Rows == other.Rows && d.Hash == other.Hash && math.Abs(d.Mean-other.Mean) <= 1e-9*math.Abs(d.Mean)
}

// widening answers for the nearest rows from ever wider circles, as an expert does where no index knows a sphere.
func widening(reach float64, ask Session) Session {
	return func(ctx context.Context, q *workload.Question, into *Result) error {
		if q.Want != workload.Nearest {
			return ask(ctx, q, into)
		}
		const beyondAll = 2.1e7
		for circle := *q; ; into.Prepare(q.Want) {
			circle.Meters = cmp.Or(4*circle.Meters, reach)
			circle.Box = workload.Around(q.Center, circle.Meters)
			if err := ask(ctx, &circle, into); err != nil || into.Len() == workload.K || circle.Meters > beyondAll {
				return err
			}
		}
	}
}

// dieWithParent keeps a server from outliving a run that is killed.
func dieWithParent(by syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: by}
}
