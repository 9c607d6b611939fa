// Package plan turns a query into a chain of steps, and runs it on one version of a table.
//
// Each step is a relation: it names its columns, and feeds those that the next step asks for.
// So only the columns that some step needs are ever read. A query that just selects rows has
// no steps, and goes straight to the executor.
package plan

import (
	"context"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Table is what a plan needs to know of one.
type Table struct {
	// Title is how messages name it.
	Title   string
	Zone    string
	Columns scan.Projection
}

// Plan is a query that has been checked and compiled. It runs once.
type Plan struct {
	// Filter is the query's selection. Parts is the rows to apply it to, and must be set before running.
	Filter scan.Filter
	Parts  []exec.Part
	// Visits look beyond the query's time range. Kept is the period that retention leaves, and Ask runs another query on the same table.
	Kept query.TimeRange
	Ask  func(q *query.Query, yield func(*table.Batch) bool) error

	ctx    context.Context
	query  query.Query
	table  *Table
	memory *budget.Pool
	zone   *time.Location
	now    int64

	// result is the last step that decides which rows there are, and ordered the one that
	// delivers them in order. Either is nil where the executor does that itself.
	result, ordered *relation
	output          output

	// source is the first step, and grouper the one that groups the table's own rows. Either may be nil.
	source  *relation
	grouper *grouper
	// area holds the rows that make visits.
	area geom.Shape
	// needed is the columns that the query's groups or its order read.
	needed []scan.Column
	spread Spread
}

// relation is the rows of a step.
type relation struct {
	title   string
	columns *scan.Projection
	// ties is the order of rows that are otherwise equal.
	ties []scan.Column
	// stored says that the rows are the table's own.
	stored bool
	// feed opens a sink for each goroutine that it uses. If its rows have an order, it uses one.
	feed func(columns []scan.Column, open func() exec.Sink) error
}

// clock names the column that keys of time are of by default.
func (r *relation) clock() string {
	if r.columns == &visitColumns {
		return visitColumns.Names[visitEntered]
	}
	return table.Time
}

// Select compiles a selection as of a time.
func Select(t *Table, selection query.Selection, now time.Time) (scan.Filter, error) {
	p := Plan{table: t, query: query.Query{Selection: selection}, now: now.UnixMicro()}
	err := p.compileSelection()
	return p.Filter, err
}

// New compiles a query.
func New(ctx context.Context, t *Table, q *query.Query, memory *budget.Pool) (*Plan, error) {
	return NewAt(ctx, t, q, memory, 0)
}

// NewAt compiles a query as of the [Plan.Now] of another plan.
func NewAt(ctx context.Context, t *Table, q *query.Query, memory *budget.Pool, now int64) (*Plan, error) {
	p := &Plan{ctx: ctx, query: *q, table: t, memory: memory, now: now}
	return p, p.compile()
}

// Another compiles another query on the same table, as of the same time.
func (p *Plan) Another(q *query.Query) (*Plan, error) {
	return NewAt(p.ctx, p.table, q, p.memory, p.Now())
}

func (p *Plan) compile() error {
	q := &p.query
	if err := check(q); err != nil {
		return err
	}
	if err := p.compileSelection(); err != nil {
		return err
	}
	if q.Nearest == nil && q.Visits == nil && !grouped(q) && len(q.OrderBy) == 0 {
		return p.compileOutput(p.table.Title, &p.table.Columns)
	}
	return p.compileSteps(p.scan(&p.Filter, q.Stats))
}

func grouped(q *query.Query) bool { return len(q.By)+len(q.Aggregates) > 0 }

func check(q *query.Query) error {
	invalid := fault.Invalid.Errorf
	switch {
	case q.Limit < 0:
		return invalid("the limit is %d, and cannot be negative", q.Limit)
	case q.Offset < 0:
		return invalid("the offset is %d, and cannot be negative", q.Offset)
	case q.Offset > 0 && len(q.OrderBy) == 0 && q.Nearest == nil && q.Visits == nil && !grouped(q):
		return invalid("an offset needs an order, or pages would overlap; order by time, for one")
	case q.MaxAge < 0 || q.MaxAge > 0 && !q.Latest:
		return invalid("a greatest age must be positive, and goes with latest")
	case q.Zones != nil && q.Zones.Len() == 0:
		return invalid("the list of zones is empty")
	case q.Zones != nil && q.Visits == nil && len(q.By) == 0:
		return errIdleZones
	case max(len(q.By), len(q.Aggregates), len(q.Columns), len(q.OrderBy)) > table.MaxColumns:
		return fault.Limit.Errorf("the query lists more than %d columns, which is the limit", table.MaxColumns)
	case q.Visits != nil && (q.Latest || q.Nearest != nil):
		return invalid("visits are made of whole tracks, so they do not go with latest or nearest")
	}
	return nil
}

var errIdleZones = fault.Invalid.Errorf("zones are for visits, or for grouping by zone; the query does neither")

func (p *Plan) compileSelection() (err error) {
	q, f := &p.query, &p.Filter
	f.ID = q.ID
	if f.From, f.To = q.During.Micros(); f.From > f.To && f.From <= table.MaxTime && f.To >= table.MinTime {
		format := func(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339Nano) }
		return fault.Invalid.Errorf("the time range starts at %s, after its end at %s", format(f.From), format(f.To))
	}
	if err := table.CheckText(f.ID, true); err != nil {
		return err
	}
	if q.Shape != nil {
		if f.Shape, err = geom.Prepare(q.Shape); err != nil {
			return err
		}
	}
	if q.Latest {
		p.limitToPresent()
	}
	name := p.table.Zone
	if q.TimeZone != "" {
		name = q.TimeZone
	}
	if p.zone, err = (table.Schema{Zone: name}).Location(); err != nil || q.Where == "" {
		return err
	}
	scope := p.scope(p.table.Title, &p.table.Columns)
	scope.Advice = whereAdvice
	if f.Where, err = scope.Where(q.Where); err != nil || q.Latest {
		return err
	}
	conditions, _ := f.Where.Conditions()
	for i := range conditions {
		f.Narrow(&conditions[i])
	}
	return nil
}

// limitToPresent gives the time range the ends that latest means.
func (p *Plan) limitToPresent() {
	f := &p.Filter
	if _, hasEnd := p.query.During.Ends(); !hasEnd {
		f.To = p.Now() + 1
	}
	if age := p.query.MaxAge; age > 0 {
		f.From = max(f.From, f.To-age.Microseconds())
	}
}

// Now returns the one time that is now to the whole query, in microseconds.
func (p *Plan) Now() int64 {
	if p.now == 0 {
		p.now = time.Now().UnixMicro()
	}
	return p.now
}

func (p *Plan) scope(title string, columns *scan.Projection) *eval.Scope {
	return &eval.Scope{Table: title, From: columns, Params: p.query.Params, Zone: p.zone, Now: p.Now()}
}

func (p *Plan) compileSteps(rows *relation) (err error) {
	q := &p.query
	switch {
	case q.Nearest != nil:
		rows, err = p.nearest(rows)
	case q.Visits != nil:
		rows, err = p.visits()
	}
	if p.source = rows; err == nil && grouped(q) {
		rows, err = p.groups(rows)
	}
	if err != nil {
		return err
	}
	if p.ordered = rows; !rows.stored || q.Nearest != nil {
		p.result = rows
	}
	if len(q.OrderBy) > 0 || !rows.stored && len(rows.ties) > 0 {
		if p.ordered, err = p.orderBy(rows); err != nil {
			return err
		}
	}
	return p.compileOutput(rows.title, rows.columns)
}

var (
	keyColumns = scan.KeyColumns()
	rowTies    = []scan.Column{keyColumns[scan.Time], keyColumns[scan.ID], keyColumns[scan.Lon], keyColumns[scan.Lat]}
)

// scan is the table's rows that match a filter.
func (p *Plan) scan(filter *scan.Filter, stats *query.Stats) *relation {
	feed := func(columns []scan.Column, open func() exec.Sink) error {
		return exec.Feed(p.ctx, p.Parts, filter, columns, stats, open)
	}
	return &relation{title: p.table.Title, columns: &p.table.Columns, ties: rowTies, stored: true, feed: feed}
}
