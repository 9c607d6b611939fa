package sqltest

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const tripsTable = "CREATE TABLE trips (time timestamptz, lon float8, lat float8, id text, riders bigint, fare float8, tip float8, dropoff timestamptz, note text, meta jsonb"

type sample struct {
	time     time.Time
	lon, lat float64
}

// writer makes random statements from a grammar. Places and times are those of rows, so that boundaries are met.
type writer struct {
	*rand.Rand
	rows []sample
}

func newWriter(seed uint64, rows []sample) *writer {
	return &writer{rand.New(rand.NewPCG(seed, 11)), rows}
}

// grammar lists each kind's forms. Those before the bar hold no other expression.
var grammar = map[string]string{
	"int": `riders; riders; <n>; <n> | (<int> + <int>); (<int> - <int>); (<int> * <n>); (<int> / nullif(<int>, 0)); (<int> % 3); abs(<int>); length(<text>); coalesce(<int>, <n>);
		least(<int>, <int>); CASE WHEN <bool> THEN <int> ELSE <int> END; CASE riders WHEN 1 THEN <int> WHEN 2 THEN 0 END; (meta ->> 'n')::int; (tip)::int; (<bool>)::int;
		extract(<field> FROM <time>)::int; (<time>::date - DATE '2011-05-01'); strpos(<text>, 'a'); (riders / 2.0)::int; (- <int>)`,
	"float": `fare; tip; lon; ST_Y(geom); 2.5::float8 | (<float> + <int>); (<float> * 0.5); (<float> / nullif(riders, 0)); floor(<float>); round(tip); ceil(<int>) / 2; sqrt(abs(<float>));
		greatest(<float>, <float>); coalesce(<float>, <int>); extract(epoch FROM dropoff - time)::float8; date_part('<field>', <time>) / 2; round(fare::numeric / 4, 1)::float8; power(riders, 2)`,
	"measure": `ST_Distance(geom, <point>); geom <-> <point>; ST_Distance(geom::geography, <point>::geography, false); ST_Distance(geom, <polygon>); ST_Distance(<line>, geom); ln(abs(fare) + 1);
		ST_X(ST_SnapToGrid(geom, 0.01)); ST_AsText(geom); ST_AsGeoJSON(geom); geom; ST_AsText(<polygon>); dropoff - time; meta -> 'n' |`,
	"text": `id; note; 'a%'::text | upper(<text>); (<text> || <int>); concat(<text>, <bool>, <int>); substr(<text>, 2, 3); left(<text>, -1); replace(<text>, 'a', 'é'); trim(<text>); split_part(<text>, ' ', 2);
		meta ->> 's'; meta #>> '{list,1}'; (<time>)::text; to_char(<time>, 'YYYY-MM-DD HH24:MI Dy'); (<time>::date)::text; nullif(<text>, ''); fare::text`,
	"time": `time; time; dropoff; TIMESTAMPTZ <at> | (<time> + INTERVAL '<span>'); (<time> - riders * INTERVAL '<span>'); date_trunc('<unit>', <time>); date_trunc('day', time, '<zone>');
		date_bin('15 min', <time>, '2011-01-01 00:05'); (<time> AT TIME ZONE '<zone>'); (<time>::timestamp); (time::text::timestamp); (<time>::date)::timestamptz; (time::date + 3)::timestamp`,
	"bool": `<place>; <place>; time <op> <at>; time BETWEEN <at> AND <at>; id = 'cab <n>'; riders IN (1, 3, NULL); tip IS NULL; note ILIKE '%A_' | <int> <op> <int>; <float> <op> <int>; <text> <op> <text>; <time> <op> <time>;
		(<bool> AND <bool>); (<bool> OR <bool>); NOT (<bool>); (<bool>) IS NOT TRUE; <int> IS DISTINCT FROM <int>; <text> LIKE 'c%1'; <text> ~* '^[AC]'; meta ? 's'; dropoff - time > '<span>'; <int> NOT IN (<int>, 2)`,
	"place": `geom && <box>; ST_Intersects(geom, <area>); ST_Covers(<area>, geom); ST_Contains(<area>, geom); ST_Within(geom, <area>); ST_DWithin(geom, <point>, 0.0123); ST_Intersects(<point>, geom);
		ST_DWithin(geom::geography, <point>::geography, 1234, false); ST_DWithin(geom, <polygon>, 0.003); ST_DWithin(<line>, geom, 0.002); ST_Intersects(geom, <line>); geom && <polygon>; geom && ST_Expand(<point>, 0.01) |`,
	"area": `<box>; <polygon> |`,
	"key":  `riders; id; date_trunc('<unit>', time); extract(hour FROM time); <int>; <text>; <bool>; <time>; ST_SnapToGrid(geom, 0.05); floor(lon * 50) |`,
	"any":  `<int>; <float>; <text>; <time>; <bool>; <measure> |`,
	"total": `count(*); count(<text>); count(DISTINCT <int>); sum(<int>); sum(<int>) / count(*); avg(<int>); avg(fare); min(<time>); max(<text>); stddev(tip); bool_or(<bool>); count(*) FILTER (WHERE <bool>);
		percentile_cont(0.9) WITHIN GROUP (ORDER BY fare); sum(CASE WHEN <bool> THEN 1 ELSE 0 END) * 100 / count(*); max(dropoff - time); variance(riders) |`,
	"op":    `=; <>; <; <=; >; >= |`,
	"way":   `; DESC; NULLS FIRST; DESC NULLS LAST |`,
	"field": `hour; dow; doy; week; month; isodow; minute |`,
	"unit":  `hour; day; week; month; minute; quarter |`,
	"span":  `20 minutes; 1 day; 1 month; 2 hours 30 min; 1 year |`,
	"zone":  `UTC; America/New_York; Asia/Kolkata; Australia/Lord_Howe |`,
}

var slot = regexp.MustCompile(`<[a-z]+>`)

func (w *writer) vertex() string {
	r := w.rows[w.IntN(len(w.rows))]
	return fmt.Sprint(r.lon, " ", r.lat)
}

func (w *writer) fill(form string, depth int) string {
	return slot.ReplaceAllStringFunc(form, func(kind string) string {
		a, b := w.rows[w.IntN(len(w.rows))], w.rows[w.IntN(len(w.rows))]
		switch kind = strings.Trim(kind, "<>"); kind {
		case "n":
			return strconv.Itoa(w.IntN(9))
		case "at":
			return "'" + a.time.UTC().Format([]string{time.RFC3339, time.DateTime, time.DateOnly}[w.IntN(3)]) + "'"
		case "point":
			return fmt.Sprintf("ST_SetSRID(ST_MakePoint(%v, %v), 4326)", a.lon, a.lat)
		case "box":
			return fmt.Sprintf("ST_MakeEnvelope(%v, %v, %v, %v, 4326)", min(a.lon, b.lon), min(a.lat, b.lat)-0.001, max(a.lon, b.lon)+0.001, max(a.lat, b.lat))
		case "polygon":
			return fmt.Sprintf("ST_GeomFromText('POLYGON((%v %v, %s, -74.1 40.95, %[1]v %v))', 4326)", a.lon, a.lat, w.vertex())
		case "line":
			return fmt.Sprintf("'SRID=4326;LINESTRING(%s, %s, -74.1 40.95)'::geometry", w.vertex(), w.vertex())
		}
		cut := strings.LastIndex(strings.ReplaceAll(grammar[kind], "||", "  "), "|")
		forms := strings.Split(grammar[kind][:cut], ";")
		if deeper := grammar[kind][cut+1:]; depth > 0 && deeper != "" && w.IntN(4) > 0 {
			forms, depth = strings.Split(deeper, ";"), depth-1
			defer func() { depth++ }()
		}
		text := w.fill(strings.TrimSpace(forms[w.IntN(len(forms))]), depth)
		if kind == "bool" {
			return "(" + text + ")"
		}
		return text
	})
}

// statement returns one whose rows have a single right order.
func (w *writer) statement() string {
	const rest = "time, lon, lat, id, fare, dropoff, riders, tip, note"
	forms := []string{
		"SELECT <any> AS w, <any> AS x, <any> AS y FROM trips WHERE <bool> AND <bool> ORDER BY " + rest + " LIMIT 30",
		"SELECT lon, <any> AS x FROM trips t WHERE <bool> ORDER BY <int> + t.riders <way>, " + rest + " LIMIT 20 OFFSET <n>",
		"SELECT count(*) FROM trips WHERE <place> AND <bool>",
		"SELECT <total>, <total> FROM trips WHERE <bool>",
		"SELECT <key> AS k, <total>, <total> FROM trips WHERE <bool> GROUP BY 1",
		"SELECT <int> + riders AS k, id, <total> FROM trips GROUP BY k, 2 HAVING count(*) > <n> ORDER BY 1 <way>, id <way> LIMIT 25 OFFSET <n>",
		"SELECT DISTINCT <key>, <bool> FROM trips WHERE <place>",
		"SELECT geom <-> <point> AS d FROM trips WHERE <bool> ORDER BY d LIMIT 1<n> OFFSET <n>",
		"SELECT ST_Distance(geom::geography, <point>::geography, false) FROM trips WHERE <bool> ORDER BY 1 LIMIT 1<n>",
	}
	return w.fill("SET TIME ZONE '<zone>'; "+forms[w.IntN(len(forms))], 2)
}
