package segment

import (
	"math"
	"slices"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// test is a condition in terms of what a segment stores: floats, integers or dictionary codes.
type test struct {
	*column
	statistics
	ints   []scan.Range[int64]
	floats []scan.Range[float64]
}

// Decides is true unless a condition is on texts without a dictionary.
func (r *Reader) Decides(w *scan.Work, conditions []scan.Condition) (bool, error) {
	d, err := r.directory(w)
	return err == nil && !slices.ContainsFunc(conditions, func(condition scan.Condition) bool {
		c := d.column(condition.Column.ID)
		return c != nil && c.encoding == plainText
	}), err
}

// applyStatistics sets the selector's tests, and returns the candidates that may pass them.
// It asks for the pages that will be needed to tell.
func (s *selector) applyStatistics(run []scan.Candidate) ([]scan.Candidate, error) {
	for i := range s.f.Conditions {
		condition := &s.f.Conditions[i]
		c := s.d.column(condition.Column.ID)
		if c == nil {
			return nil, nil
		} else if c.encoding == plainText {
			continue
		}
		t, err := s.newTest(c, condition)
		if err != nil || len(t.ints)+len(t.floats) == 0 {
			return nil, err
		}
		s.tests = append(s.tests, t)
	}
	s.w.Run = s.w.Run[:0]
candidates:
	for _, c := range run {
		wanted := len(s.w.Missing)
		for i := range s.tests {
			switch t := &s.tests[i]; t.relate(s.d, c.Block) {
			case geom.Outside:
				s.w.Missing = s.w.Missing[:wanted]
				continue candidates
			case geom.Crossing:
				s.d.want(s.w, t.pages+int32(c.Block))
			}
		}
		s.w.Run = append(s.w.Run, c)
	}
	return s.w.Run, nil
}

func (s *selector) newTest(c *column, condition *scan.Condition) (t test, err error) {
	t = test{column: c, ints: condition.Ints}
	if c.Type == table.Float {
		t.floats = condition.Floats
	} else {
		for _, r := range condition.Floats { // the table has widened the column since
			if low, high := math.Ceil(r.Low), math.Floor(r.High); low <= high && low < 1<<63 && high >= -1<<63 {
				t.ints = append(t.ints, scan.Range[int64]{Low: saturate(low), High: saturate(high)})
			}
		}
	}
	for _, r := range condition.Texts {
		low, _, err := s.searchWords(s.w, s.d, c, r.Low)
		if err != nil {
			return t, err
		}
		end, _, err := s.searchWords(s.w, s.d, c, r.High)
		if err != nil {
			return t, err
		}
		if low < end {
			t.ints = append(t.ints, scan.Range[int64]{Low: int64(low), High: int64(end - 1)})
		}
	}
	t.statistics, err = s.statistics(s.w, s.d, c)
	return t, err
}

func saturate(v float64) int64 {
	if v >= 1<<63 {
		return math.MaxInt64
	}
	return int64(max(v, -1<<63))
}

// relate says whether none, some or all of a block's rows pass.
func (t *test) relate(d *directory, block uint32) (relation geom.Relation) {
	nulls := t.int(statNulls, block)
	switch {
	case nulls == int64(d.blocks[block].rows):
		return geom.Outside
	case t.floats != nil:
		relation = relateRange(t.floats, t.float(statMin, block), t.float(statMax, block))
	default:
		relation = relateRange(t.ints, t.int(statMin, block), t.int(statMax, block))
	}
	if nulls > 0 {
		return min(relation, geom.Crossing)
	}
	return relation
}

func relateRange[T int64 | float64](ranges []scan.Range[T], least, most T) geom.Relation {
	for _, r := range ranges {
		if r.Low <= least && most <= r.High {
			return geom.Inside
		} else if r.Low <= most && least <= r.High {
			return geom.Crossing
		}
	}
	return geom.Outside
}

// keepPassing narrows a block's rows to those that pass every test.
func (s *selector) keepPassing(rows *pack.Mask, block uint32) error {
	for i := range s.tests {
		t := &s.tests[i]
		if t.relate(s.d, block) == geom.Inside {
			continue
		}
		values, err := s.chunk(s.w, s.d, t.column, block)
		if err != nil {
			return err
		}
		s.w.Pages++
		var passed pack.Mask
		for _, r := range t.ints {
			within := *rows
			values.KeepInts(&within, r.Low, r.High)
			passed.Add(&within)
		}
		for _, r := range t.floats {
			within := *rows
			values.KeepFloats(&within, r.Low, r.High)
			passed.Add(&within)
		}
		*rows = passed
	}
	return nil
}
