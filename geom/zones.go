package geom

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
)

// MaxZones is the most zones in one list. Together they may have [MaxVertices].
const MaxZones = 250_000

// Zone is a named area.
type Zone struct {
	Name  string
	Shape Shape
}

// Zones is a list of named areas, which may overlap. They are numbered from zero in the
// byte order of their names. Zones are immutable and safe for concurrent use; they index
// the places that are asked about often, and keep that index. The zero value is not usable.
type Zones struct {
	names []string
	all   union
}

// NewZones checks each shape as [Prepare] does. Zones of the same name become one: their union.
func NewZones(zones []Zone) (*Zones, error) {
	zones, vertices := slices.Clone(zones), 0
	for i, zone := range zones {
		var err error
		if zones[i].Shape, err = zone.prepare(); err != nil {
			return nil, fmt.Errorf("zone %.80q: %w", zone.Name, err)
		}
		if vertices += vertexCount(zones[i].Shape); vertices > MaxVertices {
			return nil, errTooManyZoneVertices
		}
	}
	slices.SortStableFunc(zones, func(a, b Zone) int { return strings.Compare(a.Name, b.Name) })
	names, shapes := make([]string, 0, len(zones)), make([]Shape, len(zones))
	merged := shapes[:0]
	for i, first := 0, 0; i < len(zones); i++ {
		shapes[i] = zones[i].Shape
		if i+1 == len(zones) || zones[i+1].Name != zones[i].Name {
			names, merged, first = append(names, zones[i].Name), append(merged, merge(shapes[first:i+1])), i+1
		}
	}
	switch {
	case len(names) == 0:
		return nil, fault.Invalid.Errorf("the list of zones is empty")
	case len(names) > MaxZones:
		return nil, fault.Limit.Errorf("there are %d zones; the limit is %d", len(names), MaxZones)
	}
	return &Zones{names, newUnion(merged)}, nil
}

var errTooManyZoneVertices = fault.Limit.Errorf("the zones have too many vertices; the limit is %d in all", MaxVertices)

func (z Zone) prepare() (Shape, error) {
	switch {
	case z.Shape == nil:
		return nil, fault.Invalid.Errorf("it has no shape")
	case !utf8.ValidString(z.Name):
		return nil, fault.Invalid.Errorf("its name is not valid UTF-8")
	}
	return Prepare(z.Shape)
}

// Len returns the number of zones.
func (z *Zones) Len() int { return len(z.names) }

// Name returns a zone's name.
func (z *Zones) Name(zone int) string { return z.names[zone] }

// Shape returns a zone's area, prepared.
func (z *Zones) Shape(zone int) Shape { return z.all.shapes[zone] }

// Union returns the shape that contains the points in any zone. It shares the zones' index.
func (z *Zones) Union() Shape { return &z.all }

// MaxBytes estimates the memory that the zones take once their index has grown to its limit.
func (z *Zones) MaxBytes() int {
	total := MaxBytes(&z.all)
	for _, name := range z.names {
		total += 16 + len(name)
	}
	return total
}

// Locate appends a pair, i to rows and the zone to zones, for each zone that contains
// (lon[i], lat[i]), in order of row and then of zone. A point off the globe is in none.
func (z *Zones) Locate(lon, lat []float64, rows, zones []uint32) (moreRows, moreZones []uint32) {
	return z.all.locate(lon, lat, rows, zones)
}

// Index builds at once, around every zone, much of the index that would otherwise slow the first questions.
func (z *Zones) Index() {
	z.all.prepare()
	var members []uint32
	for _, r := range z.all.bounds {
		p := Point{(r.West + r.East) / 2, (r.South + r.North) / 2}
		east, north := z.all.steps(p.Lon, p.Lat)
		members = z.all.membersAt(z.all.descend(east, north, 0), p, members[:0], false)
	}
}

// Covering appends, in order, the zones that contain all of r, if no other zone touches r.
// Otherwise, and when in doubt, it is not settled and appends nothing.
func (z *Zones) Covering(r Rect, dst []uint32) (zones []uint32, settled bool) {
	return z.all.covering(r, dst)
}
