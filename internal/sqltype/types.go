// Package sqltype holds the types that SQL clients see, and their values' text and binary forms in PostgreSQL's protocol.
package sqltype

import (
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/pyro/pyro/table"
)

// Type is a SQL type. Among numbers, and among times, the wider comes later.
type Type uint8

// The types. A literal or parameter is Unknown until its place gives it one.
const (
	Unknown Type = iota
	Small
	Int
	Numeric // held as an int or a float
	Float
	Date    // held as midnight in UTC
	Clock   // held as the time at which a clock in UTC shows it
	Instant // timestamp with time zone
	Interval
	Text
	Bool
	JSON
	Geometry // held as EWKB in hexadecimal
	Geography
	Bytes // held as \x and hexadecimal

	// List marks an array of a type.
	List Type = 0x80
)

var types = [...]struct {
	name          string
	stored        table.Type
	oid, arrayOID uint32
}{
	Unknown:   {"unknown", table.Untyped, pgtype.TextOID, pgtype.TextArrayOID},
	Small:     {"integer", table.Int, pgtype.Int4OID, pgtype.Int4ArrayOID},
	Int:       {"bigint", table.Int, pgtype.Int8OID, pgtype.Int8ArrayOID},
	Numeric:   {"numeric", table.Float, pgtype.NumericOID, pgtype.NumericArrayOID},
	Float:     {"double precision", table.Float, pgtype.Float8OID, pgtype.Float8ArrayOID},
	Date:      {"date", table.Timestamp, pgtype.DateOID, pgtype.DateArrayOID},
	Clock:     {"timestamp without time zone", table.Timestamp, pgtype.TimestampOID, pgtype.TimestampArrayOID},
	Instant:   {"timestamp with time zone", table.Timestamp, pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID},
	Interval:  {"interval", table.Float, pgtype.IntervalOID, pgtype.IntervalArrayOID},
	Text:      {"text", table.Text, pgtype.TextOID, pgtype.TextArrayOID},
	Bool:      {"boolean", table.Bool, pgtype.BoolOID, pgtype.BoolArrayOID},
	JSON:      {"jsonb", table.JSON, pgtype.JSONBOID, pgtype.JSONBArrayOID},
	Geometry:  {"geometry", table.Text, 17000, 17001}, // PostGIS's have no fixed numbers
	Geography: {"geography", table.Text, 17002, 17003},
	Bytes:     {"bytea", table.Text, pgtype.ByteaOID, pgtype.ByteaArrayOID},
}

// Named has the types by the first word of their names.
var Named = map[string]Type{
	"smallint": Small, "int2": Small, "int": Small, "integer": Small, "int4": Small, "bigint": Int, "int8": Int,
	"numeric": Numeric, "decimal": Numeric, "float": Float, "float4": Float, "float8": Float, "double": Float, "real": Float,
	"date": Date, "timestamp": Clock, "timestamptz": Instant, "interval": Interval, "text": Text, "varchar": Text, "name": Text,
	"bool": Bool, "boolean": Bool, "json": JSON, "jsonb": JSON, "geometry": Geometry, "geography": Geography, "bytea": Bytes,
}

// Of returns the type of a table's column.
func Of(t table.Type) Type {
	return [...]Type{table.Int: Int, table.Float: Float, table.Text: Text, table.Bool: Bool, table.Timestamp: Instant, table.JSON: JSON}[t]
}

// OfOID returns the type that a client means. It is Unknown for one that Pyro lacks.
func OfOID(oid uint32) Type {
	for t := Small; t <= Bytes; t++ {
		if types[t].oid == oid {
			return t
		} else if types[t].arrayOID == oid {
			return t | List
		}
	}
	return map[uint32]Type{
		pgtype.Int2OID: Small, pgtype.Float4OID: Float, pgtype.VarcharOID: Text, pgtype.BPCharOID: Text, pgtype.NameOID: Text, pgtype.JSONOID: JSON,
		pgtype.Int2ArrayOID: Small | List, pgtype.Float4ArrayOID: Float | List, pgtype.VarcharArrayOID: Text | List,
	}[oid]
}

// OID returns PostgreSQL's number for the type.
func (t Type) OID() uint32 {
	if t&List != 0 {
		return types[t&^List].arrayOID
	}
	return types[t].oid
}

func (t Type) String() string {
	if t&List != 0 {
		return types[t&^List].name + "[]"
	}
	return types[t].name
}

// Stored returns the type of a column that holds it.
func (t Type) Stored() table.Type { return types[t&^List].stored }

// IsNumber is true from Small to Float.
func (t Type) IsNumber() bool { return Small <= t && t <= Float }

// IsTime is true from Date to Instant.
func (t Type) IsTime() bool { return Date <= t && t <= Instant }

// IsSpatial is true for Geometry and Geography.
func (t Type) IsSpatial() bool { return t == Geometry || t == Geography }

// Column is a column of a result.
type Column struct {
	Name string
	Type Type
}
