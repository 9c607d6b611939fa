package memstore

import (
	"slices"
	"testing"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/scan"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/translator"
)

func TestEveryViewFindsItsOwnRows(t *testing.T) {
	for _, c := range []curve.Curve{curve.Moore, curve.Strip} {
		r, store := NewRandom(uint64(c)), New(c)
		var m Model
		var views []*View
		for len(m) < (mostRunBlocks+4)*scan.BlockRows {
			rows := r.Rows(r.OneOf(1, 511, 3000))
			normal, err := Batch(t, rows...).Normalize()
			Must(t, err)
			normal.Columns = normal.Columns[:scan.FirstAttr]
			store.Append(&scan.Batch{Batch: *normal, IDs: []scan.ColumnID{scan.Time, scan.Lon, scan.Lat, scan.ID}})
			m, views = append(m, rows...), append(views, store.View())
		}
		for range 200 {
			view, s := r.OneOf(views...), r.Selection(t)
			filter := &scan.Filter{Shape: s.Shape, ID: s.ID}
			filter.From, filter.To = s.During.Micros()
			var want []scan.Address
			for row := range view.Summary().Rows {
				if Matches(s, &m[row]) {
					want = append(want, scan.Address(row))
				}
			}
			got, err := exec.Find(t.Context(), exec.Part{Source: view}, filter)
			if slices.Sort(got); err != nil || !slices.Equal(got, want) {
				t.Fatalf("%+v finds %d of %d rows (%v), want %d", s, len(got), view.Summary().Rows, err, len(want))
			}
		}
	}
}

func TestAWindowKeepsEveryPointOfItsBox(t *testing.T) {
	r := NewRandom(1)
	for range 20_000 {
		p := geom.Point{Lon: r.Float64()*340 - 170, Lat: r.Float64()*160 - 80}
		reach := func() float64 { return r.OneOf(0, 1e-5, 0.5, 3, 9) * r.Float64() }
		box := geom.Box{West: p.Lon - reach(), South: p.Lat - reach(), East: p.Lon + reach(), North: p.Lat + reach()}
		if len(windowOf(box).keep(nil, []entry{{spot: spotOf(translator.Cell(p))}}, translator.Range{To: 1})) != 1 {
			t.Fatalf("the window of %v leaves out %v", box, p)
		}
	}
}
