package coord

import (
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// fit gives a normalized batch the table's column numbers and types. It returns d, or a
// changed copy if the batch adds a column, types one or widens one.
func (d *definition) fit(rows *table.Batch) (*definition, *scan.Batch, error) {
	next, fitted := d, &scan.Batch{IDs: make([]scan.ColumnID, 0, len(rows.Columns))}
	fitted.Columns = make([]table.Column, 0, len(rows.Columns))
	edit := func() *definition {
		if next == d {
			next = d.clone()
		}
		return next
	}
	for _, values := range rows.Columns {
		i, known := next.byName[table.Fold(values.Name)]
		if !known {
			if d.Strict {
				return nil, nil, fault.Invalid.Errorf("table %q is strict, and has no column %q; add it first", d.Name, values.Name)
			}
			if err := edit().add(table.Field{Name: values.Name}); err != nil {
				return nil, nil, err
			}
			i = len(next.Columns) - 1
		}
		if values.Type == table.Untyped {
			continue
		}
		c, err := next.Columns[i].fit(&values)
		if err != nil {
			return nil, nil, err
		}
		if c != next.Columns[i] {
			edit().Columns[i] = c
		}
		fitted.Columns, fitted.IDs = append(fitted.Columns, values), append(fitted.IDs, c.ID)
	}
	if err := d.refuseExpired(fitted); err != nil {
		return nil, nil, err
	}
	if next != d {
		next.index()
	}
	return next, fitted, nil
}

// fit returns the column as it must be to take the values, and converts them to its type.
func (c column) fit(values *table.Column) (column, error) {
	if c.Type == table.Untyped {
		c.Type = values.Type
	}
	misfit := func(row int, format string, args ...any) (column, error) {
		return c, table.RowError(row, values.Name, fault.Invalid.Errorf(format, args...))
	}
	large := -1
	if values.Type == table.Int {
		large = slices.IndexFunc(values.Ints, func(v int64) bool { return !table.FitsFloat(v) })
	}
	switch {
	case c.Type == values.Type:
		c.Large = c.Large || large >= 0
	case c.Type == table.Float && values.Type == table.Int:
		if large >= 0 {
			return misfit(large, "the column is float, which would change %d", values.Ints[large])
		}
		values.Widen(table.Float)
	case c.Type == table.Int && values.Type == table.Float && !c.Large:
		c.Type = table.Float
	case c.Type == table.Int && values.Type == table.Float:
		ints := make([]int64, len(values.Floats))
		for row, v := range values.Floats {
			if ints[row] = int64(v); v >= 1<<63 || float64(ints[row]) != v {
				return misfit(row, "%v is no int, and the column cannot become float, which would change its large ints", v)
			}
		}
		values.Type, values.Ints, values.Floats = table.Int, ints, nil
	default:
		row := max(0, slices.Index(values.Nulls, false))
		return misfit(row, "a %s value does not fit a column of type %s", values.Type, c.Type)
	}
	return c, nil
}
