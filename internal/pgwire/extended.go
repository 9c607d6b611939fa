package pgwire

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/sqltype"
	"github.com/pyro/pyro/internal/statement"
	"github.com/pyro/pyro/table"
)

const mostPrepared, mostPortals = 10_000, 100

// prepared is a statement and its parameters' types as the client knows them. Prepared is nil for an empty one.
type prepared struct {
	*statement.Prepared
	oids  []uint32
	bytes int
}

func (c *session) extended(message pgproto3.FrontendMessage) error {
	switch m := message.(type) {
	case *pgproto3.Parse:
		return c.parse(m)
	case *pgproto3.Bind:
		return c.bind(m)
	case *pgproto3.Describe:
		return c.describe(m)
	case *pgproto3.Execute:
		p, err := c.portal(m.Portal)
		if err != nil {
			return err
		}
		return c.execute(p, int64(m.MaxRows))
	case *pgproto3.Close:
		if m.ObjectType == 'S' {
			c.forget(m.Name)
		} else {
			c.closePortal(m.Name)
		}
		c.send(&pgproto3.CloseComplete{})
		return nil
	}
	c.broken = coded{"08P01", fmt.Sprintf("the message %T is not supported", message)}
	return nil
}

func (c *session) forget(name string) {
	if p := c.statements[name]; p != nil {
		c.preparedBytes -= p.bytes
		delete(c.statements, name)
	}
}

func (c *session) parse(m *pgproto3.Parse) error {
	if m.Name != "" && c.statements[m.Name] != nil {
		return coded{"42P05", fmt.Sprintf("the prepared statement %.80q already exists", m.Name)}
	}
	c.forget(m.Name)
	p := &prepared{bytes: len(m.Name) + len(m.Query)}
	if len(c.statements) >= mostPrepared || c.preparedBytes+p.bytes > table.MaxBatchBytes {
		return fault.Limit.Errorf("a session can have %d prepared statements, of %d MiB in all", mostPrepared, table.MaxBatchBytes>>20)
	}
	all, err := statement.Parse(m.Query)
	switch {
	case err != nil:
		return err
	case len(all) > 1:
		return coded{"42601", "a prepared statement cannot have several commands"}
	case len(all) == 1:
		p.Prepared = all[0]
		for _, oid := range m.ParameterOIDs {
			p.Params = append(p.Params, sqltype.OfOID(oid))
		}
		ctx, cancel := context.WithCancelCause(context.Background())
		defer cancel(nil)
		c.setCancel(cancel)
		defer c.setCancel(nil)
		if err := c.Describe(ctx, p.Prepared); err != nil {
			return err
		}
		for i, t := range p.Params {
			if p.oids = append(p.oids, t.OID()); i < len(m.ParameterOIDs) && m.ParameterOIDs[i] != 0 && m.ParameterOIDs[i] != unknownOID {
				p.oids[i] = m.ParameterOIDs[i]
			}
		}
	}
	p.bytes += 8 * len(p.oids)
	c.statements[m.Name], c.preparedBytes = p, c.preparedBytes+p.bytes
	c.send(&pgproto3.ParseComplete{})
	return nil
}

const unknownOID = 705

func (c *session) statement(name string) (*prepared, error) {
	if p := c.statements[name]; p != nil {
		return p, nil
	}
	return nil, coded{"26000", fmt.Sprintf("there is no prepared statement %.80q", name)}
}

func (c *session) portal(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, coded{"34000", fmt.Sprintf("there is no portal %.80q", name)}
}

// spread gives each of n values a format, from a list of none, one or n.
func spread(formats []int16, n int) ([]int16, error) {
	all := make([]int16, n)
	if len(formats) > 1 && len(formats) != n {
		return nil, coded{"08P01", fmt.Sprintf("there are %d formats for %d values", len(formats), n)}
	}
	for i := 0; i < n && len(formats) > 0; i++ {
		all[i] = formats[min(i, len(formats)-1)]
	}
	return all, nil
}

func (c *session) bind(m *pgproto3.Bind) error {
	s, err := c.statement(m.PreparedStatement)
	if c.closePortal(m.DestinationPortal); err != nil {
		return err
	} else if len(m.Parameters) != len(s.oids) {
		return coded{"08P01", fmt.Sprintf("the statement has %d parameters, and was given %d", len(s.oids), len(m.Parameters))}
	} else if len(c.portals) >= mostPortals {
		return fault.Limit.Errorf("a session can have %d portals", mostPortals)
	}
	formats, err := spread(m.ParameterFormatCodes, len(s.oids))
	p := &portal{prepared: s, args: make([]any, len(s.oids)), size: len(m.DestinationPortal) + s.bytes}
	for _, data := range m.Parameters {
		p.size += 16 + len(data)
	}
	held := p.size
	for _, other := range c.portals {
		held += other.size
	}
	if held > 2*table.MaxBatchBytes {
		return fault.Limit.Errorf("a session's portals can hold %d MiB", 2*table.MaxBatchBytes>>20)
	}
	for i := 0; i < len(p.args) && err == nil; i++ {
		if p.args[i], err = sqltype.Decode(s.oids[i], formats[i] != 0, m.Parameters[i]); err != nil {
			err = fmt.Errorf("parameter $%d: %w", i+1, err)
		}
	}
	if err == nil && s.Prepared != nil && s.Columns != nil {
		p.formats, err = spread(m.ResultFormatCodes, len(s.Columns))
	}
	if err == nil {
		c.portals[m.DestinationPortal] = p
		c.send(&pgproto3.BindComplete{})
	}
	return err
}

func (c *session) describe(m *pgproto3.Describe) (err error) {
	p := &portal{}
	if m.ObjectType != 'S' {
		p, err = c.portal(m.Name)
	} else if p.prepared, err = c.statement(m.Name); err == nil {
		c.send(&pgproto3.ParameterDescription{ParameterOIDs: p.oids})
	}
	if err != nil {
		return err
	}
	if p.Prepared == nil || p.Columns == nil {
		c.send(&pgproto3.NoData{})
	} else {
		c.sendColumns(p.Columns, p.formats)
	}
	return nil
}

func (c *session) sendColumns(columns []sqltype.Column, formats []int16) {
	fields := make([]pgproto3.FieldDescription, len(columns))
	for i, column := range columns {
		fields[i] = pgproto3.FieldDescription{Name: []byte(column.Name), DataTypeOID: column.Type.OID(), DataTypeSize: -1, TypeModifier: -1}
		if formats != nil {
			fields[i].Format = formats[i]
		}
	}
	c.send(&pgproto3.RowDescription{Fields: fields})
}
