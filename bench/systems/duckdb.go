package systems

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"unsafe"

	duck "github.com/duckdb/duckdb-go-bindings"

	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

// duckDB has its rows by hour and then Morton code. The statistics of its row groups are its index.
// It is used through its C interface, which hands over whole vectors where database/sql would box each value.
type duckDB struct {
	Setup
	db          duck.Database
	connections []duck.Connection
}

var duckRowGroup = Tuning("duckdb.row-group", "122880")

func startDuckDB(_ context.Context, setup Setup) (System, error) {
	d, message := &duckDB{Setup: setup}, ""
	if duck.OpenExt(":memory:", &d.db, duck.Config{}, &message) == duck.StateError {
		return nil, errors.New(message)
	}
	conn, err := d.connect(fmt.Sprintf("SET autoinstall_known_extensions = false; ATTACH %s AS bench (ROW_GROUP_SIZE %s, STORAGE_VERSION 'latest')",
		quote(filepath.Join(d.Dir, "bench.duckdb")), duckRowGroup()))
	if err != nil {
		return nil, err
	}
	return d, registerInArea(conn, setup.Data.Areas)
}

func (d *duckDB) connect(sql string) (conn duck.Connection, err error) {
	if duck.Connect(d.db, &conn) == duck.StateError {
		return conn, errors.New("DuckDB refuses a connection")
	}
	d.connections = append(d.connections, conn)
	var result duck.Result
	defer duck.DestroyResult(&result)
	if duck.Query(conn, sql, &result) == duck.StateError {
		err = errors.New(duck.ResultError(&result))
	}
	return conn, err
}

func (d *duckDB) Load(context.Context) error {
	a, extent := d.Data.Attrs, d.Data.Extent
	scaled := func(axis string, from, to float64) string {
		return fmt.Sprintf("least(greatest(floor((%s - (%v)) * %v), 0), 255)::INTEGER", axis, from, 256/(to-from))
	}
	_, err := d.connect(fmt.Sprintf(`
		CREATE MACRO spread4(v) AS (v | v << 4) & 3855;
		CREATE MACRO spread2(v) AS (v | v << 2) & 13107;
		CREATE MACRO spread1(v) AS (v | v << 1) & 21845;
		CREATE TABLE bench.%s AS SELECT * FROM read_csv(%s, header = true, auto_detect = false, columns = {
			id: 'VARCHAR', time: 'TIMESTAMP', lon: 'DOUBLE', lat: 'DOUBLE', %s: 'BIGINT', %s: 'DOUBLE', %s: 'DOUBLE', %s: 'DOUBLE', %s: 'VARCHAR'})
		ORDER BY epoch_us(time) // (%s * 1000000::BIGINT), spread1(spread2(spread4(%s))) | spread1(spread2(spread4(%s))) << 1;
		CHECKPOINT bench`,
		workload.Table, quote(d.CSV), a[0], a[1], a[2], a[3], a[4], duckBucket(), scaled("lon", extent.West, extent.East), scaled("lat", extent.South, extent.North)))
	return err
}

var duckBucket = Tuning("duckdb.bucket", "3600")

func (d *duckDB) Connect(context.Context) (Session, error) {
	conn, err := d.connect("USE bench")
	a := d.Data.Attrs
	sql := dialect{
		columns: [...]string{"time", "lon", "lat", "id", a[0], a[1], a[2], a[3], a[4]}, float: "(%v)::DOUBLE", whole: "%s",
		within: func(s *statement, q *workload.Question) (where []string) {
			if q.To != 0 {
				where = append(where, fmt.Sprintf("time >= make_timestamp(%s::BIGINT) AND time < make_timestamp(%s::BIGINT)", s.bind(q.From*1e6), s.bind(q.To*1e6)))
			}
			return append(where, inBox(s, q)...)
		},
		inArea: func(s *statement, area int) string { return "in_area(" + s.bind(int64(area)) + ", lon, lat)" },
	}
	prepared := map[string]duck.PreparedStatement{}
	return widening(d.Data.Reach, func(_ context.Context, q *workload.Question, into *Result) error {
		text, args := sql.write(q)
		statement, ok := prepared[text]
		if !ok && duck.Prepare(conn, text, &statement) == duck.StateError {
			return errors.New(duck.PrepareError(statement))
		}
		prepared[text] = statement
		return runDuck(statement, args, into)
	}), err
}

func inBox(s *statement, q *workload.Question) []string {
	if q.ID != "" {
		return nil
	}
	return []string{fmt.Sprintf("lon BETWEEN %s AND %s AND lat BETWEEN %s AND %s", s.bind(q.Box.West), s.bind(q.Box.East), s.bind(q.Box.South), s.bind(q.Box.North))}
}

func runDuck(statement duck.PreparedStatement, args []any, into *Result) error {
	for i, arg := range args {
		switch at := duck.IdxT(i + 1); value := arg.(type) {
		case int64:
			duck.BindInt64(statement, at, value)
		case float64:
			duck.BindDouble(statement, at, value)
		case string:
			duck.BindVarchar(statement, at, value)
		}
	}
	var result duck.Result
	defer duck.DestroyResult(&result)
	if duck.ExecutePrepared(statement, &result) == duck.StateError {
		return errors.New(duck.ResultError(&result))
	}
	for chunk := duck.FetchChunk(result); chunk.Ptr != nil; chunk = duck.FetchChunk(result) {
		n := int(duck.DataChunkGetSize(chunk))
		for i := range into.Columns {
			switch c, data := &into.Columns[i], duck.VectorGetData(duck.DataChunkGetVector(chunk, duck.IdxT(i))); c.Type {
			case table.Float:
				c.Floats = append(c.Floats, unsafe.Slice((*float64)(data), n)...)
			case table.Text:
				texts := unsafe.Slice((*duckText)(data), n)
				for row := range texts {
					into.addText(c, texts[row].inline[:texts[row].length])
				}
			default:
				c.Ints = append(c.Ints, unsafe.Slice((*int64)(data), n)...)
			}
		}
		duck.DestroyDataChunk(&chunk)
	}
	return nil
}

// duckText is a string in a vector. One of up to 12 bytes lies in place, and no text of the workloads is longer.
type duckText struct {
	length uint32
	inline [12]byte
}

func (d *duckDB) Describe(context.Context) (string, int64, error) {
	var statement duck.PreparedStatement
	defer duck.DestroyPrepare(&statement)
	if duck.Prepare(d.connections[0], "SELECT version(), used_blocks * block_size FROM pragma_database_size() WHERE database_name = 'bench'", &statement) == duck.StateError {
		return "", 0, errors.New(duck.PrepareError(statement))
	}
	r := Result{Columns: []table.Column{{Type: table.Text}, {Type: table.Int}}}
	if err := runDuck(statement, nil, &r); err != nil {
		return "", 0, err
	}
	return r.Columns[0].Texts[0], r.Columns[1].Ints[0], nil
}

func (d *duckDB) Close() error {
	for i := range d.connections {
		duck.Disconnect(&d.connections[i])
	}
	duck.Close(&d.db)
	return nil
}
