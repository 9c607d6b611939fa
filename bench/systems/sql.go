package systems

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/workload"
)

// statement is a question in SQL. Its text depends only on the question's class, unless a system cannot bind values.
type statement struct {
	args []any // of int64, float64 and string, or what a dialect adds
	// inline puts the values into the text.
	inline bool
}

func (s *statement) bind(value any) string {
	if text, ok := value.(string); s.inline && ok {
		return quote(text)
	} else if number, ok := value.(float64); s.inline && ok {
		return "(" + strconv.FormatFloat(number, 'e', -1, 64) + ")"
	} else if s.inline {
		return fmt.Sprint(value)
	}
	s.args = append(s.args, value)
	return "$" + strconv.Itoa(len(s.args))
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// dialect is how one system's layout is asked.
type dialect struct {
	inline bool
	// columns are those of a row, in the order of a [Result].
	columns [9]string
	// within returns the conditions for a question's box and time range, and inArea that for a polygon.
	within func(s *statement, q *workload.Question) []string
	inArea func(s *statement, area int) string
	// float and whole cast an expression.
	float, whole string
}

func (d *dialect) write(q *workload.Question) (string, []any) {
	s, lon, lat := &statement{inline: d.inline}, d.columns[1], d.columns[2]
	float := func(value float64) string { return fmt.Sprintf(d.float, s.bind(value)) }
	where, columns, rest := d.within(s, q), strings.Join(d.columns[:], ", "), ""
	if q.ID != "" {
		where = append(where, "id = "+s.bind(q.ID))
	}
	if q.Area > 0 {
		where = append(where, d.inArea(s, q.Area))
	}
	var haversine string
	if q.Meters > 0 {
		// The test is on the haversine itself, which saves a root and an arcsine for each row.
		const halfRadian = "0.008726646259971648"
		haversine = fmt.Sprintf("(pow(sin((%s - %s) * %s), 2) + %s * cos(%[1]s * 2 * %[3]s) * pow(sin((%[5]s - %[6]s) * %[3]s), 2))",
			lat, float(q.Center.Lat), fmt.Sprintf(d.float, halfRadian), float(cosine(q.Center.Lat)), lon, float(q.Center.Lon))
		where = append(where, haversine+" <= "+float(haversineOf(q.Meters)))
	}
	count := fmt.Sprintf(d.whole, "count(*)")
	switch q.Want {
	case workload.Count:
		columns = count
	case workload.Mean:
		columns = fmt.Sprintf("%s, coalesce(avg(%s), 0)", count, d.columns[6])
	case workload.Grid:
		size := fmt.Sprintf(d.float, q.Cell)
		return fmt.Sprintf("SELECT x * %s, y * %[1]s, n FROM (SELECT %s AS x, %s AS y, %s AS n FROM %s WHERE %s GROUP BY 1, 2) AS cells",
			size, d.cell(lon, q.Cell), d.cell(lat, q.Cell), count, workload.Table, strings.Join(where, " AND ")), s.args
	case workload.Nearest:
		columns += fmt.Sprintf(", %v * asin(sqrt(%s)) AS meters", 2*geom.EarthRadius, haversine)
		rest = fmt.Sprintf(" ORDER BY meters, time LIMIT %d", workload.K)
	case workload.Track:
		rest = " ORDER BY time"
	}
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s%s", columns, workload.Table, strings.Join(where, " AND "), rest), s.args
}

// cell numbers a grid's cells along an axis. Positions have six decimals, so a nudge puts one on an edge on the right side.
func (d *dialect) cell(axis string, size float64) string {
	return fmt.Sprintf("floor(%s * %s + %s)", axis, fmt.Sprintf(d.float, 1/size), fmt.Sprintf(d.float, "1e-8"))
}

func cosine(degrees float64) float64 { return math.Cos(degrees * math.Pi / 180) }

func haversineOf(meters float64) float64 {
	return math.Pow(math.Sin(min(meters/geom.EarthRadius, math.Pi)/2), 2)
}

// writeRings writes a polygon as a list of lists, with the given brackets and a format for each vertex.
func writeRings(polygon [][]geom.Point, open, shut, vertex string) string {
	var rings []string
	for _, ring := range polygon {
		var vertices []string
		for _, p := range ring {
			vertices = append(vertices, fmt.Sprintf(vertex, p.Lon, p.Lat))
		}
		rings = append(rings, open+strings.Join(vertices, ",")+shut)
	}
	return open + strings.Join(rings, ",") + shut
}

func multiPolygon(polygons [][][]geom.Point) string {
	var parts []string
	for _, part := range polygons {
		parts = append(parts, writeRings(part, "(", ")", "%v %v"))
	}
	return "MULTIPOLYGON(" + strings.Join(parts, ",") + ")"
}
