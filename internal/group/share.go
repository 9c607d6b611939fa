package group

// Share is the groups, or the texts, whose hash begins with some bits. The zero value is all.
type Share struct {
	Prefix uint64
	Bits   uint
}

// MostShareBits bounds the number of passes.
const MostShareBits = 8

func (s Share) has(hash uint64) bool { return hash>>(64-s.Bits) == s.Prefix }

// HasText reports whether a text is in the share.
func (s Share) HasText(text string) bool { return s.Bits == 0 || s.has(hashText(text)) }

// EachQuarter cuts the share into four, and uses them until one fails.
func (s Share) EachQuarter(use func(Share) error) (err error) {
	for next := uint64(0); next < 4 && err == nil; next++ {
		err = use(Share{s.Prefix<<2 | next, s.Bits + 2})
	}
	return err
}
