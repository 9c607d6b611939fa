package columnar

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"iter"
	"maps"
	"runtime"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/compress"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// WriteParquet writes batches that have the same columns, and returns the number of rows.
// If they have the floats lon and lat, it writes GeoParquet, with a last column of points.
func WriteParquet(w io.Writer, zone *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	return write(w, zone, batches, &parquetEncoder{}, groupRows)
}

// WriteParquetOutlines writes GeoParquet whose geometries are the GeoJSON polygons in the batches' last column.
func WriteParquetOutlines(w io.Writer, zone *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	return write(w, zone, batches, &parquetEncoder{outlines: true}, groupRows)
}

type parquetEncoder struct {
	outlines bool
	lon, lat int
	geometry string // the name of the last field, if it holds WKB
	extent   extent
	wkb      []byte // of the current group

	fields []arrow.Field
	writer *pqfile.Writer
}

func (e *parquetEncoder) begin(w *bufio.Writer, fields []arrow.Field) (err error) {
	e.fields = e.withGeometry(fields)
	settings := []parquet.WriterProperty{
		parquet.WithCompression(compress.Codecs.Snappy), parquet.WithDictionaryDefault(false),
		// Small pages are packed as they fill, on every core. The last ones wait for the end of their group.
		parquet.WithDataPageSize(128 << 10), parquet.WithRootRepetition(parquet.Repetitions.Required),
	}
	nodes := make(schema.FieldList, len(e.fields))
	for i, field := range e.fields {
		logical, physical := parquetType(field)
		if nodes[i], err = schema.NewPrimitiveNodeLogical(field.Name, parquet.Repetitions.Optional, logical, physical, -1, -1); err != nil {
			return err
		}
		switch field.Type.ID() {
		case arrow.STRING, arrow.INT64:
			settings = append(settings, parquet.WithDictionaryFor(field.Name, true))
		case arrow.BINARY:
			settings = append(settings, parquet.WithStatsFor(field.Name, false))
		}
	}
	root, err := schema.NewGroupNode(parquet.DefaultRootName, parquet.Repetitions.Required, nodes, -1)
	if err == nil {
		e.writer, err = pqfile.NewParquetWriterWithError(w, root, pqfile.WithWriterProps(parquet.NewWriterProperties(settings...)))
	}
	return err
}

func (e *parquetEncoder) withGeometry(fields []arrow.Field) []arrow.Field {
	find := func(name string) int {
		return slices.IndexFunc(fields, func(f arrow.Field) bool { return table.SameName(f.Name, name) })
	}
	isFloat := func(i int) bool { return i >= 0 && fields[i].Type.ID() == arrow.FLOAT64 }
	if e.lon, e.lat = find(table.Lon), find(table.Lat); e.outlines && len(fields) > 0 {
		e.geometry, fields = fields[len(fields)-1].Name, fields[:len(fields)-1]
	} else if isFloat(e.lon) && isFloat(e.lat) {
		e.geometry = "geometry"
		for n := 2; find(e.geometry) >= 0; n++ {
			e.geometry = fmt.Sprint("geometry_", n)
		}
	} else {
		return fields
	}
	return append(fields, arrow.Field{Name: e.geometry, Type: arrow.BinaryTypes.Binary, Nullable: true})
}

func parquetType(field arrow.Field) (schema.LogicalType, parquet.Type) {
	switch field.Type.ID() {
	case arrow.NULL:
		return schema.NullLogicalType{}, parquet.Types.Int32
	case arrow.BOOL:
		return schema.NoLogicalType{}, parquet.Types.Boolean
	case arrow.INT64:
		return schema.NoLogicalType{}, parquet.Types.Int64
	case arrow.FLOAT64:
		return schema.NoLogicalType{}, parquet.Types.Double
	case arrow.TIMESTAMP:
		return schema.NewTimestampLogicalType(true, schema.TimeUnitMicros), parquet.Types.Int64
	case arrow.BINARY:
		return schema.NoLogicalType{}, parquet.Types.ByteArray
	}
	if meaningOf(field).name == meansJSON {
		return schema.JSONLogicalType{}, parquet.Types.ByteArray
	}
	return schema.StringLogicalType{}, parquet.Types.ByteArray
}

func (e *parquetEncoder) group(rows *table.Batch) error {
	group, err := e.writer.AppendBufferedRowGroupChecked()
	if err != nil {
		return err
	}
	var columns errgroup.Group
	columns.SetLimit(runtime.GOMAXPROCS(0))
	for i, field := range slices.Backward(e.fields) { // the geometry takes longest
		columns.Go(func() error {
			to, err := group.Column(i)
			if err != nil {
				return err
			} else if field.Type.ID() == arrow.BINARY {
				return e.writeGeometry(to, rows)
			}
			return writeColumn(to, &rows.Columns[i])
		})
	}
	if err := columns.Wait(); err != nil {
		return err
	}
	return group.Close()
}

func writeColumn(to pqfile.ColumnChunkWriter, c *table.Column) error {
	switch c.Type {
	case table.Untyped:
		return writeValues(to, c.Len(), func(int) (int32, bool) { return 0, false })
	case table.Bool:
		return writeValues(to, c.Len(), func(row int) (bool, bool) { return c.Ints[row] != 0, !c.IsNull(row) })
	case table.Int, table.Timestamp:
		return writeValues(to, c.Len(), func(row int) (int64, bool) { return c.Ints[row], !c.IsNull(row) })
	case table.Float:
		return writeValues(to, c.Len(), func(row int) (float64, bool) { return c.Floats[row], !c.IsNull(row) })
	}
	return writeValues(to, c.Len(), func(row int) (parquet.ByteArray, bool) {
		if c.Texts[row] == "" {
			return parquet.ByteArray{}, !c.IsNull(row) // statistics take nil for no value
		}
		return bytesOf(c.Texts[row]), !c.IsNull(row)
	})
}

// writeValues writes the rows for which value reports true, and nulls for the others.
func writeValues[T any](to pqfile.ColumnChunkWriter, rows int, value func(row int) (T, bool)) error {
	const step = 1024
	writer := to.(interface {
		WriteBatch(values []T, defined, repeated []int16) (int64, error)
	})
	values, defined := make([]T, 0, step), make([]int16, step)
	for from := 0; from < rows; from += step {
		values, defined = values[:0], defined[:min(step, rows-from)]
		for i := range defined {
			v, ok := value(from + i)
			if defined[i] = int16(oneIf(ok)); ok {
				values = append(values, v)
			}
		}
		if _, err := writer.WriteBatch(values, defined, nil); err != nil {
			return err
		}
	}
	return nil
}

func (e *parquetEncoder) writeGeometry(to pqfile.ColumnChunkWriter, rows *table.Batch) error {
	var failure error
	e.wkb = e.wkb[:0]
	err := writeValues(to, rows.Len(), func(row int) (parquet.ByteArray, bool) {
		start := len(e.wkb)
		if !e.outlines {
			// An expression that is named lon or lat can have any value.
			lon, lat := &rows.Columns[e.lon], &rows.Columns[e.lat]
			if !lon.IsNull(row) && !lat.IsNull(row) && isFinite(lon.Floats[row]) && isFinite(lat.Floats[row]) {
				e.wkb = e.extent.appendPoint(e.wkb, lon.Floats[row], lat.Floats[row])
			}
		} else if outlines := &rows.Columns[len(rows.Columns)-1]; !outlines.IsNull(row) && failure == nil {
			e.wkb, failure = e.extent.appendOutline(e.wkb, outlines.Texts[row])
		}
		return e.wkb[start:], len(e.wkb) > start
	})
	if failure != nil {
		return fault.Invalid.Errorf("column %q: %w", e.geometry, failure)
	}
	return err
}

func (e *parquetEncoder) end() error {
	described := map[string]any{}
	if e.geometry != "" {
		described[geoKey] = e.extent.describe(e.geometry)
		if !e.outlines {
			described[pyroKey] = pyroMetadata{pyroVersion, e.geometry}
		}
	}
	pairs := map[string]string{}
	for key, value := range described {
		text, err := json.Marshal(value)
		if err != nil {
			return err
		}
		pairs[key] = string(text)
	}
	// Arrow's schema holds the time zone. Readers that use it take the other keys from it too.
	var origin bytes.Buffer
	err := ipc.NewWriter(&origin, ipc.WithSchema(arrow.NewSchema(e.fields, new(arrow.MetadataFrom(pairs))))).Close()
	pairs[arrowSchemaKey] = base64.StdEncoding.EncodeToString(origin.Bytes())
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		err = errors.Join(err, e.writer.AppendKeyValueMetadata(key, pairs[key]))
	}
	if err != nil {
		return err
	}
	return e.writer.Close()
}
