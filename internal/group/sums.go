package group

import (
	"errors"
	"math"

	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// intSum is exact, and fails only if the total itself does not fit.
type intSum struct {
	states[intTotal]
	mean bool
}

type intTotal struct {
	sum   scan.WideInt
	count int64
}

func (t *intTotal) add(sum scan.WideInt, count int64) {
	*t = intTotal{t.sum.Plus(sum), t.count + count}
}

func (a *intSum) add(groups []uint32, values *table.Column) {
	for i, v := range values.Ints {
		a.of[groups[i]].add(scan.Widen(v), 1)
	}
}

func (a *intSum) digest(group uint32, d *scan.Digest) { a.of[group].add(d.IntSum, d.Count) }

func (a *intSum) merge(other accumulator, groups []uint32, _ []int64) {
	for i, t := range other.(*intSum).of {
		a.of[groups[i]].add(t.sum, t.count)
	}
}

func (a *intSum) result(dst *table.Column) error {
	for _, t := range a.of {
		switch sum, fits := t.sum.Int(); {
		case t.count == 0:
			dst.AppendNulls(1)
		case a.mean:
			dst.Floats = append(dst.Floats, t.sum.Float()/float64(t.count))
		case fits:
			dst.Ints = append(dst.Ints, sum)
		default:
			return errors.New("overflows a 64-bit integer; cast its values to float")
		}
	}
	return nil
}

// floatSum keeps what rounding loses, so its error does not grow with the number of rows.
type floatSum struct {
	states[floatTotal]
	mean bool
}

type floatTotal struct {
	sum, lost float64
	count     int64
}

func (t floatTotal) plus(v float64, count int64) floatTotal {
	sum := t.sum + v
	taken := sum - t.sum
	return floatTotal{sum, t.lost + ((t.sum - (sum - taken)) + (v - taken)), t.count + count}
}

func (a *floatSum) add(groups []uint32, values *table.Column) {
	if len(a.of) == 1 {
		total := a.of[0]
		for _, v := range values.Floats {
			total = total.plus(v, 1)
		}
		a.of[0] = total
		return
	}
	for i, v := range values.Floats {
		total := &a.of[groups[i]]
		*total = total.plus(v, 1)
	}
}

func (a *floatSum) digest(group uint32, d *scan.Digest) {
	a.of[group] = a.of[group].plus(d.FloatSum, d.Count)
}

func (a *floatSum) merge(other accumulator, groups []uint32, _ []int64) {
	for i, t := range other.(*floatSum).of {
		a.of[groups[i]] = a.of[groups[i]].plus(t.sum, t.count).plus(t.lost, 0)
	}
}

func (a *floatSum) result(dst *table.Column) error {
	for _, t := range a.of {
		figure := t.sum + t.lost
		if a.mean {
			figure /= float64(t.count)
		}
		if err := appendFigure(dst, figure, t.count > 0); err != nil {
			return err
		}
	}
	return nil
}

// deviation sums squares about a running mean, which keeps its digits where values are large and close.
type deviation struct {
	states[spread]
	floats []float64
}

type spread struct{ count, mean, squares float64 }

func (s *spread) add(o spread) {
	count, gap := s.count+o.count, o.mean-s.mean
	step := gap * (o.count / count)
	*s = spread{count, s.mean + step, s.squares + o.squares + s.count*gap*step}
}

func (a *deviation) add(groups []uint32, values *table.Column) {
	for i, v := range asFloats(&a.floats, values) {
		a.of[groups[i]].add(spread{1, v, 0})
	}
}

func (a *deviation) merge(other accumulator, groups []uint32, _ []int64) {
	for i, s := range other.(*deviation).of {
		if s.count > 0 {
			a.of[groups[i]].add(s)
		}
	}
}

func (a *deviation) result(dst *table.Column) error {
	for _, s := range a.of {
		if err := appendFigure(dst, math.Sqrt(s.squares/(s.count-1)), s.count > 1); err != nil {
			return err
		}
	}
	return nil
}
