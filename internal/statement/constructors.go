package statement

import (
	"strings"

	planar "github.com/twpayne/go-geom"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/table"
)

func init() {
	define("st_point", function{2, 3, (*binder).makePoint})
	define("st_makepoint", function{2, 2, (*binder).makePoint})
	define("st_setsrid", function{2, 2, func(b *binder, _ string, args []value) value { return b.withSRID(b.anySpatial(args[0]), args[1:]) }})
	define("st_makeenvelope", function{4, 5, (*binder).makeEnvelope})
	define("st_geomfromtext st_geometryfromtext st_geomfromewkt st_pointfromtext st_polygonfromtext st_geomfromgeojson st_geomfromwkb st_geomfromewkb "+
		"st_geogfromtext st_geographyfromtext", function{1, 2, (*binder).fromText})
	define("geometry geography", function{1, 1, func(b *binder, name string, args []value) value { return b.cast(args[0], sqltype.Named[name]) }})
	define("st_makeline", function{2, 2, (*binder).makeLine})
	define("st_expand", function{2, 2, (*binder).expandBox})
	define("st_snaptogrid", function{2, 3, (*binder).snapToGrid})
	define("st_x st_y st_srid", function{1, 1, (*binder).property})
	define("st_astext st_asgeojson", function{1, 2, func(b *binder, name string, args []value) value {
		form, decimals := "wkt", int64(15)
		if name == "st_asgeojson" {
			form, decimals = "geojson", 9
		}
		return b.spell(b.anySpatial(args[0]), form, b.coerce(append(args, constant(sqltype.Small, decimals))[1], sqltype.Small))
	}})
}

func (b *binder) anySpatial(v value) value {
	if v.typ == sqltype.Geography {
		return v
	}
	return b.coerce(v, sqltype.Geometry)
}

// withSRID applies an optional argument.
func (b *binder) withSRID(v value, args []value) value {
	if len(args) == 0 {
		return v
	}
	srid, ok := b.known(args[0], sqltype.Small, "an SRID").(int64)
	if !ok || v.geo == nil {
		return constant(v.typ, nil)
	}
	v.geo = new(*v.geo)
	v.geo.srid = b.checkSRID(int(srid))
	return v
}

func (b *binder) makePoint(_ string, args []value) value {
	return b.withSRID(b.point(sqltype.Geometry, args[0], args[1], 0), args[2:])
}

// floats returns constants, and whether none is null.
func (b *binder) floats(what string, args ...value) (all []float64, ok bool) {
	for _, arg := range args {
		if v, ok := b.known(arg, sqltype.Float, what).(float64); ok {
			all = append(all, v)
		}
	}
	return all, len(all) == len(args)
}

func (b *binder) makeEnvelope(_ string, args []value) value {
	v := constant(sqltype.Geometry, nil)
	if sides, ok := b.floats("an envelope", args[:4]...); ok {
		v = b.envelope(geom.Rect{West: sides[0], South: sides[1], East: sides[2], North: sides[3]}, 0)
	}
	return b.withSRID(v, args[4:])
}

func (b *binder) envelope(r geom.Rect, srid int) value {
	ring := []float64{r.West, r.South, r.West, r.North, r.East, r.North, r.East, r.South, r.West, r.South}
	v := b.figure(planar.NewPolygonFlat(planar.XY, ring, []int{len(ring)}), srid)
	v.geo.fixed.isBox = true
	return v
}

// bounds returns those of a geometry that is the same in all rows.
func (b *binder) bounds(v value) (geom.Rect, bool) {
	if v.geo == nil {
		return geom.Rect{}, false
	} else if v.geo.fixed != nil {
		return v.geo.fixed.bounds, true
	}
	at, ok := b.floats("a second geometry", v.geo.x, v.geo.y)
	if !ok {
		return geom.Rect{}, false
	}
	return geom.Rect{West: at[0], South: at[1], East: at[0], North: at[1]}, true
}

func grow(r geom.Rect, by float64) geom.Rect {
	return geom.Rect{West: r.West - by, South: r.South - by, East: r.East + by, North: r.North + by}
}

func (b *binder) expandBox(_ string, args []value) value {
	v := b.coerce(args[0], sqltype.Geometry)
	r, ok := b.bounds(v)
	if by, known := b.floats("a distance", args[1]); ok && known {
		return b.envelope(grow(r, by[0]), v.geo.srid)
	}
	return constant(sqltype.Geometry, nil)
}

func (b *binder) makeLine(_ string, args []value) value {
	from, to := b.onlyPoint(args[0]), b.onlyPoint(args[1])
	if ends, ok := b.floats("a line", from.x, from.y, to.x, to.y); ok {
		return b.figure(planar.NewLineStringFlat(planar.XY, ends), from.srid)
	}
	return constant(sqltype.Geometry, nil)
}

func (b *binder) fromText(name string, args []value) value {
	from, to := sqltype.Text, sqltype.Geometry
	if strings.HasSuffix(name, "wkb") {
		from = sqltype.Bytes
	} else if strings.HasPrefix(name, "st_geog") {
		to = sqltype.Geography
	}
	return b.withSRID(b.cast(b.coerce(args[0], from), to), args[1:])
}

func (b *binder) onlyPoint(v value) geometry {
	if v = b.coerce(v, sqltype.Geometry); v.geo == nil {
		return geometry{}
	} else if v.geo.fixed != nil {
		b.refuse("this function of anything but a point")
	}
	return *v.geo
}

func (b *binder) property(name string, args []value) value {
	if name == "st_srid" {
		if v := b.anySpatial(args[0]); v.geo != nil {
			return constant(sqltype.Small, int64(v.geo.srid))
		}
		return constant(sqltype.Small, nil)
	}
	p := b.onlyPoint(args[0])
	if name == "st_y" {
		p.x, p.y = p.y, p.x
	}
	if p.y.varies && p.y.column != table.Lon && p.y.column != table.Lat && !b.grouped { // a point with one null is null
		return b.emit(sqltype.Float, "(case when %s is not null then %s end)", p.y, p.x)
	}
	return b.coerce(p.x, sqltype.Float)
}

func (b *binder) snapToGrid(_ string, args []value) value {
	p := b.onlyPoint(args[0])
	sizes, ok := b.floats("a grid", args[1], args[len(args)-1])
	if !ok {
		return constant(sqltype.Geometry, nil)
	}
	for i, axis := range []*value{&p.x, &p.y} {
		if sizes[i] >= 1 {
			*axis = b.emit(sqltype.Float, "(round(%s / %s) * %[2]s + 0)", *axis, number(sizes[i]))
		} else if sizes[i] > 0 {
			*axis = b.emit(sqltype.Float, "(round(%s * %s) / %[2]s + 0)", *axis, number(1/sizes[i]))
		}
	}
	return b.point(sqltype.Geometry, p.x, p.y, p.srid)
}
