package pack

import "unsafe"

// A few rows from each of many blocks cost one wait for memory after another.
// Asking for all of them first lets the processor wait for dozens at once.

const line = 64

// PrefetchHeaders asks for the headers of a page's first chunks.
func PrefetchHeaders(page Page, chunks int) {
	for at := 0; at < chunks*HeaderSize+line-1; at += line {
		prefetch(unsafe.Add(unsafe.Pointer(page), min(at, chunks*HeaderSize-1)))
	}
}

// PrefetchRow asks for one row of a page's first chunks. It reads their headers.
func PrefetchRow(page Page, chunks, row int) {
	for chunk := range chunks {
		c := Open(page, chunk, 0)
		prefetch(c.at(c.offset() + row*int(c.header[atWidth])>>3))
	}
}

// Prefetch asks for all of a chunk's values. It reads the header.
func (c Chunk) Prefetch() {
	for at, end := c.offset(), c.correctionsOffset(); at < end; at += line {
		prefetch(c.at(at))
	}
}
