package importer

import (
	"bytes"
	"context"
	"io"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/unpack"
	"github.com/pyro/pyro/table"
)

// Now gives a message's rows the present time, in place of the name of a time column.
const Now = "now"

// Parse returns the rows of a message, for one write to a table. A message is read like a file,
// but any row that cannot be stored fails it, unless MaxRejects allows so many.
func Parse(ctx context.Context, message []byte, options Options, schema table.Schema) (rows *table.Batch, report *Report, err error) {
	const mostText = 8 * table.MaxBatchBytes
	tooLarge := fault.Limit.Errorf("the rows take more than 64 MiB, which is the limit for one write; send them in parts")
	input := Input{Name: "the body"}
	stamped := options.Time == Now
	if stamped {
		options.Time, input.partition = "pyro time", []field{{name: "pyro time", column: -1, constant: time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")}}
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s := &source{Input: input, isMessage: true, file: bytes.NewReader(message), size: int64(len(message)), stop: func() {}}
	defer s.close()
	content, err := s.open()
	if s.kind = content.Kind; err != nil {
		return nil, nil, err
	} else if s.kind != unpack.Plain && (content.Packed || s.kind != unpack.Parquet && s.kind != unpack.ArrowFile && s.kind != unpack.ArrowStream) {
		return nil, nil, refusal(s.kind, s.Name)
	}
	f, err := surveyFile(ctx, s, options, schema, func(Stage, int64, int64) {
		if s.unpacked.Load() > mostText {
			cancel(tooLarge)
		}
	})
	if err != nil {
		return nil, nil, err
	}
	rows = &table.Batch{}
	size := 0
	err = f.convert(ctx, func(c *converter) error {
		if size += c.batch.Size(); size > table.MaxBatchBytes {
			return tooLarge
		}
		rows.Append(&c.batch)
		return nil
	})
	rows = f.plan.withoutSpares(rows)
	report = f.report()
	if report.Tally, report.Notes = f.loaded, f.notes(&f.loaded); err == nil && report.Rejected() > 0 && (options.MaxRejects == nil || report.Rejected() > *options.MaxRejects) {
		first := report.Rejects[0]
		err = fault.Invalid.Errorf("%s %d: %s (%s cannot be stored, so none was; --max-rejects leaves such rows out)", report.Counts, first.Line, first.Reason, Count(report.Rejected(), "row"))
	}
	for i := 0; stamped && err == nil && i < rows.Len(); i++ {
		rows.Columns[timeColumn].Ints[i] += int64(i) // so that they keep their order
	}
	return rows, report, err
}

// MostMemory returns about how large a message's rows can be.
func MostMemory(message []byte) int64 {
	const mostRatio = 1000 // of gzip; other kinds have none
	if bytes.HasPrefix(message, []byte("\x1f\x8b")) {
		return mostRatio * int64(len(message))
	} else if content, err := unpack.Open(io.NewSectionReader(bytes.NewReader(message), 0, int64(len(message)))); err == nil && (content.Packed || content.Kind != unpack.Plain) {
		return table.MaxBatchBytes
	}
	return int64(len(message))
}
