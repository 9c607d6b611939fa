package plan

import (
	"slices"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// project returns some columns of rows that were written under any of the table's schemas.
func project(rows *scan.Batch, columns []scan.Column) *table.Batch {
	out := &table.Batch{Columns: make([]table.Column, len(columns))}
	for i, wanted := range columns {
		c := &out.Columns[i]
		if j := slices.Index(rows.IDs, wanted.ID); j >= 0 {
			*c = rows.Columns[j]
		} else {
			c.AppendNulls(rows.Len())
		}
		c.Widen(wanted.Type)
	}
	return out
}

// Meeting keeps those of some rows, of a batch that is not stored, which meet the query's shape and condition.
func (p *Plan) Meeting(batch *scan.Batch, rows []uint32) ([]uint32, error) {
	if shape := p.Filter.Shape; shape != nil {
		rows = slices.DeleteFunc(rows, func(row uint32) bool { return !shape.Contains(batch.Point(int(row))) })
	}
	return p.meetingWhere(batch, rows)
}

func (p *Plan) meetingWhere(batch *scan.Batch, rows []uint32) ([]uint32, error) {
	where := p.Filter.Where
	if where == nil || len(rows) == 0 {
		return rows, nil
	} else if len(rows) < batch.Len() {
		batch = batch.Pick(rows) // the condition might fail on the others
	}
	kept, err := where.Keep(project(batch, where.Columns()), len(rows), nil)
	for i, row := range kept {
		kept[i] = rows[row]
	}
	return kept, err
}

// Present returns the query's columns for such a batch.
func (p *Plan) Present(rows *scan.Batch) (out *table.Batch, err error) {
	out = project(rows, p.output.read.Columns)
	for i, name := range p.output.read.Names {
		out.Columns[i].Name = name
	}
	if p.output.values != nil {
		p.output.evaluating(func(values *table.Batch, failure error) bool {
			out, err = values, failure
			return true
		})(out, nil)
	}
	return out, err
}
