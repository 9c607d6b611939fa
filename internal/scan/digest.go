package scan

import (
	"math/bits"

	"github.com/pyro/pyro/internal/pack"
)

// Digester is a [Source] that can describe a block without decoding it.
type Digester interface {
	Source
	// Outline returns a block's number of rows, marked ones too, and bounds on their times and places.
	Outline(w *Work, block uint32) (Summary, error)
	// Digest describes a column of all rows of a block.
	Digest(w *Work, column Column, block uint32) (Digest, error)
	// Positions returns a block's longitudes and latitudes, still packed. They should have been loaded.
	Positions(w *Work, block uint32) ([2]pack.Chunk, error)
}

// Digest describes some values that are not null. Of texts it has only the count.
type Digest struct {
	Count  int64
	Ints   Range[int64]
	IntSum WideInt

	Floats   Range[float64]
	FloatSum float64
}

// WideInt is an integer of 128 bits, which no sum of rows overflows.
type WideInt struct {
	Low  uint64
	High int64
}

// Widen returns v in 128 bits.
func Widen(v int64) WideInt { return WideInt{uint64(v), v >> 63} }

// Plus returns the sum.
func (a WideInt) Plus(b WideInt) WideInt {
	low, carry := bits.Add64(a.Low, b.Low, 0)
	return WideInt{low, a.High + b.High + int64(carry)}
}

// Int returns the number, and whether 64 bits hold it.
func (a WideInt) Int() (int64, bool) { return int64(a.Low), a.High == int64(a.Low)>>63 }

// Float returns a float close to the number.
func (a WideInt) Float() float64 {
	if v, fits := a.Int(); fits {
		return float64(v)
	}
	return float64(a.High)*(1<<64) + float64(a.Low)
}
