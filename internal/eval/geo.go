package eval

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

var globe = geom.Rect(geom.World)

func distance(in operands, i int) (float64, error) {
	a, b := geom.Point{Lon: in.x.Floats[i], Lat: in.y.Floats[i]}, geom.Point{Lon: in.z.Floats[i], Lat: in.w.Floats[i]}
	if !globe.Has(a) || !globe.Has(b) {
		return math.NaN(), nil
	}
	return geom.Distance(a, b), nil
}

// shape returns a prepared shape, or nil for null.
func (c *compiler) shape(tree sql.Expr) geom.Shape {
	s := c.site(tree)
	var e *Expr
	if param, ok := tree.(*sql.Param); !ok {
		e = c.compile(tree)
	} else if p := c.param(param); p.Shape != nil {
		return s.checkedShape(geom.Prepare(p.Shape))
	} else {
		e = s.scalar(param, p)
	}
	if e.isNull() {
		return nil
	}
	if text, ok := e.Constant(); ok && e.typ.InTexts() {
		return s.checkedShape(geom.Parse([]byte(text.Texts[0])))
	}
	s.failf("expected a shape: WKT or GeoJSON in 'single quotes', or a parameter")
	return nil
}

func (s site) checkedShape(shape geom.Shape, err error) geom.Shape {
	if err != nil {
		s.fail(err)
		return nil
	}
	return shape
}

type withinNode struct {
	kernelNode
	shape geom.Shape
}

func (s site) within(lon, lat *Expr, shape geom.Shape) *Expr {
	lon, lat = s.coerce(lon, table.Float), s.coerce(lat, table.Float)
	if lon.isNull() || lat.isNull() || shape == nil {
		return s.null(table.Bool)
	}
	n := &withinNode{shape: shape}
	n.args, n.kernel = [4]*Expr{lon, lat}, n.mark
	return s.build(table.Bool, n, lon, lat)
}

// mark passes the shape the positions that are on the globe, a block at a time.
func (n *withinNode) mark(st *State, out *table.Column, in operands) error {
	lons, lats := st.take(table.Float).Floats, st.take(table.Float).Floats
	for start := 0; start < st.n; start += scan.BlockRows {
		lons, lats, st.offsets = lons[:0], lats[:0], st.offsets[:0]
		for i := start; i < min(start+scan.BlockRows, st.n); i++ {
			if p := (geom.Point{Lon: in.x.Floats[i], Lat: in.y.Floats[i]}); !out.IsNull(i) && globe.Has(p) {
				lons, lats, st.offsets = append(lons, p.Lon), append(lats, p.Lat), append(st.offsets, uint16(i-start))
			}
		}
		for _, offset := range n.shape.Filter(lons, lats, st.offsets) {
			out.Ints[start+int(offset)] = 1
		}
	}
	return nil
}

func (s site) againstPolygon(name string, position []*Expr, shape geom.Shape) *Expr {
	polygon, ok := shape.(*geom.Polygon)
	at := func(in operands, i int) geom.Point { return geom.Point{Lon: in.x.Floats[i], Lat: in.y.Floats[i]} }
	switch {
	case shape == nil:
		return s.null(table.Untyped)
	case !ok:
		return s.failf("%s takes a polygon", name)
	case name == "on_edge":
		return typed(table.Bool, func(in operands, i int) (int64, error) { return bit(polygon.OnEdge(at(in, i))), nil }, table.Float, table.Float)(s, position)
	}
	return typed(table.Float, func(in operands, i int) (float64, error) { return polygon.PlanarDistance(at(in, i)), nil }, table.Float, table.Float)(s, position)
}

// pointText builds point_text(lon, lat, form, decimals, srid).
func (s site) pointText(args []*Expr) *Expr {
	form, _ := args[2].constantText()
	if form != "wkt" && form != "geojson" && form != "ewkb" {
		return s.of(args[2]).failf("expected 'wkt', 'geojson' or 'ewkb'")
	}
	return typed(table.Text, func(in operands, i int) (string, error) {
		x, y, decimals, srid := in.x.Floats[i], in.y.Floats[i], int(min(max(in.z.Ints[i], 0), 30)), uint32(in.w.Ints[i])
		switch form {
		case "wkt":
			return "POINT(" + coordinate(x, decimals) + " " + coordinate(y, decimals) + ")", nil
		case "geojson":
			return `{"type":"Point","coordinates":[` + coordinate(x, decimals) + "," + coordinate(y, decimals) + "]}", nil
		}
		order, data := binary.LittleEndian, []byte{1, 1, 0, 0, 0}
		if srid != 0 {
			data = order.AppendUint32([]byte{1, 1, 0, 0, 0x20}, srid)
		}
		return fmt.Sprintf("%X", order.AppendUint64(order.AppendUint64(data, math.Float64bits(x)), math.Float64bits(y))), nil
	}, table.Float, table.Float, table.Int, table.Int)(s, slices.Delete(args, 2, 3))
}

func coordinate(v float64, decimals int) string {
	text := strconv.FormatFloat(v+0, 'f', -1, 64)
	if _, fraction, _ := strings.Cut(text, "."); len(fraction) > decimals {
		return strconv.FormatFloat(roundDigits(v, decimals, math.Round)+0, 'f', -1, 64)
	}
	return text
}
