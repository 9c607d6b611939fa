package translator

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
)

func TestASpanAgreesWithItsPointsAndTiles(t *testing.T) {
	random, decided := rand.New(rand.NewPCG(1, 1)), 0
	for range 2000 {
		size := math.Pow(10, 1-7*random.Float64())
		r := geom.Rect{West: random.Float64()*300 - 170, South: random.Float64()*120 - 80}
		r.East, r.North = r.West+size, r.South+size
		near := func(reach float64) geom.Point {
			return geom.Point{Lon: r.West + reach*size*random.Float64(), Lat: r.South + reach*size*random.Float64()}
		}
		a, b := ShardKey(near(4)), ShardKey(near(4))
		span := Span{min(a, b), max(a, b) + 1}
		if relation := span.Relate(r); relation != geom.Crossing {
			decided++
			if p := near(1); span.Contains(p) != (relation == geom.Inside) {
				t.Fatalf("%v is %v of %v, but not its point %v", r, relation, span, p)
			}
		}
		keys := uint64(0)
		for _, tile := range span.Tiles() {
			if from, to := curve.Moore.Span(tile); span.From <= from && to <= span.To {
				keys += to - from
			}
		}
		if keys != span.To-span.From {
			t.Fatalf("the tiles of %v have %d of its keys", span, keys)
		}
	}
	if decided < 100 {
		t.Errorf("only %d rectangles were decided", decided)
	}
}
