package pyro_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
)

func Example_filter() {
	db, remove := openVans()
	defer remove()

	q := pyro.Query{
		Table:   "vans",
		Where:   "speed > $1 and id in ($2)",
		Params:  []any{30, []string{"van-1", "van-3"}},
		Columns: []string{"id", "speed / 3.6 as meters_per_second"},
		OrderBy: []string{"speed desc"},
	}
	for row, err := range pyro.Records(db.Query(ctx, q)) {
		check(err)
		speed, _ := row.Get[float64]("meters_per_second")
		fmt.Printf("%s %.2f\n", row.ID(), speed)
	}
	// Output:
	// van-1 22.22
	// van-1 8.75
}

func Example_groupByZone() {
	db, remove := openVans()
	defer remove()

	zones, err := geom.NewZones([]geom.Zone{
		{Name: "Berlin", Shape: geom.Box{West: 13, South: 52.3, East: 13.8, North: 52.7}},
		{Name: "Hamburg", Shape: geom.Circle{Center: geom.Point{Lon: 10, Lat: 53.55}, Meters: 15_000}},
	})
	check(err)
	q := pyro.Query{Table: "vans", Zones: zones, By: []string{"zone"}, Aggregates: []string{"count", "avg(speed) as mean"}}
	for row, err := range pyro.Records(db.Query(ctx, q)) {
		check(err)
		fmt.Println(row.Row().Attrs)
	}
	// Output:
	// map[count:2 mean:55.75 zone:Berlin]
	// map[count:1 zone:Hamburg]
}

func Example_nearestNow() {
	db, remove := openVans()
	defer remove()

	q := pyro.Query{Table: "vans", Latest: true, Nearest: &query.Nearest{Lon: 13.405, Lat: 52.52, K: 5}}
	for row, err := range pyro.Records(db.Query(ctx, q)) {
		check(err)
		meters, _ := row.Get[float64]("distance_m")
		fmt.Printf("%s is %.0f km away\n", row.ID(), meters/1000)
	}
	// Output:
	// van-1 is 27 km away
	// van-2 is 255 km away
}

func Example_visits() {
	db, remove := openVans()
	defer remove()

	depot := geom.Circle{Center: geom.Point{Lon: 13.405, Lat: 52.52}, Meters: 200}
	for row, err := range pyro.Records(db.Query(ctx, pyro.Query{Table: "vans", Shape: depot, Visits: &query.Visits{}})) {
		check(err)
		entered, _ := row.Get[time.Time]("entered")
		seconds, hasLeft := row.Get[float64]("duration")
		fmt.Println(row.ID(), entered.Format(time.Kitchen), seconds, hasLeft)
	}
	// Output: van-1 8:00AM 3600 true
}

func Example_slices() {
	db, remove := openVans()
	defer remove()

	parts, err := query.Slices(ctx, db, pyro.Query{Table: "vans"}, 2)
	check(err)
	var workers sync.WaitGroup
	var rows atomic.Int64
	for _, part := range parts {
		workers.Go(func() {
			for batch, err := range db.Query(ctx, part) {
				check(err)
				rows.Add(int64(batch.Len()))
			}
		})
	}
	workers.Wait()
	fmt.Println(len(parts), "workers read", rows.Load(), "rows")
	// Output: 2 workers read 3 rows
}
