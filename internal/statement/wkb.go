package statement

import "encoding/binary"

// skipWKB returns what follows a geometry, which must be of the wanted kind unless that is 0.
// The library that reads WKB would allocate whatever a count claims, and follow any nesting.
func skipWKB(data []byte, wanted uint32) (rest []byte, ok bool) {
	const point, line, polygon, multiLine, multiPolygon, hasZ, hasM, hasSRID = 1, 2, 3, 5, 6, 31, 30, 29
	if len(data) == 0 {
		return nil, false
	}
	var order binary.ByteOrder = binary.LittleEndian
	if data[0] == 0 {
		order = binary.BigEndian
	}
	data, ok = data[1:], true
	skip := func(n uint64) {
		if ok = ok && n <= uint64(len(data)); ok {
			data = data[n:]
		}
	}
	number := func() uint32 {
		start := data
		if skip(4); !ok {
			return 0
		}
		return order.Uint32(start)
	}
	code := number()
	kind, vertex := code&(1<<hasSRID-1), uint64(8*(2+code>>hasZ&1+code>>hasM&1))
	skip(uint64(code >> hasSRID & 1 * 4))
	switch {
	case wanted != 0 && kind != wanted:
		return nil, false
	case kind == point:
		skip(vertex)
	case kind == line:
		skip(uint64(number()) * vertex)
	case kind == polygon:
		for n := number(); n > 0 && ok; n-- {
			skip(uint64(number()) * vertex)
		}
	case kind == multiLine, kind == multiPolygon:
		for n := number(); n > 0 && ok; n-- {
			data, ok = skipWKB(data, kind-multiLine+line)
		}
	default:
		return nil, false
	}
	return data, ok
}
