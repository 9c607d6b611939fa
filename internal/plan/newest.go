package plan

import (
	"math"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/latest"
	"github.com/pyro/pyro/internal/scan"
)

// newestReaches are the metres within which the nearest of the newest rows are sought in turn, before all are gathered.
var newestReaches = [...]float64{200, 800, 3200, 25e3, 400e3}

// OnNewest uses a plan of latest on rows from several shards. Gather adds to a set the newest row of each id
// for which that may match the condition and is in an area, which is nil for anywhere.
func (p *Plan) OnNewest(ids group.Share, read []scan.Column, use func(*Plan) error, gather func(area geom.Shape, newest *latest.Set) error) error {
	try := func(area, sure geom.Shape) (enough bool, err error) {
		newest := latest.NewSet(ids.HasText, read, p.memory)
		defer newest.Close()
		if err := gather(area, newest); err != nil || sure != nil && newest.Rows().Len() < p.query.Nearest.K {
			return false, err
		}
		if p.Parts, err = newest.Parts(); err != nil {
			return false, err
		}
		if within := p.Filter; sure != nil {
			within.Shape = sure
			if n, err := exec.Count(p.ctx, p.Parts, &within, 0, nil); err != nil || n < int64(p.query.Nearest.K) {
				return false, err
			}
		}
		return true, use(p)
	}
	for i := 0; i < len(newestReaches) && p.query.Nearest != nil && p.Filter.Shape == nil && p.Filter.ID == ""; i++ {
		area, sure, err := p.around(newestReaches[i])
		if err != nil {
			return err
		} else if enough, err := try(area, sure); enough || err != nil {
			return err
		}
	}
	_, err := try(p.Filter.Shape, nil)
	return err
}

// around returns two shapes about the point of a nearest query. Any point in the second is nearer than all that are outside the first.
func (p *Plan) around(meters float64) (outer, inner geom.Shape, err error) {
	n := p.query.Nearest
	shape := func(meters float64) geom.Shape {
		return geom.Circle{Center: geom.Point{Lon: n.Lon, Lat: n.Lat}, Meters: meters}
	}
	margin := 1.001 // for rounding
	if n.Planar {
		margin, shape = 1.5, func(meters float64) geom.Shape {
			d := meters / geom.EarthRadius * 180 / math.Pi
			return geom.Box{West: max(n.Lon-d, -180), South: max(n.Lat-d, -90), East: min(n.Lon+d, 180), North: min(n.Lat+d, 90)}
		}
	}
	if outer, err = geom.Prepare(shape(meters * margin)); err == nil {
		inner, err = geom.Prepare(shape(meters))
	}
	return outer, inner, err
}
