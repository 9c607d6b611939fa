package systems

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// cellShift makes cells of about 100 m.
const cellShift = 2 * (curve.Bits - 18)

// baseline is the usual design: one Pebble key for each row, made of a Z-order cell, the time
// and a serial number. A scan covers the shape with ranges, and in each cell skips to the
// time range. A second index, by id and time, points at the rows.
// It only selects and counts.
type baseline struct {
	Setup
	db *pebble.DB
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

// startBaseline has a cache that holds all rows.
func startBaseline(_ context.Context, setup Setup) (System, error) {
	db, err := pebble.Open(setup.Dir, &pebble.Options{
		CacheSize: 4 << 30, MemTableSize: 256 << 20, DisableWAL: true, DisableAutomaticCompactions: true,
		L0StopWritesThreshold: math.MaxInt32, Logger: quiet{pebble.DefaultLogger},
	})
	return &baseline{setup, db}, err
}

// Load takes the rows from their generator, and compacts them fully.
func (s *baseline) Load(ctx context.Context) error {
	var key, value, idKey []byte
	serial := uint32(0)
	for raw := range s.Data.Batches {
		rows, err := raw.Normalize()
		if err != nil {
			return err
		}
		writes := s.db.NewBatch()
		for i, time := range rows.Columns[0].Ints {
			p := geom.Point{Lon: rows.Columns[1].Floats[i], Lat: rows.Columns[2].Floats[i]}
			key, serial = binary.BigEndian.AppendUint32(appendKey(key[:0], translator.Key(curve.Z, p)>>cellShift, time), serial), serial+1
			value = value[:0]
			for c := range rows.Columns[1:] {
				value = appendValue(value, &rows.Columns[c+1], i)
			}
			idKey = append(appendIDKey(idKey[:0], rows.Columns[3].Texts[i], time), key[len(key)-4:]...)
			err = errors.Join(err, writes.Set(key, value, nil), writes.Set(idKey, key, nil))
		}
		if err := errors.Join(err, writes.Commit(pebble.NoSync)); err != nil {
			return err
		}
	}
	return s.db.Compact(ctx, []byte{0}, []byte{255}, true)
}

func (s *baseline) Describe(context.Context) (string, int64, error) {
	bytes, err := workload.FolderBytes(s.Dir)
	return "on Pebble", bytes, err
}

func (s *baseline) Close() error { return s.db.Close() }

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

func (r *Result) decode(time int64, value []byte) {
	r.Columns[0].Ints = append(r.Columns[0].Ints, time)
	for i := range r.Columns[1:] {
		switch c := &r.Columns[i+1]; c.Type {
		case table.Float:
			c.Floats, value = append(c.Floats, floatAt(value)), value[8:]
		case table.Text:
			r.addText(c, value[1:1+value[0]])
			value = value[1+value[0]:]
		default:
			c.Ints, value = append(c.Ints, int64(binary.LittleEndian.Uint64(value))), value[8:]
		}
	}
}

// BaselineAnswers reports whether the baseline takes a class of question.
func BaselineAnswers(c *workload.Class) bool {
	return slices.Contains([]workload.Want{workload.Rows, workload.Count, workload.Track}, c.Want)
}

func (s *baseline) Connect(context.Context) (Session, error) {
	var scanner baselineScanner
	return func(_ context.Context, question *workload.Question, into *Result) error {
		q := s.Data.Query(question)
		from, to := q.During.Micros()
		rows, err := s.db.NewIter(nil)
		if err != nil {
			return err
		} else if q.ID != "" {
			return errors.Join(s.track(rows, q.ID, from, to, into), rows.Close())
		}
		shape, err := geom.Prepare(q.Shape)
		if count := question.Want == workload.Count; err == nil {
			if found := scanner.scan(rows, shape, from, to, count, into); count {
				into.Columns[0].Ints = append(into.Columns[0].Ints, found)
			}
		}
		return errors.Join(err, rows.Close())
	}, nil
}

func (s *baseline) track(rows *pebble.Iterator, id string, from, to int64, into *Result) error {
	index, err := s.db.NewIter(&pebble.IterOptions{LowerBound: appendIDKey(nil, id, from), UpperBound: appendIDKey(nil, id, to)})
	if err != nil {
		return err
	}
	for index.First(); index.Valid(); index.Next() {
		rows.SeekGE(index.Value())
		into.decode(int64(binary.BigEndian.Uint64(rows.Key()[9:])^1<<63), rows.Value())
	}
	return index.Close()
}

type baselineScanner struct{ ranges []translator.Range }

func (s *baselineScanner) scan(it *pebble.Iterator, shape geom.Shape, from, to int64, count bool, into *Result) (found int64) {
	most := 8
	if _, outline := shape.(*geom.Polygon); outline || count {
		most = 64
	}
	s.ranges = translator.Cover(s.ranges[:0], curve.Z, shape, most)
	var seek [17]byte
	next := uint64(0) // the first cell not yet scanned
	for _, r := range s.ranges {
		last := (r.To - 1) >> cellShift
		if next = max(next, r.From>>cellShift); next > last {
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
			inside := r.Inside && cell<<cellShift >= r.From && (cell+1)<<cellShift <= r.To
			if inside || shape.Contains(geom.Point{Lon: floatAt(it.Value()), Lat: floatAt(it.Value()[8:])}) {
				if found++; !count {
					into.decode(time, it.Value())
				}
			}
			it.Next()
		}
		next = last + 1
	}
	return found
}
