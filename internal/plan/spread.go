package plan

import (
	"math"
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// Spread is a table whose rows lie at several sites. Each site compiles the same query, and does
// the first step on its own rows. Sinks and takers are called on the caller's goroutine.
type Spread interface {
	// Rows gives a sink what every site makes of a step.
	Rows(step Step, sink exec.Sink) error
	// CountMatches adds up the sites' [Plan.CountMatches].
	CountMatches() (int64, error)
	// Groups gathers the sites' [Plan.PartialGroups].
	Groups(s group.Share, open func() func(piece []byte) error) error
}

// StepKind says which rows a site sends.
type StepKind uint8

// The kinds of step. [Plan.FeedStep] does those from Top on.
const (
	// Result is the rows that match the filter, up to the limit. They go straight to the caller.
	Result StepKind = iota
	// Matches is all rows that match the filter.
	Matches
	// Top is the first rows in the query's order, as far as its last page.
	Top
	// Closest is the nearest rows. Their distance is the first column.
	Closest
	// Tracks is the rows of some ids between two times, and the next row of each.
	Tracks
)

// Step is a request for rows.
type Step struct {
	Kind StepKind
	Read []scan.Column
	// Ties, for Top, is the columns that settle the last ties.
	Ties []scan.Column
	// IDs, for Tracks, has the columns [TrackColumns].
	IDs *table.Batch
}

// SpreadOver makes the plan take its rows from sites, and not from Parts.
func (p *Plan) SpreadOver(sites Spread) {
	switch p.spread = sites; {
	case p.grouper != nil:
		if p.grouper.Gather = sites.Groups; p.query.Visits != nil {
			p.source.feed = p.gatherVisits
		}
	case p.query.Nearest != nil:
		p.source.feed = p.sorted(p.gathered(Step{Kind: Closest}, nearestTies), order{}, int64(p.query.Nearest.K)).feed
	case p.ordered == nil:
		p.ordered = p.gathered(Step{Kind: Result}, nil)
	case p.end() == math.MaxInt64:
		p.source.feed = p.gathered(Step{Kind: Matches}, nil).feed
	default:
		sorted := p.ordered.feed
		p.ordered.feed = func(columns []scan.Column, open func() exec.Sink) error {
			p.source.feed = p.gathered(Step{Kind: Top, Ties: columns}, nil).feed
			return sorted(columns, open)
		}
	}
}

func (p *Plan) gathered(step Step, ties []scan.Column) *relation {
	return &relation{ties: ties, feed: func(columns []scan.Column, open func() exec.Sink) error {
		step.Read = columns
		return p.spread.Rows(step, open())
	}}
}

var errStrayStep = fault.Invalid.Errorf("a server was asked for a step that the query does not have")

// FeedStep does a step on Parts. The sink must be safe for concurrent use.
func (p *Plan) FeedStep(step Step, sink exec.Sink) error {
	open := func() exec.Sink { return sink }
	switch {
	case step.Kind == Tracks:
		return p.feedTracks(step, open)
	case step.Kind == Closest && p.query.Nearest != nil:
		return p.source.feed(step.Read, open)
	case step.Kind == Top && p.ordered != nil && p.result == nil:
		withoutTies := exec.SinkFunc(func(rows *table.Batch, n int) error {
			return sink.Add(&table.Batch{Columns: rows.Columns[len(step.Ties):]}, n)
		})
		return p.ordered.feed(slices.Concat(step.Ties, step.Read), func() exec.Sink { return withoutTies })
	}
	return errStrayStep
}

// PartialGroups is [group.Grouping.Partial] for the step that groups Parts.
func (p *Plan) PartialGroups(s group.Share, send func(piece []byte) error) error {
	if p.grouper == nil {
		return errStrayStep
	}
	return p.grouper.Partial(s, send)
}

// Area returns a shape that holds all rows of the first step, or nil for anywhere.
func (p *Plan) Area() geom.Shape {
	if p.area != nil {
		return p.area
	}
	return p.Filter.Shape
}

// ReturnsMatches reports whether the result is the rows that match, with no step that makes them fewer.
func (p *Plan) ReturnsMatches() bool {
	return p.result == nil && !p.query.Latest && (p.ordered == nil || p.end() == math.MaxInt64)
}

// Needs returns the stored columns that Rows reads, or else Count, with the four keys first.
func (p *Plan) Needs(counting bool) []scan.Column {
	all := p.needed
	if p.Filter.Where != nil {
		all = slices.Concat(all, p.Filter.Where.Columns())
	}
	if !counting && !grouped(&p.query) {
		all = slices.Concat(all, p.output.read.Columns)
	}
	needs := scan.KeyColumns()
	for _, c := range all {
		if c != exec.Distance && !slices.Contains(needs, c) {
			needs = append(needs, c)
		}
	}
	return needs
}
