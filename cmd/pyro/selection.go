package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/query"
)

// maxShapeFileBytes is ample for a polygon at the limit of vertices.
const maxShapeFileBytes = 512 << 20

var selectionFlagNames = []string{"bbox", "circle", "within", "from", "to", "id"}

// selectionFlags are the flags that pick rows.
type selectionFlags struct {
	bbox, circle, within string
	from, to, id         string
	shape                geom.Shape // set by parse
	longWayRound         bool       // the box crosses 180 and spans over half the globe, as when its sides are swapped
}

func (s *selectionFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringVar(&s.bbox, "bbox", "", "rows in a box, `W,S,E,N` in degrees")
	flags.StringVar(&s.circle, "circle", "", "rows in a circle, `LON,LAT,RADIUS`, the radius like 500m or 2km")
	flags.StringVar(&s.within, "within", "", "rows in a `polygon`: WKT, GeoJSON, or a file of either")
	flags.StringVar(&s.from, "from", "", "rows at this `time` or later, like 2024-02-13 or '2024-02-13 08:00'")
	flags.StringVar(&s.to, "to", "", "rows before this `time`")
	flags.StringVar(&s.id, "id", "", "rows with this `id`")
	cmd.MarkFlagsMutuallyExclusive("bbox", "circle", "within")
}

func selects(cmd *cobra.Command) bool {
	return slices.ContainsFunc(selectionFlagNames, cmd.Flags().Changed)
}

// parse checks all that can be checked without the table.
func (s *selectionFlags) parse(cmd *cobra.Command, c *console) (err error) {
	if err := refuseEmpty(cmd, selectionFlagNames...); err != nil {
		return err
	}
	if _, _, err := s.ends(time.UTC); err != nil {
		return err
	}
	switch {
	case s.bbox != "":
		var box geom.Box
		if box, err = parseBox(s.bbox); err != nil {
			return err
		}
		s.shape, err = prepare("bbox", box)
		if gap := box.West - box.East; err == nil && 0 < gap && gap < 180 {
			s.longWayRound = true
			c.say("Warning: --bbox has west %v above east %v, so it crosses 180 and spans %.6g° of longitude. For the box between them, swap the two.",
				box.West, box.East, 360-gap)
		}
	case s.circle != "":
		s.shape, err = parseCircle(s.circle)
	case s.within != "":
		var polygon *geom.Polygon
		if polygon, err = readPolygon(s.within); err != nil {
			return err
		}
		if from, to, long := polygon.LongEdge(); long {
			west, east := min(from.Lon, to.Lon), max(from.Lon, to.Lon)
			c.say("Warning: the polygon's edge from longitude %v to %v is straight, and so %v° long. To cross 180 instead, write %v as %v.",
				from.Lon, to.Lon, east-west, west, west+360)
		}
		s.shape = polygon
	}
	return err
}

// forTable completes the selection with the times, which are read in the table's zone.
func (s *selectionFlags) forTable(ctx context.Context, store pyro.Store, name string) (query.Selection, *time.Location, error) {
	selection := query.Selection{Shape: s.shape, ID: s.id}
	info, err := store.Table(ctx, name)
	if err != nil {
		return selection, nil, err
	}
	zone, err := info.Location()
	if err != nil {
		return selection, nil, err
	}
	from, to, err := s.ends(zone)
	if s.from != "" {
		selection.During = query.Since(from)
	}
	if s.to != "" {
		selection.During = selection.During.Before(to)
	}
	if err == nil && s.from != "" && s.to != "" && !from.Before(to) {
		err = usagef("--to %q is not after --from %q; a range ends just before --to", s.to, s.from)
	}
	return selection, zone, err
}

func (s *selectionFlags) ends(zone *time.Location) (from, to time.Time, err error) {
	if from, err = parseTime("from", s.from, zone); err == nil {
		to, err = parseTime("to", s.to, zone)
	}
	return from, to, err
}

func parseTime(flag, text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	trimmed := []byte(strings.TrimSpace(text))
	if formats.IsHourStamp(trimmed) {
		return time.Time{}, usagef("--%s %q could be a date and hour, or epoch seconds: write it like '2024-02-13 08:00'", flag, text)
	}
	micros, form, err := formats.NewTimeParser(zone).Parse(trimmed)
	if err != nil && form != 0 {
		return time.Time{}, usagef("--%s %q %w: write it like 2024-02-13 or '2024-02-13 08:00:00'", flag, text, err)
	} else if err != nil {
		return time.Time{}, usagef("--%s %q %w", flag, text, err)
	}
	return time.UnixMicro(micros), nil
}

// parseNumbers reads exactly n numbers with commas between them.
func parseNumbers(text string, n int) (numbers []float64, ok bool) {
	for field := range strings.SplitSeq(text, ",") {
		number, err := strconv.ParseFloat(strings.TrimSpace(field), 64)
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, number)
	}
	return numbers, len(numbers) == n
}

func prepare(flag string, shape geom.Shape) (geom.Shape, error) {
	shape, err := geom.Prepare(shape)
	if err != nil {
		return nil, usagef("--%s: %w", flag, err)
	}
	return shape, nil
}

func parseBox(text string) (geom.Box, error) {
	n, ok := parseNumbers(text, 4)
	if !ok {
		return geom.Box{}, usagef("--bbox %q is not west,south,east,north, like -74.02,40.70,-73.93,40.80", text)
	}
	return geom.Box{West: n[0], South: n[1], East: n[2], North: n[3]}, nil
}

var metersPer = map[string]float64{"": 1, "m": 1, "km": 1000, "ft": 0.3048, "mi": 1609.344, "nmi": 1852}

func parseCircle(text string) (geom.Shape, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	numbers := strings.TrimRight(lower, "abcdefghijklmnopqrstuvwxyz")
	n, ok := parseNumbers(numbers, 3)
	unit := metersPer[lower[len(numbers):]]
	if !ok || unit == 0 {
		return nil, usagef("--circle %q is not lon,lat,radius, like -73.9855,40.758,500m; the units are m, km, ft, mi and nmi", text)
	}
	return prepare("circle", geom.Circle{Center: geom.Point{Lon: n[0], Lat: n[1]}, Meters: n[2] * unit})
}

var inlineShape = regexp.MustCompile(`^\s*(\{|(?i:SRID=\d+;\s*)?[A-Za-z ]+(\(|(?i:EMPTY)\s*$))`)

// readPolygon takes the name of a file, or the shape itself.
func readPolygon(argument string) (*geom.Polygon, error) {
	file, err := os.Open(argument)
	if err != nil && inlineShape.MatchString(argument) {
		polygon, err := geom.Parse([]byte(argument))
		if err != nil {
			return nil, usagef("--within: %w", err)
		}
		return polygon, nil
	} else if err != nil {
		return nil, fmt.Errorf("--within %.80q is neither WKT, GeoJSON nor a file: %w", argument, errors.Unwrap(err))
	}
	polygon, err := readPolygonFile(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", argument, err)
	}
	return polygon, nil
}

func readPolygonFile(file io.Reader) (*geom.Polygon, error) {
	text, err := formats.Text(file)
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(text, maxShapeFileBytes+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxShapeFileBytes {
		return nil, fault.Limit.Errorf("the file is larger than the limit for a shape, 512 MiB")
	}
	return geom.Parse(content)
}
