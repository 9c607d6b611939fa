package geom

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/pyro/pyro/fault"
)

func rat(v float64) *big.Rat { return new(big.Rat).SetFloat64(v) }

// spellings returns a longitude on each lap of the globe.
func spellings(lon float64) (all []*big.Rat) {
	for lap := range int64(5) {
		all = append(all, new(big.Rat).Add(rat(lon), big.NewRat(360*(lap-2), 1)))
	}
	return all
}

// modelContains looks at every edge, in rational numbers.
func modelContains(parts [][][]Point, p Point) bool {
	lons := spellings(p.Lon)
	for _, part := range parts {
		odd := make([]bool, len(lons))
		for _, ring := range part {
			for i, a := range ring {
				b := ring[(i+1)%len(ring)]
				if p.Lat < min(a.Lat, b.Lat) || p.Lat > max(a.Lat, b.Lat) {
					continue
				}
				west, east := modelMeeting(a, b, p.Lat)
				for lap, lon := range lons {
					if side := lon.Cmp(west); side >= 0 && lon.Cmp(east) <= 0 {
						return true
					} else if side < 0 && (a.Lat > p.Lat) != (b.Lat > p.Lat) {
						odd[lap] = !odd[lap]
					}
				}
			}
		}
		if slices.Contains(odd, true) {
			return true
		}
	}
	return false
}

// modelMeeting returns the longitudes between which an edge lies on a parallel.
func modelMeeting(a, b Point, lat float64) (west, east *big.Rat) {
	if a.Lat == b.Lat {
		return rat(min(a.Lon, b.Lon)), rat(max(a.Lon, b.Lon))
	}
	minus := func(x, y float64) *big.Rat { return new(big.Rat).Sub(rat(x), rat(y)) }
	lon := minus(lat, a.Lat)
	lon.Quo(lon, minus(b.Lat, a.Lat)).Mul(lon, minus(b.Lon, a.Lon)).Add(lon, rat(a.Lon))
	return lon, lon
}

// randomParts returns rings that overlap and cross themselves. Half the time their vertices
// are on a coarse lattice, so that they also coincide and line up.
func randomParts(rng *rand.Rand) (parts [][][]Point) {
	center, size, lattice := randomPlace(rng), math.Ldexp(32, -rng.IntN(6)*rng.IntN(10)), rng.IntN(2) == 0
	if center.Lon += 180 * float64(rng.IntN(8)/6*(rng.IntN(3)-1)); rng.IntN(40) == 0 {
		center, size = Point{}, 0x1p-1060
	}
	for range 1 + rng.IntN(3)*rng.IntN(4) {
		var part [][]Point
		for range 1 + rng.IntN(3)*rng.IntN(4) {
			ring := make([]Point, 3+rng.IntN(1<<rng.IntN(7)))
			middleX, middleY := rng.Float64()*4-2, rng.Float64()*4-2
			for i := range ring {
				y, x := math.Sincos(2 * math.Pi * float64(i) / float64(len(ring)))
				if x, y = middleX+x+rng.Float64()-0.5, middleY+y+rng.Float64()-0.5; lattice {
					x, y = math.Round(2*x)/2, math.Round(2*y)/2
				}
				ring[i] = Point{center.Lon + x*size, onGlobe(0, center.Lat+y*size).Lat}
			}
			part = append(part, ring)
		}
		parts = append(parts, part)
	}
	return parts
}

// pointsNearEdges returns points on, next to and level with the vertices and edges of p.
func pointsNearEdges(rng *rand.Rand, p *Polygon, count int) (points []Point) {
	for range count / 2 {
		i := rng.IntN(len(p.vertices) - 1)
		a, b, share := p.vertices[i], p.vertices[i+1], []float64{0, 0.5, rng.Float64()}[rng.IntN(3)]
		near := onGlobe(a.Lon+(b.Lon-a.Lon)*share, a.Lat+(b.Lat-a.Lat)*share)
		points = append(points, nudged(rng, near), onGlobe(p.vertices[rng.IntN(len(p.vertices))].Lon, near.Lat))
	}
	return points
}

func refineFully(p *Polygon) {
	for g := p.cache.grid(); !g.finest; g = p.cache.grid() {
		p.cache.charge(p, g, g.price())
	}
}

func TestPolygonsAgreeWithModel(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			rng := rand.New(rand.NewPCG(seed, 5))
			parts := randomParts(rng)
			polygon := must(NewMultiPolygon(parts...))
			points := append(pointsNearEdges(rng, polygon, 60), randomPlace(rng), randomPlace(rng))
			answers := map[Point]bool{}
			for _, p := range points {
				answers[p] = modelContains(parts, p)
			}
			checkShape(t, rng, polygon, points, func(p Point) bool { return answers[p] })
			if seed%3 == 0 {
				refineFully(polygon)
				checkShape(t, rng, polygon, points, func(p Point) bool { return answers[p] })
			}
		})
	}
}

func TestRealOutlinesAgreeWithModel(t *testing.T) {
	for _, name := range []string{"ne_110m_admin_0_countries", "nyc_boroughs", "nyc_taxi_zones"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng, polygon := rand.New(rand.NewPCG(6, 6)), must(Parse(publicData(t, "shapes/"+name+".geojson")))
			if from, to, ok := polygon.LongEdge(); ok {
				t.Errorf("the edge from %v to %v counts as long", from, to)
			}
			parts := make([][][]Point, len(polygon.partEnds))
			for i := range parts {
				for from, to := extent(polygon.partEnds, i); from < to; from++ {
					parts[i] = append(parts[i], polygon.ring(from))
				}
			}
			refineFully(polygon)
			checkShape(t, rng, polygon, pointsNearEdges(rng, polygon, 120), func(p Point) bool { return modelContains(parts, p) })
		})
	}
	_, err := Parse(publicData(t, "shapes/nyc_boroughs_epsg2263.geojson"))
	wantError(t, err, fault.Invalid, "projected")
}

// awkwardShapes makes shapes of about this many vertices in the square from 0,0 to 1,1.
var awkwardShapes = map[string]func(vertices int) [][][]Point{
	"comb": func(vertices int) [][][]Point {
		return zigzag(vertices, func(along, tip float64) Point { return Point{along, tip} })
	},
	"sideways comb": func(vertices int) [][][]Point {
		return zigzag(vertices, func(along, tip float64) Point { return Point{tip, along} })
	},
	"slanted comb": func(vertices int) [][][]Point {
		return zigzag(vertices, func(along, tip float64) Point { return Point{(along + tip) / 2, tip} })
	},
	"star": func(vertices int) [][][]Point {
		return zigzag(vertices, func(along, tip float64) Point {
			sin, cos := math.Sincos(2 * math.Pi * along)
			return Point{0.5 + cos*(0.05+0.45*tip), 0.5 + sin*(0.05+0.45*tip)}
		})
	},
	"islands": func(vertices int) [][][]Point { return triangles(vertices/3, 0.3/math.Sqrt(float64(vertices))) },
	"holes": func(vertices int) [][][]Point {
		shell := [][]Point{{{0, 0}, {1, 0}, {1, 1}, {0, 1}}}
		return [][][]Point{append(shell, slices.Concat(triangles(vertices/3, 0.3/math.Sqrt(float64(vertices)))...)...)}
	},
	"overlaps": func(vertices int) [][][]Point { return triangles(vertices/3, 0.5) },
}

func zigzag(vertices int, place func(along, tip float64) Point) [][][]Point {
	ring := make([]Point, vertices|1)
	for i := range ring {
		ring[i] = place(float64(i)/float64(vertices), float64(i%2))
	}
	return [][][]Point{{ring}}
}

func triangles(count int, size float64) (parts [][][]Point) {
	rng := rand.New(rand.NewPCG(7, 7))
	for range count {
		x, y := rng.Float64()*(1-size), rng.Float64()*(1-size)
		parts = append(parts, [][]Point{{{x, y}, {x + size, y}, {x + size, y + size}}})
	}
	return parts
}

func scatter(rng *rand.Rand, r Rect, count int) []Point {
	points := make([]Point, count)
	for i := range points {
		points[i] = Point{r.West + rng.Float64()*(r.East-r.West), r.South + rng.Float64()*(r.North-r.South)}
	}
	return points
}

func TestAwkwardShapesAgreeWithModel(t *testing.T) {
	for name, build := range awkwardShapes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rng, parts := rand.New(rand.NewPCG(8, 8)), build(200)
			polygon := must(NewMultiPolygon(parts...))
			refineFully(polygon)
			points := append(pointsNearEdges(rng, polygon, 40), scatter(rng, Rect{0, 0, 1, 1}, 40)...)
			checkShape(t, rng, polygon, points, func(p Point) bool { return modelContains(parts, p) })
		})
	}
}

func TestExactTestsVisitFewNodes(t *testing.T) {
	for _, name := range []string{"comb", "sideways comb", "slanted comb", "star", "islands", "holes", "overlaps"} {
		polygon := must(NewMultiPolygon(awkwardShapes[name](100_000)...))
		total := 0
		for _, p := range scatter(rand.New(rand.NewPCG(9, 9)), Rect{0, 0, 1, 1}, 200) {
			_, work := polygon.test(p)
			total += work
		}
		if total > 150*200 {
			t.Errorf("%s: an exact test visits %d of %d nodes on average", name, total/200, len(polygon.nodes))
		}
	}
}

func TestGridGrowsOnlyWithUse(t *testing.T) {
	polygon := wkt("POLYGON((0 0,1 0,1 1))")
	if polygon.Contains(Point{0.7, 0.2}); polygon.cache.grid() != noGrid {
		t.Error("one question built a grid")
	}
	var askers sync.WaitGroup
	for seed := range uint64(4) {
		askers.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 10))
			for range 20 {
				points := scatter(rng, Rect{0, 0, 1, 1}, 2000)
				lon, lat, rows := columns(points)
				want := slices.DeleteFunc(slices.Clone(rows), func(row uint16) bool { return lat[len(points)-int(row)] > lon[len(points)-int(row)] })
				if !slices.Equal(polygon.Filter(lon, lat, rows), want) {
					t.Errorf("seed %d: Filter is wrong while the grid grows", seed)
				}
			}
		})
	}
	askers.Wait()
	if side := polygon.cache.grid().side; side < 8 {
		t.Errorf("after many questions the grid has %d cells a side", side)
	}
}

func TestLongEdge(t *testing.T) {
	for text, want := range map[string]bool{
		"POLYGON((171 50,-172 50,-172 55,171 55))":   true,
		"POLYGON((171 50,180 55,-175 52))":           true,
		"POLYGON((171 50,188 50,188 55))":            false,
		"POLYGON((0 0,200 0,200 5))":                 false,
		"POLYGON((-90 0,90 0,90 5))":                 false,
		"POLYGON((-180 60,180 60,180 70,-180 70))":   false,
		"POLYGON((-170 -90,170 -90,0 -80,-170 -90))": false,
	} {
		if from, to, ok := wkt(text).LongEdge(); ok != want || ok && math.Abs(from.Lon-to.Lon) <= 180 {
			t.Errorf("%s: got %v to %v (%v), want %v", text, from, to, ok, want)
		}
	}
}

func TestVertexLimit(t *testing.T) {
	ring := make([]Point, MaxVertices+1)
	ring[1], ring[2], ring[MaxVertices-1] = Point{1, 0}, Point{1, 1}, Point{0, 1}
	if p, err := NewPolygon(ring); err != nil || !p.Contains(Point{0.7, 0.2}) {
		t.Errorf("a closed ring at the limit does not work: %v", err)
	}
	ring[MaxVertices] = Point{0, 0.5}
	_, err := NewPolygon(ring)
	wantError(t, err, fault.Limit, "the limit is 4000000")
}

func TestConstructorsGiveThePlace(t *testing.T) {
	good := []Point{{0, 0}, {1, 0}, {1, 1}}
	_, err := NewMultiPolygon([][]Point{good}, [][]Point{good, {{0, 0}, {1, 1}, {math.NaN(), 0}}})
	wantError(t, err, fault.Invalid, "part 1, ring 1, vertex 2: (NaN, 0)")
	_, err = NewPolygon(good[:2])
	wantError(t, err, fault.Invalid, "part 0, ring 0: a ring needs at least 3")
	_, err = NewPolygon()
	wantError(t, err, fault.Invalid, "empty")
}
