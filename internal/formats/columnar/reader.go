package columnar

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

const (
	chunkRows  = 8000 // just under a power of two, to which the library rounds its buffers up
	chunkBytes = 1 << 20
)

// reader cuts the batches of a file into chunks.
type reader struct {
	layout
	// read returns the next batch, with an array for each of the layout's columns, or nil after the last.
	read func() ([]arrow.Array, error)

	batch []arrow.Array
	at    int   // in batch
	rows  int64 // handed out so far
}

// chunk is what Next passes to Split.
type chunk struct {
	arrays []arrow.Array
	before int64 // rows of the file
	rows   []int // 0, 1, 2 and so on
}

var allRows = func() (rows [chunkRows]int) {
	for i := range rows {
		rows[i] = i
	}
	return rows
}()

func (r *reader) Describe() formats.Description { return r.description }

func (r *reader) Next(records *formats.Records) error {
	records.Held, records.Paused, records.Data = chunk{}, false, records.Data[:0]
	ended := false
	err := guard(r.format, func() (err error) {
		for len(r.batch) == 0 || r.at == r.batch[0].Len() {
			r.batch, r.at = nil, 0
			if r.batch, err = r.read(); errors.Is(err, formats.ErrPause) {
				records.Paused = true
				return nil
			} else if ended = len(r.batch) == 0; ended || err != nil {
				return err
			}
		}
		records.Held, err = r.cut()
		return err
	})
	if err != nil {
		return fmt.Errorf("from row %d on: %w", r.rows+1, err)
	} else if ended {
		return io.EOF
	}
	return nil
}

// cut takes a chunk from the batch.
func (r *reader) cut() (chunk, error) {
	rows := min(r.batch[0].Len()-r.at, chunkRows)
	for rows > 1 && weighAll(r.batch, r.at, r.at+rows, chunkBytes) > chunkBytes {
		rows /= 2
	}
	if rows == 1 && weighAll(r.batch, r.at, r.at+1, maxRowBytes) > maxRowBytes {
		return chunk{}, fault.Limit.Errorf("a row is larger than the limit, %d MiB", maxRowBytes>>20)
	}
	// Arrays fill in some of their fields on first use, so each chunk has its own.
	next := chunk{make([]arrow.Array, len(r.batch)), r.rows, allRows[:rows]}
	for i, values := range r.batch {
		next.arrays[i] = array.NewSlice(values, int64(r.at), int64(r.at+rows))
	}
	r.at += rows
	r.rows += int64(rows)
	return next, nil
}

func (r *reader) Split(records *formats.Records) error {
	held := records.Held.(chunk)
	records.Reset()
	if len(records.Columns) != len(r.columns) {
		records.Columns = make([]formats.Cells, len(r.columns))
	}
	for i, name := range r.description.Columns {
		records.Columns[i].Name = name
	}
	for row := range held.rows {
		records.Rows = append(records.Rows, formats.Row{Line: held.before + int64(row) + 1})
	}
	for i, values := range held.arrays {
		into := filler{Cells: &records.Columns[i]}
		err := guard(r.format, func() error {
			into.fill(values, r.columns[i].meaning, held.rows)
			return nil
		})
		if err != nil {
			return fmt.Errorf("from row %d on, column %q: %w", held.before+1, into.Name, err)
		}
		records.Longest = max(records.Longest, into.longest, longestValue)
	}
	return nil
}
