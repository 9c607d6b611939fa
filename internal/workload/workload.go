// Package workload defines what the benchmarks load and ask: taxi trips in one city, and ships on all oceans.
package workload

import (
	"context"
	"errors"
	"iter"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Table is the name of the table in every system.
const Table = "trips"

// Day is the usual long window.
const Day = 24 * time.Hour

// Data is a set of rows, and what is asked of them.
type Data struct {
	// Batches gives the rows in time order. The columns are id, time, lon, lat and then Attrs.
	Batches iter.Seq[*table.Batch]
	// Attrs names a small whole number, three floats of which the second is averaged, and a text of few values.
	Attrs   [5]string
	Classes []Class
	// Areas are the polygons that questions name. The first is large, and the others are zones.
	Areas []Area
	// Places are where questions are centred: where the rows are.
	Places []geom.Point
	// Whole is the box of questions about everywhere, and Extent one around most rows.
	Whole, Extent geom.Box
	// Reach is the distance, in metres, that usually holds the nearest rows of an hour.
	Reach float64
}

// Area is a polygon, with its vertices for systems that take it as text.
type Area struct {
	*geom.Polygon
	Parts [][][]geom.Point
	Box   geom.Box
}

func newArea(parts ...[][]geom.Point) (Area, error) {
	a := Area{Parts: parts, Box: geom.Box{West: 180, South: 90, East: -180, North: -90}}
	for _, part := range parts {
		for _, p := range part[0] {
			a.Box = geom.Box{West: min(a.Box.West, p.Lon), South: min(a.Box.South, p.Lat), East: max(a.Box.East, p.Lon), North: max(a.Box.North, p.Lat)}
		}
	}
	var err error
	a.Polygon, err = geom.NewMultiPolygon(parts...)
	return a, err
}

// inventAreas gives the data ragged outlines: a large one that fills a box, and zones around its places.
func (d *Data) inventAreas(large geom.Box, zoneMeters float64) error {
	const zones, zoneVertices, largeVertices = 69, 150, 5000
	r := rand.New(rand.NewPCG(1, 1))
	for i := range 1 + zones {
		box, vertices := Around(d.Places[r.IntN(len(d.Places))], zoneMeters), zoneVertices
		if i == 0 {
			box, vertices = large, largeVertices
		} else if box.East-box.West == 360 {
			continue
		}
		ring, phase := make([]geom.Point, vertices), r.Float64()*2*math.Pi
		for v := range ring {
			angle := 2 * math.Pi * float64(v) / float64(vertices)
			reach := (0.8 + 0.12*math.Sin(3*angle+phase) + 0.05*math.Sin(11*angle) + 0.02*r.Float64()) / 2
			ring[v].Lon = (box.West+box.East)/2 + reach*math.Cos(angle)*(box.East-box.West)
			ring[v].Lat = (box.South+box.North)/2 + reach*math.Sin(angle)*(box.North-box.South)
		}
		area, err := newArea([][]geom.Point{append(ring, ring[0])})
		if err != nil {
			return err
		}
		d.Areas = append(d.Areas, area)
	}
	return nil
}

// Around returns a box that holds a circle. Near 180 or a pole it takes in all longitudes.
func Around(p geom.Point, meters float64) geom.Box {
	angle := meters / geom.EarthRadius * (1 + 1e-9)
	up := angle * 180 / math.Pi
	box := geom.Box{West: -180, South: max(p.Lat-up, -90), East: 180, North: min(p.Lat+up, 90)}
	if math.Abs(p.Lat)+up < 90 {
		if across := math.Asin(math.Sin(angle)/math.Cos(p.Lat*math.Pi/180)) * 180 / math.Pi; math.Abs(p.Lon)+across < 180 {
			box.West, box.East = p.Lon-across, p.Lon+across
		}
	}
	return box
}

// sample returns up to n places of the rows.
func sample(batches iter.Seq[*table.Batch], n int) (places []geom.Point) {
	for batch := range batches {
		for i, lon := range batch.Column(table.Lon).Floats {
			places = append(places, geom.Point{Lon: lon, Lat: batch.Column(table.Lat).Floats[i]})
		}
		if len(places) >= n {
			break
		}
	}
	return places[:min(n, len(places))]
}

// IDs returns those of the first rows, which are nearly all.
func (d *Data) IDs() (ids []string) {
	for batch := range d.Batches {
		ids = slices.Sorted(slices.Values(batch.Column(table.ID).Texts))
		break
	}
	return slices.Compact(ids)
}

// Load writes the rows as an import would: in batches as large as the limit allows.
func (d *Data) Load(ctx context.Context, store query.Store) error {
	large := &table.Batch{}
	for batch := range d.Batches {
		if large.Size()+batch.Size() > table.MaxBatchBytes {
			if err := store.Append(ctx, Table, large); err != nil {
				return err
			}
			large.Reset()
		}
		large.Append(batch)
	}
	return errors.Join(store.Append(ctx, Table, large), store.Compact(ctx, Table))
}
