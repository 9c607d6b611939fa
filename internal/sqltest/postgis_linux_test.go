package sqltest

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/server"
	"github.com/pyro/pyro/table"
)

var (
	statements = flag.Int("statements", 300, "how many random statements are compared with PostGIS")
	firstSeed  = flag.Uint64("seed", 0, "the seed of the first")
	onCluster  = flag.Bool("cluster", false, "ask a cluster's server")
)

func startPostGIS(t *testing.T) *pgx.Conn {
	programs := os.Getenv("POSTGIS_BIN")
	if programs == "" {
		t.Skip("POSTGIS_BIN does not name the programs' folder of a PostgreSQL 17 or later with PostGIS")
	}
	dir, address := must(os.MkdirTemp("", "postgis")), servertest.FreeAddress()
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	command := func(words ...string) *exec.Cmd {
		cmd := exec.Command(filepath.Join(programs, words[0]), words[1:]...)
		if cmd.Dir, cmd.SysProcAttr = dir, (&syscall.SysProcAttr{}); os.Getuid() == 0 { // PostgreSQL refuses root
			const nobody = 65534
			cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
			must(0, os.Chown(dir, nobody, nobody))
		}
		return cmd
	}
	if output, err := command("initdb", "-D", "data", "-U", "test", "-A", "trust", "--no-locale", "--locale-provider=builtin", "--builtin-locale=C.UTF-8", "-E", "UTF8", "--no-sync").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	host, port, _ := net.SplitHostPort(address)
	postgres := command("postgres", "-D", "data", "-h", host, "-p", port, "-k", "", "-F", "-c", "jit=off")
	must(0, postgres.Start())
	t.Cleanup(func() { _, _ = postgres.Process.Signal(syscall.SIGQUIT), postgres.Wait() })
	for start := time.Now(); ; time.Sleep(50 * time.Millisecond) {
		if conn, err := pgx.Connect(ctx, urlOf(address)); err == nil {
			return conn
		} else if time.Since(start) > time.Minute {
			t.Fatal(err)
		}
	}
}

// trips returns real taxi rides, where the files are at hand, and else made-up ones. Some attributes are always made up.
func trips(t *testing.T) (rows []sample, data []byte) {
	r := rand.New(rand.NewPCG(1, 2))
	orNull := func(v any) any { return []any{v, v, v, `\N`}[r.IntN(4)] }
	add := func(s sample, riders int64, fare, tip float64, dropoff time.Time) {
		rows = append(rows, s)
		data = fmt.Appendf(data, "%s\t%v\t%v\t%v\t%v\t%v\t%v\t%s\t%v\t%v\n", s.time.Format(time.RFC3339), s.lon, s.lat, orNull(fmt.Sprint("cab ", r.IntN(12))), orNull(riders), fare, orNull(tip),
			dropoff.Format(time.RFC3339), orNull([]string{"", " a b ", "Café", "cash", "50%"}[r.IntN(5)]), orNull([]string{`{}`, `{"n": 3, "s": "a"}`, `{"n": -1, "list": [1, "b"]}`, `{"s": null}`}[r.IntN(4)]))
	}
	for _, name := range []string{"yellow_2011-05_10k.csv", "yellow_tripdata_2015-01_2k.csv"} {
		path := "../../../shared/data/taxi/" + name
		if _, err := os.Stat(path); err != nil {
			t.Log("without", name)
			continue
		}
		for row, err := range table.Records(importer.Read(ctx, path, importer.Options{})) {
			attrs := must(row, err).Row().Attrs
			dropoff, _ := cmp.Or(attrs["dropoff_datetime"], attrs["tpep_dropoff_datetime"]).(time.Time)
			add(sample{row.Time(), row.Lon(), row.Lat()}, attrs["passenger_count"].(int64), attrs["fare_amount"].(float64), attrs["tip_amount"].(float64), dropoff)
		}
	}
	for range 1000 { // around New York's changes of clock
		at := time.Date(2011, []time.Month{3, 11}[r.IntN(2)], 5+r.IntN(9), 0, r.IntN(1440), 0, 0, time.UTC)
		add(sample{at, float64(-7400+r.IntN(10)) / 100, float64(4070+r.IntN(10)) / 100}, r.Int64N(6), float64(r.IntN(200))/4, float64(r.IntN(10))/2, at.Add(time.Duration(r.IntN(9000))*time.Second))
	}
	return rows, data
}

// answer returns a statement's names, types and rows, which are sorted if it has no order.
func answer(conn *pgx.Conn, text string) (lines [][]string, err error) {
	results := conn.PgConn().Exec(ctx, text)
	for results.NextResult() {
		result := results.ResultReader()
		lines = [][]string{nil}
		for _, f := range result.FieldDescriptions() {
			lines[0] = append(lines[0], fmt.Sprint(f.Name, ":", min(f.DataTypeOID, 10_000)))
		}
		for result.NextRow() {
			var line []string
			for _, cell := range result.Values() {
				line = append(line, map[bool]string{true: "∅"}[cell == nil]+string(cell))
			}
			lines = append(lines, line)
		}
	}
	if !strings.Contains(text, " LIMIT ") && len(lines) > 0 {
		slices.SortFunc(lines[1:], slices.Compare)
	}
	return lines, results.Close()
}

// sameCell allows for the order of sums, numeric's digits, and PostGIS's sphere, whose radius is 3 cm less.
func sameCell(a, b string) bool {
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return a == b || errX == nil && errY == nil && math.Abs(x-y) <= 1e-8*math.Abs(x)+1e-11
}

func TestRandomStatementsAgreeWithPostGIS(t *testing.T) {
	config := server.Config{}
	if *onCluster {
		config.Listen, config.Cluster.Init = servertest.FreeAddress(), true
	}
	theirs, s := startPostGIS(t), serve(t, config)
	ours, store := connect(t, urlOf(s.PGAddr())), must(client.Dial(s.Addr()))
	defer func() { _ = store.Close() }()
	must(theirs.Exec(ctx, "CREATE EXTENSION postgis;"+tripsTable+", geom geometry GENERATED ALWAYS AS (ST_Point(lon, lat, 4326)) STORED)"))
	must(ours.Exec(ctx, tripsTable+")"))
	rows, data := trips(t)
	half := len(data)/2 + bytes.IndexByte(data[len(data)/2:], '\n') + 1
	for _, part := range [][]byte{data[:half], data[half:]} { // one in a segment, and one in memory
		must(0, store.Compact(ctx, "trips"))
		for _, conn := range []*pgx.Conn{ours, theirs} {
			must(conn.PgConn().CopyFrom(ctx, bytes.NewReader(part), "COPY trips FROM STDIN"))
		}
	}
	differ, filled := 0, 0
	for seed := *firstSeed; seed < *firstSeed+uint64(*statements) && differ < 12; seed++ {
		text := newWriter(seed, rows).statement()
		want, wantErr := answer(theirs, text)
		got, err := answer(ours, text)
		if err != nil || wantErr != nil {
			differ++
			t.Errorf("seed %d: %s\nPyro: %v\nPostGIS: %v", seed, text, err, wantErr)
			continue
		} else if len(want) > 1 {
			filled++
		}
		for i := range max(len(got), len(want)) {
			if i >= min(len(got), len(want)) || !slices.EqualFunc(got[i], want[i], sameCell) {
				differ++
				t.Errorf("seed %d: %s\nline %d\nPyro:    %q\nPostGIS: %q", seed, text, i, got[i:min(i+1, len(got))], want[i:min(i+1, len(want))])
				break
			}
		}
	}
	if t.Logf("%d statements on %d rows, of which %d gave rows", *statements, len(rows), filled); filled < *statements/2 {
		t.Error("too few gave rows to show much")
	}
}
