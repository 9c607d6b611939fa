package geom

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
)

// feature returns the GeoJSON of the feature in a public file that has this name.
func feature(b *testing.B, file, property, name string) []byte {
	b.Helper()
	var collection struct {
		Features []struct {
			Properties map[string]any `json:"properties"`
			Geometry   jsontext.Value `json:"geometry"`
		} `json:"features"`
	}
	if err := json.Unmarshal(publicData(b, file), &collection); err != nil {
		b.Fatal(err)
	}
	for _, f := range collection.Features {
		if f.Properties[property] == name {
			return f.Geometry
		}
	}
	b.Fatalf("%s has no %s", file, name)
	return nil
}

func manhattan(b *testing.B) []byte {
	b.Helper()
	return feature(b, "shapes/nyc_boroughs.geojson", "name", "Manhattan")
}

func eachShape(b *testing.B, run func(b *testing.B, shape Shape, bounds Rect)) {
	b.Helper()
	shapes := map[string]func(*testing.B) Shape{
		"box":     func(*testing.B) Shape { return Box{-73.99, 40.75, -73.98, 40.76} },
		"circle":  func(*testing.B) Shape { return Circle{Point{-73.98, 40.75}, 500} },
		"borough": func(b *testing.B) Shape { return must(Parse(manhattan(b))) },
		"zone": func(b *testing.B) Shape {
			return must(Parse(feature(b, "shapes/nyc_taxi_zones.geojson", "zone", "Midtown Center")))
		},
	}
	for _, name := range slices.Sorted(maps.Keys(shapes)) {
		b.Run(name, func(b *testing.B) {
			shape := shapes[name](b)
			bounds, _ := shape.Clip(Rect(World))
			b.ReportAllocs()
			run(b, shape, bounds)
		})
	}
}

func BenchmarkPrepare(b *testing.B) {
	eachShape(b, func(b *testing.B, shape Shape, _ Rect) {
		for b.Loop() {
			must(Prepare(shape))
		}
	})
}

func BenchmarkDecode(b *testing.B) {
	eachShape(b, func(b *testing.B, shape Shape, _ Rect) {
		data := must(shape.AppendBinary(nil))
		for b.Loop() {
			must(Decode(data))
		}
	})
}

func BenchmarkRelate(b *testing.B) {
	eachShape(b, func(b *testing.B, shape Shape, bounds Rect) {
		shape, points := must(Prepare(shape)), scatter(rand.New(rand.NewPCG(1, 1)), bounds, 4096)
		for i := 0; b.Loop(); i++ {
			shape.Relate(points[i%len(points)].rect().padded(0.001, 0.001))
		}
	})
}

// filterBlocks filters the points in blocks of 512, as a scan does.
func filterBlocks(shape Shape, lon, lat []float64, rows []uint16) {
	for i := 0; i < len(lon); i += len(rows) {
		shape.Filter(lon[i:], lat[i:], rows)
	}
}

func benchmarkFilter(b *testing.B, bounds Rect, rows int, shape func() Shape) {
	b.Helper()
	lon, lat, _ := columns(scatter(rand.New(rand.NewPCG(1, 1)), bounds, rows))
	block := make([]uint16, 512)
	for b.Loop() {
		filterBlocks(shape(), lon, lat, block)
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*rows), "ns/row")
}

func BenchmarkFilter(b *testing.B) {
	eachShape(b, func(b *testing.B, shape Shape, bounds Rect) {
		shape = must(Prepare(shape))
		if polygon, ok := shape.(*Polygon); ok {
			refineFully(polygon)
		}
		benchmarkFilter(b, bounds, 1<<16, func() Shape { return shape })
	})
}

// BenchmarkFirstQuery includes what a server spends on decoding and indexing a new shape.
func BenchmarkFirstQuery(b *testing.B) {
	eachShape(b, func(b *testing.B, shape Shape, bounds Rect) {
		data := must(shape.AppendBinary(nil))
		benchmarkFilter(b, bounds, 1<<16, func() Shape { return must(Prepare(must(Decode(data)))) })
	})
}

// BenchmarkAwkward builds a shape of a million vertices and filters 1,024 rows.
func BenchmarkAwkward(b *testing.B) {
	for _, name := range slices.Sorted(maps.Keys(awkwardShapes)) {
		b.Run(name, func(b *testing.B) {
			parts := awkwardShapes[name](1_000_000)
			b.ReportAllocs()
			benchmarkFilter(b, Rect{0, 0, 1, 1}, 1024, func() Shape { return must(NewMultiPolygon(parts...)) })
		})
	}
}

func BenchmarkParseGeoJSON(b *testing.B) {
	data := manhattan(b)
	b.SetBytes(int64(len(data)))
	b.ReportAllocs()
	for b.Loop() {
		must(ParseGeoJSON(data))
	}
}
