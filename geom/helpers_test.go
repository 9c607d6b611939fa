package geom

import (
	"errors"
	"io/fs"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/fault"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wkt(text string) *Polygon { return must(ParseWKT(text)) }

// publicData reads a third party's file that lies beside the repository, or skips the test.
func publicData(tb testing.TB, name string) []byte {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("..", "..", "shared", "data", name))
	if errors.Is(err, fs.ErrNotExist) {
		tb.Skipf("the public file %s is not part of the repository, and is absent here", name)
	}
	return must(data, err)
}

func wantError(t *testing.T, err error, kind fault.Kind, mentions string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), mentions) {
		t.Errorf("got the error %v, want %q that mentions %q", err, kind, mentions)
	}
}

// onGlobe returns the point that a store could hold for these coordinates.
func onGlobe(lon, lat float64) Point { return Point{wrapLon(lon), min(max(lat, -90), 90)} }

// nudged moves p by up to two representable values on each axis.
func nudged(rng *rand.Rand, p Point) Point {
	for range rng.IntN(3) {
		p = Point{math.Nextafter(p.Lon, p.Lon+float64(rng.IntN(3)-1)), math.Nextafter(p.Lat, p.Lat+float64(rng.IntN(3)-1))}
	}
	return onGlobe(p.Lon, p.Lat)
}

func columns(points []Point) (lon, lat []float64, rows []uint16) {
	for i, p := range points {
		lon, lat, rows = append(lon, p.Lon), append(lat, p.Lat), append(rows, uint16(len(points)-i))
	}
	return lon, lat, rows
}

// checkShape holds every method of a shape to want, which tells the points that it contains.
func checkShape(t *testing.T, rng *rand.Rand, shape Shape, points []Point, want func(Point) bool) {
	t.Helper()
	lon, lat, rows := columns(points)
	var wantRows []uint16
	contained := make([]bool, len(points))
	for i, p := range points {
		if contained[i] = want(p); contained[i] {
			wantRows = append(wantRows, rows[i])
		}
		if shape.Contains(p) != contained[i] {
			t.Fatalf("Contains(%v) is %v", p, !contained[i])
		}
	}
	if got := shape.Filter(lon, lat, rows); !slices.Equal(got, wantRows) {
		t.Fatalf("Filter kept %v, want %v", got, wantRows)
	}
	for _, p := range points {
		other, share := points[rng.IntN(len(points))], math.Ldexp(1, -rng.IntN(8)*rng.IntN(9))
		r := p.rect().Union(onGlobe(p.Lon+(other.Lon-p.Lon)*share, p.Lat+(other.Lat-p.Lat)*share).rect())
		relation := shape.Relate(r)
		clip, exact := shape.Clip(r)
		if !r.holds(clip) || clip.West > clip.East || clip.South > clip.North {
			t.Fatalf("Clip(%v) is %v, not a rectangle within it", r, clip)
		}
		check := func(q Point, in bool) {
			if relation == Inside && !in || relation == Outside && in || in && !clip.Has(q) || exact && clip.Has(q) && !in {
				t.Fatalf("%v has relation %d and clip %v (exact: %v), but contained is %v for %v", r, relation, clip, exact, in, q)
			}
		}
		for i, q := range points {
			if r.Has(q) {
				check(q, contained[i])
			}
		}
		for _, q := range []Point{{r.West, r.South}, {r.West, r.North}, {r.East, r.South}, {r.East, r.North}} {
			check(q, shape.Contains(q))
		}
	}
}
