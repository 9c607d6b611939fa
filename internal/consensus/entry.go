package consensus

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/wire"
)

// entry is a write or a split.
type entry struct {
	fanout.Write
	proposal uint64 // by which its proposer knows it
	splitAt  uint64 // 0 for a write
	// witness asks the replicas to keep their rows for a comparison.
	witness bool
	command []byte
}

// Head returns the start of a new entry, to which its command is then appended.
func Head(w fanout.Write) []byte { return (&entry{Write: w}).encode() }

func (e *entry) encode() []byte {
	kind := uint64(0)
	if e.NewRows {
		kind = 1
	} else if e.witness {
		kind = 2
	}
	data := wire.AppendUints(nil, formatVersion, rand.Uint64(), e.Table, e.Span.From, e.Span.To, e.splitAt, kind)
	return wire.AppendBytes(binary.AppendVarint(data, e.Revision), e.Condition)
}

func decodeEntry(data []byte) (e entry, err error) {
	r := wire.NewReader(data)
	r.Require(r.Uvarint() == formatVersion)
	e.proposal, e.Table, e.Span.From, e.Span.To, e.splitAt = r.Uvarint(), r.Uvarint(), r.Uvarint(), r.Uvarint(), r.Uvarint()
	kind := r.Int(2)
	e.NewRows, e.witness, e.Revision, e.Condition, e.command = kind == 1, kind == 2, r.Varint(), r.Bytes(), r.Rest()
	return e, readWhole(r, "an entry of a shard's log")
}
