package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro/geom"
)

var shapeFlagNames = []string{"bbox", "circle", "within", "along"}

// shapeFlags are the flags that give an area.
type shapeFlags struct {
	bbox, circle, within, along, buffer string

	shape        geom.Shape // set by parse
	longWayRound bool       // the box crosses 180 and spans over half the globe, as when its sides are swapped
}

func (s *shapeFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&s.bbox, "bbox", "", "rows in a box, `W,S,E,N` in degrees")
	flags.StringVar(&s.circle, "circle", "", "rows in a circle, `LON,LAT,RADIUS`, the radius like 500m or 2km")
	flags.StringVar(&s.within, "within", "", "rows in a `polygon`: WKT, GeoJSON, or a file of either or of GeoParquet")
	flags.StringVar(&s.along, "along", "", "rows near a `line`: WKT, GeoJSON, or a file of either or of GeoParquet")
	flags.StringVar(&s.buffer, "buffer", "", "the `distance` from the line of --along, like 50m")
}

func (s *shapeFlags) parse(cmd *cobra.Command, c *console) (err error) {
	for i, name := range shapeFlagNames {
		if err := excludes(cmd, name, shapeFlagNames[i+1:]...); err != nil {
			return err
		}
	}
	if err := cmp.Or(needs(cmd, "along", "buffer"), needs(cmd, "buffer", "along")); err != nil {
		return err
	}
	switch {
	case s.bbox != "":
		return s.parseBox(c)
	case s.circle != "":
		s.shape, err = parseCircle(s.circle)
	case s.within != "":
		return s.parsePolygon(c)
	case s.along != "":
		meters, ok := parseDistance(s.buffer)
		if !ok {
			return usagef("--buffer %q is not a distance, like 50m; %s", s.buffer, distanceUnits)
		}
		s.shape, err = readShape("along", s.along, func(text []byte) (geom.Shape, error) { return geom.ParseCorridor(text, meters) })
	}
	return err
}

func (s *shapeFlags) parseBox(c *console) (err error) {
	n, ok := parseNumbers(s.bbox, 4)
	if !ok {
		return usagef("--bbox %q is not west,south,east,north, like -74.02,40.70,-73.93,40.80", s.bbox)
	}
	box := geom.Box{West: n[0], South: n[1], East: n[2], North: n[3]}
	s.shape, err = prepare("bbox", box)
	if gap := box.West - box.East; err == nil && 0 < gap && gap < 180 {
		s.longWayRound = true
		c.say("Warning: --bbox has west %v above east %v, so it crosses 180 and spans %.6g° of longitude. For the box between them, swap the two.",
			box.West, box.East, 360-gap)
	}
	return err
}

func (s *shapeFlags) parsePolygon(c *console) error {
	polygon, err := readShape("within", s.within, geom.Parse)
	if err != nil {
		return err
	}
	if from, to, long := polygon.LongEdge(); long {
		west, east := min(from.Lon, to.Lon), max(from.Lon, to.Lon)
		c.say("Warning: the polygon's edge from longitude %v to %v is straight, and so %v° long. To cross 180 instead, write %v as %v.",
			from.Lon, to.Lon, east-west, west, west+360)
	}
	s.shape = polygon
	return nil
}

func parseCircle(text string) (geom.Shape, error) {
	center, radius, _ := strings.CutLast(text, ",")
	n, isPoint := parseNumbers(center, 2)
	meters, isDistance := parseDistance(radius)
	if !isPoint || !isDistance {
		return nil, usagef("--circle %q is not lon,lat,radius, like -73.9855,40.758,500m; %s", text, distanceUnits)
	}
	return prepare("circle", geom.Circle{Center: geom.Point{Lon: n[0], Lat: n[1]}, Meters: meters})
}

func prepare(flag string, shape geom.Shape) (geom.Shape, error) {
	shape, err := geom.Prepare(shape)
	if err != nil {
		return nil, usagef("--%s: %w", flag, err)
	}
	return shape, nil
}

var inlineShape = regexp.MustCompile(`^\s*(\{|(?i:SRID=\d+;\s*)?[A-Za-z ]+(\(|(?i:EMPTY)\s*$))`)

// readShape parses a flag's argument, which is the name of a file or the text itself.
func readShape[Shape any](flag, argument string, parse func([]byte) (Shape, error)) (shape Shape, err error) {
	file, err := os.Open(argument)
	if err != nil && inlineShape.MatchString(argument) {
		if shape, err = parse([]byte(argument)); err != nil {
			err = usagef("--%s: %w", flag, err)
		}
		return shape, err
	} else if err != nil {
		return shape, fmt.Errorf("--%s %.80q is neither WKT, GeoJSON nor a file: %w", flag, argument, errors.Unwrap(err))
	}
	text, err := readShapeFile(argument, file)
	if err = errors.Join(err, file.Close()); err == nil {
		shape, err = parse(text)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", argument, err)
	}
	return shape, err
}
