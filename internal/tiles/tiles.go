// Package tiles draws a query as Mapbox Vector Tiles.
package tiles

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const (
	// MaxZoom is the deepest level.
	MaxZoom = 22
	// A tile has one of two layers.
	pointsLayer, densityLayer = "points", "density"
	// DefaultPoints is the most rows that a tile shows one by one, unless it is told otherwise.
	DefaultPoints              = 4000
	mostPoints, mostPointBytes = 100_000, 2 << 20
	// A side has so many bits of coordinates, and of cells.
	extentBits, cellBits = 12, 7
)

// Tile is a square of the Web Mercator map.
type Tile struct {
	Z    int
	X, Y int64
}

// Parse reads "z/x/y".
func Parse(name string) (Tile, error) {
	t := split(name)
	if t.Z < 0 || t.Z > MaxZoom || t.X < 0 || t.Y < 0 || max(t.X, t.Y)>>t.Z > 0 || fmt.Sprintf("%d/%d/%d", t.Z, t.X, t.Y) != name {
		return t, fault.Invalid.Errorf("%.80q is no tile: give z/x/y, with z up to %d, and x and y below 2 to the z", name, MaxZoom)
	}
	return t, nil
}

// split takes what is no number for 0.
func split(name string) (t Tile) {
	z, rest, _ := strings.Cut(name, "/")
	x, y, _ := strings.Cut(rest, "/")
	t.Z, _ = strconv.Atoi(z)
	t.X, _ = strconv.ParseInt(x, 10, 64)
	t.Y, _ = strconv.ParseInt(y, 10, 64)
	return t
}

// Draw returns the tile of a query for rows, whose shape it sets. Each row counts in exactly one tile of a level.
func (t Tile) Draw(ctx context.Context, store query.Store, q query.Query, zone *time.Location, points int64) ([]byte, error) {
	if points < 0 || points > mostPoints {
		return nil, fault.Invalid.Errorf("a tile can have from 0 to %d points", mostPoints)
	}
	q.Shape = bucket.TileBox(t.Z, t.X, t.Y)
	few := q
	if few.Limit = points + 1; len(q.Columns) > 0 {
		few.Columns = slices.Clone(q.Columns)
		for _, key := range []string{table.Lon, table.Lat} {
			if !slices.ContainsFunc(q.Columns, func(name string) bool { return table.SameName(name, key) }) {
				few.Columns = append(few.Columns, key)
			}
		}
	}
	var rows table.Batch
	for batch, err := range store.Query(ctx, few) {
		if err != nil {
			return nil, err
		}
		if rows.Append(batch); rows.Size() > mostPointBytes {
			break
		}
	}
	if int64(rows.Len()) <= points && rows.Size() <= mostPointBytes {
		return t.points(&rows, zone), nil
	}
	q.Columns, q.By = nil, []string{"tile:" + strconv.Itoa(t.Z+cellBits)}
	cells, err := table.Collect(store.Query(ctx, q))
	if err != nil {
		return nil, err
	}
	return t.density(cells), nil
}

func (t Tile) points(rows *table.Batch, zone *time.Location) []byte {
	l, spell := newLayer(pointsLayer, rows.Columns), formats.ValueAppender(zone)
	for row := range rows.Len() {
		r := table.Record{Batch: rows, Index: row}
		x, y := bucket.TileAt(t.Z+extentBits, geom.Point{Lon: r.Lon(), Lat: r.Lat()})
		if x>>extentBits != t.X || y>>extentBits != t.Y {
			continue // on the edge, and the neighbour's
		}
		for i := range rows.Columns {
			if c := &rows.Columns[i]; c.Type == table.Timestamp && !c.IsNull(row) {
				l.tag(i, string(spell(nil, c, row)))
			} else if c.Type.InTexts() && !c.IsNull(row) {
				l.tag(i, c.Texts[row])
			} else if !c.IsNull(row) {
				l.tag(i, c.Value(row))
			}
		}
		l.point(x-t.X<<extentBits, y-t.Y<<extentBits)
	}
	return l.tile()
}

func (t Tile) density(cells *table.Batch) []byte {
	const side = 1 << (extentBits - cellBits)
	l := newLayer(densityLayer, cells.Columns[1:])
	for i, name := range cells.Columns[0].Texts {
		if cell := split(name); cell.X>>cellBits == t.X && cell.Y>>cellBits == t.Y {
			l.tag(0, cells.Columns[1].Ints[i])
			l.square((cell.X-t.X<<cellBits)*side, (cell.Y-t.Y<<cellBits)*side, side)
		}
	}
	return l.tile()
}

// Describe returns the TileJSON of a table, whose tiles are at a URL with {z}, {x} and {y}.
func Describe(info query.TableInfo, url string) map[string]any {
	fields := map[string]string{}
	for _, field := range info.Fields() {
		fields[field.Name] = cmp.Or(map[table.Type]string{table.Int: "Number", table.Float: "Number", table.Bool: "Boolean"}[field.Type], "String")
	}
	description := map[string]any{
		"tilejson": "3.0.0", "name": info.Name, "tiles": []string{url}, "minzoom": 0, "maxzoom": MaxZoom,
		"vector_layers": []map[string]any{{"id": pointsLayer, "fields": fields}, {"id": densityLayer, "fields": map[string]string{"count": "Number"}}},
	}
	if b := info.Bounds; info.Rows > 0 {
		description["center"] = []float64{(b.West + b.East) / 2, min(max((b.South+b.North)/2, -85), 85), 2}
	}
	return description
}
