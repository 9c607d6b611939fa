package memstore

import (
	"sync"

	"github.com/pyro/pyro/internal/scan"
)

// chains links the rows that have the same time, position and id, newest first.
// It is filled only once a Put asks, so tables that are only appended to never pay for it.
type chains struct {
	mu       sync.Mutex
	newest   map[scan.Key]int32
	previous []int32 // for each row linked so far; -1 at a chain's end
}

// Locate lists the rows that have one of the keys.
func (v *View) Locate(_ *scan.Work, keys *scan.Batch, marks *scan.Marks, dst *scan.List) error {
	c := v.chains
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.newest == nil {
		c.newest = map[scan.Key]int32{}
	}
	newest := func(key scan.Key) int32 { return c.newest[key] - 1 }
	for row := len(c.previous); row < v.summary.Rows; row++ {
		key := v.rows.Key(row)
		c.previous, c.newest[key] = append(c.previous, newest(key)), int32(row+1)
	}
	for i := range keys.Len() {
		// Whatever marked a row marked the older ones with its key too, so the walk ends there.
		for row := newest(keys.Key(i)); row >= 0 && !marks.Has(scan.Address(row)); row = c.previous[row] {
			if int(row) < v.summary.Rows {
				dst.AddRow(scan.Address(row))
			}
		}
	}
	return nil
}
