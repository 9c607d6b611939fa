package group

import "github.com/pyro/pyro/internal/scan"

// settler is a worker whose keys and aggregates can be told from a block's outline and digests.
type settler struct {
	*worker
	tuple  []int64
	zones  []uint32
	digest scan.Digest
}

// Settle implements exec.Settler.
func (s *settler) Settle(work *scan.Work, source scan.Digester, span scan.Span) (bool, error) {
	block, err := source.Outline(work, span.Block)
	if err != nil || s.needsValues && int(span.Len) < block.Rows {
		return false, err
	}
	tuple := resize(&s.tuple, s.groups.width)
	var ok bool
	for i := range s.Keys {
		if s.Keys[i].Zones == nil {
			if tuple[i], ok = s.Keys[i].shared(&block); !ok {
				return false, nil
			}
		}
	}
	for _, i := range s.zoned {
		if s.zones, ok = s.Keys[i].Zones.Covering(block.Bounds, s.zones[:0]); !ok || len(s.zones) != 1 {
			return ok && len(s.zones) == 0, nil
		}
		tuple[i] = int64(s.zones[0])
	}
	group := uint32(0)
	if len(tuple) > 0 {
		group = s.groups.number(tuple)
	}
	if err := s.grow(); err != nil {
		return false, err
	}
	for i, a := range s.accumulators {
		s.digest = scan.Digest{Count: int64(span.Len)}
		if of := s.Aggregates[i].Of; of != nil {
			slot, _ := of.Slot()
			if s.digest, err = source.Digest(work, s.Input[slot], span.Block); err != nil {
				return false, err
			}
		}
		if s.digest.Count > 0 {
			a.(digester).digest(group, &s.digest)
		}
	}
	return true, nil
}

// settles reports whether some blocks may be taken unread, and notes whether those must be whole.
func (g *Grouping) settles() bool {
	for _, k := range g.Keys {
		if !k.Own || k.Period == nil && k.lattice() == nil && k.Zones == nil {
			return false
		}
	}
	for _, a := range g.Aggregates {
		if a.Of == nil {
			continue
		}
		g.needsValues = true
		if _, stored := a.Of.Slot(); !stored || a.Function > Max || a.Type().InTexts() {
			return false
		}
	}
	return true
}
