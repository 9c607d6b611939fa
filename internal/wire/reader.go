// Package wire has the pieces that Pyro's binary formats are made of. All are little-endian.
package wire

import (
	"encoding/binary"
	"errors"
	"math"
)

// ErrMalformed means that bytes are not in the format expected.
var ErrMalformed = errors.New("malformed encoding")

// Reader takes values from the front of some bytes. After a failure it returns zeros,
// so a decoder can read on and check [Reader.End] once.
type Reader struct {
	rest   []byte
	failed bool
}

// NewReader returns a reader of data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// Require fails the reader unless ok, and reports whether all is well so far.
func (r *Reader) Require(ok bool) bool {
	if !ok {
		r.rest, r.failed = nil, true
	}
	return !r.failed
}

// End returns ErrMalformed if a read failed or bytes are left.
func (r *Reader) End() error {
	if r.failed || len(r.rest) > 0 {
		return ErrMalformed
	}
	return nil
}

// Take returns the next n bytes, without copying them.
func (r *Reader) Take(n int) []byte {
	if !r.Require(n >= 0 && n <= len(r.rest)) {
		return nil
	}
	taken := r.rest[:n:n]
	r.rest = r.rest[n:]
	return taken
}

// Len returns the number of bytes left.
func (r *Reader) Len() int { return len(r.rest) }

// Rest takes all that is left.
func (r *Reader) Rest() []byte { return r.Take(len(r.rest)) }

// Uvarint reads an unsigned varint.
func (r *Reader) Uvarint() uint64 {
	v, n := binary.Uvarint(r.rest)
	if !r.Require(n > 0) {
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

// Varint reads a zigzag varint.
func (r *Reader) Varint() int64 {
	v := r.Uvarint()
	return int64(v>>1) ^ -int64(v&1)
}

// Int reads an unsigned varint that may not exceed most.
func (r *Reader) Int(most int) int {
	v := r.Uvarint()
	if !r.Require(most >= 0 && v <= uint64(most)) {
		return 0
	}
	return int(v)
}

// Count reads the length of a list whose items take a byte or more each, so that a wrong
// length cannot make the caller allocate far more than the input's size.
func (r *Reader) Count() int { return r.Int(len(r.rest)) }

// Bytes reads what [AppendBytes] wrote.
func (r *Reader) Bytes() []byte { return r.Take(r.Count()) }

// Uint64 reads eight bytes.
func (r *Reader) Uint64() uint64 {
	if b := r.Take(8); len(b) == 8 {
		return binary.LittleEndian.Uint64(b)
	}
	return 0
}

// Float reads what [AppendFloat] wrote.
func (r *Reader) Float() float64 { return math.Float64frombits(r.Uint64()) }

// AppendUints appends numbers that are not negative, as varints.
func AppendUints[T int | int32 | uint32 | uint64](dst []byte, values ...T) []byte {
	for _, v := range values {
		dst = binary.AppendUvarint(dst, uint64(v))
	}
	return dst
}

// AppendBytes appends a length and the bytes.
func AppendBytes[T string | []byte](dst []byte, value T) []byte {
	return append(AppendUints(dst, len(value)), value...)
}

// AppendFloat appends a float's eight bytes.
func AppendFloat(dst []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v))
}
