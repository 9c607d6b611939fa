package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const (
	vehicles, nearestVehicles = 100_000, 5
	fleetKey                  = "fleet"
	boxMeters                 = 1000
)

type vehicle struct {
	id string
	geom.Point
}

// tracker is a store of live positions.
type tracker interface {
	move(ctx context.Context, to []vehicle) error
	inBox(ctx context.Context, center geom.Point) ([]vehicle, error)
	nearest(ctx context.Context, center geom.Point) ([]vehicle, error)
}

type pyroTracker struct{ pyro.Store }

func (t pyroTracker) move(ctx context.Context, to []vehicle) error {
	c := []table.Column{{Name: table.Time, Type: table.Timestamp}, {Name: table.Lon, Type: table.Float}, {Name: table.Lat, Type: table.Float}, {Name: table.ID, Type: table.Text}}
	for _, v := range to {
		c[0].Ints, c[1].Floats, c[2].Floats, c[3].Texts = append(c[0].Ints, time.Now().UnixMicro()), append(c[1].Floats, v.Lon), append(c[2].Floats, v.Lat), append(c[3].Texts, v.id)
	}
	return t.Append(ctx, fleetKey, &table.Batch{Columns: c})
}

var vehicleColumns = []string{table.ID, table.Lon, table.Lat}

func (t pyroTracker) find(ctx context.Context, q pyro.Query) (found []vehicle, _ error) {
	q.Table, q.Latest, q.Columns = fleetKey, true, vehicleColumns
	for batch, err := range t.Query(ctx, q) {
		if err != nil {
			return nil, err
		}
		for i, id := range batch.Columns[0].Texts {
			found = append(found, vehicle{id, geom.Point{Lon: batch.Columns[1].Floats[i], Lat: batch.Columns[2].Floats[i]}})
		}
	}
	return found, nil
}

func (t pyroTracker) inBox(ctx context.Context, center geom.Point) ([]vehicle, error) {
	return t.find(ctx, pyro.Query{Shape: workload.Around(center, boxMeters/2)})
}

func (t pyroTracker) nearest(ctx context.Context, center geom.Point) ([]vehicle, error) {
	return t.find(ctx, pyro.Query{Nearest: &query.Nearest{Lon: center.Lon, Lat: center.Lat, K: nearestVehicles}})
}

type redisTracker struct{ *systems.Redis }

func (t redisTracker) move(ctx context.Context, to []vehicle) error {
	places := make([]*redis.GeoLocation, len(to))
	for i, v := range to {
		places[i] = &redis.GeoLocation{Name: v.id, Longitude: v.Lon, Latitude: v.Lat}
	}
	return t.GeoAdd(ctx, fleetKey, places...).Err()
}

func (t redisTracker) find(ctx context.Context, center geom.Point, q redis.GeoSearchQuery) (found []vehicle, _ error) {
	q.Longitude, q.Latitude = center.Lon, center.Lat
	places, err := t.GeoSearchLocation(ctx, fleetKey, &redis.GeoSearchLocationQuery{GeoSearchQuery: q, WithCoord: true}).Result()
	for _, p := range places {
		found = append(found, vehicle{p.Name, geom.Point{Lon: p.Longitude, Lat: p.Latitude}})
	}
	return found, err
}

func (t redisTracker) inBox(ctx context.Context, center geom.Point) ([]vehicle, error) {
	return t.find(ctx, center, redis.GeoSearchQuery{BoxWidth: boxMeters, BoxHeight: boxMeters, BoxUnit: "m"})
}

// nearest starts with a circle that usually holds enough, since Redis looks at all that a circle holds.
func (t redisTracker) nearest(ctx context.Context, center geom.Point) (found []vehicle, err error) {
	for meters := 200.0; len(found) < nearestVehicles && err == nil; meters *= 4 {
		found, err = t.find(ctx, center, redis.GeoSearchQuery{Radius: meters, RadiusUnit: "m", Sort: "ASC", Count: nearestVehicles})
	}
	return found, err
}

func anywhere(r *rand.Rand) geom.Point {
	between := func(low, high float64) float64 { return math.Round((low+r.Float64()*(high-low))*1e6) / 1e6 }
	return geom.Point{Lon: between(-74.15, -73.8), Lat: between(40.6, 40.87)}
}

func someVehicles(r *rand.Rand, first int64, n int) []vehicle {
	list := make([]vehicle, n)
	for i := range list {
		list[i] = vehicle{"van-" + strconv.FormatInt((first+int64(i))%vehicles, 10), anywhere(r)}
	}
	return list
}

// fleet measures the throughput of many clients on live positions.
func fleet(ctx context.Context, o *options) (err error) {
	pyroDir, pyroErr := os.MkdirTemp(o.Dir, "fleet")
	redisDir, redisErr := os.MkdirTemp(o.Dir, "redis")
	if err := errors.Join(pyroErr, redisErr, o.buildCommand(ctx)); err != nil {
		return err
	}
	theirs, err := systems.StartRedis(ctx, redisDir, clients)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, theirs.Close()) }()
	ours, err := systems.StartServer(ctx, systems.Setup{Dir: pyroDir, Command: o.Command, Memory: o.Memory})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, ours.Close()) }()
	trackers := []tracker{pyroTracker{ours.Store}, redisTracker{theirs}, redisTracker{theirs}}
	if err := checkTrackers(ctx, trackers[0], trackers[1], rand.New(rand.NewPCG(o.Seed, 5))); err != nil {
		return err
	}
	r := &report{
		title: "live fleet", unit: fmt.Sprintf("a second, from %d clients", clients), charted: len(trackers),
		columns: []string{"Work", "pyro", "redis, always", "redis, everysec"},
		note:    "Pyro syncs each write before it answers, and keeps every position. Redis keeps the last, and syncs its log always, or once a second.",
	}
	for _, w := range fleetWork {
		log.Print(w.name)
		rates := make([][]float64, len(trackers))
		for turn := range 3 * len(trackers) {
			i := turn % len(trackers)
			if err := theirs.ConfigSet(ctx, "appendfsync", [...]string{"always", "always", "everysec"}[i]).Err(); err != nil {
				return err
			}
			rate, err := throughput(o.Time/3, func(_ int, n int64) error {
				return w.do(ctx, trackers[i], rand.New(rand.NewPCG(o.Seed+uint64(turn), uint64(n))), n)
			})
			if rates[i] = append(rates[i], rate*w.each); err != nil {
				return err
			}
		}
		row := []any{w.name}
		for _, rates := range rates {
			row = append(row, median(rates))
		}
		r.rows = append(r.rows, row)
	}
	return o.show(r)
}

func errorOf[T any](_ T, err error) error { return err }

var fleetWork = []struct {
	name string
	each float64
	do   func(ctx context.Context, t tracker, r *rand.Rand, n int64) error
}{
	{"updates, one at a time", 1, func(ctx context.Context, t tracker, r *rand.Rand, n int64) error {
		return t.move(ctx, someVehicles(r, n, 1))
	}},
	{"updates, 100 at a time", 100, func(ctx context.Context, t tracker, r *rand.Rand, n int64) error {
		return t.move(ctx, someVehicles(r, 100*n, 100))
	}},
	{"all in a 1 km box", 1, func(ctx context.Context, t tracker, r *rand.Rand, _ int64) error {
		return errorOf(t.inBox(ctx, anywhere(r)))
	}},
	{"the 5 nearest", 1, func(ctx context.Context, t tracker, r *rand.Rand, _ int64) error {
		return errorOf(t.nearest(ctx, anywhere(r)))
	}},
	{"8 updates to each query", 1, func(ctx context.Context, t tracker, r *rand.Rand, n int64) error {
		switch n % 18 {
		case 0:
			return errorOf(t.inBox(ctx, anywhere(r)))
		case 9:
			return errorOf(t.nearest(ctx, anywhere(r)))
		}
		return t.move(ctx, someVehicles(r, n, 1))
	}},
}

// checkTrackers moves every vehicle twice in both, and compares answers. Redis rounds positions by up to half a metre.
func checkTrackers(ctx context.Context, ours, theirs tracker, r *rand.Rand) error {
	const batch, slack = 1000, 1.0
	for first := int64(0); first < 2*vehicles; first += batch {
		moves := someVehicles(r, first, batch)
		if err := errors.Join(ours.move(ctx, moves), theirs.move(ctx, moves)); err != nil {
			return err
		}
	}
	for range 200 {
		center := anywhere(r)
		a, err1 := ours.nearest(ctx, center)
		b, err2 := theirs.nearest(ctx, center)
		inA, err3 := ours.inBox(ctx, center)
		inB, err4 := theirs.inBox(ctx, center)
		if err := errors.Join(err1, err2, err3, err4); err != nil {
			return err
		}
		core := workload.Around(center, boxMeters/2-slack)
		misses := func(from, in []vehicle) bool {
			return slices.ContainsFunc(from, func(v vehicle) bool {
				return core.Contains(v.Point) && !slices.ContainsFunc(in, func(w vehicle) bool { return w.id == v.id })
			})
		}
		asNear := func(v, w vehicle) bool {
			return math.Abs(geom.Distance(center, v.Point)-geom.Distance(center, w.Point)) < slack
		}
		if !slices.EqualFunc(a, b, asNear) || misses(inA, inB) || misses(inB, inA) {
			return fmt.Errorf("around %v, Pyro and Redis give different answers", center)
		}
	}
	return nil
}
