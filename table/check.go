package table

import (
	"encoding/json/jsontext"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
)

// Normalize checks a batch that is to be written and returns it in the form that is stored:
// the four keys first, in the order of [Keys]; NaN and empty ids as nulls; zero in null rows;
// Nulls only where a row is null; and a column without any value Untyped.
// The result shares memory with b, which is not changed.
func (b *Batch) Normalize() (*Batch, error) {
	if err := b.CheckShape(); err != nil {
		return nil, err
	}
	keys := Keys()
	out := &Batch{Columns: make([]Column, len(keys), len(keys)+len(b.Columns))}
	for _, c := range b.Columns {
		k := slices.IndexFunc(keys, func(key Field) bool { return key.Name == Fold(c.Name) })
		isID := k >= 0 && keys[k].Name == ID
		c = c.tidied(isID)
		if err := c.checkValues(isID); err != nil {
			return nil, err
		}
		if k >= 0 {
			out.Columns[k] = c
		} else {
			out.Columns = append(out.Columns, c)
		}
	}
	for k, key := range keys {
		if err := out.Columns[k].asKey(key, b.Len()); err != nil {
			return nil, err
		}
	}
	lons, lats := out.Columns[1].Floats, out.Columns[2].Floats
	for i, lon := range lons {
		if math.Abs(lon) > 180 {
			return nil, RowError(i, Lon, CheckPosition(lon, lats[i]))
		} else if math.Abs(lats[i]) > 90 {
			return nil, RowError(i, Lat, CheckPosition(lon, lats[i]))
		}
	}
	return out, nil
}

// CheckPosition says why a position is not on the globe.
func CheckPosition(lon, lat float64) error {
	switch {
	case math.Abs(lon) <= 180 && math.Abs(lat) <= 90:
		return nil
	case math.Abs(lon) <= 90 && math.Abs(lat) <= 180:
		return fault.Invalid.Errorf("latitude %v is outside -90 to 90; longitude and latitude look swapped", lat)
	case math.Abs(lon) <= 180:
		return fault.Invalid.Errorf("latitude %v is outside -90 to 90", lat)
	}
	return fault.Invalid.Errorf("longitude %v is outside -180 to 180", lon)
}

// CheckShape is the part of Normalize's checks that looks at no value: names, lengths and size.
func (b *Batch) CheckShape() error {
	if err := checkSize(len(b.Columns), b.Size()); err != nil {
		return err
	}
	seen := make(map[string]bool, len(b.Columns))
	for i := range b.Columns {
		c := &b.Columns[i]
		if err := CheckName("column", c.Name); err != nil {
			return err
		}
		stored := len(c.Ints) + len(c.Floats) + len(c.Texts)
		switch {
		case seen[Fold(c.Name)]:
			return fault.Invalid.Errorf("the batch has column %q twice; names match in any letter case, and time, lon, lat and id are the keys'", c.Name)
		case c.Type > JSON:
			return fault.Invalid.Errorf("column %q has the unknown type %d", c.Name, c.Type)
		case stored > 0 && (stored != c.Len() || c.Type == Untyped):
			return fault.Invalid.Errorf("column %q has values in a slice that its type, %s, does not use", c.Name, c.Type)
		case c.Len() != b.Len():
			return fault.Invalid.Errorf("column %q has %d rows, but %q has %d", c.Name, c.Len(), b.Columns[0].Name, b.Len())
		case len(c.Nulls) != 0 && len(c.Nulls) != c.Len():
			return fault.Invalid.Errorf("column %q has %d rows, but %d entries in Nulls", c.Name, c.Len(), len(c.Nulls))
		case c.Type == Untyped && !c.allNull():
			return fault.Invalid.Errorf("column %q has no type, so all of its rows must be null", c.Name)
		}
		seen[Fold(c.Name)] = true
	}
	return nil
}

func checkSize(columns, bytes int) error {
	if columns > MaxColumns {
		return fault.Limit.Errorf("the batch has %d columns; the limit is %d", columns, MaxColumns)
	} else if bytes > MaxBatchBytes {
		return fault.Limit.Errorf("the batch has %d bytes; the limit for one batch is 64 MiB", bytes)
	}
	return nil
}

// tidied returns the column with one spelling of null.
func (c *Column) tidied(emptyIsNull bool) Column {
	out := *c
	if !slices.Contains(c.Nulls, true) {
		out.Nulls = nil
	}
	if slices.ContainsFunc(c.Floats, math.IsNaN) || emptyIsNull && slices.Contains(c.Texts, "") {
		out.Nulls = make([]bool, c.Len())
		for i := range out.Nulls {
			out.Nulls[i] = c.IsNull(i) || c.Type == Float && math.IsNaN(c.Floats[i]) || c.Type == Text && c.Texts[i] == ""
		}
	}
	if out.allNull() {
		return Column{Name: c.Name, Nulls: out.Nulls}
	}
	out.Ints, out.Floats, out.Texts = zeroNulls(c.Ints, out.Nulls), zeroNulls(c.Floats, out.Nulls), zeroNulls(c.Texts, out.Nulls)
	return out
}

// zeroNulls copies values only if a null row holds something.
func zeroNulls[T comparable](values []T, nulls []bool) []T {
	var zero T
	copied := false
	for i, null := range nulls[:min(len(nulls), len(values))] {
		if null && values[i] != zero {
			if !copied {
				values, copied = slices.Clone(values), true
			}
			values[i] = zero
		}
	}
	return values
}

func (c *Column) checkValues(isID bool) error {
	if c.Type == Timestamp || c.Type == Bool {
		low, high, problem := MinTime, MaxTime, "is outside years 1 to 9999 (as microseconds since 1970)"
		if c.Type == Bool {
			low, high, problem = 0, 1, "is not a bool, which is 0 or 1"
		}
		for i, v := range c.Ints {
			if v < low || v > high {
				return RowError(i, c.Name, fault.Invalid.Errorf("%d %s", v, problem))
			}
		}
	}
	for i, text := range c.Texts {
		err := CheckText(text, isID)
		if err == nil && c.Type == JSON && !c.IsNull(i) {
			err = CheckJSON(text)
		}
		if err != nil {
			return RowError(i, c.Name, err)
		}
	}
	return nil
}

// CheckText says why a text cannot be stored, as an id or as any other value.
func CheckText(text string, isID bool) error {
	switch {
	case isID && len(text) > MaxIDBytes:
		return fault.Limit.Errorf("the id has %d bytes; the limit for an id is 1 KiB", len(text))
	case len(text) > MaxValueBytes:
		return fault.Limit.Errorf("the value has %d bytes; the limit for one value is 4 MiB", len(text))
	case !utf8.ValidString(text):
		return fault.Invalid.Errorf("%.40q is not UTF-8 text", text)
	}
	return nil
}

// CheckJSON says why a text is not one JSON value within the nesting limit.
func CheckJSON(text string) error {
	decoder := jsontext.NewDecoder(strings.NewReader(text), jsontext.AllowDuplicateNames(true))
	for first := true; first || decoder.StackDepth() > 0; first = false {
		if _, err := decoder.ReadToken(); err != nil {
			return fault.Invalid.Errorf("%.40q is not JSON: %w", text, err)
		}
		if decoder.StackDepth() > MaxNesting {
			return fault.Limit.Errorf("the JSON is nested too deeply; the limit is %d levels", MaxNesting)
		}
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return fault.Invalid.Errorf("%.40q has more than one JSON value", text)
	}
	return nil
}

// asKey gives a tidied column, or the zero one if the batch lacks it, the name and type of a key.
func (c *Column) asKey(key Field, rows int) error {
	if c.Name == "" {
		if key.Name != ID && rows > 0 {
			return fault.Invalid.Errorf("the batch has no column %q; every row needs time, lon and lat", key.Name)
		}
		c.AppendNulls(rows)
	}
	c.Name = key.Name
	c.Widen(key.Type)
	if c.Type != key.Type {
		return fault.Invalid.Errorf("column %q is %s, but must be %s", key.Name, c.Type, key.Type)
	}
	if row := slices.Index(c.Nulls, true); row >= 0 && key.Name != ID {
		return RowError(row, key.Name, fault.Invalid.Errorf("a row needs a value here, not null or NaN"))
	}
	return nil
}
