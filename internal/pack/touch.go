package pack

import (
	"encoding/binary"
	"unsafe"
)

// A few rows from each of many blocks cost one wait for memory after another. A tight loop
// that only touches what will be read lets the processor wait for dozens at once.
// The results mean nothing; pass their sum to Use, or the compiler drops the loads.

// TouchHeaders touches the headers of a page's first chunks.
func TouchHeaders(page Page, chunks int) (sum byte) {
	const line = 64
	last := chunks*HeaderSize - 1
	for at := 0; at < last; at += line {
		sum += *(*byte)(unsafe.Add(unsafe.Pointer(page), at))
	}
	return sum + *(*byte)(unsafe.Add(unsafe.Pointer(page), last))
}

// TouchRow touches one row of a page's first chunks.
func TouchRow(page Page, chunks, row int) (sum byte) {
	for chunk := range chunks {
		header := (*[HeaderSize]byte)(unsafe.Add(unsafe.Pointer(page), chunk*HeaderSize))
		sum += *(*byte)(unsafe.Add(unsafe.Pointer(header), int(binary.LittleEndian.Uint32(header[atOffset:]))+row*int(header[atWidth])>>3))
	}
	return sum
}

// Use keeps the loads that made its argument.
//
//go:noinline
func Use(byte) {}
