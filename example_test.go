package pyro_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

var (
	ctx   = context.Background()
	start = time.Date(2025, 6, 2, 8, 0, 0, 0, time.UTC)
)

// openVans returns a store with three rows in the table "vans", and a function that removes it.
func openVans() (pyro.Store, func()) {
	dir, err := os.MkdirTemp("", "pyro")
	check(err)
	db, err := pyro.Open(dir)
	check(err)
	batch, err := pyro.NewBatch(
		pyro.Row{ID: "van-1", Time: start, Lon: 13.405, Lat: 52.52, Attrs: map[string]any{"speed": 31.5}},
		pyro.Row{ID: "van-1", Time: start.Add(time.Hour), Lon: 13.06, Lat: 52.39, Attrs: map[string]any{"speed": 80}},
		pyro.Row{ID: "van-2", Time: start, Lon: 9.99, Lat: 53.55},
	)
	check(err)
	check(db.Append(ctx, "vans", batch))
	return db, func() {
		check(db.Close())
		check(os.RemoveAll(dir))
	}
}

func Example() {
	dir, err := os.MkdirTemp("", "pyro")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	db, err := pyro.Open(dir)
	check(err)
	defer func() { check(db.Close()) }()

	batch, err := pyro.NewBatch(
		pyro.Row{ID: "van-1", Time: start, Lon: 13.405, Lat: 52.52, Attrs: map[string]any{"speed": 31.5}},
		pyro.Row{ID: "van-2", Time: start, Lon: 9.99, Lat: 53.55},
	)
	check(err)
	check(db.Append(ctx, "vans", batch))

	q := pyro.Query{
		Table:  "vans",
		Shape:  geom.Circle{Center: geom.Point{Lon: 13.4, Lat: 52.52}, Meters: 500},
		During: pyro.Between(start, start.Add(time.Hour)),
	}
	for row, err := range pyro.Records(db.Query(ctx, q)) {
		check(err)
		speed, _ := row.Get[float64]("speed")
		fmt.Println(row.ID(), row.Time().Format(time.Kitchen), speed)
	}
	// Output: van-1 8:00AM 31.5
}

func Example_countInPolygon() {
	db, remove := openVans()
	defer remove()

	// Parse a polygon once and keep it: it builds an index as it is used.
	area, err := geom.ParseWKT("POLYGON((13 52.3, 13.8 52.3, 13.8 52.7, 13 52.7, 13 52.3))")
	check(err)
	count, err := db.Count(ctx, pyro.Query{Table: "vans", Shape: area})
	check(err)
	fmt.Println(count)
	// Output: 2
}

// Whole columns are the fastest way in and out.
func Example_columns() {
	db, remove := openVans()
	defer remove()

	check(db.Append(ctx, "vans", &pyro.Batch{Columns: []table.Column{
		{Name: "time", Type: table.Timestamp, Ints: []int64{start.UnixMicro(), start.UnixMicro()}},
		{Name: "lon", Type: table.Float, Floats: []float64{11.58, 8.68}},
		{Name: "lat", Type: table.Float, Floats: []float64{48.14, 50.11}},
		{Name: "speed", Type: table.Float, Floats: []float64{8.5, 0}, Nulls: []bool{false, true}},
	}}))

	total := 0.0
	for batch, err := range db.Query(ctx, pyro.Query{Table: "vans", Columns: []string{"speed"}}) {
		check(err)
		for _, speed := range batch.Column("speed").Floats {
			total += speed // nulls read as zero
		}
	}
	fmt.Println(total)
	// Output: 120
}

func Example_replaceAndDelete() {
	db, remove := openVans()
	defer remove()

	fixed, err := pyro.NewBatch(pyro.Row{ID: "van-2", Time: start, Lon: 9.99, Lat: 53.55, Attrs: map[string]any{"speed": 12}})
	check(err)
	check(db.Put(ctx, "vans", fixed))
	deleted, err := db.Delete(ctx, "vans", pyro.Selection{ID: "van-1"})
	check(err)
	fmt.Println(deleted, "deleted")

	for row, err := range pyro.Records(db.Query(ctx, pyro.Query{Table: "vans"})) {
		check(err)
		fmt.Println(row.ID(), row.Row().Attrs)
	}
	// Output:
	// 2 deleted
	// van-2 map[speed:12]
}

func ExampleRetryKey() {
	db, remove := openVans()
	defer remove()

	batch, err := pyro.NewBatch(pyro.Row{ID: "van-3", Time: start, Lon: 7.1, Lat: 50.73})
	check(err)
	for range 3 {
		check(db.Append(ctx, "vans", batch, pyro.RetryKey{Writer: "gateway-7", Seq: 1}))
	}
	count, err := db.Count(ctx, pyro.Query{Table: "vans", ID: "van-3"})
	check(err)
	fmt.Println(count)
	// Output: 1
}
