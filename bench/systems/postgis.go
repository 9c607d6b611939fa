package systems

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

// postGIS has its rows in the order of a time bucket and then of a Hilbert curve, a GiST index on both,
// a BRIN index on the bucket, and B-trees on time and on id and time.
type postGIS struct {
	Setup
	*server
	admin *pgx.Conn
}

var (
	postgisPackage = condaPackage{"postgis", "postgis", "postgres"}
	postgisBucket  = Tuning("postgis.bucket", "3600")
	postgisSession = Tuning("postgis.session", "SET plan_cache_mode = force_generic_plan")
	// For grids and the large area. A generic plan expects a handful of rows, so it sorts on one core what a custom plan hashes on all.
	postgisWideSession = Tuning("postgis.wide-session", "SET plan_cache_mode = force_custom_plan")
)

const postgresFloat = "(%v)::float8"

func startPostGIS(ctx context.Context, setup Setup) (System, error) {
	port, err := freePort()
	if err != nil {
		return nil, err
	}
	p, data := &postGIS{Setup: setup}, filepath.Join(setup.Dir, "data")
	initdb, err := postgresCommand(ctx, setup.Dir, "initdb", "--pgdata", data, "--username", "bench", "--auth", "trust", "--no-locale", "--encoding", "UTF8")
	if err != nil {
		return nil, err
	} else if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	args := []string{"-D", data, "-h", "127.0.0.1", "-p", port, "-k", ""}
	for setting := range strings.FieldsSeq(`shared_buffers=4GB effective_cache_size=16GB work_mem=256MB maintenance_work_mem=1GB random_page_cost=1.1 jit=off
		wal_level=minimal max_wal_senders=0 max_wal_size=16GB autovacuum=off max_parallel_workers_per_gather=` + strconv.Itoa(runtime.NumCPU()-1)) {
		args = append(args, "-c", setting)
	}
	postgres, err := postgresCommand(ctx, setup.Dir, "postgres", args...)
	if err == nil {
		p.server, err = startServer(postgres, port, func(address string) (err error) {
			p.admin, err = dialPostgres(ctx, address)
			return err
		})
	}
	return p, err
}

// postgresCommand runs a program as this user or, since PostgreSQL refuses root, as nobody.
func postgresCommand(ctx context.Context, dir, program string, args ...string) (*exec.Cmd, error) {
	const nobody = 65534
	cmd := exec.CommandContext(ctx, postgisPackage.bin(program), args...)
	// It ends at once on SIGQUIT too, but first frees its shared memory.
	if cmd.Dir, cmd.SysProcAttr = dir, dieWithParent(syscall.SIGQUIT); os.Getuid() != 0 {
		return cmd, nil
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return cmd, os.Chown(dir, nobody, nobody)
}

func dialPostgres(ctx context.Context, address string) (*pgx.Conn, error) {
	return pgx.Connect(ctx, "postgres://bench@"+address+"/postgres?sslmode=disable")
}

func (p *postGIS) Load(ctx context.Context) error {
	a := p.Data.Attrs
	for i, sql := range []string{
		"CREATE EXTENSION postgis; CREATE EXTENSION btree_gist; CREATE TABLE areas (n bigint PRIMARY KEY, shape geometry)",
		fmt.Sprintf(`CREATE UNLOGGED TABLE raw (id text, time timestamp, lon float8, lat float8, %s int2, %s float8, %s float8, %s float8, %s text);
			COPY raw FROM %s (FORMAT csv, HEADER)`, a[0], a[1], a[2], a[3], a[4], quote(p.CSV)),
		fmt.Sprintf(`CREATE TABLE %s AS SELECT time, lon, lat, %s, %s, %s, floor(date_part('epoch', time) / %s)::int AS bucket, %s, id, %s, ST_Point(lon, lat) AS geom
			FROM raw ORDER BY bucket, geom`, workload.Table, a[1], a[2], a[3], postgisBucket(), a[0], a[4]),
		fmt.Sprintf("DROP TABLE raw; CREATE INDEX ON %s USING gist (bucket, geom); CREATE INDEX ON %[1]s (id, time); CREATE INDEX ON %[1]s (time);"+
			"CREATE INDEX ON %[1]s USING brin (ceil(bucket)) WITH (pages_per_range = 16)", workload.Table),
		p.cellStatistics(), "VACUUM (FREEZE, ANALYZE)", "CHECKPOINT",
		"CREATE EXTENSION pg_prewarm; SELECT pg_prewarm(indexrelid) FROM pg_index WHERE indrelid = " + quote(workload.Table) + "::regclass",
	} {
		if _, err := p.admin.Exec(ctx, sql); err != nil {
			return fmt.Errorf("step %d: %w", i+1, err)
		}
	}
	for i, area := range p.Data.Areas {
		if _, err := p.admin.Exec(ctx, "INSERT INTO areas VALUES ($1, ST_GeomFromText($2))", i+1, multiPolygon(area.Parts)); err != nil {
			return err
		}
	}
	return nil
}

// cellStatistics tells the planner how few cells a grid has.
func (p *postGIS) cellStatistics() (sql string) {
	d, asker := dialect{float: postgresFloat}, workload.NewAsker(p.Data, 0, 0, 0)
	for _, class := range p.Data.Classes {
		if size := asker.Ask(&class).Cell; size > 0 {
			sql += fmt.Sprintf(`CREATE STATISTICS IF NOT EXISTS "cells of %v" (ndistinct) ON (%s), (%s) FROM %s;`, size, d.cell("lon", size), d.cell("lat", size), workload.Table)
		}
	}
	return sql
}

func (p *postGIS) connect(ctx context.Context, settings string) (*pgx.Conn, error) {
	conn, err := dialPostgres(ctx, p.address)
	if err == nil {
		_, err = conn.Exec(ctx, settings)
	}
	return conn, err
}

func (p *postGIS) Connect(ctx context.Context) (Session, error) {
	usual, usualErr := p.connect(ctx, postgisSession())
	wide, wideErr := p.connect(ctx, postgisWideSession())
	bucket, parseErr := strconv.ParseInt(postgisBucket(), 10, 64)
	a := p.Data.Attrs
	sql := dialect{
		columns: [...]string{"time", "lon", "lat", "id", a[0], a[1], a[2], a[3], a[4]}, float: postgresFloat, whole: "%s",
		within: func(s *statement, q *workload.Question) (where []string) {
			if q.To != 0 {
				where = append(where, fmt.Sprintf("time >= %s AND time < %s", s.bind(time.Unix(q.From, 0).UTC()), s.bind(time.Unix(q.To, 0).UTC())))
			}
			if q.ID != "" {
				return where
			} else if q.Box == p.Data.Whole && q.To-q.From < bucket && q.To != 0 {
				return append(where, inBox(s, q)...) // by the index of times, as a bucket holds far more
			}
			if q.To != 0 {
				where[0] = "(" + where[0] + ") IS TRUE" // or the planner would take an index of times
			}
			if q.To != 0 && q.Box == p.Data.Whole {
				// The expression leads to the BRIN index, which other questions must not be tempted by.
				where = append(where, fmt.Sprintf("ceil(bucket) BETWEEN %s AND %s", s.bind(float64(q.From/bucket)), s.bind(float64((q.To-1)/bucket))))
			} else if q.To != 0 {
				where = append(where, fmt.Sprintf("bucket BETWEEN %s AND %s", s.bind(q.From/bucket), s.bind((q.To-1)/bucket)))
			}
			// The index has boxes of floats, and only narrows the search. It cannot narrow one for everything.
			if q.Box != p.Data.Whole {
				where = append(where, fmt.Sprintf("geom && ST_MakeEnvelope(%s, %s, %s, %s)", s.bind(q.Box.West), s.bind(q.Box.South), s.bind(q.Box.East), s.bind(q.Box.North)))
			}
			if q.Area == 0 && q.Meters == 0 {
				where = append(where, inBox(s, q)...)
			}
			return where
		},
		inArea: func(s *statement, area int) string {
			return "_ST_Intersects((SELECT shape FROM areas WHERE n = " + s.bind(int64(area)) + "), geom)"
		},
	}
	// pgx prepares each text once, and asks for binary results.
	return widening(p.Data.Reach, func(ctx context.Context, q *workload.Question, into *Result) error {
		text, args := sql.write(q)
		conn := usual
		if q.Want == workload.Grid || q.Area == 1 {
			conn = wide
		}
		rows, _ := conn.Query(ctx, text, args...) // rows.Err has the error too
		for rows.Next() {
			into.readPostgres(rows.RawValues())
		}
		return rows.Err()
	}), errors.Join(usualErr, wideErr, parseErr)
}

func (r *Result) readPostgres(values [][]byte) {
	const microsBefore2000 = 946_684_800e6
	for i, value := range values {
		switch c := &r.Columns[i]; {
		case c.Type == table.Text:
			r.addText(c, value)
		case c.Type == table.Float:
			c.Floats = append(c.Floats, math.Float64frombits(binary.BigEndian.Uint64(value)))
		case c.Type == table.Timestamp:
			c.Ints = append(c.Ints, int64(binary.BigEndian.Uint64(value))+microsBefore2000)
		case len(value) == 2:
			c.Ints = append(c.Ints, int64(binary.BigEndian.Uint16(value)))
		default:
			c.Ints = append(c.Ints, int64(binary.BigEndian.Uint64(value)))
		}
	}
}

func (p *postGIS) Describe(ctx context.Context) (version string, bytes int64, err error) {
	err = p.admin.QueryRow(ctx, "SELECT postgis_lib_version() || ' on PostgreSQL ' || current_setting('server_version'), pg_total_relation_size($1)", workload.Table).Scan(&version, &bytes)
	return version, bytes, err
}
