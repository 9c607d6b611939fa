package protocol

import (
	"math"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Map converts each item of a list.
func Map[From, To any](items []From, convert func(From) To) (converted []To) {
	for _, item := range items {
		converted = append(converted, convert(item))
	}
	return converted
}

func fromField(f table.Field) *api.Field { return &api.Field{Name: f.Name, Type: api.Type(f.Type)} }

// toField keeps an unknown type unknown, where narrowing could make it a real one.
func toField(f *api.Field) table.Field {
	return table.Field{Name: f.GetName(), Type: table.Type(min(uint32(f.GetType()), math.MaxUint8))}
}

// FromSchema returns a schema's message.
func FromSchema(s table.Schema) *api.Schema {
	return &api.Schema{Name: s.Name, Zone: s.Zone, Strict: s.Strict, Attrs: Map(s.Attrs, fromField)}
}

// ToSchema is the reverse of FromSchema.
func ToSchema(s *api.Schema) table.Schema {
	return table.Schema{Name: s.GetName(), Zone: s.GetZone(), Strict: s.GetStrict(), Attrs: Map(s.GetAttrs(), toField)}
}

// FromAlteration returns the request for a change to a table.
func FromAlteration(name string, a query.Alteration) *api.AlterTableRequest {
	return &api.AlterTableRequest{Table: name, Drop: a.Drop, Rename: a.Rename, Add: Map(a.Add, fromField), Zone: a.Zone, Strict: a.Strict}
}

// ToAlteration is the reverse of FromAlteration.
func ToAlteration(a *api.AlterTableRequest) query.Alteration {
	return query.Alteration{Drop: a.Drop, Rename: a.Rename, Add: Map(a.Add, toField), Zone: a.Zone, Strict: a.Strict}
}

// FromInfo returns the message that describes a table.
func FromInfo(t query.TableInfo) *api.TableInfo {
	return &api.TableInfo{
		Schema: FromSchema(t.Schema), Rows: t.Rows, Segments: int64(t.Segments), Bytes: t.Bytes,
		Bounds: fromRect(t.Bounds), First: timestamp(t.First), Last: timestamp(t.Last),
	}
}

// ToInfo is the reverse of FromInfo.
func ToInfo(t *api.TableInfo) query.TableInfo {
	return query.TableInfo{
		Schema: ToSchema(t.GetSchema()), Rows: t.GetRows(), Segments: int(t.GetSegments()), Bytes: t.GetBytes(),
		Bounds: toRect(t.GetBounds()), First: table.Micros(t.GetFirst().AsTime()), Last: table.Micros(t.GetLast().AsTime()),
	}
}
