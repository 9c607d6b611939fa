// Package dump is the stream in which a table's files travel between a store and a backup.
//
// It is a row of records, each as JSON after its size: segments, the writers of each shard,
// and last the table's definition. A segment's file may follow its record.
package dump

import (
	"bufio"
	"encoding/binary"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"maps"

	"github.com/zeebo/xxh3"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/wire"
)

const (
	version = 1
	// mostBytes is far above any real record or file.
	mostBytes = 2 << 30
)

// PartialSuffix ends the name of a cluster's table until the whole stream is in it.
const PartialSuffix = " (being restored)"

// Record has one of a segment, a shard and a definition.
type Record struct {
	Version    int
	Segment    *Segment       `json:",omitzero"`
	Shard      *Shard         `json:",omitzero"`
	Definition jsontext.Value `json:",omitzero"`
}

// Segment is a file, and which of its rows count.
type Segment struct {
	Digest     string
	Size, Rows int64
	Meta       jsontext.Value
	Marks      []byte
	// Follows says that the file comes next in the stream.
	Follows bool `json:",omitzero"`
}

// Shard has the number that each lasting writer had reached in one.
type Shard struct{ Writers map[string]uint64 }

// Hasher works out the digest that names a file.
type Hasher struct{ xxh3.Hasher }

// Digest returns that of all that has been written.
func (h *Hasher) Digest() string { return spell(h.Sum128()) }

// Digest returns that of some bytes.
func Digest(data []byte) string { return spell(xxh3.Hash128(data)) }

func spell(sum xxh3.Uint128) string {
	bytes := sum.Bytes()
	return hex.EncodeToString(bytes[:])
}

// Write writes a record.
func Write(w io.Writer, r Record) error {
	r.Version = version
	data, err := json.Marshal(r)
	if err == nil {
		_, err = w.Write(wire.AppendBytes(nil, data))
	}
	return err
}

// Read reads the next record. A stream must not end before its definition, so there is no io.EOF.
func Read(from *bufio.Reader) (r Record, err error) {
	size, err := binary.ReadUvarint(from)
	var data []byte
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(from, int64(min(size, mostBytes))))
	}
	if errors.Is(err, io.EOF) || err == nil && uint64(len(data)) != size {
		return r, fault.Invalid.Errorf("the table's files are cut short")
	} else if err != nil {
		return r, err
	}
	if err := json.Unmarshal(data, &r); err != nil || r.Version != version || r.Segment != nil && (r.Segment.Size < 0 || r.Segment.Size > mostBytes) {
		return r, fault.Invalid.Errorf("the table's files are damaged, or not of version %d, which this Pyro reads", version)
	}
	return r, nil
}

// Contents is what remains of a stream once its segments have been taken.
type Contents struct {
	Definition []byte
	// Writers has those on which all shards agree. Any other was in the middle of a write.
	Writers map[string]uint64
}

// Each reads a whole stream. take must read a segment's file, if that follows.
func Each(from *bufio.Reader, take func(*Segment) error) (c Contents, err error) {
	for c.Definition == nil && err == nil {
		var r Record
		switch r, err = Read(from); {
		case err != nil:
		case r.Segment != nil:
			err = take(r.Segment)
		case r.Shard != nil && c.Writers == nil:
			c.Writers = map[string]uint64{}
			maps.Copy(c.Writers, r.Shard.Writers)
		case r.Shard != nil:
			maps.DeleteFunc(c.Writers, func(name string, seq uint64) bool { return r.Shard.Writers[name] != seq })
		default:
			c.Definition = r.Definition
		}
	}
	return c, err
}
