package latest

import (
	"cmp"
	"slices"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// compareKeys orders two rows of one id by time, lon and lat.
func compareKeys(a *scan.Batch, i int, b *scan.Batch, j int) int {
	if order := cmp.Compare(a.Times()[i], b.Times()[j]); order != 0 {
		return order
	}
	p, q := a.Point(i), b.Point(j)
	return cmp.Or(cmp.Compare(p.Lon, q.Lon), cmp.Compare(p.Lat, q.Lat))
}

// compareRows goes on to the attributes, in the order of their numbers. Going by a row's place
// would let a flush or a merge change the answer.
func compareRows(a *scan.Batch, i int, b *scan.Batch, j int) int {
	order := compareKeys(a, i, b, j)
	if order != 0 {
		return order
	}
	decider := ^scan.ColumnID(0)
	for _, ids := range [][]scan.ColumnID{a.IDs, b.IDs} {
		for _, id := range ids {
			if id < scan.FirstAttr || id >= decider {
				continue
			}
			if by := valueOf(a, id, i).compare(valueOf(b, id, j)); by != 0 {
				order, decider = by, id
			}
		}
	}
	return order
}

// value is in a form that is the same before and after its column widens.
type value struct {
	present int
	number  float64
	rest    int64 // of an int that no float can hold
	text    string
}

func valueOf(rows *scan.Batch, id scan.ColumnID, row int) value {
	at := slices.Index(rows.IDs, id)
	if at < 0 || rows.Columns[at].IsNull(row) {
		return value{}
	}
	switch c := &rows.Columns[at]; {
	case c.Type.InTexts():
		return value{present: 1, text: c.Texts[row]}
	case c.Type == table.Float:
		return value{present: 1, number: c.Floats[row]}
	case table.FitsFloat(c.Ints[row]):
		return value{present: 1, number: float64(c.Ints[row])}
	default:
		return value{present: 1, number: float64(c.Ints[row]), rest: c.Ints[row]}
	}
}

func (v value) compare(o value) int {
	return cmp.Or(v.present-o.present, cmp.Compare(v.number, o.number), cmp.Compare(v.rest, o.rest), cmp.Compare(v.text, o.text))
}

// tieBreaker compares stored rows, and keeps its memory between them.
type tieBreaker struct {
	dropped []scan.ColumnID
	list    scan.List
	rows    [2]scan.Batch
}

var placeColumns = scan.KeyColumns()[:scan.ID]

func (t *tieBreaker) compare(w *scan.Work, a, b location) (order int, err error) {
	for _, whole := range []bool{false, true} {
		for i, at := range []location{a, b} {
			columns := placeColumns
			if whole {
				if columns, err = at.part.Source.Columns(w); err != nil {
					return 0, err
				}
				columns = slices.DeleteFunc(slices.Clone(columns), func(c scan.Column) bool { return slices.Contains(t.dropped, c.ID) })
			}
			if err := t.read(w, at, columns, &t.rows[i]); err != nil {
				return 0, err
			}
		}
		if order = compareRows(&t.rows[0], 0, &t.rows[1], 0); order != 0 {
			break
		}
	}
	return order, nil
}

func (t *tieBreaker) read(w *scan.Work, at location, columns []scan.Column, dst *scan.Batch) error {
	t.list.Reset()
	t.list.AddRow(at.row)
	dst.IDs, dst.Columns = dst.IDs[:0], slices.Grow(dst.Columns[:0], len(columns))[:len(columns)]
	for i, c := range columns {
		dst.Columns[i].Reset()
		dst.IDs, dst.Columns[i].Type = append(dst.IDs, c.ID), c.Type
		if err := at.part.Source.Read(w, c.ID, &t.list, &dst.Columns[i]); err != nil {
			return err
		}
	}
	return nil
}
