//go:build !purego

package pack

import (
	"math"
	"math/bits"
	"unsafe"

	"golang.org/x/sys/cpu"
)

// maxVectorWidth is the widest value that a 32-bit lane holds at any bit offset.
const maxVectorWidth = 25

var vectors = cpu.X86.HasAVX2

// layout says where eight packed values lie. They take width bytes: the first four are
// loaded from the first of those, and the others from half of width on.
type layout struct {
	bytes  [32]byte  // for each lane, its four bytes among the 16 loaded
	shifts [8]uint32 // for each lane, the bit at which its value starts
}

var layouts = func() (all [maxVectorWidth + 1]layout) {
	for width := range all {
		for lane := range 8 {
			bit := lane*width - lane/4*(width/2)*8
			all[width].shifts[lane] = uint32(bit & 7)
			for i := range 4 {
				all[width].bytes[4*lane+i] = byte(bit>>3 + i)
			}
		}
	}
	return all
}()

// wideLayout is layout for 64-bit lanes. Each pair of values is loaded from its own offset.
type wideLayout struct {
	bytes   [64]byte
	shifts  [8]uint64
	offsets [4]uint64
}

var wideLayouts = func() (all [maxLoadWidth - maxVectorWidth]wideLayout) {
	for i := range all {
		l, width := &all[i], maxVectorWidth+1+i
		for lane := range 8 {
			offset := lane &^ 1 * width >> 3
			bit := lane*width - 8*offset
			l.offsets[lane/2], l.shifts[lane] = uint64(offset), uint64(bit&7)
			for b := range 8 {
				l.bytes[8*lane+b] = byte(bit>>3 + b)
			}
		}
	}
	return all
}()

func (p packed) isWide() bool { return p.width > maxVectorWidth && p.width <= maxLoadWidth }

func (p packed) wideLayout() *wideLayout { return &wideLayouts[p.width-maxVectorWidth-1] }

func unpack(dst []int64, p packed, first int) {
	wide := p.isWide() && bits.OnesCount64(p.step) == 1
	if len(dst) >= 16 && vectors && (wide || p.width <= maxVectorWidth && p.step <= math.MaxUint32) {
		head := -first & 7
		groups := (len(dst) - head) >> 3
		unpackPortable(dst[:head], p, first)
		data := unsafe.Add(p.data, uint(first+head)>>3*p.width)
		if wide {
			unpackWideAVX2(&dst[head], groups, data, p.wideLayout(), p.width, p.base, uint64(bits.TrailingZeros64(p.step)))
		} else {
			unpackAVX2(&dst[head], groups, data, &layouts[p.width], p.width, p.base, p.step)
		}
		dst, first = dst[head+8*groups:], first+head+8*groups
	}
	unpackPortable(dst, p, first)
}

func unscale(values []float64, power float64) {
	if len(values) >= 8 && vectors {
		unscaleAVX2(&values[0], len(values)>>2, power)
		values = values[len(values)&^3:]
	}
	unscalePortable(values, power)
}

func keep(m *Mask, p packed, rows int, least, span uint64) {
	if !vectors || p.width > maxLoadWidth {
		keepPortable(m, p, least, span)
		return
	}
	groups := (rows + 7) >> 3
	if p.isWide() { // a last group that is not whole would be read past the padding
		var tail Mask
		groups = rows >> 3
		tail.SetRange(8*groups, rows)
		kept := tail
		keepPortable(&kept, p, least, span)
		tail.Remove(&kept)
		m.Remove(&tail)
	}
	// A run of words that have rows left is tested in one call.
	for first, words := 0, (groups+7)>>3; first < words; first++ {
		end := first
		for end < words && m[end] != 0 {
			end++
		}
		if end > first {
			data := unsafe.Add(p.data, uint(first)*8*p.width)
			if n := min(8*end, groups) - 8*first; p.isWide() {
				keepWideAVX2(&m[first], n, data, p.wideLayout(), p.width, least, least+span)
			} else {
				keepAVX2(&m[first], n, data, &layouts[p.width], p.width, uint32(least), uint32(span))
			}
			first = end
		}
	}
}

func floors(dst []int64, values []float64, scale, sure float64) int {
	if len(values) < 8 || !vectors {
		return 0
	}
	return floorsAVX2(&dst[0], &values[0], len(values)&^3, scale, sure)
}

// cut is [Chunk.Cut] for plain decimals. It reports false if it cannot do them.
func cut(strips []Mask, rows Mask, c Chunk, edges []float64) bool {
	p := c.values()
	if !vectors || p.width > maxVectorWidth {
		return false
	}
	var lanes [MaskRows]uint32
	unpackLanesAVX2(&lanes, (c.rows+7)>>3, p.data, &layouts[p.width], p.width)
	power := powers[c.header[atExponent]]
	for i, edge := range edges {
		cutAVX2(&strips[i], &rows, &lanes, uint32(min(p.above(leastScaled(edge, power)), p.mask()+1)))
	}
	strips[len(edges)] = rows
	return true
}

// unpackLanesAVX2 gives the bits of one or more groups of eight values a lane each.
//
//go:noescape
func unpackLanesAVX2(dst *[MaskRows]uint32, groups int, data unsafe.Pointer, l *layout, width uint)

// cutAVX2 moves the rows whose lanes are below an edge into a strip.
//
//go:noescape
func cutAVX2(strip, rows *Mask, lanes *[MaskRows]uint32, edge uint32)

// floorsAVX2 is [Floors] for one or more groups of four. It stops at the first group with a doubt.
//
//go:noescape
func floorsAVX2(dst *int64, values *float64, n int, scale, sure float64) int

// unpackAVX2 decodes one or more groups of eight values.
//
//go:noescape
func unpackAVX2(dst *int64, groups int, data unsafe.Pointer, l *layout, width uint, base, step uint64)

// keepAVX2 clears the bit of each value, of one or more groups of eight, that is not from least to least+span.
//
//go:noescape
func keepAVX2(mask *uint64, groups int, data unsafe.Pointer, l *layout, width uint, least, span uint32)

// unpackWideAVX2 is unpackAVX2 for wider values, whose step is two to the power of shift.
//
//go:noescape
func unpackWideAVX2(dst *int64, groups int, data unsafe.Pointer, l *wideLayout, width uint, base, shift uint64)

// keepWideAVX2 is keepAVX2 for wider values, and keeps those from least to most.
//
//go:noescape
func keepWideAVX2(mask *uint64, groups int, data unsafe.Pointer, l *wideLayout, width uint, least, most uint64)

// unscaleAVX2 turns one or more groups of four integers, each within ±2⁵¹, into decimals.
//
//go:noescape
func unscaleAVX2(values *float64, groups int, power float64)

//go:noescape
func prefetch(at unsafe.Pointer)
