package speed

import (
	"errors"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pyro/pyro/client"
	"github.com/pyro/pyro/datasets"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/server"
	"github.com/pyro/pyro/table"
)

func dialSQL(address string) *pgx.Conn {
	return must(pgx.Connect(ctx, "postgres://bench@"+address+"/pyro?sslmode=disable"))
}

// BenchmarkCopy takes turns between the import command and COPY of the same CSV file, each as far as settled segments.
func BenchmarkCopy(b *testing.B) {
	command, path := buildCommand(b), filepath.Join(b.TempDir(), "trips.csv")
	check(workload.WriteCSV(path, datasets.Taxi(*seedFlag, *rowsFlag), func(*table.Batch, int) {}))
	s := servertest.Start(b, command, "--dir", b.TempDir(), "--listen", "127.0.0.1:0")
	conn, store := dialSQL(s.PG), must(client.Dial(s.GRPC))
	var imports, copies, exports []time.Duration
	for b.Loop() {
		imports = append(imports, timed(func() { must(exec.Command(command, "import", "trips", path, "--server", s.GRPC).Output()) }))
		schema, file := must(store.Table(ctx, "trips")).Schema, must(os.Open(path))
		check(errors.Join(store.DropTable(ctx, "trips"), store.CreateTable(ctx, schema)))
		copies = append(copies, timed(func() {
			must(conn.PgConn().CopyFrom(ctx, file, "COPY trips FROM STDIN CSV HEADER"))
			check(store.Compact(ctx, "trips"))
		}))
		exports = append(exports, timed(func() { must(conn.PgConn().CopyTo(ctx, io.Discard, "COPY trips TO STDOUT CSV")) }))
		check(errors.Join(store.DropTable(ctx, "trips"), file.Close()))
	}
	b.ReportMetric(float64(*rowsFlag)/quantile(copies, 0.5).Seconds(), "rows/s-in")
	b.ReportMetric(float64(*rowsFlag)/quantile(exports, 0.5).Seconds(), "rows/s-out")
	atMost(b, float64(quantile(copies, 0.5))/float64(quantile(imports, 0.5)), "imports/copy", 1.5)
}

// BenchmarkStatement has the server in this process, so that a profile shows it.
func BenchmarkStatement(b *testing.B) {
	s := must(server.Start(server.Config{Dir: b.TempDir(), Listen: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)}))
	conn, store, rows := dialSQL(s.PGAddr()), must(client.Dial(s.Addr())), generated(500_000)
	defer func() { check(errors.Join(store.Close(), s.Shutdown(ctx))) }()
	check(errors.Join(store.Append(ctx, "trips", rows.Slice(0, 250_000)), store.Append(ctx, "trips", rows.Slice(250_000, 500_000)), store.Compact(ctx, "trips")))
	for name, text := range map[string]string{
		"constant": "SELECT $1::timestamptz, $2::float8, $3::float8",
		"box":      "SELECT * FROM trips WHERE time >= $1 AND time < $1 + interval '1 hour' AND geom && ST_Expand(ST_Point($2, $3), 0.0005)",
		"nearest":  "SELECT * FROM trips WHERE time >= $1 AND time < $1 + interval '1 hour' ORDER BY geom <-> ST_Point($2, $3) LIMIT 10",
		"insert":   "INSERT INTO trips (time, lon, lat) VALUES ($1, $2, $3)",
	} {
		b.Run(name, func(b *testing.B) {
			for i := 0; b.Loop(); i++ {
				row := table.Record{Batch: rows, Index: i * 7919 % rows.Len()}
				must(conn.Exec(ctx, text, row.Time(), row.Lon(), row.Lat()))
			}
		})
	}
}
