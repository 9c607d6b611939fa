package systems

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strings"

	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

// clickHouse has one part, ordered by a time bucket and then by Morton code, with the least and
// greatest position and time of each granule as indexes.
type clickHouse struct {
	Setup
	connections []chdbConnection
}

var (
	clickBucket  = Tuning("clickhouse.bucket", "86400")
	clickGranule = Tuning("clickhouse.granule", "8192")
	clickSession = Tuning("clickhouse.session", "use_uncompressed_cache = 1, merge_tree_max_rows_to_use_cache = 1000000000")

	clickCodec     = Tuning("clickhouse.codec", "ZSTD")
	clickTimeCodec = Tuning("clickhouse.time-codec", "T64, ZSTD")
	// ALP keeps every bit, in nearly as little room as Decimal columns, whose conversions make queries slower.
	clickFloatCodec = Tuning("clickhouse.float-codec", "ALP, ZSTD")
)

func startClickHouse(_ context.Context, setup Setup) (System, error) {
	lib, err := loadChdb()
	if err != nil {
		return nil, err
	}
	first, err := lib.open(setup.Dir)
	return &clickHouse{setup, []chdbConnection{first}}, err
}

func (c *clickHouse) Load(context.Context) error {
	a, e := c.Data.Attrs, c.Data.Extent
	scaled := func(axis string, from, to float64) string {
		return fmt.Sprintf("toUInt16(least(greatest((%s - (%v)) * %v, 0), 65535))", axis, from, 65536/(to-from))
	}
	const text = "LowCardinality(String)"
	codecs := map[string]string{"DateTime('UTC')": clickTimeCodec(), "Float64": clickFloatCodec()}
	var read, stored []string
	for _, column := range [][2]string{
		{"id", text}, {"time", "DateTime('UTC')"}, {"lon", "Float64"}, {"lat", "Float64"},
		{a[0], "UInt8"}, {a[1], "Float64"}, {a[2], "Float64"}, {a[3], "Float64"}, {a[4], text},
	} {
		read = append(read, column[0]+" "+column[1])
		stored = append(stored, fmt.Sprintf("%s %s CODEC(%s)", column[0], column[1], cmp.Or(codecs[column[1]], clickCodec())))
	}
	for _, sql := range []string{
		"CREATE DATABASE bench", "USE bench",
		"SET allow_experimental_codecs = 1", // ALP is one
		fmt.Sprintf(`CREATE TABLE %s (%s, INDEX by_lon lon TYPE minmax, INDEX by_lat lat TYPE minmax, INDEX by_time time TYPE minmax) ENGINE = MergeTree
			ORDER BY (toStartOfInterval(time, INTERVAL %s SECOND), mortonEncode(%s, %s)) SETTINGS index_granularity = %s, min_compress_block_size = 8192, fsync_after_insert = 1`,
			workload.Table, strings.Join(stored, ", "), clickBucket(), scaled("lon", e.West, e.East), scaled("lat", e.South, e.North), clickGranule()),
		fmt.Sprintf("INSERT INTO %s SELECT * FROM file(%s, CSVWithNames, %s) SETTINGS date_time_input_format = 'best_effort', precise_float_parsing = 1",
			workload.Table, quote(c.CSV), quote(strings.Join(read, ", "))),
		"OPTIMIZE TABLE " + workload.Table + " FINAL",
	} {
		if err := c.connections[0].run(sql, nil); err != nil {
			return err
		}
	}
	return nil
}

func (c *clickHouse) Connect(context.Context) (Session, error) {
	conn, err := c.connections[0].open(c.Dir)
	if err != nil {
		return nil, err
	}
	c.connections = append(c.connections, conn)
	for _, sql := range []string{"USE bench", "SET prefer_column_name_to_alias = 1, validate_polygons = 0, max_query_size = 100000000, " + clickSession()} {
		if err := conn.run(sql, nil); err != nil {
			return nil, err
		}
	}
	var tests []string
	for i := range c.Data.Areas {
		tests = append(tests, clickAreaTest(&c.Data.Areas[i]))
	}
	a := c.Data.Attrs
	// ClickHouse has no prepared statements: its parameters too are parsed and planned each time.
	sql := dialect{
		inline: true, float: "%v", whole: "toInt64(%s)",
		columns: [...]string{"time", "lon", "lat", "CAST(id AS String)", a[0], a[1], a[2], a[3], "CAST(" + a[4] + " AS String)"},
		within: func(s *statement, q *workload.Question) (where []string) {
			if q.To != 0 {
				where = append(where, fmt.Sprintf("time >= toDateTime(%d, 'UTC') AND time < toDateTime(%d, 'UTC')", q.From, q.To))
			}
			return append(where, inBox(s, q)...)
		},
		inArea: func(_ *statement, area int) string { return tests[area-1] },
	}
	return widening(c.Data.Reach, func(_ context.Context, q *workload.Question, into *Result) error {
		text, _ := sql.write(q)
		return conn.run(text, into.readNative)
	}), nil
}

// clickAreaTest has each part as a constant, whose index ClickHouse caches. The vertices are one string, which
// parses far faster than a list. A polygon dictionary would be no use, as it rounds to 32 bits.
func clickAreaTest(area *workload.Area) string {
	var parts []string
	for _, part := range area.Parts {
		parts = append(parts, fmt.Sprintf("pointInPolygon((lon, lat), CAST('%s' AS Array(Array(Tuple(Float64, Float64)))))", writeRings(part, "[", "]", "(%v,%v)")))
	}
	return "(" + strings.Join(parts, " OR ") + ")"
}

// readNative takes blocks: the numbers of columns and rows, and for each column its name, type and values.
func (r *Result) readNative(data []byte) error {
	number := func() int {
		value, size := binary.Uvarint(data)
		data = data[size:]
		return int(value)
	}
	take := func(n int) (taken []byte) {
		taken, data = data[:n], data[n:]
		return taken
	}
	for len(data) > 0 {
		columns, rows := number(), number()
		for i := range columns {
			c := &r.Columns[i]
			take(number())
			kind := string(take(number()))
			if strings.HasPrefix(kind, "Nullable") {
				take(rows) // and a null holds zero
				kind = kind[len("Nullable(") : len(kind)-1]
			}
			for range rows {
				switch kind {
				case "Float64":
					c.Floats = append(c.Floats, math.Float64frombits(binary.LittleEndian.Uint64(take(8))))
				case "String":
					r.addText(c, take(number()))
				case "DateTime":
					c.Ints = append(c.Ints, int64(binary.LittleEndian.Uint32(take(4)))*1e6)
				case "UInt8":
					c.Ints = append(c.Ints, int64(take(1)[0]))
				case "Int64":
					c.Ints = append(c.Ints, int64(binary.LittleEndian.Uint64(take(8))))
				default:
					return fmt.Errorf("ClickHouse returned a column of %s", kind)
				}
			}
		}
	}
	return nil
}

func (c *clickHouse) Describe(context.Context) (string, int64, error) {
	var r Result
	r.Columns = []table.Column{{Type: table.Text}, {Type: table.Int}}
	if err := c.connections[0].run("SELECT version(), toInt64(sum(bytes_on_disk)) FROM system.parts WHERE active AND database = 'bench'", r.readNative); err != nil {
		return "", 0, err
	}
	return r.Columns[0].Texts[0], r.Columns[1].Ints[0], nil
}

func (c *clickHouse) Close() error {
	for _, conn := range c.connections {
		conn.close()
	}
	return nil
}
