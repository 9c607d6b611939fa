package region

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const commandVersion = 1

type operation uint8

const (
	opAppend operation = iota
	opPut
	opDelete
	// The next two change only the feed.
	opNote
	opArrival
)

// command is one write. It holds all that applying it needs, so that it does the same when replayed.
type command struct {
	op    operation
	key   query.RetryKey
	stamp int64 // when it was made, in seconds since 1970; only retry keys age by it

	rows   *scan.Batch
	filter *scan.Filter
	note   []byte
	size   int // in the log
	// fed says that the rows also go into the feed, if the table is watched. It is not logged.
	fed bool
	// keys are those of a Put's rows. They are derived, and not logged.
	keys *exec.Keys
	// files hold the rows of a large batch.
	files []*file
	// A caller's delete can be cancelled, or found out of date, until it takes effect. One from the log has neither.
	ctx     context.Context
	current func() bool
}

// logged reports whether the command goes into the log. The effect of any other goes into a checkpoint.
// So no replay depends on what an expression means to a later version.
func (c *command) logged() bool { return c.files == nil && (c.filter == nil || c.filter.Where == nil) }

// addsRows reports whether the shard is to hold the command's rows.
func (c *command) addsRows() bool { return c.op == opAppend || c.op == opPut }

// findKeys gives a Put its keys, and leaves it only the last row of each.
func (c *command) findKeys() {
	if c.op == opPut && c.keys == nil {
		c.keys = exec.NewKeys(c.rows)
		c.rows = c.keys.Batch
	}
}

func (c *command) encode() ([]byte, error) { return c.appendTo(make([]byte, 0, 256)) }

func (c *command) appendTo(data []byte) ([]byte, error) {
	lasting := 0
	if c.key.Lasting {
		lasting = 1
	}
	data = wire.AppendUints(data, commandVersion, int(c.op), lasting)
	data = wire.AppendUints(wire.AppendBytes(data, c.key.Writer), c.key.Seq)
	data = wire.AppendUints(wire.AppendBytes(data, c.key.Owner), c.key.After)
	data = binary.AppendVarint(data, c.stamp)
	if c.op == opNote {
		return append(data, c.note...), nil
	} else if c.op != opDelete {
		data = wire.AppendUints(data, c.rows.Len(), len(c.rows.IDs))
		for i, id := range c.rows.IDs {
			data = wire.AppendColumn(wire.AppendUints(data, uint32(id)), &c.rows.Columns[i])
		}
		return data, nil
	}
	var shape []byte
	if c.filter.Shape != nil {
		var err error
		if shape, err = c.filter.Shape.AppendBinary(nil); err != nil {
			return nil, err
		}
	}
	data = binary.AppendVarint(binary.AppendVarint(data, c.filter.From), c.filter.To)
	return wire.AppendBytes(wire.AppendBytes(data, c.filter.ID), shape), nil
}

// decodeHead decodes what all commands have, and returns a reader of the rest.
func decodeHead(data []byte) (*command, *wire.Reader, error) {
	r := wire.NewReader(data)
	if version := r.Uvarint(); version != commandVersion {
		return nil, nil, fmt.Errorf("the command has the unknown version %d", version)
	}
	c := &command{op: operation(r.Int(int(opArrival))), size: len(data)}
	c.key = query.RetryKey{Lasting: r.Int(1) == 1, Writer: string(r.Bytes()), Seq: r.Uvarint(), Owner: string(r.Bytes()), After: r.Uvarint()}
	c.stamp = r.Varint()
	return c, r, nil
}

func decodeCommand(data []byte) (*command, error) {
	c, r, err := decodeHead(data)
	if err != nil {
		return nil, err
	}
	if c.op == opNote {
		c.note = r.Rest()
		return c, r.End()
	}
	if c.op == opDelete {
		c.filter = &scan.Filter{From: r.Varint(), To: r.Varint(), ID: string(r.Bytes())}
		if encoded := r.Bytes(); len(encoded) > 0 {
			shape, err := geom.Decode(encoded)
			if err == nil {
				c.filter.Shape, err = geom.Prepare(shape)
			}
			if err != nil {
				return nil, err
			}
		}
		return c, r.End()
	}
	c.rows = &scan.Batch{}
	rows := r.Count()
	for range r.Int(table.MaxColumns) {
		c.rows.IDs = append(c.rows.IDs, scan.ColumnID(r.Int(math.MaxInt32)))
		c.rows.Columns = append(c.rows.Columns, r.Column(rows))
	}
	for i, key := range scan.KeyColumns() {
		r.Require(i < len(c.rows.IDs) && c.rows.IDs[i] == key.ID && c.rows.Columns[i].Type == key.Type)
	}
	return c, r.End()
}
