package statement

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/pgcopy"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/table"
)

// copyBytes is the size of the parts in which a COPY is stored. Two are held at a time, in room that is taken after freeCopyBytes.
const copyBytes, freeCopyBytes = 32 << 20, 1 << 20

func (b *binder) copyRows(ctx context.Context, c *sql.Copy) (*Result, error) {
	format, err := pgcopy.NewFormat(c.Options)
	if err != nil {
		return nil, err
	} else if c.Select != nil {
		sel := b.bindSelect(ctx, c.Select)
		return &Result{Tag: "COPY", Columns: sel.columns, Rows: b.rows(ctx, sel), Copy: format}, b.err
	}
	in := &intake{binder: b, into: c.Into.Name, columns: b.targets(ctx, c.Into, c.Columns), binary: format.Binary, release: func() {}}
	if b.check(b.mayWrite()); b.MayWrite != nil {
		b.check(b.MayWrite(c.Into.Name))
	}
	take := func(from io.Reader) (int64, error) {
		defer func() { in.release() }()
		records := format.NewReader(from)
		if format.Header {
			names, err := records.Header()
			if err != nil {
				return 0, err
			} else if len(c.Columns) == 0 && names != nil {
				if in.columns = b.targets(ctx, c.Into, names); b.err != nil {
					return 0, fmt.Errorf("the header: %w; to ignore it, list the columns", withoutPlace(b.err))
				}
			}
		}
		return in.take(ctx, records)
	}
	return &Result{Tag: "COPY", Columns: in.columns, Copy: format, Take: take}, b.err
}

// intake stores the rows of a COPY. One part is read while the one before is stored.
type intake struct {
	*binder
	into    string
	columns []sqltype.Column
	binary  bool
	stored  int64
	hasRoom bool
	release func()
	// lon and lat are places in a batch, or -1.
	lon, lat int
}

func (in *intake) take(ctx context.Context, records *pgcopy.Reader) (int64, error) {
	done := make(chan error, 1)
	done <- nil
	var err error
	for more := true; more && err == nil; {
		rows := newRows(in.columns)
		more, err = in.fill(ctx, rows, records)
		if earlier := <-done; earlier != nil {
			err = earlier
		}
		if err != nil || rows.Len() == 0 {
			done <- nil
			continue
		}
		go func() {
			done <- in.write(func() error {
				err := in.Store.Append(ctx, in.into, rows)
				if err == nil {
					in.stored += int64(rows.Len())
				}
				return err
			})
		}()
	}
	if err = errors.Join(err, <-done); err != nil && in.stored > 0 {
		err = fmt.Errorf("%w; the first %d rows are stored", err, in.stored)
	}
	return in.stored, err
}

func (in *intake) fill(ctx context.Context, rows *table.Batch, records *pgcopy.Reader) (more bool, err error) {
	in.lon = slices.IndexFunc(rows.Columns, func(c table.Column) bool { return c.Name == table.Lon })
	in.lat = slices.IndexFunc(rows.Columns, func(c table.Column) bool { return c.Name == table.Lat })
	for size, n := 0, 0; size < copyBytes; n++ {
		if size > freeCopyBytes && !in.hasRoom && in.RoomForCopy != nil {
			if in.release, err = in.RoomForCopy(ctx, copyBytes); err != nil {
				return false, err
			}
			in.hasRoom = true
		}
		fields, err := records.Next()
		in.spent = 0
		if err == io.EOF { //nolint:errorlint // a wrapped one is a lost connection
			return false, nil
		}
		if err == nil {
			err = in.add(rows, n, fields)
		}
		if err != nil {
			return false, fmt.Errorf("COPY, line %d: %w", records.Line, err)
		}
		for i := range rows.Columns {
			if size += 8; rows.Columns[i].Type.InTexts() {
				size += len(rows.Columns[i].Texts[n])
			}
		}
	}
	return true, nil
}

// add appends the n-th row.
func (in *intake) add(rows *table.Batch, n int, fields []pgcopy.Field) (err error) {
	if len(fields) != len(in.columns) {
		return fault.Invalid.Errorf("it has %d values for %d columns", len(fields), len(in.columns))
	}
	columns := rows.Columns
	for i, field := range fields {
		switch c, t := &columns[0], in.columns[i].Type; {
		case field.Null && (c.Name == table.Time || c.Name == table.Lon || c.Name == table.Lat):
			err = fault.Invalid.Errorf("it must have a value")
		case field.Null:
			c.AppendNulls(1)
		case in.binary || t == sqltype.Geometry || t == sqltype.Unknown:
			err = in.convert(columns, t, field.Text)
		default:
			if c.Type.InTexts() {
				field.Text = strings.Clone(field.Text)
			}
			if err = in.reader.Append(c, t, field.Text); len(c.Nulls) > 0 {
				c.PadNulls(n + 1)
			}
		}
		if err != nil {
			return fmt.Errorf("column %s: %w", columns[0].Name, err)
		} else if columns = columns[1:]; in.columns[i].Type == sqltype.Geometry {
			columns = columns[1:]
		}
	}
	if lon, lat := in.lon, in.lat; lon >= 0 && lat >= 0 {
		return table.CheckPosition(rows.Columns[lon].Floats[n], rows.Columns[lat].Floats[n])
	}
	return nil
}

// convert appends a value as INSERT would.
func (in *intake) convert(columns []table.Column, t sqltype.Type, text string) error {
	arg, err := sqltype.Decode(t.OID(), in.binary, []byte(text))
	if _, isText := arg.(string); err != nil {
		return err
	} else if !isText {
		return columns[0].AppendValue(arg)
	}
	for i, stored := range in.assigned(in.argument(arg, t), t) {
		if stored == nil {
			return withoutPlace(cmp.Or(in.err, fault.Invalid.Errorf("it must have a value")))
		}
		err = errors.Join(err, columns[i].AppendValue(stored))
	}
	return err
}
