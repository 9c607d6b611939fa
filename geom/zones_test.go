package geom

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/pyro/pyro/fault"
)

// zonesAt is the plain model: it asks every shape.
func zonesAt(list []Zone, zones *Zones, p Point) (found []uint32) {
	for _, zone := range list {
		if Rect(World).Has(p) && zone.Shape.Contains(p) {
			number, _ := slices.BinarySearch(zones.names, zone.Name)
			found = append(found, uint32(number))
		}
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func listOf(zones *Zones) (list []Zone) {
	for i := range zones.Len() {
		list = append(list, Zone{zones.Name(i), zones.Shape(i)})
	}
	return list
}

// checkZones asks about the points often enough for the index to grow around them.
func checkZones(t *testing.T, rng *rand.Rand, zones *Zones, list []Zone, points []Point, rounds int) {
	t.Helper()
	lon, lat, _ := columns(points)
	wantRows, wantZones, at := []uint32{7}, []uint32{7}, make([][]uint32, len(points))
	for i, p := range points {
		at[i] = zonesAt(list, zones, p)
		wantRows, wantZones = append(wantRows, slices.Repeat([]uint32{uint32(i)}, len(at[i]))...), append(wantZones, at[i]...)
	}
	for round := range rounds {
		if rows, found := zones.Locate(lon, lat, []uint32{7}, []uint32{7}); !slices.Equal(rows, wantRows) || !slices.Equal(found, wantZones) {
			t.Errorf("in round %d, Locate gives %d pairs that differ from the model's %d", round, len(rows), len(wantRows))
			return
		}
	}
	for _, p := range points {
		size := math.Ldexp(90, -rng.IntN(32))
		r := Rect{p.Lon - size*rng.Float64(), p.Lat - size*rng.Float64(), p.Lon + size*rng.Float64(), p.Lat + size*rng.Float64()}
		if !Rect(World).Has(p) {
			continue
		}
		r = r.within(Rect(World))
		found, settled := zones.Covering(r, []uint32{7})
		if found[0] != 7 || !settled && len(found) > 1 {
			t.Errorf("Covering(%v) turned [7] into %v", r, found)
		}
		for _, q := range append(scatter(rng, r, 2), p, Point{r.West, r.South}, Point{r.East, r.North}) {
			if settled && !slices.Equal(found[1:], zonesAt(list, zones, q)) {
				t.Errorf("Covering(%v) is %v, but %v is in %v", r, found[1:], q, zonesAt(list, zones, q))
				return
			}
		}
	}
}

// randomZones crowds shapes of every kind and size around one place, and gives points near their edges.
func randomZones(rng *rand.Rand) (list []Zone, points []Point) {
	center, spread := randomPlace(rng), math.Ldexp(60, -rng.IntN(5)*rng.IntN(6))
	around := func(p Point, size float64) Point {
		return onGlobe(p.Lon+rng.NormFloat64()*size, p.Lat+rng.NormFloat64()*size)
	}
	count := 1 + rng.IntN(1<<rng.IntN(7))
	for range count {
		a, size := around(center, spread), math.Ldexp(spread, 1-rng.IntN(6))
		b, c := around(a, size), around(a, size)
		var shape Shape
		switch rng.IntN(8) {
		case 0:
			shape = Box{a.Lon, min(a.Lat, b.Lat), a.Lon + size, max(a.Lat, b.Lat)}
		case 1:
			shape = Circle{a, Distance(a, b)}
		case 2:
			shape = must(NewCorridor([]Point{a, around(Point{a.Lon, a.Lat / 2}, 1e-3)}, Distance(a, b)))
		case 3:
			polygon := must(NewMultiPolygon(randomParts(rng)...))
			shape, points = polygon, append(points, pointsNearEdges(rng, polygon, 4)...)
		default:
			shape = must(NewPolygon([]Point{a, b, c}))
		}
		list = append(list, Zone{fmt.Sprint(rng.IntN(2 * count)), shape})
		points = append(points, a, nudged(rng, b), around(a, size), around(center, spread))
	}
	return list, points
}

func TestZonesAgreeWithModel(t *testing.T) {
	for seed := range uint64(200) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 20))
			list, points := randomZones(rng)
			zones := must(NewZones(list))
			if seed%2 == 0 {
				zones = must(DecodeZones(must(zones.AppendBinary(nil))))
			}
			if seed%3 == 0 {
				zones.all.budget = rng.IntN(20_000)
			}
			offGlobe := []Point{{math.NaN(), 0}, {0, math.NaN()}, {math.Inf(1), 0}, {points[0].Lon + 361, points[0].Lat}, {points[0].Lon, 90.0000001}}
			checkZones(t, rng, zones, list, slices.Concat(points, offGlobe), []int{1, 20, 330}[rng.IntN(3)])
			for _, union := range []Shape{must(Prepare(zones.Union())), must(Decode(must(zones.Union().AppendBinary(nil))))} {
				checkShape(t, rng, union, points, func(p Point) bool { return zonesAt(list, zones, p) != nil })
			}
			checkShape(t, rng, zones.Shape(0), points, func(p Point) bool { return slices.Contains(zonesAt(list, zones, p), 0) })
		})
	}
}

func TestRealZonesAgreeWithModelWhenShared(t *testing.T) {
	for file, c := range map[string]struct {
		property, name string
		zones          int
		at             Point
	}{
		"nyc_taxi_zones":            {"LocationID", "230", 260, Point{-73.9855, 40.758}},
		"nyc_boroughs":              {"", "Manhattan", 5, Point{-73.9855, 40.758}},
		"ne_110m_admin_0_countries": {"", "Russia", 177, Point{-180, 67}},
	} {
		t.Run(file, func(t *testing.T) {
			zones := must(ParseZones(publicData(t, "shapes/"+file+".geojson"), c.property))
			_, found := zones.Locate([]float64{c.at.Lon}, []float64{c.at.Lat}, nil, nil)
			if zones.Len() != c.zones || len(found) != 1 || zones.Name(int(found[0])) != c.name {
				t.Fatalf("there are %d zones, and %v is in %v", zones.Len(), c.at, found)
			}
			var group sync.WaitGroup
			for seed := range uint64(3) {
				group.Go(func() {
					rng := rand.New(rand.NewPCG(seed, 21))
					points := scatter(rng, zones.all.area, 200)
					for range 200 {
						points = append(points, pointsNearEdges(rng, zones.Shape(rng.IntN(zones.Len())).(*Polygon), 2)...)
					}
					checkZones(t, rng, zones, listOf(zones), points, 200)
				})
			}
			group.Wait()
		})
	}
	_, err := ParseZones(publicData(t, "shapes/nyc_boroughs_epsg2263.geojson"), "")
	wantError(t, err, fault.Invalid, "look projected")
}

// scatteredZones are squares of a given side, anywhere in r.
func scatteredZones(count int, r Rect, side float64) (list []Zone) {
	for i, p := range scatter(rand.New(rand.NewPCG(2, 2)), r, count) {
		ring := []Point{p, {p.Lon + side, p.Lat}, {p.Lon + side, p.Lat + side}, {p.Lon, p.Lat + side}}
		list = append(list, Zone{fmt.Sprint(i), must(NewPolygon(ring))})
	}
	return list
}

// Doubt is never wrong, so only this test notices an index that has stopped deciding.
func TestZonesSettleMostSmallRectangles(t *testing.T) {
	zones := must(NewZones(scatteredZones(500, Rect{0, 0, 50, 50}, 2)))
	var relations [3]int
	unsettled := 0
	for _, p := range scatter(rand.New(rand.NewPCG(3, 3)), Rect{-1, -1, 53, 53}, 10_000) {
		r := p.rect().padded(0.02, 0.02)
		_, settled := zones.Covering(r, nil)
		relations[zones.Union().Relate(r)]++
		unsettled += bit(!settled)
	}
	if unsettled > 1000 || relations[Crossing] > 500 {
		t.Errorf("%d are not settled; outside, crossing and inside are %v", unsettled, relations)
	}
}

func TestIndexKeepsToItsBudget(t *testing.T) {
	zones := must(NewZones(scatteredZones(300, Rect{0, 0, 1, 1}, 1)))
	lon, lat, _ := columns(scatter(rand.New(rand.NewPCG(4, 4)), Rect{0, 0, 2, 2}, 20_000))
	zones.all.budget = 1 << 19
	zones.Locate(lon, lat, nil, nil)
	var size func(*cell) int
	size = func(c *cell) (total int) {
		if children := c.children.Load(); children != nil {
			total = childrenBytes
			for i := range children {
				if child := children[i].Load(); child != nil {
					total += entryBytes*len(child.entries) + size(child)
				}
			}
		}
		return total
	}
	if got := size(zones.all.root); got > zones.all.budget+entryBytes*zones.Len() || got < zones.all.budget/2 {
		t.Errorf("the index takes %d bytes of %d", got, zones.all.budget)
	}
}

func TestNewZonesRefuses(t *testing.T) {
	for mentions, list := range map[string][]Zone{
		"is empty":                     nil,
		`"a": it has no shape`:         {{Name: "a"}},
		"not valid UTF-8":              {{"\xff", World}},
		`"depot": the circle's radius`: {{"a", World}, {"depot", Circle{Meters: -1}}},
	} {
		_, err := NewZones(list)
		wantError(t, err, fault.Invalid, mentions)
	}
	many := make([]Zone, MaxZones+1)
	for i := range many {
		many[i] = Zone{fmt.Sprint(1e6 + i), World}
	}
	_, err := NewZones(many)
	wantError(t, err, fault.Limit, "the limit is 250000")
	large := must(NewPolygon(scatter(rand.New(rand.NewPCG(1, 1)), Rect(World), 1000)))
	_, err = NewZones(slices.Repeat([]Zone{{"a", large}}, 4001))
	wantError(t, err, fault.Limit, "4000000 in all")
}

func TestDecodeZonesRefusesDamage(t *testing.T) {
	data := encodedZones()
	for cut := range data {
		_, err := DecodeZones(data[:cut])
		wantError(t, err, fault.Invalid, "cut short")
	}
	_, err := DecodeZones(append(data, 0))
	wantError(t, err, fault.Invalid, "followed by 1 more")
	_, err = DecodeZones(encodedShapes()[0])
	wantError(t, err, fault.Invalid, "not encoded zones")
	_, err = Decode(slices.Concat(bytes.Repeat([]byte{1, kindUnion, 1, 0, 0, 0}, 2), encodedShapes()[0]))
	wantError(t, err, fault.Invalid, "unknown kind")
}

func encodedZones() []byte {
	var list []Zone
	for i, data := range encodedShapes() {
		list = append(list, Zone{fmt.Sprint(max(i, 1)), must(Decode(data))})
	}
	return must(must(NewZones(list)).AppendBinary(nil))
}

// checkReadZones requires a clean refusal, or zones that are consistent and survive encoding.
func checkReadZones(t *testing.T, zones *Zones, err error) {
	t.Helper()
	if err != nil {
		checkRead(t, nil, err)
		return
	}
	data := must(zones.AppendBinary(nil))
	if !bytes.Equal(must(must(DecodeZones(data)).AppendBinary(nil)), data) {
		t.Fatal("the zones change when they are encoded and decoded")
	}
	rng := rand.New(rand.NewPCG(1, 1))
	area, _ := zones.Union().Clip(Rect(World))
	checkZones(t, rng, zones, listOf(zones), scatter(rng, area, 8), 40)
}

func FuzzDecodeZones(f *testing.F) {
	f.Add(encodedZones())
	f.Fuzz(func(t *testing.T, data []byte) {
		zones, err := DecodeZones(data)
		checkReadZones(t, zones, err)
	})
}
