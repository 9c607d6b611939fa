package watch

import (
	"encoding/binary"
	"strconv"
	"strings"

	"github.com/klauspost/compress/snappy"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/table"
)

const noteVersion = 1

// Note is a watch's state at a place in the feed.
type Note struct {
	Name
	// Question is a hash of what the watch asks. Began is the time that it takes for now, in microseconds.
	Question uint64
	Began    int64
	// Written is when the note was made, in seconds.
	Written int64
}

// Name is how a note is found: it lies after Place, and begins with Prefix.
type Name struct{ Place, Nonce uint64 }

// Prefix returns the first bytes of the note.
func (n Name) Prefix() []byte { return wire.AppendUints(nil, noteVersion, n.Nonce, n.Place) }

// Encode returns the note, with all that the fences know.
func (n *Note) Encode(f *Fences) ([]byte, error) {
	var state []byte
	for id, t := range f.tracks {
		state = wire.AppendUints(binary.AppendVarint(wire.AppendBytes(state, id), n.Written*1e6-max(t.last, table.MinTime)), len(t.stays))
		for _, s := range t.stays {
			if s.announced {
				state = wire.AppendUints(state, 2*s.Zone+1)
			} else {
				state = wire.AppendFloat(wire.AppendFloat(binary.AppendVarint(wire.AppendUints(state, 2*s.Zone), s.Time), s.Lon), s.Lat)
			}
		}
	}
	packed := snappy.Encode(nil, state)
	if len(packed) > table.MaxBatchBytes {
		return nil, fault.Limit.Errorf("the watch follows %d ids, which take more than the limit of 64 MiB; select fewer with a time range", len(f.tracks))
	}
	head := binary.AppendVarint(binary.AppendVarint(wire.AppendUints(n.Prefix(), n.Question), n.Began), n.Written)
	return append(head, packed...), nil
}

var errDamaged = fault.Corrupt.Errorf("the note from which to resume the watch is damaged")

// Decode is the reverse of Encode.
func (n *Note) Decode(data []byte, f *Fences) error {
	const mostState = 16 * table.MaxBatchBytes
	r := wire.NewReader(data)
	r.Require(r.Uvarint() == noteVersion)
	*n = Note{Nonce: r.Uvarint(), Place: r.Uvarint(), Question: r.Uvarint(), Began: r.Varint(), Written: r.Varint()}
	packed := r.Rest()
	if size, err := snappy.DecodedLen(packed); err != nil || size > mostState {
		return errDamaged
	}
	state, err := snappy.Decode(nil, packed)
	for r = wire.NewReader(state); err == nil && r.Len() > 0; {
		t := f.trackOf(string(r.Bytes()))
		t.last = n.Written*1e6 - r.Varint()
		for range r.Count() {
			code := r.Int(2 * geom.MaxZones)
			s := stay{Zone: uint32(code / 2), announced: code%2 == 1}
			if !s.announced {
				s.Time, s.Lon, s.Lat = r.Varint(), r.Float(), r.Float()
			}
			t.stays = append(t.stays, s)
		}
	}
	if err != nil || r.End() != nil {
		return errDamaged
	}
	return nil
}

// Cursor is how far a watch has come: past the first Given results of the entry at a place.
type Cursor struct {
	Note  Name
	Place uint64
	Given uint64
}

// cursorMark is the format's version. As a letter it keeps a cursor from being taken for a number or a flag.
const cursorMark = "w"

// Append appends the cursor's text.
func (c Cursor) Append(dst []byte) []byte {
	dst = append(dst, cursorMark...)
	for _, n := range [...]uint64{c.Note.Nonce, c.Note.Place, c.Place - c.Note.Place, c.Given} {
		dst = append(strconv.AppendUint(dst, n, 36), '-')
	}
	return strconv.AppendUint(dst, c.check(), 36)
}

func (c Cursor) String() string { return string(c.Append(nil)) }

// check catches a cursor that was cut short or mistyped, which would resume at a wrong place.
func (c Cursor) check() uint64 {
	const prime = 46649 // the largest with three digits
	return (c.Note.Nonce%prime*7919 + c.Note.Place%prime*104729 + c.Place%prime*1297 + c.Given%prime*31 + 1) % prime
}

// ParseCursor is the reverse of Append.
func ParseCursor(text string) (Cursor, error) {
	var n [4]uint64
	for i, part := range strings.SplitN(strings.TrimPrefix(text, cursorMark), "-", len(n)+1) {
		if i < len(n) {
			n[i], _ = strconv.ParseUint(part, 36, 64) // the comparison below refuses it
		}
	}
	c := Cursor{Name{Nonce: n[0], Place: n[1]}, n[1] + n[2], n[3]}
	if c.String() != text || c.Place < c.Note.Place {
		return c, fault.Invalid.Errorf("%.80q is no cursor of a watch", text)
	}
	return c, nil
}
