package table

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"time"

	"github.com/pyro/pyro/fault"
)

// Row is one row to write.
type Row struct {
	Time     time.Time // kept to the microsecond
	Lon, Lat float64
	ID       string // the vehicle, ship or sensor; empty for none
	// Attrs holds the other columns. Numbers, strings, bools and times keep their type;
	// nil is null; a pointer stands for its value; anything else is stored as JSON.
	Attrs map[string]any
}

// NewBatch turns rows into a batch.
func NewBatch(rows ...Row) (*Batch, error) {
	n := len(rows)
	times, lons, lats, ids := make([]int64, n), make([]float64, n), make([]float64, n), make([]string, n)
	batch := &Batch{Columns: []Column{
		{Name: Time, Type: Timestamp, Ints: times},
		{Name: Lon, Type: Float, Floats: lons},
		{Name: Lat, Type: Float, Floats: lats},
		{Name: ID, Type: Text, Texts: ids},
	}}
	attrs := map[string]*Column{}
	for i, row := range rows {
		times[i], lons[i], lats[i], ids[i] = Micros(row.Time), row.Lon, row.Lat, row.ID
		for name, value := range row.Attrs {
			column := attrs[Fold(name)]
			if column == nil {
				// Every row gets every column, so the limits are checked before a column is padded.
				if err := checkSize(len(batch.Columns)+len(attrs)+1, 8*n*(len(batch.Columns)+len(attrs)+1)); err != nil {
					return nil, RowError(i, name, err)
				}
				column = &Column{Name: name}
				attrs[Fold(name)] = column
			}
			if column.Len() > i {
				return nil, RowError(i, name, fault.Invalid.Errorf("the row has this name twice, in different letter case"))
			}
			column.AppendNulls(i - column.Len())
			if err := column.AppendValue(value); err != nil {
				return nil, RowError(i, name, err)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		column := attrs[name]
		column.AppendNulls(n - column.Len())
		batch.Columns = append(batch.Columns, *column)
	}
	return batch, nil
}

// Micros returns t in microseconds since 1970, rounded down. A time outside years 1 to 9999
// gives a value just outside [MinTime] to [MaxTime], never one that has wrapped around.
func Micros(t time.Time) int64 {
	switch seconds := t.Unix(); {
	case seconds < MinTime/1e6:
		return MinTime - 1
	case seconds > MaxTime/1e6:
		return MaxTime + 1
	}
	return t.UnixMicro()
}

// RowError adds the place to an error about one value. Rows count from 0, like a slice.
func RowError(row int, column string, err error) error {
	return fmt.Errorf("row %d, column %q: %w", row, column, err)
}

// AppendValue adds one Go value, typed as [Row.Attrs] describes.
func (c *Column) AppendValue(value any) error {
	var (
		integer [1]int64
		float   [1]float64
		text    [1]string
		one     Column
	)
	v := reflect.Indirect(reflect.ValueOf(value))
	switch kind := v.Kind(); {
	case kind == reflect.Invalid:
		c.AppendNulls(1)
		return nil
	case v.CanInt():
		integer[0], one = v.Int(), Column{Type: Int, Ints: integer[:]}
	case v.CanUint():
		if v.Uint() > math.MaxInt64 {
			return fault.Invalid.Errorf("%d is too large for an int column", v.Uint())
		}
		integer[0], one = int64(v.Uint()), Column{Type: Int, Ints: integer[:]}
	case v.CanFloat():
		float[0], one = v.Float(), Column{Type: Float, Floats: float[:]}
	case kind == reflect.String:
		text[0], one = v.String(), Column{Type: Text, Texts: text[:]}
	case kind == reflect.Bool:
		if one = (Column{Type: Bool, Ints: integer[:]}); v.Bool() {
			integer[0] = 1
		}
	case v.Type() == reflect.TypeFor[time.Time]():
		t, _ := reflect.TypeAssert[time.Time](v)
		integer[0], one = Micros(t), Column{Type: Timestamp, Ints: integer[:]}
	default:
		encoded, err := json.Marshal(value, json.Deterministic(true), jsontext.AllowDuplicateNames(true))
		if err != nil {
			return fault.Invalid.Errorf("cannot be stored as JSON: %w", err)
		}
		text[0], one = string(encoded), Column{Type: JSON, Texts: text[:]}
	}
	if err := c.checkMix(&one); err != nil {
		return err
	}
	c.Append(&one)
	return nil
}

// checkMix says why appending src would change a value or mix types.
func (c *Column) checkMix(src *Column) error {
	if c.Type == Untyped || c.Type == src.Type {
		return nil
	}
	if min(c.Type, src.Type) != Int || max(c.Type, src.Type) != Float {
		return fault.Invalid.Errorf("a %s value does not fit a %s column", src.Type, c.Type)
	}
	for _, v := range slices.Concat(c.Ints, src.Ints) {
		if !FitsFloat(v) {
			return fault.Invalid.Errorf("the column mixes floats with %d, which a float would change", v)
		}
	}
	return nil
}
