package translator_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/translator"
)

var (
	coverCurves = []curve.Curve{curve.Moore, curve.Hilbert, curve.Z, curve.Strip}
	cityBlock   = geom.Box{West: -73.9861, South: 40.7575, East: -73.9849, North: 40.7584}
)

func onGlobe(lon, lat float64) geom.Point {
	if math.Abs(lon) > 180 {
		lon = math.Remainder(lon, 360)
	}
	return geom.Point{Lon: lon, Lat: min(max(lat, -90), 90)}
}

// nearTileCorner returns a point within a few roundings of the corner of a random tile.
func nearTileCorner(rng *rand.Rand) geom.Point {
	tiles := uint64(1) << rng.IntN(curve.Bits+1)
	side := func(extent float64) float64 {
		return (float64(rng.Uint64N(tiles+1))/float64(tiles)-0.5)*extent + float64(rng.IntN(5)-2)*math.Ldexp(1, -44-rng.IntN(12))
	}
	return onGlobe(side(360), side(180))
}

func TestBoundsHoldThePointsOfTheirCells(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 50_000 {
		p := nearTileCorner(rng)
		x, y := translator.Cell(p)
		for below := range uint8(curve.Bits + 1) {
			if tile := (curve.Tile{Level: curve.Bits - below, X: x >> below, Y: y >> below}); !translator.Bounds(tile).Has(p) {
				t.Fatalf("%v is in %v, but not in its bounds %v", p, tile, translator.Bounds(tile))
			}
		}
		nextX, nextY := translator.Cell(geom.Point{Lon: math.Nextafter(p.Lon, 180), Lat: math.Nextafter(p.Lat, 90)})
		if nextX < x || nextY < y || max(nextX, nextY) >= 1<<curve.Bits {
			t.Fatalf("the cell goes from %d,%d to %d,%d just after %v", x, y, nextX, nextY, p)
		}
	}
}

// shapeAround returns a shape of about this size in degrees, and points on its boundary.
func shapeAround(t *testing.T, rng *rand.Rand, at geom.Point, size float64) (geom.Shape, []geom.Point) {
	t.Helper()
	corners := []geom.Point{at}
	for range 2 + rng.IntN(8) {
		corners = append(corners, geom.Point{Lon: at.Lon + (2*rng.Float64()-1)*size, Lat: onGlobe(0, at.Lat+(2*rng.Float64()-1)*size).Lat})
	}
	switch other := corners[1]; rng.IntN(3) {
	case 0:
		return geom.Box{West: at.Lon, South: min(at.Lat, other.Lat), East: other.Lon, North: max(at.Lat, other.Lat)}, corners
	case 1:
		return geom.Circle{Center: at, Meters: geom.Distance(at, onGlobe(other.Lon, other.Lat))}, corners
	}
	polygon, err := geom.NewPolygon(corners)
	if err != nil {
		t.Fatal(err)
	}
	return polygon, corners
}

func TestCoverNeverMissesAPoint(t *testing.T) {
	for seed := range uint64(4000) {
		rng := rand.New(rand.NewPCG(seed, 2))
		at, size := nearTileCorner(rng), math.Ldexp(200, -rng.IntN(40))
		shape, points := shapeAround(t, rng, at, size)
		for range 60 {
			points = append(points, geom.Point{Lon: at.Lon + rng.NormFloat64()*size, Lat: at.Lat + rng.NormFloat64()*size})
		}
		points = append(points, geom.Point{Lon: -at.Lon, Lat: at.Lat}, nearTileCorner(rng))
		for _, c := range coverCurves {
			limit := 1 + rng.IntN(1<<rng.IntN(8))
			ranges := translator.Cover(nil, c, shape, limit)
			checkRanges(t, seed, ranges, limit)
			for _, p := range points {
				p = onGlobe(p.Lon, p.Lat)
				key := translator.Key(c, p)
				i := slices.IndexFunc(ranges, func(r translator.Range) bool { return r.From <= key && key < r.To })
				if contained := shape.Contains(p); contained && i < 0 || !contained && i >= 0 && ranges[i].Inside {
					t.Fatalf("seed %d, %s: %v has key %d and contained is %v, but the cover is %v", seed, c, p, key, contained, ranges)
				}
			}
		}
	}
}

func checkRanges(t *testing.T, seed uint64, ranges []translator.Range, limit int) {
	t.Helper()
	if len(ranges) > limit {
		t.Fatalf("seed %d: %d ranges, over the limit of %d", seed, len(ranges), limit)
	}
	for i, r := range ranges {
		if r.From >= r.To || i > 0 && r.From < ranges[i-1].To {
			t.Fatalf("seed %d: the ranges are not sorted and disjoint: %v", seed, ranges)
		}
	}
}

func TestCoverFitsClosely(t *testing.T) {
	boxCells := (cityBlock.East - cityBlock.West) / 360 * (cityBlock.North - cityBlock.South) / 180 * (1 << (2 * curve.Bits))
	for limit, mostWaste := range map[int]float64{8: 3, 512: 1.05} {
		var cells, inside float64
		for _, r := range translator.Cover(nil, curve.Moore, cityBlock, limit) {
			if cells += float64(r.To - r.From); r.Inside {
				inside += float64(r.To - r.From)
			}
		}
		if cells > mostWaste*boxCells || limit > 8 && inside < boxCells/2 {
			t.Errorf("%d ranges cover %.2f times the box, and %.2f of it as inside", limit, cells/boxCells, inside/boxCells)
		}
	}
}

func TestCoverAppendsTheWorldAsOneRange(t *testing.T) {
	earlier := translator.Range{From: 7, To: 9}
	want := []translator.Range{earlier, {From: 0, To: 1 << (2 * curve.Bits), Inside: true}}
	for _, c := range coverCurves {
		if got := translator.Cover([]translator.Range{earlier}, c, geom.World, 8); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", c, got, want)
		}
	}
}

func TestCoverAllocatesNothing(t *testing.T) {
	var shape geom.Shape = cityBlock
	dst := make([]translator.Range, 0, 64)
	if n := testing.AllocsPerRun(10, func() { translator.Cover(dst, curve.Moore, shape, 16) }); n != 0 {
		t.Errorf("a cover makes %v allocations", n)
	}
}

func BenchmarkCover(b *testing.B) {
	rng := rand.New(rand.NewPCG(3, 3))
	shapes := make([]geom.Shape, 1024)
	for i := range shapes {
		lon, lat := rng.Float64(), rng.Float64()
		shapes[i] = geom.Box{West: cityBlock.West + lon, South: cityBlock.South + lat, East: cityBlock.East + lon, North: cityBlock.North + lat}
	}
	var dst []translator.Range
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		dst = translator.Cover(dst[:0], curve.Moore, shapes[i%len(shapes)], 8)
	}
}
