package pgwire

import (
	"context"
	"errors"
	"iter"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/internal/statement"
	"github.com/pyro/pyro/table"
)

// portal is a statement with its arguments, and how far it has come.
type portal struct {
	*prepared
	args    []any
	formats []int16
	simple  bool
	size    int

	ctx    context.Context
	cancel context.CancelCauseFunc
	result *statement.Result
	// next and stop are set if the client takes the rows a few at a time. rest is those of a batch that it has yet to get.
	next func() (*table.Batch, error, bool)
	stop func()
	rest *table.Batch
	done bool
}

func (p *portal) close() {
	if p.cancel != nil {
		p.cancel(nil)
	}
	if p.done = true; p.stop != nil {
		p.stop()
	}
}

func (c *session) closePortal(name string) {
	if p := c.portals[name]; p != nil {
		p.close()
		delete(c.portals, name)
	}
}

func (c *session) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}

// execute runs a portal, for at most some rows unless that is 0.
func (c *session) execute(p *portal, most int64) (err error) {
	switch {
	case p.Prepared == nil:
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	case p.done && (p.result == nil || p.result.Rows == nil || p.result.Copy != nil):
		return coded{"55000", "the portal has been run"}
	case p.ctx == nil:
		p.ctx, p.cancel = context.WithCancelCause(context.Background())
	}
	c.setCancel(p.cancel)
	if timeout := c.Timeout(); timeout > 0 {
		defer time.AfterFunc(timeout, func() { p.cancel(fault.Aborted.Errorf("canceling statement due to statement timeout")) }).Stop()
	}
	defer func(start time.Time) {
		if cause := context.Cause(p.ctx); errors.Is(err, context.Canceled) && cause != nil {
			err = cause
		}
		if c.setCancel(nil); err != nil || p.done {
			p.close()
		}
		c.server.Finished(start, err)
	}(time.Now())
	if p.result == nil {
		result, err := c.Run(p.ctx, p.Prepared, p.args)
		if err != nil {
			return err
		}
		p.result = result
	}
	return c.deliver(p, most)
}

func (c *session) deliver(p *portal, most int64) (err error) {
	r, n := p.result, int64(0)
	switch {
	case p.done:
	case r.Take != nil:
		n, err = c.copyIn(r)
	case r.Copy != nil:
		n, err = c.copyOut(p)
	case r.Rows != nil:
		if p.simple {
			c.sendColumns(r.Columns, nil)
		}
		rows := r.Rows
		if most > 0 || p.next != nil {
			rows = p.some(most)
		}
		if n, err = c.sendRows(p, rows, 'D', sqltype.AppendRow); err == nil && most > 0 && n == most {
			c.send(&pgproto3.PortalSuspended{})
			return nil
		}
	case r.Forget == "all":
		clear(c.statements)
		c.preparedBytes = 0
	case r.Forget != "":
		c.forget(r.Forget)
	}
	tag := []byte(r.Tag)
	if p.done = true; r.Tag == "SELECT" || r.Copy != nil {
		tag = strconv.AppendInt(append(tag, ' '), n, 10)
	}
	if err == nil {
		c.send(&pgproto3.CommandComplete{CommandTag: tag})
	}
	return err
}

// some yields the next rows: so many, or with 0 all.
func (p *portal) some(most int64) iter.Seq2[*table.Batch, error] {
	if p.next == nil {
		p.next, p.stop = iter.Pull2(p.result.Rows)
	}
	return func(yield func(*table.Batch, error) bool) {
		for left := most; left > 0 || most == 0; {
			if p.rest == nil || p.rest.Len() == 0 {
				rows, err, ok := p.next()
				if p.rest = rows; !ok || err != nil {
					_ = ok && yield(nil, err)
					return
				}
			}
			rows, n := p.rest, p.rest.Len()
			if most > 0 {
				n = int(min(int64(n), left))
			}
			if p.rest, left = rows.Slice(n, rows.Len()), left-int64(n); !yield(rows.Slice(0, n), nil) {
				return
			}
		}
	}
}

// sendRows sends a message of some kind for each row.
func (c *session) sendRows(p *portal, batches iter.Seq2[*table.Batch, error], kind byte, appendRow func([]byte, []sqltype.Writer, *table.Batch, int) []byte) (n int64, _ error) {
	var writers []sqltype.Writer
	for rows, err := range batches {
		if err == nil {
			writers, err = sqltype.Writers(writers, p.result.Columns, rows, p.formats, p.result.Zone)
		}
		if err != nil {
			return n, err
		}
		for row := range rows.Len() {
			start := len(c.out) + 1
			c.out = appendRow(append(c.out, kind, 0, 0, 0, 0), writers, rows, row)
			if byteOrder.PutUint32(c.out[start:], uint32(len(c.out)-start)); len(c.out) > flushBytes {
				if c.broken = c.flush(); c.broken != nil {
					return n, c.broken
				}
			}
		}
		n += int64(rows.Len())
	}
	return n, nil
}
