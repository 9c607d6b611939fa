// Package scan is the language between the executor and the places that hold rows.
//
// A [Source], which is a segment or a memstore, keeps its rows in numbered blocks. A search
// has three steps, each cheaper per row than the next: Plan finds candidates from indexes,
// Select tests them and lists the matches, and Read decodes columns for those alone.
package scan

import (
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/multiscan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// BlockRows is the most rows in a block.
const BlockRows = pack.MaskRows

// Source is an immutable set of rows. It is safe for concurrent use.
type Source interface {
	Summary() *Summary
	// Columns lists the columns that have a value in some row.
	Columns(w *Work) ([]Column, error)
	// Plan appends candidates that hold every row that the filter matches.
	Plan(w *Work, f *Filter, dst []Candidate) ([]Candidate, error)
	// Cached reports whether selecting the candidate is unlikely to wait for the disk.
	Cached(Candidate) bool
	// Select adds the rows of the candidates that match the filter and are not marked.
	Select(w *Work, f *Filter, marks *Marks, run []Candidate, dst *List) error
	// Locate adds a superset of the unmarked rows that have the time, position and id of one of keys' rows.
	// It may add a row more than once.
	Locate(w *Work, keys *Batch, marks *Marks, dst *List) error
	// Load fetches what Read will need for these rows, in as few reads as pays.
	Load(w *Work, columns []Column, rows *List) error
	// Read appends a column's values to dst, whose type is the stored one or wider.
	Read(w *Work, column ColumnID, rows *List, dst *table.Column) error
}

// Summary describes all rows of a source, marked ones too.
type Summary struct {
	Rows        int
	Size        int // as counted by table.Batch.Size
	First, Last int64
	Bounds      geom.Rect
}

// Add widens s to describe the rows of o as well.
func (s *Summary) Add(o *Summary) {
	if s.Rows == 0 {
		*s = *o
	} else if o.Rows > 0 {
		*s = Summary{s.Rows + o.Rows, s.Size + o.Size, min(s.First, o.First), max(s.Last, o.Last), s.Bounds.Union(o.Bounds)}
	}
}

// Filter is a selection, ready to run.
type Filter struct {
	Shape    geom.Shape // prepared; nil for anywhere
	From, To int64
	ID       string
	// Where is tested by the executor, unless the source is a [Decider] that has done so.
	Where Predicate
	// Conditions are set by the executor. A source may leave out rows that fail one.
	Conditions []Condition
}

// All matches every row.
func All() *Filter { return &Filter{From: table.MinTime, To: table.MaxTime + 1} }

// Relate says how rows within these bounds and times lie to the filter's shape and time range.
func (f *Filter) Relate(s *Summary) geom.Relation {
	if s.Rows == 0 || s.Last < f.From || s.First >= f.To || f.From >= f.To {
		return geom.Outside
	}
	relation := geom.Inside
	if f.Shape != nil {
		relation = f.Shape.Relate(s.Bounds)
	}
	if s.First < f.From || s.Last >= f.To {
		return min(relation, geom.Crossing)
	}
	return relation
}

// Candidate is a block or a row that may match.
type Candidate struct {
	Block uint32
	Row   int16 // WholeBlock, or the one row meant
	// Inside says that no position needs testing.
	Inside bool
}

// WholeBlock is the Row of a candidate that stands for all of its block.
const WholeBlock = -1

// Work is the counters and scratch memory of one goroutine of a query.
type Work struct {
	query.Stats
	Lons, Lats [BlockRows]float64
	Index      [BlockRows]uint16
	Rows       []uint32
	Codes      []int64
	Words      [][]string
	Run        []Candidate

	// For fetching pages.
	Missing []int32
	Extents []multiscan.Extent
	Planner multiscan.Planner
	Buffer  []byte
}
