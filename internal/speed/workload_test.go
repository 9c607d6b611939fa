package speed

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"iter"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

var (
	rowsFlag = flag.Int("rows", 10_000_000, "rows to load")
	seedFlag = flag.Uint64("seed", 1, "seed of the rows and the queries")
	dataFlag = flag.String("data", "../../../shared/data", "folder with real trips in taxi/ and outlines in shapes/")
)

var ctx = context.Background()

// must is for steps whose failure makes a benchmark meaningless.
func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

type workload struct {
	pickups []datasets.Pickup
	zones   []*geom.Polygon
	borough *geom.Polygon
}

var loadWorkload = sync.OnceValue(func() *workload {
	w := &workload{}
	files := append(must(filepath.Glob(*dataFlag+"/taxi/*.csv*")), must(filepath.Glob(*dataFlag+"/taxi/*/*.csv"))...)
	for _, path := range files {
		// A file without coordinates gives only an error.
		for row, err := range table.Records(importer.Read(ctx, path, importer.Options{})) {
			if err == nil && datasets.Usable(geom.Point{Lon: row.Lon(), Lat: row.Lat()}) {
				w.pickups = append(w.pickups, datasets.Pickup{Lon: row.Lon(), Lat: row.Lat(), Time: row.Time()})
			}
		}
	}
	if w.pickups == nil {
		return nil
	}
	w.zones, w.borough = manhattan("nyc_taxi_zones", "borough"), manhattan("nyc_boroughs", "name")[0]
	return w
})

func realWorkload(b *testing.B) *workload {
	if loadWorkload() == nil {
		b.Skipf("no real trips in %s; name a folder with -data", *dataFlag)
	}
	return loadWorkload()
}

func manhattan(file, property string) (shapes []*geom.Polygon) {
	var collection struct {
		Features []struct {
			Properties map[string]any `json:"properties"`
			Geometry   jsontext.Value `json:"geometry"`
		} `json:"features"`
	}
	check(json.Unmarshal(must(os.ReadFile(*dataFlag+"/shapes/"+file+".geojson")), &collection))
	for _, feature := range collection.Features {
		if feature.Properties[property] == "Manhattan" {
			shapes = append(shapes, must(geom.ParseGeoJSON(feature.Geometry)))
		}
	}
	return shapes
}

func (w *workload) rows() iter.Seq[*table.Batch] {
	return datasets.Amplify(*seedFlag, *rowsFlag, w.pickups)
}

// load writes batches as an import would: as large as the limit allows.
func load(store pyro.Store, batches iter.Seq[*table.Batch]) {
	large := &table.Batch{}
	for batch := range batches {
		if large.Size()+batch.Size() > table.MaxBatchBytes {
			check(store.Append(ctx, "trips", large))
			large.Reset()
		}
		large.Append(batch)
	}
	check(store.Append(ctx, "trips", large))
	check(store.Compact(ctx, "trips"))
}

// class is a kind of question.
type class struct {
	name   string
	shape  func(*asker) geom.Shape // nil for one id
	window time.Duration           // 0 for all time
	count  bool
	sketch time.Duration // what a bare prototype of the layout took on like hardware, for scale
}

const day = 24 * time.Hour

var city = geom.Box{West: -74.3, South: 40.5, East: -73.6, North: 41}

var classes = []class{
	{"box100m-1h", box(100), time.Hour, false, 4800},
	{"box100m-1d", box(100), day, false, 24_000},
	{"box100m-all", box(100), 0, false, 400_000},
	{"box1km-1h", box(1000), time.Hour, false, 82_000},
	{"box1km-1d", box(1000), day, false, 630_000},
	{"box1km-all-count", box(1000), 0, true, 1_340_000},
	{"circle500m-1h", func(a *asker) geom.Shape { return geom.Circle{Center: a.place(), Meters: 500} }, time.Hour, false, 70_000},
	{"zone-1h", (*asker).zone, time.Hour, false, 134_000},
	{"borough-1d-count", func(a *asker) geom.Shape { return a.borough }, day, true, 6_000_000},
	{"city-5min", func(*asker) geom.Shape { return city }, 5 * time.Minute, false, 860_000},
	{"track-1d", nil, day, false, 18_000},
}

func box(meters float64) func(*asker) geom.Shape {
	return func(a *asker) geom.Shape {
		p, up := a.place(), meters/2/geom.EarthRadius*180/math.Pi
		across := up / math.Cos(p.Lat*math.Pi/180)
		return geom.Box{West: p.Lon - across, South: p.Lat - up, East: p.Lon + across, North: p.Lat + up}
	}
}

// asker draws questions about a loaded table.
type asker struct {
	*workload
	*rand.Rand
	first, last time.Time
	ids         []string
}

func newAsker(w *workload, store pyro.Store) *asker {
	info := must(store.Table(ctx, "trips"))
	a := &asker{workload: w, Rand: rand.New(rand.NewPCG(*seedFlag, 2)), first: time.UnixMicro(info.First), last: time.UnixMicro(info.Last)}
	a.ids = must(table.Collect(store.Query(ctx, pyro.Query{Table: "trips", Columns: []string{"id"}, Limit: 100_000}))).Columns[0].Texts
	slices.Sort(a.ids)
	a.ids = slices.Compact(a.ids)
	return a
}

var byTime = []string{"time"}

func (a *asker) zone() geom.Shape { return a.zones[a.IntN(len(a.zones))] }

func (a *asker) place() geom.Point { return a.pickups[a.IntN(len(a.pickups))].Point }

func (a *asker) ask(c *class) pyro.Query {
	q := pyro.Query{Table: "trips"}
	if c.shape != nil {
		q.Shape = c.shape(a)
	} else {
		q.ID, q.OrderBy = a.ids[a.IntN(len(a.ids))], byTime
	}
	if c.window > 0 {
		q.During = a.window(c.window)
	}
	return q
}

func (a *asker) window(length time.Duration) query.TimeRange {
	starts := max(1, int64((a.last.Sub(a.first)-length)/time.Second))
	from := a.first.Add(time.Duration(a.Int64N(starts)) * time.Second)
	return pyro.Between(from, from.Add(length))
}
