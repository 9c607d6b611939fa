package group

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"
	"strings"
	"unsafe"
)

// index numbers tuples of words in the order in which they are first seen.
type index struct {
	width, len int
	tuples     []int64  // end to end
	slots      []uint32 // open addressing; a tuple's number plus one
	tuple      []int64
	recent     []uint32
	hashes     []uint64
}

var indexSeed = rand.Uint64()

// shareSeed is fixed, since all servers must put a group into the same share.
const shareSeed = 0x243f6a8885a308d3

func mix(hash uint64, word int64) uint64 {
	high, low := bits.Mul64(hash^uint64(word), 0x9e3779b97f4a7c15)
	return high ^ low
}

func (x *index) at(number int) []int64 { return x.tuples[number*x.width:][:x.width] }

func (x *index) size() int { return 8*cap(x.tuples) + 4*len(x.slots) }

// slot returns the slot that has the tuple, or the empty one where it belongs.
func (x *index) slot(tuple []int64) *uint32 {
	hash := indexSeed
	for _, word := range tuple {
		hash = mix(hash, word)
	}
	for hash = mix(hash, 0); ; hash++ {
		if slot := &x.slots[hash&uint64(len(x.slots)-1)]; *slot == 0 || slices.Equal(x.at(int(*slot-1)), tuple) {
			return slot
		}
	}
}

// reserve makes room for so many more tuples at once.
func (x *index) reserve(more int) {
	if size := max(64, 1<<bits.Len(uint(2*(x.len+more)-1))); size > len(x.slots) {
		x.slots, x.tuples = make([]uint32, size), slices.Grow(x.tuples, more*x.width)
		for number := range x.len {
			*x.slot(x.at(number)) = uint32(number + 1)
		}
	}
}

// number returns a tuple's number, which is x.len-1 if it is new.
func (x *index) number(tuple []int64) uint32 {
	if 2*x.len >= len(x.slots) {
		x.reserve(1)
	}
	slot := x.slot(tuple)
	if *slot == 0 {
		x.tuples, x.len = append(x.tuples, tuple...), x.len+1
		*slot = uint32(x.len)
	}
	return *slot - 1
}

func (x *index) numberRow(words [][]int64, row int) uint32 {
	x.tuple = x.tuple[:0]
	for _, column := range words {
		x.tuple = append(x.tuple, column[row])
	}
	return x.number(x.tuple)
}

// numberAll numbers the tuples that are the rows of some columns of words.
// Rows that are stored together are close in place and time, so their tuples mostly fit
// a small array, and only the first of each kind is hashed.
func (x *index) numberAll(dst []uint32, words [][]int64) {
	clear(dst)
	cells, most := uint64(1), 4*uint64(len(dst))
	for _, column := range words {
		low, high := bounds(column)
		span := uint64(high - low)
		if cells *= span + 1; span > most || cells > most {
			x.numberScattered(dst, words)
			return
		}
		if span > 0 {
			for row, word := range column[:len(dst)] {
				dst[row] = dst[row]*uint32(span+1) + uint32(word-low)
			}
		}
	}
	recent := resize(&x.recent, int(cells))
	clear(recent)
	for row, cell := range dst {
		if recent[cell] == 0 {
			recent[cell] = x.numberRow(words, row) + 1
		}
		dst[row] = recent[cell] - 1
	}
}

// numberScattered tries each tuple's first slot in loops without branches, so that the waits for
// memory overlap. Only the tuples that are not there are looked up one by one.
func (x *index) numberScattered(dst []uint32, words [][]int64) {
	x.numberRow(words, 0) // so that every guess is some tuple's number
	hashes := resize(&x.hashes, len(dst))
	hashRows(hashes, indexSeed, words)
	for row, hash := range hashes {
		dst[row] = max(x.slots[hash&uint64(len(x.slots)-1)], 1) - 1
	}
	differ := hashes
	clear(differ)
	for i, column := range words {
		for row, guess := range dst {
			differ[row] |= uint64(x.tuples[int(guess)*x.width+i] ^ column[row])
		}
	}
	for row, bits := range differ {
		if bits != 0 {
			dst[row] = x.numberRow(words, row)
		}
	}
}

// hashRows hashes tuples as slot does.
func hashRows(hashes []uint64, seed uint64, words [][]int64) {
	for row := range hashes {
		hash := seed
		for _, column := range words {
			hash = mix(hash, column[row])
		}
		hashes[row] = mix(hash, 0)
	}
}

func bounds(words []int64) (low, high int64) {
	low, high = words[0], words[0]
	for _, word := range words {
		low, high = min(low, word), max(high, word)
	}
	return low, high
}

// resize sets a slice's length, and returns it with whatever it held.
func resize[T any](values *[]T, n int) []T {
	*values = slices.Grow((*values)[:0], n)[:n]
	return *values
}

// interner numbers texts.
type interner struct {
	texts   []string
	numbers map[string]uint32
	bytes   int
	// byAddress guesses a text's number from where it lies. Texts from a dictionary come
	// from the same addresses again and again, so this mostly saves hashing them.
	byAddress []uint32
}

func (t *interner) size() int { return t.bytes + 72*len(t.texts) }

func (t *interner) number(text string) uint32 {
	number, known := t.numbers[text]
	if !known {
		if t.numbers == nil {
			t.numbers = map[string]uint32{}
		}
		text, number = strings.Clone(text), uint32(len(t.texts))
		t.texts, t.numbers[text], t.bytes = append(t.texts, text), number, t.bytes+len(text)
	}
	return number
}

func (t *interner) numberAll(dst []int64, texts []string) {
	const mostGuesses = 1 << 17
	t.number(texts[0]) // so that every guess is some text's number
	if size := min(mostGuesses, 16<<bits.Len(uint(len(t.texts)))); size > len(t.byAddress) {
		t.byAddress = make([]uint32, size)
	}
	for i, text := range texts {
		guess := &t.byAddress[mix(0, int64(uintptr(unsafe.Pointer(unsafe.StringData(text)))))&uint64(len(t.byAddress)-1)]
		if t.texts[*guess] != text {
			*guess = t.number(text)
		}
		dst[i] = int64(*guess)
	}
}

func hashTexts(dst []int64, texts []string) {
	for i, text := range texts {
		dst[i] = int64(hashText(text))
	}
}

// hashText is the same in every process, which maphash is not.
func hashText(text string) uint64 {
	hash := mix(shareSeed, int64(len(text)))
	for len(text) > 0 {
		var word [8]byte
		text = text[copy(word[:], text):]
		hash = mix(hash, int64(binary.LittleEndian.Uint64(word[:])))
	}
	return mix(hash, 0)
}
