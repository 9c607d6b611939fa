package storetest

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// result returns the names of a query's columns, and its rows.
func result(ctx context.Context, store query.Store, q query.Query) (names []string, rows [][]any, err error) {
	batch, err := table.Collect(store.Query(ctx, q))
	if err != nil {
		return nil, nil, err
	}
	rows = make([][]any, batch.Len())
	for _, c := range batch.Columns {
		names = append(names, c.Name)
		for i := range rows {
			rows[i] = append(rows[i], c.Value(i))
		}
	}
	return names, rows, nil
}

// check says how the store's answer differs from the model's.
func (q *question) check(ctx context.Context, store query.Store, records []record) error {
	want := q.answer(records)
	size := len(want)
	if q.Limit > 0 {
		size = min(size, int(q.Limit))
	}
	names, got, err := result(ctx, store, q.Query)
	switch {
	case err != nil:
		return err
	case !slices.Equal(names, q.names):
		return fmt.Errorf("the columns are %q, want %q", names, q.names)
	case q.ordered():
		err = checkOrder(got, want)
	default:
		err = checkAmong(got, want)
	}
	count, countErr := store.Count(ctx, q.Query)
	if len(got) != size || count != int64(size) {
		err = errors.Join(fmt.Errorf("got %d rows and a count of %d, want %d", len(got), count, size), err)
	}
	return errors.Join(err, countErr)
}

func checkOrder(got, want [][]any) error {
	for i := range min(len(got), len(want)) {
		if !slices.EqualFunc(got[i], want[i], fits) {
			return fmt.Errorf("row %d differs\n got %.400s\nwant %.400s", i, spell(got[i]...), spell(want[i]...))
		}
	}
	return nil
}

func checkAmong(got, want [][]any) error {
	unused := map[string]int{}
	for _, row := range want {
		unused[spell(row...)]++
	}
	for _, row := range got {
		line := spell(row...)
		if unused[line]--; unused[line] < 0 {
			return fmt.Errorf("this row is one too many: %.400s", line)
		}
	}
	return nil
}

func fits(got, want any) bool {
	switch want := want.(type) {
	case rough:
		value, ok := got.(float64)
		return ok && math.Abs(value-want.value) <= 1e-11*want.scale
	case outline:
		text, ok := got.(jsontext.Value)
		if !ok || want.inside == nil {
			return text.IsValid()
		}
		polygon, err := geom.ParseGeoJSON(text)
		return err == nil && polygon.Contains(*want.inside)
	}
	return spell(got) == spell(want)
}

// checkSlices says how the parts of a plain question fail to add up to its answer.
func (q *question) checkSlices(ctx context.Context, store query.Store, records []record, n int) error {
	parts, err := query.Slices(ctx, store, q.Query, n)
	if err != nil {
		return err
	}
	var got [][]any
	for _, part := range parts {
		_, rows, err := result(ctx, store, part)
		if err != nil {
			return err
		}
		got = append(got, rows...)
	}
	want := q.answer(records)
	if len(got) != len(want) || len(parts) > n {
		return fmt.Errorf("%d slices of at most %d have %d rows, want %d", len(parts), n, len(got), len(want))
	}
	return checkAmong(got, want)
}

// String lists the parts of the query that are set.
func (q *question) String() string {
	var text strings.Builder
	add := func(set bool, format string, values ...any) {
		if set {
			fmt.Fprintf(&text, "\n  %.700s", fmt.Sprintf(format, values...))
		}
	}
	add(q.Shape != nil, "shape %T %.60s", q.Shape, fmt.Sprint(q.Shape))
	add(q.During != query.TimeRange{} || q.ID != "", "during %v, id %q", q.During, q.ID)
	add(q.Where != "", "where %s", q.Where)
	add(q.Params != nil, "params %v", q.Params)
	add(q.Latest, "latest, of age %v", q.MaxAge)
	add(q.Nearest != nil, "nearest %+v", q.Nearest)
	add(q.Visits != nil, "visits %+v", q.Visits)
	add(q.zones != nil, "%d zones", len(q.zones))
	add(q.grouped(), "by %q, aggregates %q, outlines %v", q.By, q.Aggregates, q.Outlines)
	add(q.Columns != nil, "columns %q", q.Columns)
	add(q.OrderBy != nil, "order by %q", q.OrderBy)
	add(q.Offset > 0 || q.Limit > 0, "offset %d, limit %d", q.Offset, q.Limit)
	add(q.TimeZone != "", "in %s", q.TimeZone)
	return text.String()
}
