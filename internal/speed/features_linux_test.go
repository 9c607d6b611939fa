package speed

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/backup"
	"github.com/pyro/pyro/geom"
	asking "github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/internal/tiles"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

// draw has the values for the {names} in a question's flags and statement.
type draw struct {
	at     geom.Point
	values map[string]any
}

func newDraw(r *rand.Rand, rows int) *draw {
	at := geom.Point{Lon: 13.35 + 0.1*r.Float64(), Lat: 52.49 + 0.05*r.Float64()}
	from, box := workload.ScooterStart.Add(time.Duration(r.IntN(max(1, rows/workload.Scooters-60)))*time.Minute), workload.Around(at, 150)
	var ring []string
	for _, p := range workload.Ring(at, 300) {
		ring = append(ring, fmt.Sprintf("%.6f %.6f", p.Lon, p.Lat))
	}
	return &draw{at, map[string]any{
		"lon": at.Lon, "lat": at.Lat, "west": box.West, "south": box.South, "east": box.East, "north": box.North,
		"from": from, "to": from.Add(time.Hour), "id": workload.ScooterID(r.IntN(workload.Scooters)),
		"polygon": "POLYGON((" + strings.Join(ring, ",") + "))", "line": "LINESTRING(" + strings.Join(ring[:16], ",") + ")",
	}}
}

var placeholder = regexp.MustCompile(`\{\w+\}`)

// flags fills in flags that are written like a URL's parameters.
func (d *draw) flags(template string) url.Values {
	values := url.Values{}
	for flag := range strings.SplitSeq(template, "&") {
		name, value, _ := strings.Cut(flag, "=")
		values.Add(name, placeholder.ReplaceAllStringFunc(cmp.Or(value, "true"), func(name string) string {
			if t, ok := d.values[name[1:len(name)-1]].(time.Time); ok {
				return t.Format(time.RFC3339)
			}
			return fmt.Sprint(d.values[name[1:len(name)-1]])
		}))
	}
	return values
}

func (d *draw) statement(template string) (text string, args []any) {
	return placeholder.ReplaceAllStringFunc(template, func(name string) string {
		args = append(args, d.values[name[1:len(name)-1]])
		return fmt.Sprint("$", len(args))
	}), args
}

func commandLine(values url.Values, args ...string) []string {
	for name, texts := range values {
		for _, text := range texts {
			args = append(args, "--"+name+"="+text)
		}
	}
	return args
}

// parsed returns the question that some flags ask, with its shapes fresh.
func parsed(verb string, values url.Values) *asking.Question {
	q, params := &asking.Question{Output: asking.Output{Default: asking.CSV}}, asking.QueryParams
	if verb == "visits" {
		params = asking.VisitsParams
	}
	if q.Given = must(asking.Bind(params, values, q)); verb == "visits" {
		check(q.AsVisits())
	}
	check(q.Parse())
	check(q.For(table.Schema{Name: "trips", Zone: "Europe/Berlin"}))
	return q
}

// asked is the feature of a command's flags, and of the same in SQL. The flag zones stands for a file.
// If the flags name a text format, Go writes it too. Otherwise, HTTP and the command give CSV.
func asked(b *testing.B, name, flags, statement string) feature {
	verb, zones := "query", workload.ScooterZones()
	if strings.HasPrefix(name, "visits") {
		verb = "visits"
	}
	zoneFile := tempFile(b, "zones.geojson", []byte(zones))
	return feature{name: name, whole: strings.HasSuffix(name, "-all"), call: func(w *way, d *draw) func() outcome {
		values := d.flags(flags)
		format, hasZones := values.Get("format"), values.Has("zones")
		values.Set("format", cmp.Or(format, "csv"))
		counted := func(got outcome) outcome {
			if values.Has("count") || values.Get("format") != "csv" {
				got.rows = -1
			}
			return got
		}
		switch {
		case w.store != nil:
			if hasZones {
				values.Set("zones", zones)
			}
			q := parsed(verb, values)
			if format != "" && format != "arrows" {
				return func() outcome { return outcome{rows: must(q.Answer(ctx, w.store, new(lineCounter)))} }
			}
			return func() (got outcome) {
				if q.Count {
					must(w.store.Count(ctx, q.Query))
					return outcome{rows: 1}
				}
				for batch, err := range w.store.Query(ctx, q.Query) {
					got.rows += int64(must(batch, err).Len())
					if w.name != "go" {
						got.bytes += int64(batch.Size())
					}
				}
				return got
			}
		case w.http != "":
			var body []byte
			if values.Del("zones"); hasZones {
				body = []byte(zones)
			}
			path := "trips/" + verb + "?" + values.Encode()
			return func() outcome { return counted(w.fetch(http.MethodPost, path, body)) }
		case w.command != nil:
			if hasZones {
				values.Set("zones", zoneFile)
			}
			return func() outcome { return counted(w.run(commandLine(values, verb, "trips")...)) }
		case strings.HasPrefix(statement, "COPY"):
			return func() outcome {
				var got lineCounter
				must(w.sql.PgConn().CopyTo(ctx, &got, statement))
				return got.outcome()
			}
		case statement != "":
			text, args := d.statement(statement)
			return func() outcome { return w.execute(text, args...) }
		}
		return nil
	}}
}

const (
	hourFlags, hourSQL = "from={from}&to={to}", " time >= {from} AND time < {to}"
	boxFlags, boxSQL   = "bbox={west},{south},{east},{north}", " ST_Intersects(geom, ST_MakeEnvelope({west}, {south}, {east}, {north}))"
)

// features are named for their window: an hour, the present, or all of the table.
func features(b *testing.B) []feature {
	const rowsOf, byDistance = "SELECT * FROM trips WHERE", " ORDER BY geom::geography <-> ST_Point({lon}, {lat})::geography LIMIT "
	return []feature{
		asked(b, "box", boxFlags+"&"+hourFlags, rowsOf+boxSQL+" AND"+hourSQL),
		asked(b, "circle", "circle={lon},{lat},200&"+hourFlags, rowsOf+" ST_DWithin(geom::geography, ST_Point({lon}, {lat}), 200) AND"+hourSQL),
		asked(b, "polygon", "within={polygon}&"+hourFlags, rowsOf+" ST_Intersects(geom, ST_GeomFromText({polygon})) AND"+hourSQL),
		asked(b, "corridor", "along={line}&buffer=30&"+hourFlags, rowsOf+" ST_DWithin(geom::geography, ST_GeogFromText({line}), 30) AND"+hourSQL),
		asked(b, "track", "id={id}&"+hourFlags, rowsOf+" id = {id} AND"+hourSQL+" ORDER BY time"),
		asked(b, "nearest", "nearest={lon},{lat},10&"+hourFlags, rowsOf+hourSQL+byDistance+"10"),
		asked(b, "latest-nearest", "latest&where=free&nearest={lon},{lat},5", "SELECT * FROM latest(trips) WHERE free"+byDistance+"5"),
		asked(b, "latest", "latest", "SELECT * FROM latest(trips)"),
		asked(b, "latest-past", "latest&to={to}&"+boxFlags, ""),
		asked(b, "visits", "circle={lon},{lat},200&"+hourFlags, ""),
		asked(b, "visits-zones", "zones&min-stay=5m&"+hourFlags, ""),
		asked(b, "by-zone", "zones&by=zone&"+hourFlags, ""),
		asked(b, "count-all", "count&circle={lon},{lat},2000", "SELECT count(*) FROM trips WHERE ST_DWithin(geom::geography, ST_Point({lon}, {lat}), 2000)"),
		asked(b, "filter-all", "count&where=speed > 15 and model = 'cargo'", "SELECT count(*) FROM trips WHERE speed > 15 AND model = 'cargo'"),
		asked(b, "by-hour-all", "by=time:1h&agg=count,avg(speed)", "SELECT date_trunc('hour', time), count(*), avg(speed) FROM trips GROUP BY 1"),
		asked(b, "by-clock-all", "by=hour&tz=UTC", "SELECT extract(hour FROM time), count(*) FROM trips GROUP BY 1"),
		asked(b, "by-grid-all", "by=grid:0.01", "SELECT floor(lon / 0.01), floor(lat / 0.01), count(*) FROM trips GROUP BY 1, 2"),
		asked(b, "by-id-all", "by=id&agg=count,max(speed)", "SELECT id, count(*), max(speed) FROM trips GROUP BY id"),
		asked(b, "distinct-all", "by=model&agg=count(distinct ride)", "SELECT model, count(DISTINCT ride) FROM trips GROUP BY model"),
		asked(b, "top-all", "order-by=speed desc&limit=10", "SELECT * FROM trips ORDER BY speed DESC NULLS LAST LIMIT 10"),
		asked(b, "sort", "order-by=battery,speed&format=arrows&"+hourFlags, rowsOf+hourSQL+" ORDER BY battery, speed"),
		asked(b, "rows-all", "format=arrows", "SELECT * FROM trips"),
		asked(b, "csv-all", "format=csv", "COPY trips TO STDOUT CSV HEADER"),
		asked(b, "geojson", "format=geojson&"+hourFlags, ""),
		asked(b, "parquet", "format=parquet&"+hourFlags, ""),
		{name: "tile-all", whole: true, changes: true, call: tile},
		{name: "describe", changes: true, call: describe},
		{name: "backup-all", whole: true, changes: true, call: backingUp(b)},
		{name: "check-all", whole: true, changes: true, call: checking},
		writing(b, "write-1", 1), writing(b, "write-1000", 1000), writing(b, "import-100k", 100_000),
		{name: "watch", changes: true, call: watching(b)},
		{name: "delete", changes: true, call: deleting},
	}
}

func tile(w *way, d *draw) func() outcome {
	t := tiles.Tile{Z: 13}
	switch t.X, t.Y = bucket.TileAt(t.Z, d.at); {
	case w.store != nil:
		return func() outcome {
			must(t.Draw(ctx, w.store, pyro.Query{Table: "trips"}, time.UTC, tiles.DefaultPoints))
			return outcome{}
		}
	case w.http != "":
		return func() outcome {
			return w.fetch(http.MethodGet, fmt.Sprintf("trips/tiles/%d/%d/%d.mvt", t.Z, t.X, t.Y), nil)
		}
	}
	return nil
}

func describe(w *way, _ *draw) func() outcome {
	return func() outcome {
		switch {
		case w.store != nil:
			return outcome{rows: must(w.store.Table(ctx, "trips")).Rows}
		case w.http != "":
			return w.fetch(http.MethodGet, "trips", nil)
		case w.sql != nil:
			return w.execute("SELECT * FROM sys.tables")
		}
		return w.run("table", "show", "trips")
	}
}

func backingUp(b *testing.B) func(*way, *draw) func() outcome {
	place := b.TempDir()
	return func(w *way, _ *draw) func() outcome {
		switch check(os.RemoveAll(place)); {
		case w.store != nil:
			return func() outcome {
				must(must(backup.Create(ctx, backup.Folder(place), "")).Take(ctx, w.store, "trips"))
				return outcome{}
			}
		case w.command != nil:
			return func() outcome { return w.run("backup", place, "--table", "trips") }
		}
		return nil
	}
}

func checking(w *way, _ *draw) func() outcome {
	switch {
	case w.store != nil:
		return func() outcome {
			check(w.store.Check(ctx, "trips"))
			return outcome{}
		}
	case w.command != nil:
		return func() outcome { return w.run("check", "trips") }
	}
	return nil
}

// writing adds rows to a table of its own. Go has them as a batch, unless it is an import, and the others as CSV.
func writing(b *testing.B, name string, n int) feature {
	var rows table.Batch
	for batch := range workload.ScooterReports(*seedFlag, n) {
		rows.Append(batch)
	}
	var csv bytes.Buffer
	must(formats.Write(&csv, formats.CSV, time.UTC, asking.Single(&rows, nil)))
	file := tempFile(b, "rows.csv", csv.Bytes())
	return feature{name: name, changes: true, call: func(w *way, d *draw) func() outcome {
		tableName := fmt.Sprint(w.name, "_", n) // its own, or one way would pay for all merges
		if w.sql != nil {
			w.execute("CREATE TABLE IF NOT EXISTS " + tableName + " (speed float8, battery bigint, free boolean, model text, ride text)")
		}
		return func() outcome {
			switch {
			case w.store != nil && strings.HasPrefix(name, "import"):
				check((&importer.Job{Store: w.store, Table: tableName, Mode: importer.Again}).Run(ctx, importer.Input{Name: file}))
			case w.store != nil:
				check(w.store.Append(ctx, tableName, &rows))
			case w.http != "":
				w.fetch(http.MethodPost, tableName+"/rows", csv.Bytes())
			case w.command != nil:
				w.run("import", tableName, file, "--again")
			case n == 1:
				w.execute("INSERT INTO "+tableName+" (time, lon, lat, id, speed, battery, free, model) VALUES ($1, $2, $3, $4, 0, 100, true, 'city')",
					d.values["from"], d.at.Lon, d.at.Lat, d.values["id"])
			default:
				must(w.sql.PgConn().CopyFrom(ctx, bytes.NewReader(csv.Bytes()), "COPY "+tableName+" FROM STDIN CSV HEADER"))
			}
			return outcome{bytes: int64(csv.Len())}
		}
	}}
}

// watching times a write through the SDK, or embedded, until its event has come through a way.
func watching(b *testing.B) func(*way, *draw) func() outcome {
	awaits, moves := map[*way]func(){}, map[*way]int{}
	return func(w *way, _ *draw) func() outcome {
		if w.behind == nil || w.sql != nil {
			return nil
		}
		name := "watched_" + w.name
		if awaits[w] == nil {
			check(w.behind.CreateTable(ctx, table.Schema{Name: name}))
			awaits[w] = w.follow(b.Context(), name)
		}
		moves[w]++
		row := must(pyro.NewBatch(pyro.Row{ID: "a", Time: time.Unix(int64(moves[w]), 0), Lon: float64(2 - 2*(moves[w]%2))}))
		return func() outcome {
			check(w.behind.Append(ctx, name, row))
			awaits[w]()
			return outcome{}
		}
	}
}

// follow watches a box around 0,0. It returns once the watch has begun, with what waits for the next event.
func (w *way) follow(ctx context.Context, name string) (await func()) {
	events := make(signals, 1)
	go func() {
		switch {
		case w.store != nil:
			first := true
			for update, err := range w.store.Watch(ctx, pyro.Watch{Table: name, Shape: geom.Box{West: -1, South: -1, East: 1, North: 1}}) {
				if err == nil && (first || update.Rows.Len() > 0) {
					events <- struct{}{}
				}
				first = false
			}
		case w.http != "":
			response := must(web.Do(must(http.NewRequestWithContext(ctx, http.MethodGet, w.http+name+"/watch?bbox=-1,-1,1,1&format=csv", nil))))
			_, _ = io.Copy(events, response.Body) // it ends with the context
		default:
			cmd := exec.CommandContext(ctx, w.command[0], "watch", name, "--bbox=-1,-1,1,1", w.command[1], w.command[2])
			cmd.Stdout = events
			_ = cmd.Run() // it ends with the context
		}
	}()
	<-events
	return func() { <-events }
}

// signals gets one for each line that is written to it.
type signals chan struct{}

func (s signals) Write(data []byte) (int, error) {
	for range bytes.Count(data, []byte("\n")) {
		s <- struct{}{}
	}
	return len(data), nil
}

func deleting(w *way, d *draw) func() outcome {
	values := d.flags("id={id}&" + hourFlags)
	selection := parsed("query", values).Query.Selection
	statement, args := d.statement("DELETE FROM trips WHERE id = {id} AND" + hourSQL)
	return func() outcome {
		switch {
		case w.store != nil:
			return outcome{rows: must(w.store.Delete(ctx, "trips", selection))}
		case w.http != "":
			return w.fetch(http.MethodDelete, "trips/rows?"+values.Encode(), nil)
		case w.sql != nil:
			return w.execute(statement, args...)
		}
		return w.run(commandLine(values, "delete", "trips")...)
	}
}
