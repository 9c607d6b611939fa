// Drivers keeps a fleet's live positions, and finds the five nearest free drivers.
// docs/guides/drivers.md explains it, and moves it to a cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// report is what a driver's phone sends.
type report struct {
	driver   string
	lon, lat float64
	free     bool
	age      time.Duration
}

// feed stands in for the phones: each round's reports arrive before a rider asks.
var feed = [][]report{
	{
		{driver: "car-1", lon: 13.401, lat: 52.521, free: true},
		{driver: "car-2", lon: 13.405, lat: 52.518, free: true},
		{driver: "car-3", lon: 13.392, lat: 52.523, free: true},
		{driver: "car-4", lon: 13.412, lat: 52.525, free: true},
		{driver: "car-5", lon: 13.383, lat: 52.514, free: true},
		{driver: "car-6", lon: 13.441, lat: 52.502, free: true},
		{driver: "car-7", lon: 13.400, lat: 52.520, free: false},
		{driver: "car-8", lon: 13.400, lat: 52.520, free: true, age: 10 * time.Minute},
	},
	{
		{driver: "car-1", lon: 13.400, lat: 52.520, free: false},
		{driver: "car-6", lon: 13.403, lat: 52.519, free: true},
	},
}

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	db, err := pyro.Open("fleet-data")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	schema := table.Schema{Name: "drivers", Retain: 24 * time.Hour, Attrs: []table.Field{{Name: "free", Type: table.Bool}}}
	if err := db.CreateTable(ctx, schema); err != nil && !errors.Is(err, fault.Exists) {
		return err
	}

	positions := client.NewWriter(db, "drivers")
	for round, reports := range feed {
		if err := record(ctx, positions, reports); err != nil {
			return err
		}
		fmt.Printf("Round %d\n", round+1)
		if err := printNearest(ctx, db, 13.4, 52.52); err != nil {
			return err
		}
	}
	return nil
}

// record returns once the reports are durable, and queries see them.
func record(ctx context.Context, positions *client.Writer, reports []report) error {
	for _, r := range reports {
		row := pyro.Row{ID: r.driver, Time: time.Now().Add(-r.age), Lon: r.lon, Lat: r.lat, Attrs: map[string]any{"free": r.free}}
		if err := positions.Add(ctx, row); err != nil {
			return err
		}
	}
	return positions.Flush(ctx)
}

// printNearest prints the five free drivers who are closest to a rider.
func printNearest(ctx context.Context, db pyro.Store, lon, lat float64) error {
	q := pyro.Query{
		Table:   "drivers",
		Latest:  true,            // each driver's newest report,
		MaxAge:  2 * time.Minute, // unless the phone has gone silent,
		Where:   "free",          // and only if that report says free
		Nearest: &query.Nearest{Lon: lon, Lat: lat, K: 5},
	}
	for row, err := range pyro.Records(db.Query(ctx, q)) {
		if err != nil {
			return err
		}
		meters, _ := row.Get[float64]("distance_m")
		fmt.Printf("%s %4.0f m\n", row.ID(), meters)
	}
	return nil
}
