// Package pack stores short columns of numbers in few bits, such that one value can be
// read, and a range of values found, without decoding the rest.
//
// Every column becomes integers, kept as base + step × packed, where packed has as few bits
// as the largest needs. Times in whole seconds get a step of a million. A decimal such as
// -73.982993 is the integer -73982993 and an exponent; other floats are their bits, in an
// order-keeping form. A second packed column corrects, in last-place units, any float that
// this does not give back exactly.
//
// A page holds the chunks of several columns with the same rows: all headers, then all data.
package pack

import (
	"encoding/binary"
	"unsafe"
)

const (
	// HeaderSize is the size of a chunk's header.
	HeaderSize = 24
	// Slack is how many readable bytes must follow a page in memory, for loads that run past it.
	Slack = 32

	// The header has base, step and then these, by offset.
	atOffset          = 16 // of the data, from the header's own start
	atWidth           = 20
	atExponent        = 21
	atFlags           = 22
	atCorrectionWidth = 23

	hasNulls       = 1
	hasCorrections = 2

	// asBits is the exponent of floats that are not decimals.
	asBits = 255
	// maxLoadWidth is the widest value that one 8-byte load holds at any bit offset. Wider ones take 64 bits.
	maxLoadWidth = 57
)

// Chunk is one column of a page.
type Chunk struct {
	header *[HeaderSize]byte
	rows   int
}

// Page is a page in memory that [Check] has accepted, followed by [Slack] bytes.
// It is only a pointer, so that a cache can hold it in one word.
type Page = *byte

// Open returns a page's chunk. The page must have been checked for that column and these rows.
func Open(page Page, column, rows int) Chunk {
	return Chunk{(*[HeaderSize]byte)(unsafe.Add(unsafe.Pointer(page), column*HeaderSize)), rows}
}

// Check reports whether every chunk lies within the page, which makes reading it safe.
func Check(page []byte, columns, rows int) bool {
	if columns < 1 || rows < 1 || len(page) < columns*HeaderSize || cap(page) < len(page)+Slack {
		return false
	}
	for column := range columns {
		c := Open(&page[0], column, rows)
		h := c.header
		switch {
		case !validWidth(h[atWidth]) || !validWidth(h[atCorrectionWidth]),
			int(h[atExponent]) >= len(powers) && h[atExponent] != asBits,
			binary.LittleEndian.Uint64(h[8:]) == 0,
			c.offset() > len(page) || column*HeaderSize+c.end() > len(page):
			return false
		}
	}
	return true
}

func validWidth(width byte) bool { return width <= maxLoadWidth || width == 64 }

func packedSize(rows int, width byte) int { return (rows*int(width) + 7) >> 3 }

func (c Chunk) at(offset int) unsafe.Pointer { return unsafe.Add(unsafe.Pointer(c.header), offset) }

func (c Chunk) offset() int { return int(binary.LittleEndian.Uint32(c.header[atOffset:])) }

func (c Chunk) correctionsOffset() int { return c.offset() + packedSize(c.rows, c.header[atWidth]) }

func (c Chunk) nullsOffset() int {
	if !c.corrected() {
		return c.correctionsOffset()
	}
	return c.correctionsOffset() + 16 + packedSize(c.rows, c.header[atCorrectionWidth])
}

func (c Chunk) end() int {
	if !c.HasNulls() {
		return c.nullsOffset()
	}
	return c.nullsOffset() + packedSize(c.rows, 1)
}

func (c Chunk) corrected() bool { return c.header[atFlags]&hasCorrections != 0 }

// HasNulls reports whether any row is null. Such a row reads as one of the other values.
func (c Chunk) HasNulls() bool { return c.header[atFlags]&hasNulls != 0 }

// IsNull reports whether a row of a chunk that has nulls is one.
func (c Chunk) IsNull(row int) bool {
	return *(*byte)(c.at(c.nullsOffset() + row>>3))>>(row&7)&1 != 0
}

func (c Chunk) values() packed {
	return packed{c.at(c.offset()), load(c.at(0)), load(c.at(8)), uint(c.header[atWidth])}
}

func (c Chunk) corrections() packed {
	at := c.correctionsOffset()
	return packed{c.at(at + 16), load(c.at(at)), load(c.at(at + 8)), uint(c.header[atCorrectionWidth])}
}

// packed is a list of integers, each base + step × its bits. The arithmetic wraps.
type packed struct {
	data       unsafe.Pointer
	base, step uint64
	width      uint
}

func load(at unsafe.Pointer) uint64 { return binary.LittleEndian.Uint64((*[8]byte)(at)[:]) }

func (p packed) mask() uint64 { return 1<<p.width - 1 }

// bitsAt returns the 57 or more bits that start at a bit offset.
func bitsAt(data unsafe.Pointer, bit uint) uint64 { return load(unsafe.Add(data, bit>>3)) >> (bit & 7) }

func (p packed) raw(row int) uint64 { return bitsAt(p.data, uint(row)*p.width) & p.mask() }

func (p packed) get(row int) int64 { return int64(p.base + p.step*p.raw(row)) }
