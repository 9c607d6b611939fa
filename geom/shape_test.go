package geom

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/golang/geo/s2"

	"github.com/pyro/pyro/fault"
)

func TestKnownAnswers(t *testing.T) {
	type points = []Point
	cases := map[string]struct {
		shape   Shape
		in, out points
	}{
		"box edges":         {Box{2.25, 48.81, 2.42, 48.9}, points{{2.25, 48.81}, {2.42, 48.9}, {2.3, 48.81}}, points{{2.2499999, 48.85}, {2.3, 48.9000001}}},
		"box across 180":    {Box{160, -5, -165, 5}, points{{161, 0}, {-166, 0}, {180, 5}, {-180, -5}}, points{{159.9, 0}, {0, 0}, {170, 6}}},
		"box up to 180":     {Box{160, -5, 180, 5}, points{{180, 0}, {-180, 0}}, points{{-179.999, 0}}},
		"box from -180":     {Box{-180, -5, -160, 5}, points{{180, 0}, {-180, 0}}, points{{179.999, 0}}},
		"viewport past 180": {Box{-205, 10, -40, 30}, points{{156, 20}, {-41, 20}}, points{{154, 20}, {5, 20}}},
		"viewport of all":   {Box{-333, -140, 222, 140}, points{{156, 20}, {5, -90}}, nil},
		"viewport off pole": {Box{0, 95, 10, 99}, points{{5, 90}}, points{{5, 89.99}}},
		"world":             {World, points{{180, 90}, {-180, 90}, {180, -90}, {-180, -90}, {0, 0}}, nil},

		"circle across 180":    {Circle{Point{179.8, -16}, 60e3}, points{{-179.7, -16}, {179.3, -16}}, points{{-179.6, -16}, {-0.2, -16}}},
		"circle over a pole":   {Circle{Point{-70, 89.9}, 25e3}, points{{110, 89.9}, {5, 90}}, points{{110, 89.8}, {-70, 89.6}}},
		"circle of no size":    {Circle{Point{12, 90}, 0}, points{{12, 90}, {-133, 90}}, points{{12, 89.9999999}}},
		"circle at 180":        {Circle{Point{180, 33}, 0}, points{{180, 33}, {-180, 33}}, points{{179.9999999, 33}}},
		"circle of all":        {Circle{Point{-40, 25}, 3e7}, points{{140, -25}, {0, 0}, {180, 90}}, nil},
		"circle of nearly all": {Circle{Point{-40, 25}, 20_015_000}, points{{140, -25.002}, {0, 0}}, points{{140, -25}, {140, -25.0005}}},
		"circle is wide":       {Circle{Point{25, 70}, 400}, points{{25.0105, 70}, {25, 70.0035}}, points{{25.0106, 70}, {25, 70.0037}, {70, 25}}},
		"circle of 1 cm":       {Circle{Point{139.7, 35.7}, 0.01}, points{{139.7000001, 35.7}}, points{{139.7000002, 35.7}, {139.7, 35.7000001}}},

		"bow tie":         {wkt("POLYGON((10 10,16 16,16 10,10 16,10 10))"), points{{11, 13}, {15, 13}, {13, 13}}, points{{13, 15}, {13, 11}}},
		"diamond":         {wkt("POLYGON((0 7,2 8,0 9,-2 8))"), points{{0, 8}, {0, 9}, {1, 7.5}}, points{{0, 6}, {0, 10}, {-3, 8}, {-1, 9}, {1.75, 8.75}}},
		"clockwise":       {wkt("POLYGON((-120 -9,-120 9,110 9,110 -9))"), points{{0, 0}, {109, -8}}, points{{175, 0}, {0, 10}}},
		"anticlockwise":   {wkt("POLYGON((-120 -9,110 -9,110 9,-120 9))"), points{{0, 0}, {109, -8}}, points{{175, 0}, {0, 10}}},
		"hole at the rim": {wkt("POLYGON((0 0,8 0,8 8,0 8),(0 4,3 6,3 2))"), points{{6, 6}, {3, 4}, {0, 4}}, points{{2, 4}, {-1, 4}}},
		"repeats":         {wkt("POLYGON((1 1,2 1,2 1,2 2,1.99999999999999 2,1 2,1 1,1 1))"), points{{1.5, 1.5}}, points{{2.5, 1.5}, {0.5, 2}}},
		"overlap":         {wkt("MULTIPOLYGON(((0 0,4 0,4 4,0 4)),((2 2,6 2,6 6,2 6)))"), points{{1, 1}, {3, 3}, {5, 5}}, points{{1, 5}}},
		"cut at 180": {
			wkt("MULTIPOLYGON(((171 50,180 50,180 55,171 55)),((-180 50,-172 50,-172 55,-180 55)))"),
			points{{175, 52}, {-175, 52}, {180, 52}}, points{{30, 52}},
		},
		"not cut at 180":   {wkt("POLYGON((171 50,-172 50,-172 55,171 55))"), points{{30, 52}}, points{{175, 52}, {-175, 52}, {180, 52}}},
		"written past 180": {wkt("POLYGON((171 50,188 50,188 55,171 55))"), points{{175, 52}, {-172, 52}, {-180, 52}}, points{{30, 52}, {-171.9, 52}}},
		"tip at 180":       {wkt("POLYGON((171 50,180 52,171 55))"), points{{180, 52}, {-180, 52}}, points{{-180, 52.1}}},
		"second lap":       {wkt("POLYGON((350 0,360 0,360 5,350 5))"), points{{0, 0}, {-1e-300, 5}}, points{{1e-300, 0}, {1e-300, 2}}},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			prepared := must(Prepare(c.shape))
			for _, shape := range []Shape{c.shape, prepared, must(Prepare(prepared)), must(Decode(must(prepared.AppendBinary(nil))))} {
				checkShape(t, rand.New(rand.NewPCG(1, 1)), shape, slices.Concat(c.in, c.out), func(p Point) bool { return slices.Contains(c.in, p) })
			}
		})
	}
}

// randomPlace favours the places where geometry goes wrong.
func randomPlace(rng *rand.Rand) Point {
	pick := func(limit float64) float64 {
		sign := float64(2*rng.IntN(2) - 1)
		return sign * []float64{0, limit, limit - math.Ldexp(rng.Float64(), -rng.IntN(30)), limit * rng.Float64(), limit * rng.Float64()}[rng.IntN(5)]
	}
	return Point{pick(180), pick(90)}
}

func TestBoxesAgreeWithModel(t *testing.T) {
	for seed := range uint64(1000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 2))
			a, b := randomPlace(rng), randomPlace(rng)
			box := Box{a.Lon, min(a.Lat, b.Lat), b.Lon, max(a.Lat, b.Lat)}
			laps := int64(bit(box.West > box.East))
			if laps == 0 {
				box.West, box.East = box.West-360*float64(rng.IntN(2)), box.East+180*float64(rng.IntN(4)/3)
			}
			west, east := rat(box.West), new(big.Rat).Add(rat(box.East), big.NewRat(360*laps, 1))
			var points []Point
			for range 10 {
				points = append(points, randomPlace(rng), nudged(rng, onGlobe(box.West, a.Lat)), nudged(rng, onGlobe(box.East, b.Lat)))
			}
			checkShape(t, rng, []Shape{box, must(Prepare(box))}[seed%2], points, func(p Point) bool {
				return box.South <= p.Lat && p.Lat <= box.North &&
					slices.ContainsFunc(spellings(p.Lon), func(lon *big.Rat) bool { return west.Cmp(lon) <= 0 && lon.Cmp(east) <= 0 })
			})
		})
	}
}

func onSphere(p Point) s2.Point { return s2.PointFromLatLng(s2.LatLngFromDegrees(p.Lat, p.Lon)) }

func TestCirclesAgreeWithDistance(t *testing.T) {
	for seed := range uint64(3000) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 3))
			center, size := randomPlace(rng), math.Ldexp(180, -rng.IntN(6)*rng.IntN(10))
			onRim := onGlobe(center.Lon+rng.NormFloat64()*size, center.Lat+rng.NormFloat64()*size)
			antipode := onGlobe(center.Lon+180, -center.Lat)
			if seed%8 == 0 {
				onRim = onGlobe(onRim.Lon+180, -onRim.Lat)
			}
			circle := Circle{center, Distance(center, onRim)}
			points := []Point{center, antipode}
			for range 15 {
				towards := onSphere(Point{360 * rng.Float64(), 180*rng.Float64() - 90})
				angle := onSphere(center).Distance(onSphere(onRim))
				rim := s2.LatLngFromPoint(s2.InterpolateAtDistance(angle, onSphere(center), towards))
				p, off := onGlobe(rim.Lng.Degrees(), rim.Lat.Degrees()), math.Ldexp(size, -rng.IntN(30))
				points = append(points, nudged(rng, onRim), nudged(rng, p), onGlobe(p.Lon+rng.NormFloat64()*off, p.Lat+rng.NormFloat64()*off), randomPlace(rng))
			}
			checkShape(t, rng, must(Prepare(circle)), points, circle.Contains)
		})
	}
}

func TestDistanceAgreesWithS2(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 20_000 {
		a, b := randomPlace(rng), randomPlace(rng)
		got, want := Distance(a, b), onSphere(a).Distance(onSphere(b)).Radians()*EarthRadius
		if math.Abs(got-want) > 1e-7 || got != Distance(b, a) {
			t.Fatalf("from %v to %v is %v m, and %v m back; want %v", a, b, got, Distance(b, a), want)
		}
		if east, west := Distance(a, Point{180, b.Lat}), Distance(a, Point{-180, b.Lat}); east != west {
			t.Fatalf("from %v it is %v m to 180 and %v m to -180 at latitude %v", a, east, west, b.Lat)
		}
	}
}

// Crossing is never wrong, so only this test notices a Relate that has stopped deciding.
func TestRelateSettlesMostSmallRectangles(t *testing.T) {
	for _, shape := range []Shape{
		Box{100, -20, -150, 60}, Circle{Point{170, 20}, 2e6}, Circle{Point{10, 80}, 4e6}, Circle{Point{0, 0}, 15e6},
		wkt("POLYGON((120 -60,250 0,150 70),(160 0,170 0,170 10))"), along("LINESTRING(120 -60,-110 0,150 70)", 1.5e6),
	} {
		var count [3]int
		for i := range 360 * 180 {
			lon, lat := float64(i%360-180), float64(i/360-90)
			count[shape.Relate(Rect{lon, lat, lon + 1, lat + 1})]++
		}
		if count[Crossing] > count[Inside]/4 || count[Crossing] > count[Outside]/4 {
			t.Errorf("%T: outside, crossing and inside are %v", shape, count)
		}
	}
}

func TestPrepareRefuses(t *testing.T) {
	type foreign struct{ Box }
	for mentions, shape := range map[string]Shape{
		"side that is NaN":    Box{0, math.NaN(), 1, 1},
		"infinite longitude":  Box{math.Inf(-1), 0, 1, 1},
		"above its north":     &Box{0, 2, 1, 1},
		"is negative":         Circle{Meters: -1},
		"radius is NaN":       &Circle{Meters: math.NaN()},
		"longitude 181":       Circle{Point{181, 0}, 1},
		"latitude -122":       Circle{Point{37, -122}, 1},
		"not a shape of":      foreign{World},
		"empty *geom.Polygon": &Polygon{},
		"empty *geom.Box":     (*Box)(nil),
	} {
		_, err := Prepare(shape)
		wantError(t, err, fault.Invalid, mentions)
	}
}

func TestQuestionsAllocateNothing(t *testing.T) {
	triangle := wkt("POLYGON((0 0,3 1,1 3))")
	refineFully(triangle)
	lon, lat, rows := columns([]Point{{1, 1}, {2, 2}, {1.5, 0.5}, {5, 5}})
	circle := Circle{Point{1, 1}, Distance(Point{1, 1}, Point{2, 2})}
	for _, shape := range []Shape{Box{0, 0, 2, 2}, circle, must(Prepare(circle)), triangle} {
		if n := testing.AllocsPerRun(10, func() {
			shape.Filter(lon, lat, rows)
			shape.Relate(Rect{0, 0, 1, 1})
			shape.Clip(Rect{0, 0, 1, 1})
		}); n != 0 {
			t.Errorf("%T makes %v allocations", shape, n)
		}
	}
}
