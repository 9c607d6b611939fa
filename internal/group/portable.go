package group

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/pyro/pyro/internal/wire"
)

// portable is an accumulator's state as a list of items: one for each group, or for each pair of a group and a value.
type portable interface {
	items() int
	appendItem(dst []byte, i int) []byte
	// readItem adds an item, which is good only for being merged into another accumulator.
	readItem(r *wire.Reader, known *renumbering)
}

// wordsOf views a state that has only numbers of 64 bits.
func wordsOf[T any](state *T) []uint64 {
	return unsafe.Slice((*uint64)(unsafe.Pointer(state)), unsafe.Sizeof(*state)/8)
}

func appendWords(dst []byte, words []uint64) []byte {
	for _, word := range words {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst
}

func readWords(r *wire.Reader, words []uint64) {
	for i := range words {
		words[i] = r.Uint64()
	}
}

func (s *states[T]) items() int { return len(s.of) }

func (s *states[T]) appendItem(dst []byte, i int) []byte { return appendWords(dst, wordsOf(&s.of[i])) }

func (s *states[T]) another() *T {
	s.grow(len(s.of) + 1)
	return &s.of[len(s.of)-1]
}

func (s *states[T]) readItem(r *wire.Reader, _ *renumbering) { readWords(r, wordsOf(s.another())) }

func (a *extreme[T]) appendItem(dst []byte, i int) []byte {
	b := &a.of[i]
	if !b.set {
		return append(dst, 0)
	}
	if text, ok := any(&b.value).(*string); ok {
		return wire.AppendBytes(append(dst, 1), *text)
	}
	return appendWords(append(dst, 1), wordsOf(&b.value))
}

func (a *extreme[T]) readItem(r *wire.Reader, _ *renumbering) {
	b := a.another()
	if b.set = r.Int(1) == 1; !b.set {
		return
	}
	if text, ok := any(&b.value).(*string); ok {
		*text = string(r.Bytes())
	} else {
		readWords(r, wordsOf(&b.value))
	}
}

func (p *pairs) appendItem(dst []byte, i int) []byte {
	pair := p.at(i)
	return binary.AppendVarint(binary.AppendUvarint(dst, uint64(pair[0])), pair[1])
}

func (p *pairs) readItem(r *wire.Reader, known *renumbering) (word int64) {
	group := r.Int(len(known.groupNumbers) - 1)
	word = r.Varint()
	p.tuples, p.width, p.len = append(p.tuples, int64(group), word), 2, p.len+1
	return word
}

func (a *distinct) items() int { return a.pairs.len }

func (a *distinct) appendItem(dst []byte, i int) []byte { return a.pairs.appendItem(dst, i) }

func (a *distinct) readItem(r *wire.Reader, known *renumbering) {
	word := a.pairs.readItem(r, known)
	r.Require(!a.interned || uint64(word) < uint64(len(known.textNumbers)))
}

func (a *percentile) items() int { return a.pairs.len }

func (a *percentile) appendItem(dst []byte, i int) []byte {
	return binary.AppendUvarint(a.pairs.appendItem(dst, i), uint64(a.counts[i]))
}

func (a *percentile) readItem(r *wire.Reader, known *renumbering) {
	a.pairs.readItem(r, known)
	count := r.Int(math.MaxInt >> 16)
	r.Require(count > 0)
	a.counts = append(a.counts, int64(count))
}
