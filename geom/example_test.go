package geom_test

import (
	"fmt"

	"github.com/pyro/pyro/geom"
)

func ExampleParseWKT() {
	// Longitudes go on past 180, so this square crosses it.
	fiji, err := geom.ParseWKT("POLYGON((176 -20, 182 -20, 182 -15, 176 -15, 176 -20))")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(fiji.Contains(geom.Point{Lon: -179, Lat: -17}), fiji.Contains(geom.Point{Lon: 0, Lat: -17}))
	// Output: true false
}

func ExampleZones_Locate() {
	zones, err := geom.NewZones([]geom.Zone{
		{Name: "depot", Shape: geom.Circle{Center: geom.Point{Lon: 4.9, Lat: 52.37}, Meters: 200}},
		{Name: "city", Shape: geom.Box{West: 4.7, South: 52.3, East: 5.1, North: 52.4}},
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	rows, found := zones.Locate([]float64{4.9, 0, 5}, []float64{52.37, 0, 52.31}, nil, nil)
	for i, row := range rows {
		fmt.Println(row, zones.Name(int(found[i])))
	}
	// Output:
	// 0 city
	// 0 depot
	// 2 city
}
