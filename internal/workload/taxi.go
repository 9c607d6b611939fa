package workload

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/table"
)

// City is the box around New York.
var City = geom.Box{West: -74.3, South: 40.5, East: -73.6, North: 41}

var taxiClasses = []Class{
	{Name: "box100m-1h", Where: Square(100), Window: time.Hour},
	{Name: "box100m-1d", Where: Square(100), Window: Day},
	{Name: "box100m-all", Where: Square(100)},
	{Name: "box1km-1h", Where: Square(1000), Window: time.Hour},
	{Name: "box1km-1d", Where: Square(1000), Window: Day},
	{Name: "box1km-all-count", Where: Square(1000), Want: Count},
	{Name: "circle500m-1h", Where: circle(500), Window: time.Hour},
	{Name: "zone-1h", Where: AnyZone, Window: time.Hour},
	{Name: "zone-7d-avg", Where: AnyZone, Window: 7 * Day, Want: Mean},
	{Name: "borough-1d-count", Where: largeArea, Window: Day, Want: Count},
	{Name: "city-5min", Where: whole(City, 0), Window: 5 * time.Minute},
	{Name: "city-1d-grid", Where: whole(City, 0.002), Window: Day, Want: Grid},
	{Name: "city-all-grid", Where: whole(City, 0.002), Want: Grid},
	{Name: "nearest10-1h", Where: circle(0), Window: time.Hour, Want: Nearest},
	{Name: "track-1d", Where: anyID, Window: Day, Want: Track},
}

// Taxi returns invented trips, or with a folder, trips grown from the real pickups in its CSV files, or in those of its folder "taxi".
// The areas are real too if a folder "shapes" in or beside it has nyc_boroughs.geojson and nyc_taxi_zones.geojson.
func Taxi(seed uint64, rows int, folder string) (*Data, error) {
	d := &Data{Attrs: [...]string{"passengers", "distance", "fare", "tip", "payment"}, Classes: taxiClasses, Reach: 150,
		Whole: City, Extent: geom.Box{West: -74.05, South: 40.62, East: -73.75, North: 40.85}}
	if folder == "" {
		const manyPlaces = 125_000
		d.Batches, d.Places = datasets.Taxi(seed, rows), sample(datasets.Taxi(seed+1, manyPlaces), manyPlaces)
	} else {
		pickups, err := readPickups(folder)
		if err != nil {
			return nil, err
		}
		for _, p := range pickups {
			d.Places = append(d.Places, p.Point)
		}
		d.Batches = datasets.Amplify(seed, rows, pickups)
		for _, shapes := range []string{filepath.Join(folder, "shapes"), filepath.Join(folder, "..", "shapes")} {
			if _, err := os.Stat(filepath.Join(shapes, "nyc_taxi_zones.geojson")); err == nil {
				return d, errors.Join(d.addManhattan(shapes, "nyc_boroughs", "name"), d.addManhattan(shapes, "nyc_taxi_zones", "borough"))
			}
		}
	}
	return d, d.inventAreas(geom.Box{West: -74.04, South: 40.68, East: -73.9, North: 40.85}, 650)
}

func readPickups(folder string) (pickups []datasets.Pickup, _ error) {
	if _, err := os.Stat(filepath.Join(folder, "taxi")); err == nil {
		folder = filepath.Join(folder, "taxi")
	}
	err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.Contains(filepath.Base(path), ".csv") {
			return err
		}
		// A file without coordinates gives only an error.
		for row, err := range table.Records(importer.Read(context.Background(), path, importer.Options{})) {
			if err == nil && datasets.Usable(geom.Point{Lon: row.Lon(), Lat: row.Lat()}) {
				pickups = append(pickups, datasets.Pickup{Lon: row.Lon(), Lat: row.Lat(), Time: row.Time()})
			}
		}
		return nil
	})
	if err == nil && pickups == nil {
		err = fmt.Errorf("no CSV file in %s has pickups in New York", folder)
	}
	return pickups, err
}

func (d *Data) addManhattan(folder, file, property string) error {
	var collection struct {
		Features []struct {
			Properties map[string]any `json:"properties"`
			Geometry   struct {
				Coordinates jsontext.Value `json:"coordinates"`
			} `json:"geometry"`
		} `json:"features"`
	}
	text, err := os.ReadFile(filepath.Join(folder, file+".geojson"))
	if err == nil {
		err = json.Unmarshal(text, &collection)
	}
	for _, feature := range collection.Features {
		if err != nil || feature.Properties[property] != "Manhattan" {
			continue
		}
		var parts [][][]geom.Point
		asPoint := json.UnmarshalFunc(func(text []byte, p *geom.Point) error {
			var pair [2]float64
			err := json.Unmarshal(text, &pair)
			p.Lon, p.Lat = pair[0], pair[1]
			return err
		})
		var area Area
		if err = json.Unmarshal(feature.Geometry.Coordinates, &parts, json.WithUnmarshalers(asPoint)); err == nil {
			area, err = newArea(parts...)
		}
		d.Areas = append(d.Areas, area)
	}
	if err != nil {
		return fmt.Errorf("the multipolygons of %s: %w", file, err)
	}
	return nil
}
