package plan

import (
	"math"
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
)

var nearestTies = append([]scan.Column{exec.Distance}, rowTies...)

// nearest is the closest of the table's rows in order, with their distance.
func (p *Plan) nearest(rows *relation) (*relation, error) {
	n := *p.query.Nearest
	switch {
	case !(math.Abs(n.Lon) <= 180 && math.Abs(n.Lat) <= 90):
		return nil, fault.Invalid.Errorf("nearest to %v,%v: longitude comes first and is from -180 to 180, and latitude is from -90 to 90", n.Lon, n.Lat)
	case n.K < 1:
		return nil, fault.Invalid.Errorf("nearest needs a number of rows from 1, and has %d", n.K)
	case n.K > query.MaxNearest:
		return nil, fault.Limit.Errorf("nearest asks for %d rows; the limit is %d", n.K, query.MaxNearest)
	}
	name := "distance_m"
	if n.Planar {
		name = "distance_deg"
	}
	for find(rows.columns, name) >= 0 {
		name = "nearest_" + name
	}
	rows.columns = &scan.Projection{Names: append(slices.Clip(rows.columns.Names), name), Columns: append(slices.Clip(rows.columns.Columns), exec.Distance)}
	rows.feed = func(columns []scan.Column, open func() exec.Sink) error {
		search := &exec.Nearest{
			Center: geom.Point{Lon: n.Lon, Lat: n.Lat}, K: n.K, Planar: n.Planar,
			Parts: p.Parts, Filter: p.Filter, Stats: p.query.Stats, Memory: budget.Account{Pool: p.memory},
		}
		defer search.Close()
		tied, err := search.Find(p.ctx)
		if err != nil {
			return err
		}
		feed := func(columns []scan.Column, open func() exec.Sink) error { return search.Feed(p.ctx, columns, open()) }
		if !tied {
			return feed(columns, open)
		}
		return p.sorted(&relation{ties: nearestTies, feed: feed}, order{}, int64(n.K)).feed(columns, open)
	}
	return rows, nil
}
