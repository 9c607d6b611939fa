package bucket

import (
	"encoding/json/v2"
	"errors"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/golang/geo/s2"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
)

func TestGridEdgesAreDecimal(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 3))
	for _, text := range []string{"0.002", "0.1", "0.3", "1", "7", "360", "1e-6", "0.000000000001", "0.123456789012"} {
		grid := must(ParseGrid(text))
		size, _ := new(big.Rat).SetString(text)
		for range 2000 {
			n := int64((rng.Float64()*360 - 180) / grid.Edge(1))
			edge, _ := new(big.Rat).Mul(size, big.NewRat(n, 1)).Float64()
			got := make([]int64, 4)
			grid.Number(got, []float64{math.Nextafter(edge, -999), edge, math.Nextafter(edge, 999), edge + grid.Edge(1)/2})
			if grid.Edge(n) != edge || !slices.Equal(got, []int64{n - 1, n, n, n}) {
				t.Fatalf("grid %s: edge %d is %v, want %v; the numbers around it are %v", text, n, grid.Edge(n), edge, got)
			}
		}
	}
	got := string(AppendRect(nil, must(ParseGrid("7")).Bounds(-26, 12)))
	if want := `{"type":"Polygon","coordinates":[[[-180,84],[-175,84],[-175,90],[-180,90],[-180,84]]]}`; got != want {
		t.Errorf("the corner cell is %s", got)
	}
}

func TestBadSizes(t *testing.T) {
	for _, text := range []string{"", "0", "-1", "361", "NaN", "Inf", "1e-13", "500m"} {
		if _, err := ParseGrid(text); !errors.Is(err, fault.Invalid) {
			t.Errorf("grid %q gave %v", text, err)
		}
	}
	for _, text := range []string{"", "-1", "31", "1.5"} {
		for _, parse := range []func(string) (Cells, error){ParseTiles, ParseS2} {
			if _, err := parse(text); !errors.Is(err, fault.Invalid) {
				t.Errorf("level %q gave %v", text, err)
			}
		}
	}
}

func numberOf(cells Cells, lon, lat float64) int64 {
	var number [1]int64
	cells.Number(number[:], []float64{lon}, []float64{lat})
	return number[0]
}

func TestTileNames(t *testing.T) {
	for _, c := range []struct {
		zoom     string
		lon, lat float64
		want     string
	}{
		{"0", 12, 34, "0/0/0"}, {"1", 0, 0, "1/1/1"}, {"1", -1e-20, 1e-20, "1/0/0"}, {"10", 13.405, 52.52, "10/550/335"},
		{"3", -180, 90, "3/0/0"}, {"30", 180, -90, "30/1073741823/1073741823"},
	} {
		cells := must(ParseTiles(c.zoom))
		if got := cells.Name(numberOf(cells, c.lon, c.lat)); got != c.want {
			t.Errorf("(%v, %v) is in %s, want %s", c.lon, c.lat, got, c.want)
		}
	}
}

func TestTilesHoldTheirPoints(t *testing.T) {
	rng := rand.New(rand.NewPCG(4, 4))
	for range 500 {
		cells := must(ParseTiles([]string{"6", "15", "22", "30"}[rng.IntN(4)])).(tiles)
		x, y, spread := rng.Int64N(cells.last-40), 1+rng.Int64N(cells.last-40), 1+rng.Int64N(30)
		var lon, lat []float64
		var want []int64
		for range 20 {
			x, y := x+rng.Int64N(spread), y+rng.Int64N(spread)
			lon = append(lon, cells.west(x), math.Nextafter(cells.west(x+1), -999))
			lat = append(lat, cells.north(y), math.Nextafter(cells.north(y+1), 999))
			want = append(want, x<<cells.zoom|y, x<<cells.zoom|y)
		}
		got := make([]int64, len(want))
		if cells.Number(got, lon, lat); !slices.Equal(got, want) {
			t.Fatalf("zoom %d: got %v, want %v", cells.zoom, got, want)
		}
	}
}

func TestS2OutlinesHoldTheirCells(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 5))
	places := []geom.Point{{Lat: 90}, {Lat: -90}, {Lon: 180}, {Lon: -180, Lat: 60}, {Lon: 180, Lat: -89.99}, {}, {Lon: 90}, {Lon: -90}}
	for range 30 {
		places = append(places, geom.Point{Lon: rng.Float64()*360 - 180, Lat: rng.Float64()*180 - 90})
	}
	for _, level := range []string{"0", "1", "2", "5", "13", "24"} {
		cells := must(ParseS2(level))
		for _, p := range places {
			number := numberOf(cells, p.Lon, p.Lat)
			id := s2.CellIDFromToken(cells.Name(number))
			if !id.Contains(s2.CellIDFromLatLng(s2.LatLngFromDegrees(p.Lat, p.Lon))) {
				t.Fatalf("%v is not in %s", p, id.ToToken())
			}
			text := cells.AppendGeoJSON(nil, number)
			var polygon struct {
				Rings [][][2]float64 `json:"coordinates"`
			}
			if json.Unmarshal(text, &polygon) == nil && !anticlockwise(polygon.Rings[0]) {
				t.Errorf("%s is clockwise", text)
			}
			outline := must(geom.Parse(text))
			neighbours := id.EdgeNeighbors()
			for _, near := range append(neighbours[:], id) {
				for part := near.ChildBeginAtLevel(id.Level() + 3); part != near.ChildEndAtLevel(id.Level()+3); part = part.Next() {
					centre := part.LatLng()
					if outline.Contains(geom.Point{Lon: centre.Lng.Degrees(), Lat: centre.Lat.Degrees()}) != (near == id) {
						t.Fatalf("the outline of %s is wrong about %v: %s", id.ToToken(), centre, text)
					}
				}
			}
		}
	}
}

func anticlockwise(ring [][2]float64) bool {
	area, origin := 0.0, ring[0]
	for i, b := range ring[1:] {
		area += (ring[i][0]-origin[0])*(b[1]-origin[1]) - (b[0]-origin[0])*(ring[i][1]-origin[1])
	}
	return area > 0
}

func BenchmarkThousandPositions(b *testing.B) {
	lon, lat, numbers := make([]float64, 1000), make([]float64, 1000), make([]int64, 1000)
	for i := range lon {
		lon[i], lat[i] = -74+rand.Float64()/100, 40.7+rand.Float64()/100
	}
	grid := must(ParseGrid("0.002"))
	for name, number := range map[string]func([]int64, []float64, []float64){
		"grid axis": func(dst []int64, lon, _ []float64) { grid.Number(dst, lon) },
		"tile":      must(ParseTiles("15")).Number,
		"s2":        must(ParseS2("13")).Number,
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				number(numbers, lon, lat)
			}
		})
	}
}
