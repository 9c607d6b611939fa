package protocol

import (
	"cmp"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/query"
)

// FromQuery returns the message of a query whose answer is to come as batches.
func FromQuery(q *query.Query) (*api.QueryRequest, error) {
	selection, err := FromSelection(q.Selection)
	if err != nil {
		return nil, err
	}
	out := &api.QueryRequest{
		Table: q.Table, Selection: selection, Latest: q.Latest, MaxAge: fromDuration(q.MaxAge),
		By: q.By, Aggregates: q.Aggregates, Outlines: q.Outlines,
		Columns: q.Columns, OrderBy: q.OrderBy, Offset: q.Offset, Limit: q.Limit,
		TimeZone: q.TimeZone, AnyReplica: q.AnyReplica, Batches: true, Stats: q.Stats != nil,
	}
	if n := q.Nearest; n != nil {
		out.Nearest = &api.Nearest{Lon: n.Lon, Lat: n.Lat, K: int64(n.K), Planar: n.Planar}
	}
	if v := q.Visits; v != nil {
		out.Visits = &api.Visits{MinStay: fromDuration(v.MinStay), Gap: fromDuration(v.Gap)}
	}
	if q.Zones != nil {
		encoded, err := q.Zones.AppendBinary(nil)
		out.Zones = &api.Zones{Form: &api.Zones_Encoded{Encoded: encoded}}
		return out, err
	}
	return out, nil
}

func fromDuration(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(d)
}

// ToQuery is the reverse of FromQuery, but leaves Stats to the caller.
func ToQuery(in *api.QueryRequest, shapes *ShapeCache) (q query.Query, err error) {
	if in == nil {
		return q, nil
	} else if err := RefuseUnknown(in); err != nil {
		return q, err
	}
	q = query.Query{
		Table: in.Table, Latest: in.Latest, MaxAge: in.MaxAge.AsDuration(),
		By: in.By, Aggregates: in.Aggregates, Outlines: in.Outlines,
		Columns: in.Columns, OrderBy: in.OrderBy, Offset: in.Offset, Limit: in.Limit, TimeZone: in.TimeZone, AnyReplica: in.AnyReplica,
	}
	if n := in.Nearest; n != nil {
		q.Nearest = &query.Nearest{Lon: n.Lon, Lat: n.Lat, K: int(n.K), Planar: n.Planar}
	}
	if v := in.Visits; v != nil {
		q.Visits = &query.Visits{MinStay: v.MinStay.AsDuration(), Gap: v.Gap.AsDuration()}
	}
	if q.Selection, err = ToSelection(in.Selection, shapes); err == nil && in.Zones != nil {
		q.Zones, err = shapes.zones(in.Zones)
	}
	return q, err
}

// FromWatch returns the message of a watch whose updates are to come as batches.
func FromWatch(w *query.Watch) (*api.WatchRequest, error) {
	q, err := FromQuery(new(w.Query()))
	return &api.WatchRequest{
		Table: w.Table, Selection: q.GetSelection(), Zones: q.GetZones(), MinStay: fromDuration(w.MinStay),
		Rows: w.Rows, Columns: w.Columns, TimeZone: w.TimeZone, Resume: w.Resume, Batches: true,
	}, err
}

// ToWatch is the reverse of FromWatch.
func ToWatch(in *api.WatchRequest, shapes *ShapeCache) (query.Watch, error) {
	q, err := ToQuery(&api.QueryRequest{Selection: in.Selection, Zones: in.Zones}, shapes)
	return query.Watch{
		Table: in.Table, Selection: q.Selection, Zones: q.Zones, MinStay: in.MinStay.AsDuration(),
		Rows: in.Rows, Columns: in.Columns, TimeZone: in.TimeZone, Resume: in.Resume,
	}, cmp.Or(RefuseUnknown(in), err)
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
