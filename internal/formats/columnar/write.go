package columnar

import (
	"bufio"
	"io"
	"iter"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

// A row group or record batch ends at so many rows or bytes. Arrow gains nothing by size, and so stays in the processor's cache.
const (
	groupRows  = 1 << 17
	arrowRows  = 1 << 14
	groupBytes = 16 << 20
)

// encoder writes one format. Without end, its output is not a whole file.
type encoder interface {
	begin(w *bufio.Writer, fields []arrow.Field) error
	group(rows *table.Batch) error
	end() error
}

// exporter gathers batches into groups, and encodes each while it gathers the next.
type exporter struct {
	encoder
	out      *bufio.Writer // it also keeps the library from closing the caller's writer
	zone     *time.Location
	mostRows int

	gathered, spare table.Batch
	bytes           int
	begun           bool
	encoding        errgroup.Group
}

func write(w io.Writer, zone *time.Location, batches iter.Seq2[*table.Batch, error], format encoder, mostRows int) (rows int64, err error) {
	e := &exporter{encoder: format, out: bufio.NewWriterSize(w, 64<<10), zone: zone, mostRows: mostRows}
	defer e.encoding.Wait() //nolint:errcheck // it only matters after another error
	for batch, err := range batches {
		if err == nil {
			err = e.add(batch)
		}
		if err != nil {
			return rows, err
		}
		rows += int64(batch.Len())
	}
	for _, step := range []func() error{e.flush, e.encoding.Wait, e.end, e.out.Flush} {
		if err := step(); err != nil {
			return rows, err
		}
	}
	return rows, nil
}

func (e *exporter) add(batch *table.Batch) error {
	rows, bytes := batch.Len(), batch.Size()
	if rows > e.mostRows || rows > 1 && bytes > groupBytes {
		if err := e.add(batch.Slice(0, rows/2)); err != nil {
			return err
		}
		return e.add(batch.Slice(rows/2, rows))
	}
	if e.gathered.Len() > 0 && (e.gathered.Len()+rows > e.mostRows || e.bytes+bytes > groupBytes) {
		if err := e.flush(); err != nil {
			return err
		}
	}
	// A query's types do not change. If other batches' do, they can only widen until the schema is written.
	for i := range e.gathered.Columns {
		had, has := e.gathered.Columns[i].Type, batch.Columns[i].Type
		fits := func(from, to table.Type) bool {
			return from == to || from == table.Untyped || from == table.Int && to == table.Float
		}
		if !fits(has, had) && (e.begun || !fits(had, has)) {
			return fault.Invalid.Errorf("column %q changes from %s to %s within the result", batch.Columns[i].Name, had, has)
		}
	}
	e.gathered.Append(batch)
	e.bytes += bytes
	return nil
}

func (e *exporter) flush() error {
	if !e.begun {
		e.begun = true
		for _, c := range e.gathered.Columns {
			e.spare.Columns = append(e.spare.Columns, table.Column{Name: c.Name, Type: c.Type})
		}
		if err := e.begin(e.out, arrowFields(e.gathered.Columns, e.zone)); err != nil {
			return err
		}
	}
	if err := e.encoding.Wait(); err != nil || e.gathered.Len() == 0 {
		return err
	}
	e.gathered, e.spare, e.bytes = e.spare, e.gathered, 0
	e.gathered.Reset()
	e.encoding.Go(func() error { return e.group(&e.spare) })
	return nil
}

func arrowFields(columns []table.Column, zone *time.Location) []arrow.Field {
	types := map[table.Type]arrow.DataType{
		table.Untyped: arrow.Null, table.Int: arrow.PrimitiveTypes.Int64, table.Float: arrow.PrimitiveTypes.Float64,
		table.Text: arrow.BinaryTypes.String, table.JSON: arrow.BinaryTypes.String, table.Bool: arrow.FixedWidthTypes.Boolean,
		table.Timestamp: &arrow.TimestampType{Unit: arrow.Microsecond, TimeZone: zoneName(zone)},
	}
	fields := make([]arrow.Field, len(columns))
	for i, c := range columns {
		fields[i] = arrow.Field{Name: c.Name, Type: types[c.Type], Nullable: true}
		if c.Type == table.JSON {
			fields[i].Metadata = arrow.NewMetadata([]string{ipc.ExtensionTypeKeyName, ipc.ExtensionMetadataKeyName}, []string{meansJSON, ""})
		}
	}
	return fields
}

// zoneName gives UTC for a zone that other programs could not look up. The instants are the same.
func zoneName(zone *time.Location) string {
	if known, err := time.LoadLocation(zone.String()); err == nil && known != time.Local {
		return known.String()
	}
	return "UTC"
}
