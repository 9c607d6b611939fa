// Package table holds schemas and column batches, the one form in which rows travel.
//
// Every table has the key columns time, lon, lat and id, and any number of nullable
// attributes. A [Batch] holds rows column by column; build one by hand for speed, or
// from [Row] values with [NewBatch], and read one through its slices or as [Record] values.
package table

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
)

// The names of the key columns.
const (
	Time = "time"
	Lon  = "lon"
	Lat  = "lat"
	ID   = "id"
)

// Limits on what a table can hold.
const (
	MaxIDBytes    = 1 << 10
	MaxNameBytes  = 255
	MaxColumns    = 2000
	MaxValueBytes = 4 << 20
	MaxBatchBytes = 64 << 20 // as counted by Batch.Size
	MaxNesting    = 256

	MinTime int64 = -62135596800_000000 // 0001-01-01T00:00:00Z, in microseconds
	MaxTime int64 = 253402300799_999999 // 9999-12-31T23:59:59.999999Z
)

// Type is the type of a column. Its numbers are stored in files.
type Type uint8

// The column types. A column is Untyped until its first value.
const (
	Untyped Type = iota
	Int
	Float
	Text
	Bool
	Timestamp
	JSON
)

var typeNames = []string{"untyped", "int", "float", "text", "bool", "timestamp", "json"}

func (t Type) String() string {
	if t > JSON {
		return "unknown"
	}
	return typeNames[t]
}

// MarshalText returns the type's name.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads a type's name, in any letter case.
func (t *Type) UnmarshalText(name []byte) error {
	i := slices.Index(typeNames, strings.ToLower(string(name)))
	if i < 0 {
		return fault.Invalid.Errorf("unknown column type %q: use one of %s", name, strings.Join(typeNames[1:], ", "))
	}
	*t = Type(i)
	return nil
}

// InInts reports whether a column of this type keeps its values in [Column.Ints].
func (t Type) InInts() bool { return t == Int || t == Bool || t == Timestamp }

// InTexts reports whether a column of this type keeps its values in [Column.Texts].
func (t Type) InTexts() bool { return t == Text || t == JSON }

// Field names a column and its type.
type Field struct {
	Name string
	Type Type
}

// Keys returns the key columns, in the order that every table has them.
func Keys() []Field {
	return []Field{{Time, Timestamp}, {Lon, Float}, {Lat, Float}, {ID, Text}}
}

// Schema describes a table.
type Schema struct {
	Name string
	// Zone is the IANA time zone in which times without an offset are read. Empty means UTC.
	Zone string
	// Strict makes a write with an unknown column an error, where it would add the column.
	Strict bool
	// Retain is how long after its time a row is kept. Zero means for ever.
	Retain time.Duration
	// Attrs are the columns other than the keys.
	Attrs []Field
}

// Fields returns the key columns and then the attributes.
func (s Schema) Fields() []Field { return append(Keys(), s.Attrs...) }

// Location returns the table's time zone.
func (s Schema) Location() (*time.Location, error) {
	if zone, ok := zones.Load(s.Zone); ok {
		return zone.(*time.Location), nil
	}
	zone, err := time.LoadLocation(s.Zone)
	if err != nil || s.Zone == "Local" || s.Zone != "" && path.Clean(s.Zone) != s.Zone {
		return nil, fault.Invalid.Errorf("unknown time zone %q: use an IANA name such as America/New_York", s.Zone)
	}
	zones.Store(s.Zone, zone)
	return zone, nil
}

// zones holds those that have been loaded, which takes longer than a small query.
var zones sync.Map

// Fold returns the form of a table or column name by which names are compared.
func Fold(name string) string { return strings.ToLower(name) }

// SameName is Fold(a) == Fold(b), without allocating.
func SameName(a, b string) bool {
	for _, r := range a {
		other, size := utf8.DecodeRuneInString(b)
		if size == 0 || unicode.ToLower(r) != unicode.ToLower(other) {
			return false
		}
		b = b[size:]
	}
	return b == ""
}

// CheckName says what is wrong with the name of a table or column, which is what.
func CheckName(what, name string) error {
	switch {
	case len(name) > MaxNameBytes:
		return fault.Limit.Errorf("%s name %.40q… has %d bytes; the limit is %d", what, name, len(name), MaxNameBytes)
	case strings.TrimSpace(name) == "":
		return fault.Invalid.Errorf("a %s needs a name", what)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fault.Invalid.Errorf("%s name %q is not printable UTF-8 text", what, name)
	}
	return nil
}

// ListNames joins names for a message, and cuts a long list short.
func ListNames(names []string) string {
	const most = 30
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
