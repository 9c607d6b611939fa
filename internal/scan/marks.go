package scan

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/wire"
)

// Marks is the rows of a source that were deleted or replaced. It is immutable, and nil is empty.
// Versions share the blocks that they agree on, so marking one row copies little.
type Marks struct {
	groups []*markGroup
	count  int
	all    bool
}

// AllMarked returns the marks of a source whose rows, so many, are all deleted.
// Such a source is never searched, so they do not name its blocks.
func AllMarked(rows int) *Marks { return &Marks{count: rows, all: true} }

const groupBlocks = 64

type markGroup [groupBlocks]*pack.Mask

// Count returns the number of marked rows.
func (m *Marks) Count() int {
	if m == nil {
		return 0
	}
	return m.count
}

func (m *Marks) group(block uint32) *markGroup {
	if m == nil || int(block/groupBlocks) >= len(m.groups) {
		return nil
	}
	return m.groups[block/groupBlocks]
}

// Block returns a block's marked rows, or nil if it has none.
func (m *Marks) Block(block uint32) *pack.Mask {
	if group := m.group(block); group != nil {
		return group[block%groupBlocks]
	}
	return nil
}

// Has reports whether a row is marked.
func (m *Marks) Has(row Address) bool {
	mask := m.Block(row.Block())
	return mask != nil && mask.Has(row.Row()) || m != nil && m.all
}

// With returns the marks and these rows too.
func (m *Marks) With(rows []Address) *Marks {
	if len(rows) == 0 {
		return m
	}
	next := &Marks{}
	if m != nil {
		next.groups, next.count = slices.Clone(m.groups), m.count
	}
	for _, row := range rows {
		if !next.Has(row) {
			next.own(row.Block(), m).Set(row.Row())
			next.count++
		}
	}
	return next
}

// own returns a block's mask for changing, after copying whatever m shares with old.
func (m *Marks) own(block uint32, old *Marks) *pack.Mask {
	if short := int(block/groupBlocks) + 1 - len(m.groups); short > 0 {
		m.groups = append(m.groups, make([]*markGroup, short)...)
	}
	group := unshare(&m.groups[block/groupBlocks], old.group(block))
	return unshare(&group[block%groupBlocks], old.Block(block))
}

func unshare[T any](slot **T, shared *T) *T {
	if *slot == shared {
		*slot = new(T)
		if shared != nil {
			**slot = *shared
		}
	}
	return *slot
}

// Encode returns the marks as bytes: for each marked block its number, a byte that says
// which of its eight words are not zero, and those words.
func (m *Marks) Encode() []byte {
	if m == nil {
		return nil
	}
	if m.all {
		return wire.AppendUints(nil, 0, m.count)
	}
	var data []byte
	blocks := 0
	for block := range uint32(len(m.groups) * groupBlocks) {
		mask := m.Block(block)
		if mask == nil {
			continue
		}
		blocks++
		data = append(wire.AppendUints(data, block), 0)
		present := len(data) - 1
		for i, word := range mask {
			if word != 0 {
				data[present] |= 1 << i
				data = binary.LittleEndian.AppendUint64(data, word)
			}
		}
	}
	return append(wire.AppendUints(nil, blocks), data...)
}

// DecodeMarks reads what Encode wrote.
func DecodeMarks(data []byte) (*Marks, error) {
	if len(data) == 0 {
		return nil, nil
	}
	r, m := wire.NewReader(data), &Marks{}
	blocks := r.Count()
	if blocks == 0 && len(data) > 1 {
		m = AllMarked(r.Int(math.MaxInt32))
	}
	for range blocks {
		block := uint32(r.Int(math.MaxUint32 / BlockRows))
		present := r.Take(1)
		if !r.Require(m.Block(block) == nil) {
			break
		}
		mask := m.own(block, nil)
		for i := range mask {
			if present[0]>>i&1 != 0 {
				mask[i] = r.Uint64()
			}
		}
		m.count += mask.Count()
	}
	return m, r.End()
}
