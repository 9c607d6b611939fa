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
	command  []byte
}

// Head returns the start of a new entry, to which its command is then appended.
func Head(w fanout.Write) []byte { return (&entry{Write: w}).encode() }

func (e *entry) encode() []byte {
	newRows := uint64(0)
	if e.NewRows {
		newRows = 1
	}
	data := wire.AppendUints(nil, formatVersion, rand.Uint64(), e.Table, e.Span.From, e.Span.To, e.splitAt, newRows)
	return wire.AppendBytes(binary.AppendVarint(data, e.Revision), e.Condition)
}

func decodeEntry(data []byte) (e entry, err error) {
	r := wire.NewReader(data)
	r.Require(r.Uvarint() == formatVersion)
	e.proposal, e.Table, e.Span.From, e.Span.To, e.splitAt = r.Uvarint(), r.Uvarint(), r.Uvarint(), r.Uvarint(), r.Uvarint()
	e.NewRows, e.Revision, e.Condition, e.command = r.Int(1) == 1, r.Varint(), r.Bytes(), r.Rest()
	return e, readWhole(r, "an entry of a shard's log")
}
