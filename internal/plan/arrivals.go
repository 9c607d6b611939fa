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

// Meeting appends the numbers of the rows, of a batch that is not stored, which meet the query's shape and condition.
func (p *Plan) Meeting(rows *scan.Batch, dst []uint32) (_ []uint32, err error) {
	if where := p.Filter.Where; where != nil {
		dst, err = where.Keep(project(rows, where.Columns()), rows.Len(), dst)
	} else {
		for row := range rows.Len() {
			dst = append(dst, uint32(row))
		}
	}
	if shape := p.Filter.Shape; shape != nil {
		dst = slices.DeleteFunc(dst, func(row uint32) bool { return !shape.Contains(rows.Point(int(row))) })
	}
	return dst, err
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
