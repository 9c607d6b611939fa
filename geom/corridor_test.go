package geom

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/golang/geo/s1"
	"github.com/golang/geo/s2"

	"github.com/pyro/pyro/fault"
)

func along(text string, meters float64) *Corridor { return must(ParseCorridor([]byte(text), meters)) }

func TestCorridorsGiveKnownAnswers(t *testing.T) {
	type points = []Point
	for name, c := range map[string]struct {
		shape   Shape
		in, out points
	}{
		"round ends":   {along("LINESTRING(0 0,1 0)", 1112), points{{0.5, 0.01}, {1.01, 0}, {-0.007, -0.007}}, points{{0.5, 0.0101}, {1.01, 0.01}, {-179.5, 0}}},
		"great circle": {along("LINESTRING(-45 45,45 45)", 1000), points{{0, 54.7356}}, points{{0, 45}, {180, -54.7356}}},
		"across 180":   {along("LINESTRING(179 0,-179 0)", 200), points{{180, 0.001}, {-180, 0}, {-179.5, 0}}, points{{0, 0}, {180, 0.002}}},
		"past 180":     {along("LINESTRING(179 0,181 0)", 200), points{{180, 0.001}, {-179, 0}}, points{{0, 0}, {-178.99, 0}}},
		"over a pole":  {along("LINESTRING(10 89,-170 89)", 50), points{{77, 90}, {100, 89.9996}, {-170, 89.5}}, points{{100, 89.9995}, {100, 89}}},
		"1 cm":         {along("LINESTRING(139.7 35,139.7 36)", 0.01), points{{139.7000001, 35.7}}, points{{139.7000002, 35.7}}},
		"no width":     {along("LINESTRING(3 0,9 0,9 7.1)", 0), points{{3, 0}, {5.3, 0}, {9, 2.2}, {9, 7.1}}, points{{5.3, 1e-11}, {9, 7.10000001}}},
		"repeats":      {along("LINESTRING(0 90,50 90,50 90,-180 90)", 10), points{{1, 89.99992}}, points{{1, 89.9999}, {0, -90}, {50, -89}}},
		"one vertex":   {along("LINESTRING(5 5)", 120), points{{5, 5.001}}, points{{5, 5.0011}, {-175, -5}}},
		"nearly all":   {along("LINESTRING(0 0,0.00001 0)", 20_015_113), points{{180, 0.00002}, {0, 0}, {179.99998, 0}}, points{{-179.999995, 0}, {180, 0.000005}}},
		"all":          {along("LINESTRING(0 0,1 1)", math.Inf(1)), points{{180, 0}, {-179, -1}}, nil},
		"two lines":    {along("MULTILINESTRING((0 0,1 0),(3 0,4 0))", 10), points{{0.5, 0}, {3.5, 0}}, points{{2, 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, shape := range []Shape{must(Prepare(c.shape)), must(Decode(must(c.shape.AppendBinary(nil))))} {
				checkShape(t, rand.New(rand.NewPCG(1, 1)), shape, slices.Concat(c.in, c.out), func(p Point) bool { return slices.Contains(c.in, p) })
			}
		})
	}
}

// moved returns the point some metres from p, in a random direction.
func moved(rng *rand.Rand, p s2.Point, meters float64) Point {
	towards := onSphere(Point{360 * rng.Float64(), 180*rng.Float64() - 90})
	at := pointOf(s2.InterpolateAtDistance(s1.Angle(meters/EarthRadius), p, towards).Vector)
	return onGlobe(at.Lon, at.Lat)
}

// randomCorridor gives a line that wanders or runs on, a buffer, and points around its edge.
func randomCorridor(rng *rand.Rand) (line []Point, meters float64, points []Point) {
	step, wander := math.Ldexp(1.9e7, -rng.IntN(6)*rng.IntN(8)), math.Ldexp(1, -rng.IntN(3)*rng.IntN(5))
	line = []Point{randomPlace(rng)}
	goal := onSphere(moved(rng, onSphere(line[0]), 1e7))
	for range rng.IntN(1 << rng.IntN(9)) {
		next := line[len(line)-1]
		if rng.IntN(10) > 0 {
			next = moved(rng, s2.InterpolateAtDistance(s1.Angle((1-wander)*step/EarthRadius), onSphere(next), goal), wander*step*rng.Float64())
		}
		line = append(line, next)
	}
	if meters = math.Ldexp(step*rng.Float64(), 6-rng.IntN(14)); rng.IntN(8) == 0 {
		meters = math.Abs(math.Pi*EarthRadius - meters)
	}
	for range 40 {
		v := rng.IntN(len(line))
		on := s2.Interpolate(rng.Float64(), onSphere(line[v]), onSphere(line[max(v-1, 0)]))
		points = append(points, moved(rng, on, meters*(1+math.Ldexp(rng.NormFloat64(), -rng.IntN(16)))))
	}
	return line, meters, append(points, randomPlace(rng), line[0], onGlobe(line[0].Lon+180, -line[0].Lat))
}

// fromLine is the plain model. It asks the library for the nearest point of each edge.
func fromLine(line []Point, p Point) float64 {
	least := Distance(line[0], p)
	for v, b := range line[1:] {
		if least = min(least, Distance(b, p)); Distance(line[v], b) > 1e-7 {
			least = min(least, Distance(pointOf(s2.Project(onSphere(p), onSphere(line[v]), onSphere(b)).Vector), p))
		}
	}
	return least
}

func TestCorridorsAgreeWithModel(t *testing.T) {
	for seed := range uint64(600) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 30))
			line, meters, points := randomCorridor(rng)
			corridor := must(NewCorridor(line, meters))
			want := func(p Point) bool {
				if beyond := fromLine(line, p) - meters; math.Abs(beyond) > 2e-7 {
					return beyond < 0
				}
				return corridor.Contains(p)
			}
			checkShape(t, rng, corridor, points, want)
			for range 330 * bit(seed%4 == 0) {
				corridor.Filter(columns(points))
			}
			checkShape(t, rng, corridor, points, want)
		})
	}
}

var lineSpellings = []string{
	"LINESTRING(1 2,5 2,1 2)",
	"SRID=4326;linestring z (1 2 9,5 2 9,1 2 9)",
	"GEOMETRYCOLLECTION(LINESTRING EMPTY,MULTILINESTRING(EMPTY,(1 2,5 2,1 2)))",
	`{"coordinates":[[1,2,9],[5,2],[1,2]],"type":"LineString"}`,
	`{"type":"FeatureCollection","features":[{"type":"Feature","geometry":{"type":"MultiLineString","coordinates":[[],[[1,2],[5,2],[1,2]]]}}]}`,
}

func TestParseCorridorReadsWhatToolsWrite(t *testing.T) {
	want := must(must(NewCorridor([]Point{{1, 2}, {5, 2}, {1, 2}}, 9)).AppendBinary(nil))
	for _, text := range lineSpellings {
		if !slices.Equal(must(along(text, 9).AppendBinary(nil)), want) {
			t.Errorf("%s does not give the line", text)
		}
	}
}

func TestCorridorsRefuse(t *testing.T) {
	for text, mentions := range map[string]string{
		"":                            "expected a linestring",
		"road.gpx":                    "expected a linestring, a multilinestring",
		"LINESTRING EMPTY":            "the corridor is empty",
		"POLYGON((0 0,1 0,1 1))":      "a POLYGON is not a line",
		triangleJSON:                  "a Polygon is not a line",
		"LINESTRING(5e5 4e6,6e5 4e6)": "look projected",
		"LINESTRING(0 90,0 -90)":      "opposite sides of the globe",
	} {
		_, err := ParseCorridor([]byte(text), 1)
		wantError(t, err, fault.Invalid, mentions)
	}
	for mentions, meters := range map[string]float64{"is NaN": math.NaN(), "is negative": -1} {
		_, err := NewCorridor([]Point{{}}, meters)
		wantError(t, err, fault.Invalid, mentions)
	}
	_, err := Prepare(&Corridor{})
	wantError(t, err, fault.Invalid, "empty *geom.Corridor")
}

func FuzzParseCorridor(f *testing.F) {
	for _, text := range lineSpellings {
		f.Add(text, 1e6)
	}
	f.Fuzz(func(t *testing.T, text string, meters float64) {
		corridor, err := ParseCorridor([]byte(text), meters)
		checkRead(t, corridor, err)
	})
}
