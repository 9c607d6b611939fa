package table

import (
	"encoding/json/jsontext"
	"iter"
	"time"
)

// Record is a view of one row of a batch. It is valid as long as the batch is.
// A key that is null or was not selected reads as its zero value.
type Record struct {
	Batch *Batch
	Index int
}

// Records turns a stream of batches into a stream of rows.
// An error, if there is one, comes last.
func Records(batches iter.Seq2[*Batch, error]) iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		for batch, err := range batches {
			if err != nil {
				yield(Record{}, err)
				return
			}
			for i := range batch.Len() {
				if !yield(Record{batch, i}, nil) {
					return
				}
			}
		}
	}
}

// Collect copies a stream of batches into one that the caller owns.
func Collect(batches iter.Seq2[*Batch, error]) (*Batch, error) {
	all := &Batch{}
	for batch, err := range batches {
		if err != nil {
			return nil, err
		}
		all.Append(batch)
	}
	return all, nil
}

// Get returns a column's value. It reports false if the value is null, the column is absent,
// or T is not its type. An int column also reads as float64.
func (r Record) Get[T int64 | float64 | string | bool | time.Time | jsontext.Value](name string) (value T, ok bool) {
	c := r.Batch.Column(name)
	if c == nil || c.IsNull(r.Index) {
		return value, false
	}
	switch out := any(&value).(type) {
	case *int64:
		if ok = c.Type == Int; ok {
			*out = c.Ints[r.Index]
		}
	case *float64:
		if ok = c.Type == Float; ok {
			*out = c.Floats[r.Index]
		} else if ok = c.Type == Int; ok {
			*out = float64(c.Ints[r.Index])
		}
	case *string:
		if ok = c.Type.InTexts(); ok {
			*out = c.Texts[r.Index]
		}
	case *bool:
		if ok = c.Type == Bool; ok {
			*out = c.Ints[r.Index] != 0
		}
	case *time.Time:
		if ok = c.Type == Timestamp; ok {
			*out = time.UnixMicro(c.Ints[r.Index]).UTC()
		}
	case *jsontext.Value:
		if ok = c.Type == JSON; ok {
			*out = jsontext.Value(c.Texts[r.Index])
		}
	}
	return value, ok
}

// Time returns the row's time, in UTC.
func (r Record) Time() time.Time {
	value, _ := r.Get[time.Time](Time)
	return value
}

// Lon returns the row's longitude.
func (r Record) Lon() float64 {
	value, _ := r.Get[float64](Lon)
	return value
}

// Lat returns the row's latitude.
func (r Record) Lat() float64 {
	value, _ := r.Get[float64](Lat)
	return value
}

// ID returns the row's id.
func (r Record) ID() string {
	value, _ := r.Get[string](ID)
	return value
}

// Row copies the record into a value that outlives the batch. Nulls are left out of Attrs.
func (r Record) Row() Row {
	row := Row{Time: r.Time(), Lon: r.Lon(), Lat: r.Lat(), ID: r.ID(), Attrs: map[string]any{}}
	for i := range r.Batch.Columns {
		c := &r.Batch.Columns[i]
		if key := Fold(c.Name); key != Time && key != Lon && key != Lat && key != ID && !c.IsNull(r.Index) {
			row.Attrs[c.Name] = c.Value(r.Index)
		}
	}
	return row
}
