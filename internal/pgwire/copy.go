package pgwire

import (
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/internal/statement"
	"github.com/pyro/pyro/table"
)

func formatOf(r *statement.Result) byte {
	if r.Copy.Binary {
		return 1
	}
	return 0
}

func (c *session) copyOut(p *portal) (int64, error) {
	r, format := p.result, formatOf(p.result)
	p.formats = r.Copy.Codes(len(r.Columns))
	c.send(&pgproto3.CopyOutResponse{OverallFormat: format, ColumnFormatCodes: slices.Repeat([]uint16{uint16(format)}, len(r.Columns))})
	start := r.Copy.AppendStart(nil, r.Columns)
	if len(start) > 0 && !r.Copy.Binary {
		c.send(&pgproto3.CopyData{Data: start})
		start = nil
	}
	// Drivers expect the binary format's start in one message with the first row.
	n, err := c.sendRows(p, r.Rows, 'd', func(dst []byte, writers []sqltype.Writer, rows *table.Batch, row int) []byte {
		dst, start = append(dst, start...), nil
		return r.Copy.AppendRow(dst, writers, rows, row)
	})
	if err != nil {
		return n, err
	} else if end := r.Copy.AppendEnd(start); len(end) > 0 {
		c.send(&pgproto3.CopyData{Data: end})
	}
	c.send(&pgproto3.CopyDone{})
	return n, nil
}

func (c *session) copyIn(r *statement.Result) (int64, error) {
	format := formatOf(r)
	c.send(&pgproto3.CopyInResponse{OverallFormat: format, ColumnFormatCodes: slices.Repeat([]uint16{uint16(format)}, len(r.Columns))})
	if c.broken = c.flush(); c.broken != nil {
		return 0, c.broken
	}
	defer func() { _ = c.raw.SetReadDeadline(time.Time{}) }() // it may be closed
	return r.Take(&copied{session: c})
}

// copied is what a client sends for a COPY.
type copied struct {
	*session
	rest []byte
	end  error
}

func (c *copied) Read(dst []byte) (int, error) {
	for len(c.rest) == 0 && c.end == nil {
		_ = c.raw.SetReadDeadline(time.Now().Add(c.server.Stall)) // a closed connection fails at the read
		message, err := c.in.Receive()
		switch m := message.(type) {
		case *pgproto3.CopyData:
			c.rest = m.Data
		case *pgproto3.CopyDone:
			c.end = io.EOF
		case *pgproto3.CopyFail:
			c.end = fault.Aborted.Errorf("the client called the COPY off: %.200s", m.Message)
		case *pgproto3.Flush, *pgproto3.Sync:
		default:
			if err == nil {
				err = fmt.Errorf("the message %T came within a COPY", message)
			}
			c.broken = c.explain(err)
			c.end = c.broken
		}
	}
	n := copy(dst, c.rest)
	if c.rest = c.rest[n:]; n > 0 {
		return n, nil
	}
	return 0, c.end
}
