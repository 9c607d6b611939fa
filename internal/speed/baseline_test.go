package speed

import (
	"encoding/binary"
	"flag"
	"iter"
	"math"
	"strings"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

var levelFlag = flag.Int("baseline-level", 18, "depth of the baseline's Z-order cells")

// baseline is the usual design: one Pebble key for each row, made of a Z-order cell, the time
// and a serial number. A scan covers the shape with ranges, and in each cell skips to the
// time range. A second index, by id and time, points at the rows.
type baseline struct {
	db      *pebble.DB
	shift   int
	columns *table.Batch
	ranges  []translator.Range
	texts   map[string]string
}

const rowPrefix, idPrefix = 'r', 'i'

func appendKey(dst []byte, cell uint64, time int64) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(append(dst, rowPrefix), cell), uint64(time)^1<<63)
}

func appendIDKey(dst []byte, id string, time int64) []byte {
	return binary.BigEndian.AppendUint64(append(append(append(dst, idPrefix), id...), 0), uint64(time)^1<<63)
}

type quiet struct{ pebble.Logger }

func (quiet) Infof(string, ...any) {}

// newBaseline loads rows that have no nulls, compacts them fully, and has a cache that holds them all.
func newBaseline(dir string, batches iter.Seq[*table.Batch]) *baseline {
	options := &pebble.Options{
		CacheSize: 4 << 30, MemTableSize: 256 << 20, DisableWAL: true, DisableAutomaticCompactions: true,
		L0StopWritesThreshold: math.MaxInt32, Logger: quiet{pebble.DefaultLogger},
	}
	s := &baseline{db: must(pebble.Open(dir, options)), shift: 2 * (curve.Bits - *levelFlag), texts: map[string]string{}}
	var key, value, idKey []byte
	serial := uint32(0)
	for raw := range batches {
		rows, writes := must(raw.Normalize()), s.db.NewBatch()
		for i, time := range rows.Columns[0].Ints {
			p := geom.Point{Lon: rows.Columns[1].Floats[i], Lat: rows.Columns[2].Floats[i]}
			key, serial = binary.BigEndian.AppendUint32(appendKey(key[:0], translator.Key(curve.Z, p)>>s.shift, time), serial), serial+1
			value = value[:0]
			for c := range rows.Columns[1:] {
				value = appendValue(value, &rows.Columns[c+1], i)
			}
			idKey = append(appendIDKey(idKey[:0], rows.Columns[3].Texts[i], time), key[len(key)-4:]...)
			check(writes.Set(key, value, nil))
			check(writes.Set(idKey, key, nil))
		}
		check(writes.Commit(pebble.NoSync))
		if s.columns == nil {
			s.columns = &table.Batch{}
			s.columns.Append(rows.Slice(0, 0))
		}
	}
	check(s.db.Compact(ctx, []byte{0}, []byte{255}, true))
	return s
}

func appendValue(dst []byte, c *table.Column, row int) []byte {
	switch c.Type {
	case table.Float:
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(c.Floats[row]))
	case table.Text:
		return append(append(dst, byte(len(c.Texts[row]))), c.Texts[row]...)
	default:
		return binary.LittleEndian.AppendUint64(dst, uint64(c.Ints[row]))
	}
}

func floatAt(value []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(value)) }

func (s *baseline) decode(time int64, value []byte) {
	columns := s.columns.Columns
	columns[0].Ints = append(columns[0].Ints, time)
	for i := range columns[1:] {
		switch c := &columns[i+1]; c.Type {
		case table.Float:
			c.Floats, value = append(c.Floats, floatAt(value)), value[8:]
		case table.Text:
			raw := value[1 : 1+value[0]]
			text, ok := s.texts[string(raw)] // so that it too allocates nothing per row
			if !ok {
				text = strings.Clone(string(raw))
				s.texts[text] = text
			}
			c.Texts, value = append(c.Texts, text), value[1+len(raw):]
		default:
			c.Ints, value = append(c.Ints, int64(binary.LittleEndian.Uint64(value))), value[8:]
		}
	}
}

func (s *baseline) answer(q pyro.Query, count bool) (a answer) {
	s.columns.Reset()
	it := must(s.db.NewIter(nil))
	from, to := q.During.Micros()
	if q.ID != "" {
		s.track(it, q.ID, from, to)
	} else {
		a.rows = s.scan(it, must(geom.Prepare(q.Shape)), from, to, count)
	}
	check(it.Close())
	if !count {
		a = answer{}
		a.add(s.columns)
	}
	return a
}

func (s *baseline) track(rows *pebble.Iterator, id string, from, to int64) {
	index := must(s.db.NewIter(&pebble.IterOptions{LowerBound: appendIDKey(nil, id, from), UpperBound: appendIDKey(nil, id, to)}))
	for index.First(); index.Valid(); index.Next() {
		rows.SeekGE(index.Value())
		s.decode(int64(binary.BigEndian.Uint64(rows.Key()[9:])^1<<63), rows.Value())
	}
	check(index.Close())
}

func (s *baseline) scan(it *pebble.Iterator, shape geom.Shape, from, to int64, count bool) (found int64) {
	most := 8
	if _, outline := shape.(*geom.Polygon); outline || count {
		most = 64
	}
	s.ranges = translator.Cover(s.ranges[:0], curve.Z, shape, most)
	var seek [17]byte
	next := uint64(0) // the first cell not yet scanned
	for _, r := range s.ranges {
		last := (r.To - 1) >> s.shift
		if next = max(next, r.From>>s.shift); next > last {
			continue
		}
		for it.SeekGE(appendKey(seek[:0], next, from)); it.Valid(); {
			key := it.Key()
			cell, time := binary.BigEndian.Uint64(key[1:]), int64(binary.BigEndian.Uint64(key[9:])^1<<63)
			if time >= to {
				cell++
			}
			if cell > last {
				break
			}
			if time < from || time >= to {
				it.SeekGE(appendKey(seek[:0], cell, from))
				continue
			}
			inside := r.Inside && cell<<s.shift >= r.From && (cell+1)<<s.shift <= r.To
			if inside || shape.Contains(geom.Point{Lon: floatAt(it.Value()), Lat: floatAt(it.Value()[8:])}) {
				if found++; !count {
					s.decode(time, it.Value())
				}
			}
			it.Next()
		}
		next = last + 1
	}
	return found
}
