package fanout

import (
	"bytes"
	"encoding/binary"
	"math"
	"sync/atomic"

	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/table"
)

// schema is a table as a coordinator knows it. It travels in every task, so a site needs no catalog.
type schema struct {
	Table
	encoded []byte
	types   map[scan.ColumnID]table.Type
}

// schemaCache has a place for each table, which some share. So it never grows, and needs no news of drops.
type schemaCache [64]atomic.Pointer[schema]

func (c *schemaCache) place(id uint64) *atomic.Pointer[schema] { return &c[id%uint64(len(c))] }

func (c *schemaCache) add(t Table, encoded []byte) *schema {
	s := &schema{Table: t, encoded: encoded, types: map[scan.ColumnID]table.Type{}}
	for _, column := range t.Planned.Columns.Columns {
		s.types[column.ID] = column.Type
	}
	c.place(t.ID).Store(s)
	return s
}

func (c *schemaCache) encode(t Table) *schema {
	if s := c.place(t.ID).Load(); s != nil && s.ID == t.ID && s.Revision == t.Revision {
		return s
	}
	all := &t.Planned.Columns
	dst := binary.AppendVarint(wire.AppendUints(nil, t.ID), t.Revision)
	dst = wire.AppendBytes(wire.AppendBytes(dst, t.Planned.Title), t.Planned.Zone)
	for i, column := range all.Columns {
		dst = wire.AppendBytes(wire.AppendUints(dst, int(column.ID), int(column.Type)), all.Names[i])
	}
	return c.add(t, dst)
}

// decode returns nil if the bytes are malformed.
func (c *schemaCache) decode(encoded []byte) *schema {
	r := wire.NewReader(encoded)
	t := Table{ID: r.Uvarint(), Revision: r.Varint()}
	if s := c.place(t.ID).Load(); s != nil && bytes.Equal(s.encoded, encoded) {
		return s
	}
	t.Planned = &plan.Table{Title: string(r.Bytes()), Zone: string(r.Bytes())}
	all := &t.Planned.Columns
	for r.Len() > 0 {
		all.Columns = append(all.Columns, scan.Column{ID: scan.ColumnID(r.Int(math.MaxUint32)), Type: table.Type(r.Int(int(table.JSON)))})
		all.Names = append(all.Names, string(r.Bytes()))
	}
	if r.End() != nil || !hasKeys(all.Columns) {
		return nil
	}
	return c.add(t, bytes.Clone(encoded))
}
