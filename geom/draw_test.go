package geom

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func outlineOf(shapes ...Shape) []byte {
	var list []Zone
	for _, shape := range shapes {
		list = append(list, Zone{Shape: shape})
	}
	return must(NewZones(list)).AppendGeoJSON(nil, 0)
}

func TestPolygonsAndBoxesAreDrawnExactly(t *testing.T) {
	for want, got := range map[string][]byte{
		triangleJSON: outlineOf(wkt("POLYGON((1 2,5 2,3 -4.5))")),
		`{"type":"Polygon","coordinates":[[[170,0],[180,0],[180,90],[170,90],[170,0]]]}`: outlineOf(Box{170, 0, 180, 95}),
		`{"type":"MultiPolygon","coordinates":[[[[9,0],[180,0],[180,1],[9,1],[9,0]]],[[[-180,0],[2,0],[2,1],[-180,1],[-180,0]]],` +
			`[[[0,0],[9,0],[9,9],[0,0]],[[6,1],[8,1],[8,3],[6,1]]]]}`: outlineOf(Box{9, 0, 2, 1}, wkt("POLYGON((0 0,9 0,9 9),(6 1,8 1,8 3))")),
	} {
		if string(got) != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRoundShapesAreDrawnClosely(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 40))
			line, meters, _ := randomCorridor(rng)
			line, meters = line[:min(len(line), 1+int(seed%2)*6)], max(meters, 0.1)
			var shape Shape = must(NewCorridor(line, meters))
			if len(line) == 1 {
				shape = Circle{line[0], meters}
			}
			drawn := must(ParseGeoJSON(outlineOf(shape)))
			for range 100 {
				p := moved(rng, onSphere(line[rng.IntN(len(line))]), 3*meters*rng.Float64())
				if share := fromLine(line, p) / meters; math.Abs(share-1) > 0.1 && drawn.Contains(p) != (share < 1) {
					t.Fatalf("%v is at %v times the %v m from %v, but is drawn otherwise", p, share, meters, line)
				}
			}
		})
	}
}
