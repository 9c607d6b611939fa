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
