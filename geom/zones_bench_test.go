package geom

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func taxiZones(b *testing.B) []byte {
	b.Helper()
	return must(must(ParseZones(publicData(b, "shapes/nyc_taxi_zones.geojson"), "zone")).AppendBinary(nil))
}

// inTileOrder orders points as a segment does: by tile, and with no order of place within one.
func inTileOrder(rng *rand.Rand, points []Point) (lon, lat []float64) {
	order := nearnessOrder(len(points), func(i int) Point { return points[i] })
	for tile := range slices.Chunk(order, 4096) {
		rng.Shuffle(len(tile), func(i, j int) { tile[i], tile[j] = tile[j], tile[i] })
		for _, ranked := range tile {
			lon, lat = append(lon, points[ranked.item].Lon), append(lat, points[ranked.item].Lat)
		}
	}
	return lon, lat
}

// pickups grows real ones, which lie on the streets that zones meet at, by some 10 m of noise.
func pickups(b *testing.B, count int) (lon, lat []float64) {
	b.Helper()
	rows := must(csv.NewReader(bytes.NewReader(publicData(b, "taxi/yellow_2011-05_10k.csv"))).ReadAll())[1:]
	rng, points := rand.New(rand.NewPCG(1, 1)), make([]Point, count)
	for i := range points {
		row := rows[i%len(rows)]
		points[i] = onGlobe(must(strconv.ParseFloat(row[3], 64))+rng.NormFloat64()*1e-4, must(strconv.ParseFloat(row[4], 64))+rng.NormFloat64()*1e-4)
	}
	return inTileOrder(rng, points)
}

// benchmarkLocate gives figures for zones that are decoded afresh, and for ones that are kept.
func benchmarkLocate(b *testing.B, data []byte, lon, lat []float64) {
	b.Helper()
	var rows, found []uint32
	locate := func(zones *Zones) *Zones {
		for i := 0; i < len(lon); i += 512 {
			rows, found = zones.Locate(lon[i:min(i+512, len(lon))], lat[i:], rows[:0], found[:0])
		}
		return zones
	}
	for _, name := range []string{"fresh", "kept"} {
		b.Run(name, func(b *testing.B) {
			var kept, last *Zones
			if name == "kept" {
				kept = locate(must(DecodeZones(data)))
			}
			for b.Loop() {
				if last = kept; kept == nil {
					last = must(DecodeZones(data))
				}
				locate(last)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(lon)), "ns/row")
			b.ReportMetric(float64(last.all.spent.Load())/1e6, "index-MB")
		})
	}
}

func BenchmarkLocate(b *testing.B) {
	for name, count := range map[string]int{"taxi": 10_000_000, "few": 1000} {
		b.Run(name, func(b *testing.B) {
			lon, lat := pickups(b, count)
			benchmarkLocate(b, taxiZones(b), lon, lat)
		})
	}
	scattered := func(name string, zones, rows int, r Rect, side float64) {
		b.Run(name, func(b *testing.B) {
			rng := rand.New(rand.NewPCG(1, 1))
			lon, lat := inTileOrder(rng, scatter(rng, r, rows))
			benchmarkLocate(b, must(must(NewZones(scatteredZones(zones, r, side))).AppendBinary(nil)), lon, lat)
		})
	}
	scattered("world", MaxZones, 4_000_000, Rect{-180, -80, 179, 80}, 0.05)
	scattered("overlapping", 1000, 200_000, Rect{0, 0, 1, 1}, 0.5)
}

func BenchmarkDecodeZones(b *testing.B) {
	data := taxiZones(b)
	for b.Loop() {
		must(DecodeZones(data))
	}
}

func BenchmarkParseZones(b *testing.B) {
	data := publicData(b, "shapes/nyc_taxi_zones.geojson")
	for b.Loop() {
		must(ParseZones(data, "zone"))
	}
}

// BenchmarkCorridor builds one of 100,000 vertices, and filters a million rows near its line.
func BenchmarkCorridor(b *testing.B) {
	for _, c := range []struct {
		name         string
		turn, meters float64
	}{{"road", 0.02, 50}, {"wide", 0.02, 5000}, {"wandering", 1, 50}} {
		b.Run(c.name, func(b *testing.B) {
			rng, line, heading := rand.New(rand.NewPCG(1, 1)), make([]Point, 100_000), 0.0
			for i := range line {
				heading += c.turn * rng.NormFloat64()
				from := cmp.Or(line[max(i-1, 0)], Point{10, 45})
				line[i] = Point{from.Lon + 1e-4*math.Cos(heading), from.Lat + 1e-4*math.Sin(heading)}
			}
			points := make([]Point, 1<<20)
			for i := range points {
				points[i] = moved(rng, onSphere(line[i%len(line)]), 3*c.meters*rng.Float64())
			}
			lon, lat := inTileOrder(rng, points)
			for b.Loop() {
				filterBlocks(must(NewCorridor(line, c.meters)), lon, lat, make([]uint16, 512))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(lon)), "ns/row")
		})
	}
}
