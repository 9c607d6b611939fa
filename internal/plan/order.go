package plan

import (
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sorter"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// order is some values to sort by.
type order struct {
	values []*eval.Expr
	keys   []sorter.Key // without their columns
	read   []scan.Column
}

// orderBy is rows in the query's order, as far as its last page.
func (p *Plan) orderBy(rows *relation) (*relation, error) {
	scope := p.scope(rows.title, rows.columns)
	var o order
	for _, text := range p.query.OrderBy {
		value, key, err := p.orderItem(scope, text)
		if err != nil {
			return nil, err
		}
		o.values, o.keys = append(o.values, value), append(o.keys, key)
	}
	if o.read = scope.Used.Columns; rows.stored {
		p.needed = o.read
	}
	return p.sorted(rows, o, p.end()), nil
}

func (p *Plan) orderItem(scope *eval.Scope, text string) (*eval.Expr, sorter.Key, error) {
	// A whole name may hold anything, so the words after it are parsed behind a stand-in.
	for end := len(text); end > 0; end = strings.LastIndexByte(text[:end], ' ') {
		const longestWords = len(" desc nulls first") + 8
		if len(text)-end > longestWords {
			break
		}
		if name := p.selected(scope, strings.TrimSpace(text[:end])); name != "" {
			if parsed, err := sql.ParseOrder("x" + text[end:]); err == nil && parsed.Text == "x" {
				value, _, err := item(scope, name)
				return value, sorter.Key{Descending: parsed.Descending, NullsFirst: parsed.NullsFirst}, err
			}
		}
	}
	parsed, err := sql.ParseOrder(text)
	if err != nil {
		return nil, sorter.Key{}, err
	}
	if literal, ok := parsed.Expr.(*sql.Literal); ok {
		return nil, sorter.Key{}, sql.Errorf(text, literal, "a constant puts nothing in order; name a column")
	}
	value, err := scope.Compile(text, parsed.Expr)
	return value, sorter.Key{Descending: parsed.Descending, NullsFirst: parsed.NullsFirst}, err
}

// selected returns the entry of the query's columns that is given this name, or else the name if a column has it.
func (p *Plan) selected(scope *eval.Scope, name string) string {
	for _, text := range p.query.Columns {
		if find(scope.From, text) < 0 {
			if _, alias, _ := sql.ParseItem(text); alias != "" && table.SameName(alias, name) {
				return text
			}
		}
	}
	if find(scope.From, name) >= 0 {
		return name
	}
	return ""
}

// sorted is the first rows of a relation, by an order and then by its ties.
func (p *Plan) sorted(rows *relation, o order, limit int64) *relation {
	result := *rows
	result.feed = func(columns []scan.Column, open func() exec.Sink) (err error) {
		s := newSorting(o, rows.ties, columns)
		s.sorter = sorter.New(p.ctx, s.keys, limit, p.memory)
		defer func() {
			if closing := s.sorter.Close(); closing != nil {
				err = errors.Join(err, closing)
			}
		}()
		if limit < math.MaxInt64 && s.first == keyColumns[scan.Time] && s.keys[0].Descending {
			p.Parts = slices.Clone(p.Parts)
			slices.Reverse(p.Parts) // newest first, so that the first part rules out the others
		}
		err = rows.feed(s.read, func() exec.Sink {
			if limit < math.MaxInt64 {
				return &topSink{sortSink{sorting: s}}
			}
			return &sortSink{sorting: s}
		})
		if err == nil {
			err = s.deliver(open())
		}
		return err
	}
	return &result
}

// sorting is one run of a sort. The sorter's rows have the columns read, and then the values computed.
type sorting struct {
	read     []scan.Column
	computed []*eval.Expr
	keys     []sorter.Key
	first    scan.Column // the first key, unless it is computed
	wanted   []int
	sorter   *sorter.Sorter
}

func newSorting(o order, ties, columns []scan.Column) *sorting {
	most := len(o.read) + len(ties) + len(columns)
	s := &sorting{read: append(make([]scan.Column, 0, most), o.read...), wanted: make([]int, len(columns))}
	place := func(c scan.Column) int {
		if i := slices.Index(s.read, c); i >= 0 {
			return i
		}
		s.read = append(s.read, c)
		return len(s.read) - 1
	}
	s.keys = append(make([]sorter.Key, 0, len(o.keys)+most), o.keys...)
	for _, c := range ties {
		s.keys = append(s.keys, sorter.Key{Column: place(c)})
	}
	// With every column a key, rows that tie look the same, so pages never overlap.
	for i, c := range columns {
		before := len(s.read)
		if s.wanted[i] = place(c); s.wanted[i] == before || s.wanted[i] < len(o.read) {
			s.keys = append(s.keys, sorter.Key{Column: s.wanted[i]})
		}
	}
	for i, value := range o.values {
		slot, stored := value.Slot()
		if !stored {
			slot, s.computed = len(s.read)+len(s.computed), append(s.computed, value)
		}
		s.keys[i].Column = slot
	}
	if first := s.keys[0].Column; first < len(s.read) {
		s.first = s.read[first]
	}
	return s
}

func (s *sorting) deliver(sink exec.Sink) error {
	out := table.Batch{Columns: make([]table.Column, len(s.wanted))}
	return s.sorter.Each(func(rows *table.Batch) error {
		for i, place := range s.wanted {
			out.Columns[i] = rows.Columns[place]
		}
		return sink.Add(&out, rows.Len())
	})
}

type sortSink struct {
	*sorting
	state eval.State
	wide  table.Batch
}

func (s *sortSink) Add(rows *table.Batch, n int) error {
	if s.computed == nil {
		return s.sorter.Add(rows, n)
	}
	s.state.Reset()
	s.wide.Columns = append(s.wide.Columns[:0], rows.Columns...)
	for _, value := range s.computed {
		values, err := value.Eval(&s.state, rows, n)
		if err != nil {
			return err
		}
		s.wide.Columns = append(s.wide.Columns, *values)
	}
	return s.sorter.Add(&s.wide, n)
}

// topSink tells a scan what a row must beat, so that it can skip blocks by their statistics.
type topSink struct{ sortSink }

func (s *topSink) Bound() *scan.Condition {
	last, key := s.sorter.Last(), s.keys[0]
	if last == nil || last.IsNull(0) || key.NullsFirst || s.first.Type == table.Untyped {
		return nil
	}
	c := &scan.Condition{Column: s.first}
	switch {
	case last.Type == table.Float:
		c.Floats = upTo(key, math.Inf(-1), last.Floats[0], math.Inf(1))
	case last.Type.InInts():
		c.Ints = upTo(key, math.MinInt64, last.Ints[0], math.MaxInt64)
	case key.Descending:
		c.Texts = upTo(key, "", last.Texts[0], scan.AfterAllTexts)
	default:
		c.Texts = upTo(key, "", last.Texts[0]+"\x00", scan.AfterAllTexts)
	}
	return c
}

// upTo returns the values that come no later than one.
func upTo[T any](key sorter.Key, least, last, most T) []scan.Range[T] {
	if key.Descending {
		return []scan.Range[T]{{Low: last, High: most}}
	}
	return []scan.Range[T]{{Low: least, High: last}}
}
