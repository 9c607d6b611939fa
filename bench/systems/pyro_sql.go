package systems

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pyro/pyro/internal/workload"
)

// connectSQL asks Pyro as one would ask PostGIS, through the same driver.
func (p *Pyro) connectSQL(ctx context.Context) (Session, error) {
	var areas []string
	for _, area := range p.Data.Areas {
		areas = append(areas, multiPolygon(area.Parts))
	}
	conn, err := dialPostgres(ctx, p.sqlAddress)
	return func(ctx context.Context, q *workload.Question, into *Result) error {
		text, args := p.write(q, areas)
		rows, _ := conn.Query(ctx, text, args...) // rows.Err has the error too
		for rows.Next() {
			into.readPostgres(rows.RawValues())
		}
		return rows.Err()
	}, err
}

func (p *Pyro) write(q *workload.Question, areas []string) (string, []any) {
	s, where := &statement{}, []string{}
	center := func() string {
		return fmt.Sprintf("ST_Point(%s, %s)::geography", s.bind(q.Center.Lon), s.bind(q.Center.Lat))
	}
	if q.To != 0 {
		where = append(where, fmt.Sprintf("time >= %s AND time < %s", s.bind(time.Unix(q.From, 0)), s.bind(time.Unix(q.To, 0))))
	}
	switch {
	case q.ID != "":
		where = append(where, "id = "+s.bind(q.ID))
	case q.Area > 0: // a constant, which is sent once, as PostGIS has its areas in a table
		where = append(where, "ST_Intersects(geom, "+quote(areas[q.Area-1])+")")
	case q.Meters > 0:
		where = append(where, fmt.Sprintf("ST_DWithin(geom::geography, %s, %s)", center(), s.bind(q.Meters)))
	case q.Want != workload.Nearest:
		where = append(where, fmt.Sprintf("ST_Intersects(geom, ST_MakeEnvelope(%s, %s, %s, %s))", s.bind(q.Box.West), s.bind(q.Box.South), s.bind(q.Box.East), s.bind(q.Box.North)))
	}
	columns, rest := "time, lon, lat, id, "+strings.Join(p.Data.Attrs[:], ", "), ""
	switch d := (dialect{float: postgresFloat}); q.Want {
	case workload.Count:
		columns = "count(*)"
	case workload.Mean:
		columns = "count(*), coalesce(avg(" + p.Data.Attrs[2] + "), 0)"
	case workload.Grid:
		x, y := d.cell("lon", q.Cell), d.cell("lat", q.Cell)
		columns, rest = fmt.Sprintf("%s * %v, %s * %[2]v, count(*)", x, q.Cell, y), " GROUP BY "+x+", "+y
	case workload.Nearest:
		columns, rest = columns+", geom::geography <-> "+center()+" AS meters", fmt.Sprint(" ORDER BY meters LIMIT ", workload.K)
	case workload.Track:
		rest = " ORDER BY time"
	}
	if len(where) == 0 {
		where = []string{"true"}
	}
	return "SELECT " + columns + " FROM " + workload.Table + " WHERE " + strings.Join(where, " AND ") + rest, s.args
}
