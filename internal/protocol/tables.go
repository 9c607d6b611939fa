package protocol

import (
	"math"

	"google.golang.org/protobuf/types/known/durationpb"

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
	return &api.Schema{Name: s.Name, Zone: s.Zone, Strict: s.Strict, Retain: fromDuration(s.Retain), Attrs: Map(s.Attrs, fromField)}
}

// ToSchema is the reverse of FromSchema.
func ToSchema(s *api.Schema) table.Schema {
	return table.Schema{Name: s.GetName(), Zone: s.GetZone(), Strict: s.GetStrict(), Retain: s.GetRetain().AsDuration(), Attrs: Map(s.GetAttrs(), toField)}
}

// FromAlteration returns the request for a change to a table.
func FromAlteration(name string, a query.Alteration) *api.AlterTableRequest {
	out := &api.AlterTableRequest{Table: name, Drop: a.Drop, Rename: a.Rename, Add: Map(a.Add, fromField), Zone: a.Zone, Strict: a.Strict}
	if a.Retain != nil {
		out.Retain = durationpb.New(*a.Retain)
	}
	return out
}

// ToAlteration is the reverse of FromAlteration.
func ToAlteration(a *api.AlterTableRequest) query.Alteration {
	out := query.Alteration{Drop: a.Drop, Rename: a.Rename, Add: Map(a.Add, toField), Zone: a.Zone, Strict: a.Strict}
	if a.Retain != nil {
		out.Retain = new(a.Retain.AsDuration())
	}
	return out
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

// FromDamage returns the message of some damaged rows.
func FromDamage(d query.Damage) *api.DamagedRows {
	return &api.DamagedRows{File: d.File, Digest: d.Digest, Cause: d.Cause, Rows: d.Rows, Bounds: fromRect(d.Bounds), First: timestamp(d.First), Last: timestamp(d.Last)}
}

// ToDamage is the reverse of FromDamage.
func ToDamage(d *api.DamagedRows) query.Damage {
	return query.Damage{
		File: d.GetFile(), Digest: d.GetDigest(), Cause: d.GetCause(), Rows: d.GetRows(),
		Bounds: toRect(d.GetBounds()), First: table.Micros(d.GetFirst().AsTime()), Last: table.Micros(d.GetLast().AsTime()),
	}
}
