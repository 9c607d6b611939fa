package group

import (
	"encoding/binary"

	"github.com/pyro/pyro/internal/wire"
)

// A piece is the number of a section and some of its items. The sections are a worker's texts,
// its groups' tuples, and then one for each accumulator.
const (
	textSection = iota
	tupleSection
	firstAccumulatorSection

	pieceBytes = 128 << 10
)

// Partial sends the states of a share's groups, for the Gather of an equal grouping elsewhere.
// A piece is valid during the call. If the groups do not fit, it sends none and returns [ErrFull].
func (g *Grouping) Partial(s Share, send func(piece []byte) error) error {
	g.findZoned()
	_, err := g.pass(s, func(w *worker) error { return w.export(send) })
	return err
}

func (w *worker) export(send func([]byte) error) (err error) {
	var piece []byte
	section := func(number, items int, appendItem func([]byte, int) []byte) {
		for i := 0; i < items && err == nil; err = send(piece) {
			for piece = wire.AppendUints(piece[:0], number); i < items && len(piece) < pieceBytes; i++ {
				piece = appendItem(piece, i)
			}
		}
	}
	section(textSection, len(w.texts.texts), func(dst []byte, i int) []byte { return wire.AppendBytes(dst, w.texts.texts[i]) })
	if len(w.Keys) > 0 {
		section(tupleSection, w.groups.len, func(dst []byte, i int) []byte {
			for _, word := range w.groups.at(i) {
				dst = binary.AppendVarint(dst, word)
			}
			return dst
		})
	}
	for i, a := range w.accumulators {
		section(firstAccumulatorSection+i, a.items(), a.appendItem)
	}
	return err
}

// taker merges the pieces of one other worker into its own.
type taker struct {
	*worker
	renumbering
	merged []int // for each accumulator, how many groups
}

// renumbering is the numbers that another worker's texts and groups have here.
type renumbering struct {
	textNumbers  []int64
	groupNumbers []uint32
}

func (w *worker) newTaker() func([]byte) error {
	t := &taker{worker: w, merged: make([]int, len(w.accumulators))}
	if len(w.Keys) == 0 {
		t.groupNumbers = []uint32{0}
	}
	return t.take
}

func (t *taker) take(piece []byte) error {
	if err := t.grow(); err != nil {
		return err
	}
	r := wire.NewReader(piece)
	switch section := r.Int(firstAccumulatorSection + len(t.accumulators) - 1); section {
	case textSection:
		for r.Len() > 0 {
			t.textNumbers = append(t.textNumbers, int64(t.texts.number(string(r.Bytes()))))
		}
	case tupleSection:
		t.takeTuples(r)
	default:
		t.takeStates(r, section-firstAccumulatorSection)
	}
	return r.End()
}

func (t *taker) takeTuples(r *wire.Reader) {
	tuple := make([]int64, t.groups.width)
	for r.Len() > 0 {
		for k := range tuple {
			tuple[k] = r.Varint()
		}
		for k := range t.Keys {
			if zones := t.Keys[k].Zones; zones != nil {
				r.Require(uint64(tuple[k]) < uint64(zones.Len()))
			} else if t.Keys[k].interned() && r.Require(uint64(tuple[k]) < uint64(len(t.textNumbers))) {
				tuple[k] = t.textNumbers[tuple[k]]
			}
		}
		if r.Require(len(tuple) > 0) {
			t.groupNumbers = append(t.groupNumbers, t.groups.number(tuple))
		}
	}
}

func (t *taker) takeStates(r *wire.Reader, i int) {
	other, groups := t.Aggregates[i].newAccumulator(nil), t.groupNumbers
	for r.Len() > 0 {
		other.readItem(r, &t.renumbering)
	}
	if f := t.Aggregates[i].Function; f != Distinct && f != Percentile {
		groups = groups[t.merged[i]:]
		if r.Require(other.items() <= len(groups)) {
			t.merged[i] += other.items()
		}
	}
	if r.End() == nil {
		t.accumulators[i].merge(other, groups, t.textNumbers)
	}
}
