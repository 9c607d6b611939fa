package ask

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

var shapeNames = []string{"bbox", "circle", "within", "along"}

// shapes is the parameters that give an area.
type shapes struct {
	bbox, circle, within, along, buffer string
	// LongWayRound says that the box crosses 180 and spans over half the globe, as when its sides are swapped.
	LongWayRound bool
}

func (q *Question) parseShape() (err error) {
	for i, name := range shapeNames {
		if err := q.Given.Excludes(name, shapeNames[i+1:]...); err != nil {
			return err
		}
	}
	if err := q.Given.Needs("along", "buffer"); err != nil {
		return err
	} else if err := q.Given.Needs("buffer", "along"); err != nil && q.zones == "" {
		return err
	}
	switch {
	case q.bbox != "":
		return q.parseBox()
	case q.circle != "":
		q.Query.Shape, err = parseCircle(q.circle)
	case q.within != "":
		return q.parsePolygon()
	case q.along != "":
		var meters float64
		if meters, err = q.parseBuffer(); err != nil {
			return err
		}
		q.Query.Shape, err = q.readShape("along", q.along, func(text []byte) (geom.Shape, error) { return geom.ParseCorridor(text, meters) })
	}
	return err
}

func (q *Question) parseBuffer() (float64, error) {
	meters, ok := parseDistance(q.buffer)
	if !ok {
		return 0, Usagef("--buffer %q is not a distance, like 50m; %s", q.buffer, distanceUnits)
	}
	return meters, nil
}

func (q *Question) parseZones() (err error) {
	options, advice := geom.ZoneOptions{NameProperty: q.zoneName}, "For zones around points and lines, give --buffer, like 500m"
	if q.Given.Any("along") {
		advice = "--buffer is for the line of --along here, and not for the zones"
	} else if q.Given.Any("buffer") {
		if options.Buffer, err = q.parseBuffer(); err != nil {
			return err
		} else if options.Buffer <= 0 {
			return Usagef("--buffer must be above 0")
		}
	}
	options.Unnamed = func(properties []string) {
		q.Warn("Warning: zones without a name are numbered by their position. To name them, give --zone-name with one of: %.500s.", table.ListNames(properties))
	}
	q.Query.Zones, err = q.readShape("zones", q.zones, func(text []byte) (*geom.Zones, error) {
		zones, err := options.Parse(text)
		if errors.Is(err, geom.ErrNoArea) {
			err = fmt.Errorf("%w. %s", err, advice)
		}
		return zones, err
	})
	return err
}

func (q *Question) parseBox() (err error) {
	n, ok := ParseNumbers(q.bbox, 4)
	if !ok {
		return Usagef("--bbox %q is not west,south,east,north, like -74.02,40.70,-73.93,40.80", q.bbox)
	}
	box := geom.Box{West: n[0], South: n[1], East: n[2], North: n[3]}
	q.Query.Shape, err = prepare("bbox", box)
	if gap := box.West - box.East; err == nil && 0 < gap && gap < 180 {
		q.LongWayRound = true
		q.Warn("Warning: --bbox has west %v above east %v, so it crosses 180 and spans %.6g° of longitude. For the box between them, swap the two.",
			box.West, box.East, 360-gap)
	}
	return err
}

func (q *Question) parsePolygon() error {
	polygon, err := q.readShape("within", q.within, geom.Parse)
	if err != nil {
		return err
	}
	if from, to, long := polygon.LongEdge(); long {
		west, east := min(from.Lon, to.Lon), max(from.Lon, to.Lon)
		q.Warn("Warning: the polygon's edge from longitude %v to %v is straight, and so %v° long. To cross 180 instead, write %v as %v.",
			from.Lon, to.Lon, east-west, west, west+360)
	}
	q.Query.Shape = polygon
	return nil
}

// LooksSwapped reports whether the area misses a table's bounds, but would not with longitude and latitude exchanged.
func (q *Question) LooksSwapped(bounds geom.Rect) bool {
	area := q.Query.Shape
	if area == nil && q.Query.Zones != nil {
		area = q.Query.Zones.Union()
	}
	swapped := geom.Rect{West: bounds.South, South: max(bounds.West, -90), East: bounds.North, North: min(bounds.East, 90)}
	return area != nil && swapped.South <= swapped.North && area.Relate(bounds) == geom.Outside && area.Relate(swapped) != geom.Outside
}

func parseCircle(text string) (geom.Shape, error) {
	center, radius, _ := strings.CutLast(text, ",")
	n, isPoint := ParseNumbers(center, 2)
	meters, isDistance := parseDistance(radius)
	if !isPoint || !isDistance {
		return nil, Usagef("--circle %q is not lon,lat,radius, like -73.9855,40.758,500m; %s", text, distanceUnits)
	}
	return prepare("circle", geom.Circle{Center: geom.Point{Lon: n[0], Lat: n[1]}, Meters: meters})
}

func prepare(flag string, shape geom.Shape) (geom.Shape, error) {
	shape, err := geom.Prepare(shape)
	if err != nil {
		return nil, Usagef("--%s: %w", flag, err)
	}
	return shape, nil
}

var inlineShape = regexp.MustCompile(`^\s*(\{|(?i:SRID=\d+;\s*)?[A-Za-z ]+(\(|(?i:EMPTY)\s*$))`)

// readShape parses a parameter that is the text itself or, where files may be read, the name of one.
func (q *Question) readShape[Shape any](flag, argument string, parse func([]byte) (Shape, error)) (shape Shape, err error) {
	text, isFile := []byte(argument), false
	if q.ReadFile != nil {
		var content []byte
		if content, isFile, err = q.ReadFile(argument); isFile {
			text = content
		} else if !inlineShape.MatchString(argument) {
			return shape, fmt.Errorf("--%s %.80q is neither WKT, GeoJSON nor a file: %w", flag, argument, err)
		}
	}
	if err == nil || !isFile {
		shape, err = parse(text)
	}
	if err != nil && isFile {
		err = fmt.Errorf("%s: %w", argument, err)
	} else if err != nil {
		err = Usagef("--%s: %w", flag, err)
	}
	return shape, err
}
