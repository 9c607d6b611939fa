package protocol

import (
	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
)

// FromSelection returns a selection's message.
func FromSelection(s query.Selection) (*api.Selection, error) {
	out := &api.Selection{Id: s.ID}
	from, to := s.During.Micros()
	hasFrom, hasTo := s.During.Ends()
	if hasFrom {
		out.From = timestamp(from)
	}
	if hasTo {
		out.To = timestamp(to)
	}
	switch shape := s.Shape.(type) {
	case nil:
	case geom.Box:
		out.Shape = &api.Selection_Box{Box: fromRect(geom.Rect(shape))}
	case geom.Circle:
		out.Shape = &api.Selection_Circle{Circle: &api.Circle{Lon: shape.Center.Lon, Lat: shape.Center.Lat, Meters: shape.Meters}}
	default:
		checked, err := geom.Prepare(shape)
		if err != nil {
			return nil, err
		}
		encoded, err := checked.AppendBinary(nil)
		out.Shape = &api.Selection_EncodedShape{EncodedShape: encoded}
		return out, err
	}
	return out, nil
}

// ToSelection is the reverse of FromSelection. Polygons are decoded through shapes.
func ToSelection(in *api.Selection, shapes *ShapeCache) (s query.Selection, err error) {
	s.ID = in.GetId()
	if in.GetFrom() != nil {
		s.During = query.Since(in.From.AsTime())
	}
	if in.GetTo() != nil {
		s.During = s.During.Before(in.To.AsTime())
	}
	switch shape := in.GetShape().(type) {
	case *api.Selection_Box:
		s.Shape = geom.Box(toRect(shape.Box))
	case *api.Selection_Circle:
		s.Shape = geom.Circle{Center: geom.Point{Lon: shape.Circle.GetLon(), Lat: shape.Circle.GetLat()}, Meters: shape.Circle.GetMeters()}
	case *api.Selection_Polygon:
		s.Shape, err = shapes.get([]byte(shape.Polygon), true)
	case *api.Selection_EncodedShape:
		s.Shape, err = shapes.get(shape.EncodedShape, false)
	}
	return s, err
}

func fromRect(r geom.Rect) *api.Box {
	return &api.Box{West: r.West, South: r.South, East: r.East, North: r.North}
}

func toRect(b *api.Box) geom.Rect {
	return geom.Rect{West: b.GetWest(), South: b.GetSouth(), East: b.GetEast(), North: b.GetNorth()}
}

// FromQuery returns the message of a query whose answer is to come as batches.
func FromQuery(q *query.Query) (*api.QueryRequest, error) {
	selection, err := FromSelection(q.Selection)
	return &api.QueryRequest{Table: q.Table, Selection: selection, Columns: q.Columns, Limit: q.Limit, Batches: true, Stats: q.Stats != nil}, err
}

// ToQuery is the reverse of FromQuery, but leaves Stats to the caller.
func ToQuery(in *api.QueryRequest, shapes *ShapeCache) (query.Query, error) {
	selection, err := ToSelection(in.GetSelection(), shapes)
	return query.Query{Table: in.GetTable(), Selection: selection, Columns: in.GetColumns(), Limit: in.GetLimit()}, err
}

// FromStats returns the message of a query's statistics.
func FromStats(s *query.Stats) *api.Stats {
	return &api.Stats{
		Segments: s.Segments, KeyRanges: s.KeyRanges, Tiles: s.Tiles, Blocks: s.Blocks, Pages: s.Pages,
		Reads: s.Reads, Bytes: s.Bytes, RowsTested: s.RowsTested, RowsReturned: s.RowsReturned,
	}
}

// ToStats is the reverse of FromStats.
func ToStats(s *api.Stats) query.Stats {
	return query.Stats{
		Segments: s.GetSegments(), KeyRanges: s.GetKeyRanges(), Tiles: s.GetTiles(), Blocks: s.GetBlocks(), Pages: s.GetPages(),
		Reads: s.GetReads(), Bytes: s.GetBytes(), RowsTested: s.GetRowsTested(), RowsReturned: s.GetRowsReturned(),
	}
}

// FromKey returns a retry key's message.
func FromKey(key query.RetryKey) *api.RetryKey {
	return &api.RetryKey{Writer: key.Writer, Seq: key.Seq, Lasting: key.Lasting, Owner: key.Owner, After: key.After}
}

// ToKey is the reverse of FromKey.
func ToKey(key *api.RetryKey) query.RetryKey {
	return query.RetryKey{Writer: key.GetWriter(), Seq: key.GetSeq(), Lasting: key.GetLasting(), Owner: key.GetOwner(), After: key.GetAfter()}
}
