package importer

import (
	"context"
	"slices"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/query"
)

const (
	maxSample = 128
	// These bound what is kept of a sampled row's attributes.
	maxSampledAttrs     = 64
	maxSampledAttrBytes = 256
	cellEnd             = "\xff" // never part of UTF-8
)

// sample holds the keys of evenly spaced rows, from the first on, and of the last.
type sample struct {
	keys []sampledKey
	last sampledKey
	seen int64
	// Every 2^thinned-th row is kept.
	thinned uint
}

type sampledKey struct {
	line     int64
	time     int64
	position geom.Point
	id       string
	attrs    string // the first cells, each ended by cellEnd; empty for one that is null or too long
}

func (s *sample) add(c *converter) {
	rows := int64(len(c.live))
	for next := int64(len(s.keys)) << s.thinned; next < s.seen+rows; next = int64(len(s.keys)) << s.thinned {
		if s.keys = append(s.keys, c.key(int(next-s.seen))); len(s.keys) == maxSample {
			for i := range maxSample / 2 {
				s.keys[i] = s.keys[2*i]
			}
			s.keys, s.thinned = s.keys[:maxSample/2], s.thinned+1
		}
	}
	if s.seen += rows; rows > 0 {
		s.last = c.key(int(rows - 1))
	}
}

func (c *converter) key(row int) sampledKey {
	columns := c.batch.Columns
	key := sampledKey{
		line: c.line(row), time: columns[timeColumn].Ints[row],
		position: geom.Point{Lon: columns[lonColumn].Floats[row], Lat: columns[latColumn].Floats[row]},
	}
	if c.plan.hasID() {
		if id, quoting := c.sources[firstValueColumn].Text(int(c.live[row])); formats.Nullness(id, quoting) != formats.AlwaysNull {
			key.id = string(id)
		}
	}
	attrs := c.sources[c.plan.firstAttr():]
	c.joined = c.joined[:0]
	for i := range min(len(attrs), maxSampledAttrs) {
		if cell, quoting := attrs[i].Text(int(c.live[row])); len(cell) <= maxSampledAttrBytes && formats.Nullness(cell, quoting) == formats.NotNull {
			c.joined = append(c.joined, cell...)
		}
		c.joined = append(c.joined, cellEnd...)
	}
	key.attrs = string(c.joined)
	return key
}

// near selects the rows with the key's position and id whose time is within reach of its own.
func (k sampledKey) near(reach time.Duration) query.Selection {
	p, at := k.position, time.UnixMicro(k.time)
	return query.Selection{
		Shape:  geom.Box{West: p.Lon, South: p.Lat, East: p.Lon, North: p.Lat},
		During: query.Between(at.Add(-reach), at.Add(reach+time.Microsecond)),
		ID:     k.id,
	}
}

// upTo returns the sampled rows that start on a line or before it.
func (s *sample) upTo(line int64) []sampledKey {
	keys := slices.Clone(s.keys)
	if len(keys) > 0 && keys[len(keys)-1] != s.last {
		keys = append(keys, s.last)
	}
	return slices.DeleteFunc(keys, func(key sampledKey) bool { return key.line > line })
}

// telling leaves out rows that another file may well have by chance: those at 0,0 without an id.
func telling(keys []sampledKey) []sampledKey {
	if rest := slices.DeleteFunc(slices.Clone(keys), func(key sampledKey) bool { return key.position == geom.Point{} && key.id == "" }); len(rest) > 0 {
		return rest
	}
	return keys
}

// countStored returns how many of the keys the table holds.
func (j *Job) countStored(ctx context.Context, keys []sampledKey) (stored int, err error) {
	for _, key := range keys {
		n, err := j.Store.Count(ctx, query.Query{Table: j.Table, Limit: 1, Selection: key.near(0)})
		if err != nil {
			return 0, err
		}
		stored += int(n)
	}
	return stored, nil
}
