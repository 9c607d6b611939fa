package formats

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
)

// jsonHeadBytes is how far into a file its records must start.
const jsonHeadBytes = 1 << 20

// jsonLayout says where in a file the records are.
type jsonLayout struct {
	lines   bool     // each is on a line of its own, so a broken one spoils no other
	inArray bool     // or else they follow one another
	path    []string // of the array, if objects wrap it
	start   int      // of the first record
}

// findLayout reads as much of the input as it takes.
func findLayout(input *chunker, isHeader func([]string) bool) (jsonLayout, error) {
	for {
		head := input.pending
		start := skipSpace(head, 0)
		if head[start] == '[' {
			return jsonLayout{inArray: true, start: start + 1}, nil
		}
		firstLine, rest, _ := bytes.Cut(head[start:], []byte("\n"))
		firstLine = bytes.TrimSpace(firstLine)
		end, err := valueEnd(head, start)
		oneLine := err == nil && end <= start+len(firstLine)
		switch {
		case err == nil && isAt(head, skipSpace(head, end), '{'):
			return jsonLayout{lines: oneLine && len(bytes.TrimSpace(firstLine[end-start:])) == 0}, nil
		case err != nil && isAt(rest, 0, '{') && isRecord(head[start:], isHeader):
			return jsonLayout{lines: true}, nil // whose first is broken
		case !errors.Is(err, errCutShort) || input.Ended || len(head) >= jsonHeadBytes:
			if wrapped, ok := findWrapped(head, start, isHeader); ok {
				return wrapped, nil
			}
			return jsonLayout{lines: oneLine || err != nil && isAt(rest, 0, '{')}, nil
		}
		if err := input.readMore(); err != nil {
			return jsonLayout{}, err
		}
	}
}

// findWrapped looks for the records in an object that is not one itself: its features, or
// the first array of objects with a position, or the first of any objects.
func findWrapped(head []byte, start int, isHeader func([]string) bool) (jsonLayout, bool) {
	arrays := findArrays(head, start, nil)
	if len(arrays) == 0 || isRecord(head[start:], isHeader) {
		return jsonLayout{}, false
	}
	i := slices.IndexFunc(arrays, func(a jsonLayout) bool { return a.path[len(a.path)-1] == "features" })
	if i < 0 {
		i = slices.IndexFunc(arrays, func(a jsonLayout) bool { return a.holdsPositions(head, isHeader) })
	}
	return arrays[max(i, 0)], i >= 0 || !isHeader(leafNames(head[start:], 1))
}

// isRecord reports whether an object has a position of its own.
func isRecord(value []byte, isHeader func([]string) bool) bool {
	if string(Member(value, "type")) == `"FeatureCollection"` {
		return false
	}
	for _, member := range Members(value) {
		if p, err := ParsePoint(bytes.Trim(member, `"`), String); err == nil && !math.IsNaN(p[0]) {
			return true
		}
	}
	return isHeader(leafNames(value, 0)) || isFeature(value)
}

const maxWrapping = 4

// findArrays lists the arrays of objects in the object at start, which may be cut short.
func findArrays(text []byte, start int, path []string) (arrays []jsonLayout) {
	for o := (object{text: text, pos: start}); ; {
		name, ok := o.name()
		if !ok {
			return arrays
		}
		if inner := append(slices.Clip(path), string(name)); isAt(text, o.pos, '{') && len(inner) < maxWrapping {
			arrays = append(arrays, findArrays(text, o.pos, inner)...)
		} else if first := skipSpace(text, o.pos+1); isAt(text, o.pos, '[') && (isAt(text, first, '{') || string(name) == "features" && isAt(text, first, ']')) {
			arrays = append(arrays, jsonLayout{inArray: true, path: inner, start: o.pos + 1})
		}
		if _, ok := o.value(); !ok {
			return arrays
		}
	}
}

func (l *jsonLayout) holdsPositions(text []byte, isHeader func([]string) bool) bool {
	const most = 100
	seen := 0
	for _, record := range Members(text[l.start-1:]) {
		if seen++; seen > most || isRecord(record, isHeader) || isHeader(leafNames(record, 1)) {
			return seen <= most
		}
	}
	return false
}

// leafNames lists an object's members, and those of the objects in it down to a depth.
func leafNames(value []byte, depth int) (names []string) {
	for name, member := range Members(value) {
		if names = append(names, string(name)); member[0] == '{' && depth > 0 {
			for _, inner := range leafNames(member, depth-1) {
				names = append(names, string(name)+"."+inner)
			}
		}
	}
	return names
}

func isFeature(record []byte) bool {
	return string(Member(record, "type")) == `"Feature"` || Member(record, "geometry") != nil && isAt(Member(record, "properties"), 0, '{')
}

// checkTail reads what follows a wrapped array, so that no records are passed over unseen.
func (l *jsonLayout) checkTail(tail []byte, isHeader func([]string) bool) error {
	whole := slices.Concat([]byte(strings.Repeat(`{"":`, len(l.path))+"0"), tail)
	end, err := valueEnd(whole, 0)
	if err != nil {
		return fault.Invalid.Errorf("after the records, %w", err)
	} else if skipSpace(whole, end) < len(whole) {
		return fault.Invalid.Errorf("more JSON follows the object that holds the records; give each such object a file of its own")
	}
	for _, other := range findArrays(whole, 0, nil) {
		if other.holdsPositions(whole, isHeader) {
			return fault.Invalid.Errorf("both %q and %q hold records; join them into one array", l.path[len(l.path)-1], other.path[len(other.path)-1])
		}
	}
	return checkCRS(whole)
}

// checkCRS looks at the member that names the coordinate system in GeoJSON from before RFC 7946.
func checkCRS(collection []byte) error {
	name := string(bytes.Trim(Member(collection, "crs", "properties", "name"), `"`))
	if !strings.Contains(name, "EPSG") {
		return nil
	}
	return geom.CheckEPSG(name[strings.LastIndexAny(name, ":/")+1:])
}

func (l *jsonLayout) describe(features bool) string {
	switch {
	case features:
		return "GeoJSON"
	case l.path != nil:
		return fmt.Sprintf("JSON, the records in %q", strings.Join(l.path, "."))
	case l.lines:
		return "NDJSON"
	}
	return "JSON"
}
