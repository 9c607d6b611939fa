package geom

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestShoresAgreeWithTheirPolygons(t *testing.T) {
	found := 0
	for seed := range uint64(1500) {
		rng := rand.New(rand.NewPCG(seed, 22))
		polygon := must(NewMultiPolygon(randomParts(rng)...))
		points := pointsNearEdges(rng, polygon, 100)
		for _, p := range points[:40] {
			// Half the rectangles have sides through vertices, where the count of crossings is delicate.
			r, other := p.rect(), points[rng.IntN(len(points))]
			if r = r.Union(other.rect()); seed%2 == 0 {
				share := math.Ldexp(1, -rng.IntN(6))
				r = p.rect().padded((r.East-r.West)*share, (r.North-r.South)*share).within(Rect(World))
			}
			if polygon.Relate(r) != Crossing {
				continue
			}
			s := polygon.shoreIn(r)
			if s.edges == 0 {
				continue
			}
			found++
			for _, q := range append(scatter(rng, r, 10), points...) {
				q = Point{min(max(q.Lon, r.West), r.East), min(max(q.Lat, r.South), r.North)}
				want, _ := polygon.test(q)
				if rough := s.relate(polygon, q.rect(), nil); s.relate(polygon, q.rect(), &probe{Point: q}) != want || rough != Crossing && rough != want {
					t.Fatalf("seed %d: the shore %+v in %v is wrong about %v", seed, s, r, q)
				}
			}
		}
	}
	if found < 3000 {
		t.Errorf("only %d rectangles have a shore", found)
	}
}
