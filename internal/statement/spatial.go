package statement

import (
	"math"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// relation is a question about two geometries.
type relation uint8

const (
	distance relation = iota
	boxesOverlap
	isNear
	intersects
	covers
	contains
)

func init() {
	relating := func(r relation, least, most int, reversed bool) function {
		return function{least, most, func(b *binder, _ string, args []value) value {
			if reversed {
				args[0], args[1] = args[1], args[0]
			}
			return b.spatial(r, args)
		}}
	}
	define("st_intersects", relating(intersects, 2, 2, false))
	define("st_covers", relating(covers, 2, 2, false))
	define("st_coveredby", relating(covers, 2, 2, true))
	define("st_contains", relating(contains, 2, 2, false))
	define("st_within", relating(contains, 2, 2, true))
	define("st_dwithin", relating(isNear, 3, 4, false))
	define("st_distance", relating(distance, 2, 3, false))
	define("st_distancesphere", function{2, 2, func(b *binder, _ string, args []value) value {
		return b.spatial(distance, []value{b.coerce(args[0], sqltype.Geography), args[1]})
	}})
	define("st_disjoint", function{2, 2, func(b *binder, _ string, args []value) value { return b.unary("not", b.spatial(intersects, args)) }})
}

// spatial relates a point to another geometry. PostGIS's last argument for geography, use_spheroid, is ignored.
func (b *binder) spatial(r relation, args []value) value {
	t, result, reach := sqltype.Geometry, sqltype.Bool, number(0)
	if args[0].typ == sqltype.Geography || args[1].typ == sqltype.Geography {
		t = sqltype.Geography
	}
	other, point := b.coerce(args[0], t), b.coerce(args[1], t)
	if args = args[2:]; r == isNear {
		reach, args = b.coerce(args[0], sqltype.Float), args[1:]
	} else if r == distance {
		result = sqltype.Float
	}
	if len(args) > 0 {
		b.coerce(args[0], sqltype.Bool)
	}
	if size, ok := reach.constant.(float64); ok && size < 0 {
		return b.fail(fault.Invalid, "the distance of ST_DWithin must not be negative")
	} else if other.geo == nil || point.geo == nil || reach.isNull() {
		return constant(result, nil)
	}
	if point.geo.fixed != nil && r >= covers || point.geo.fixed != nil && other.geo.fixed != nil {
		return b.refuse("a relation of two geometries, unless the inner one is a point,")
	} else if point.geo.fixed != nil || other.varies && !point.varies {
		other, point = point, other
	}
	if t == sqltype.Geography {
		return b.onSphere(r, point.geo, other, reach)
	}
	return b.onPlane(r, point.geo, other, reach)
}

// isOwn reports whether a point is its row's position, which has the index.
func (b *binder) isOwn(p *geometry) bool {
	return b.stored && p.x.column == table.Lon && p.y.column == table.Lat
}

// inShape is the test that a point is in a shape.
func (b *binder) inShape(p *geometry, shape geom.Shape) value {
	if b.err != nil {
		return value{}
	}
	params := len(b.params)
	v := b.call(sqltype.Bool, "within", p.x, p.y, constant(sqltype.Geometry, shape))
	if b.isOwn(p) && b.clause == "WHERE" { // where the shape has a parameter to itself
		v.narrow = func(q *query.Query) bool {
			if q.Shape != nil {
				return false
			}
			q.Shape, b.params[params] = shape, nil
			return true
		}
	}
	return v
}

func (b *binder) inRect(p *geometry, r geom.Rect) value {
	if b.isOwn(p) && -180 < r.West && r.West <= r.East && r.East < 180 && -90 <= r.South && r.South <= r.North && r.North <= 90 {
		return b.inShape(p, geom.Box(r))
	}
	// Unlike a shape, a chart ends at its edges.
	return b.emit(sqltype.Bool, "(%s between %s and %s and %s between %s and %s)", p.x, number(r.West), number(r.East), p.y, number(r.South), number(r.North))
}

// refine is a condition that asks more than another, whose shape still narrows the search.
func (b *binder) refine(rough, exact value) value {
	v := b.logic("and", []value{rough, exact})
	if rough.narrow != nil && v.varies {
		v.narrow = func(q *query.Query) bool {
			if q.Where == "" && rough.narrow(q) {
				q.Where = b.text(exact)
				return true
			}
			return false
		}
	}
	return v
}

func (b *binder) nearest(v value, p *geometry, other value, planar bool) value {
	if !other.varies && b.isOwn(p) {
		if r, ok := b.bounds(other); ok && table.CheckPosition(r.West, r.South) == nil {
			v.nearest = &query.Nearest{Lon: r.West, Lat: r.South, Planar: planar}
		}
	}
	return v
}

func (b *binder) onPlane(r relation, p *geometry, other, reach value) value {
	f := other.geo.fixed
	switch {
	case r == distance && f == nil:
		return b.nearest(b.emit(sqltype.Float, "sqrt((%s - %s) * (%[1]s - %[2]s) + (%s - %s) * (%[3]s - %[4]s))", p.x, other.geo.x, p.y, other.geo.y), p, other, true)
	case r == distance:
		return b.call(sqltype.Float, "planar_distance", p.x, p.y, b.outline(f))
	case r == isNear:
		near := b.compare("<=", b.onPlane(distance, p, other, reach), reach)
		if degrees, ok := reach.constant.(float64); ok && !other.varies {
			bounds, _ := b.bounds(other)
			return b.refine(b.inRect(p, grow(bounds, degrees+1e-9)), near)
		}
		return near
	case other.varies && r != boxesOverlap:
		return b.emit(sqltype.Bool, "(abs(%s - %s) + abs(%s - %s) = 0)", p.x, other.geo.x, p.y, other.geo.y)
	}
	bounds, _ := b.bounds(other)
	switch {
	case r == boxesOverlap:
		return b.inRect(p, geom.Rect{West: overlapsFrom(bounds.West), South: overlapsFrom(bounds.South), East: -overlapsFrom(-bounds.East), North: -overlapsFrom(-bounds.North)})
	case f != nil && f.isBox && r == contains:
		up, down := math.Inf(1), math.Inf(-1)
		return b.inRect(p, geom.Rect{West: math.Nextafter(bounds.West, up), South: math.Nextafter(bounds.South, up), East: math.Nextafter(bounds.East, down), North: math.Nextafter(bounds.North, down)})
	case f == nil || f.isBox:
		return b.inRect(p, bounds)
	case f.isLines && r == contains:
		return b.refuse("ST_Contains or ST_Within for a line")
	}
	outline := b.outline(f)
	v := b.inShape(p, f.polygon)
	if bounds.West <= -180 || bounds.East >= 180 {
		v = b.logic("and", []value{v, b.inRect(p, bounds)})
	}
	if r == contains {
		return b.refine(v, b.emit(sqltype.Bool, "(not on_edge(%s, %s, %s))", p.x, p.y, outline))
	}
	return v
}

// overlapsFrom returns the least coordinate whose box reaches an edge. PostGIS rounds both boxes outwards to 32 bits.
func overlapsFrom(edge float64) float64 {
	down, rounded := float32(math.Inf(-1)), float32(edge)
	if float64(rounded) > edge {
		rounded = math.Nextafter32(rounded, down)
	}
	return math.Nextafter(float64(math.Nextafter32(rounded, down)), math.Inf(1))
}

func (b *binder) onSphere(r relation, p *geometry, other, reach value) value {
	f := other.geo.fixed
	meters, isFixed := reach.constant.(float64)
	if f == nil && !other.varies {
		center, _ := b.bounds(other)
		b.check(table.CheckPosition(center.West, center.South))
	}
	switch {
	case f != nil && f.isLines && r == isNear && isFixed:
		var near []value
		for _, line := range f.parts[0] {
			corridor, err := geom.NewCorridor(line, meters)
			b.check(err)
			near = append(near, b.inShape(p, corridor))
		}
		if len(near) == 1 {
			return near[0]
		}
		return b.logic("or", near)
	case f != nil || r != distance && r != isNear:
		return b.refuse("this relation on geography (it has distances between points, and ST_DWithin for a line; use geometry)")
	case r == isNear && isFixed && !other.varies:
		center, _ := b.bounds(other)
		circle, err := geom.Prepare(geom.Circle{Center: geom.Point{Lon: center.West, Lat: center.South}, Meters: meters})
		b.check(err)
		return b.inShape(p, circle)
	}
	v := b.nearest(b.call(sqltype.Float, "distance", other.geo.x, other.geo.y, p.x, p.y), p, other, false)
	if r == isNear {
		return b.compare("<=", v, reach)
	}
	return v
}
