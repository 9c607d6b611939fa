package formats

import (
	"fmt"
	"io"
	"iter"
	"math"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

// TrackColumns are the columns that [WriteTracks] takes, and the order that it needs its rows in.
func TrackColumns() []string { return []string{table.ID, table.Time, table.Lon, table.Lat} }

// WriteTracks writes a GeoJSON feature for each id: its line, cut at longitude 180 and at each
// silence longer than gap, unless that is 0. A piece that never moves becomes a point.
func WriteTracks(w io.Writer, location *time.Location, gap time.Duration, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	return Encode(w, batches, &trackEncoder{output: newOutput(location), gap: gap})
}

// heldTrackBytes is how much of a track is held back, to learn the simplest type of geometry
// that fits it. A longer one streams, as a type that fits whatever may follow.
const heldTrackBytes = 4 << 20

const (
	mixedStart = `{"type":"GeometryCollection","geometries":[`
	linesStart = `{"type":"MultiLineString","coordinates":[`
)

type trackEncoder struct {
	*output
	gap     time.Duration
	started bool
	buffer  []byte // the dst of the call in progress
	track
}

// track is the feature in progress.
type track struct {
	quotedID    []byte
	id          string
	first, last int64
	rows        int64

	at       geom.Point
	vertices int // of the piece in progress
	lines    int
	held     []byte // the lines' coordinates that are not yet written
	lone     []geom.Point
	streams  bool
}

func (e *trackEncoder) Begin(dst []byte, _ []table.Column) ([]byte, error) {
	return append(dst, collectionStart...), nil
}

func (e *trackEncoder) Row(dst []byte, columns []table.Column, row int) (_ []byte, err error) {
	e.buffer = dst
	id, now := columns[0].Texts[row], columns[1].Ints[row]
	if e.rows == 0 || id != e.id {
		e.endTrack()
		e.id, e.first = id, now
		e.quotedID, err = e.appendJSON(nil, &columns[0], row)
	} else if e.gap > 0 && now-e.last > e.gap.Microseconds() {
		e.cut()
	}
	e.last, e.rows = now, e.rows+1
	e.moveTo(geom.Point{Lon: columns[2].Floats[row], Lat: columns[3].Floats[row]})
	if len(e.held) > heldTrackBytes {
		if !e.streams {
			e.startLines(e.gap > 0)
		}
		e.buffer, e.held, e.streams = append(e.buffer, e.held...), e.held[:0], true
	}
	return e.buffer, err
}

// moveTo goes the short way round.
func (t *track) moveTo(p geom.Point) {
	if from := t.at; t.vertices > 0 && math.Abs(p.Lon-from.Lon) > 180 {
		edge := math.Copysign(180, from.Lon)
		if p.Lon == -edge {
			p.Lon = edge
		} else {
			lat := from.Lat + (p.Lat-from.Lat)*(edge-from.Lon)/(p.Lon+2*edge-from.Lon)
			t.add(geom.Point{Lon: edge, Lat: lat})
			t.endLine()
			t.add(geom.Point{Lon: -edge, Lat: lat})
		}
	}
	t.add(p)
}

func (t *track) add(p geom.Point) {
	if t.vertices > 0 && p == t.at {
		return
	}
	if t.vertices == 1 {
		if t.lines++; t.lines > 1 {
			t.held = append(t.held, ',')
		}
		t.held = appendPosition(append(t.held, '['), t.at)
	}
	if t.vertices > 0 {
		t.held = appendPosition(append(t.held, ','), p)
	}
	t.at, t.vertices = p, t.vertices+1
}

func (t *track) endLine() {
	if t.vertices > 1 {
		t.held = append(t.held, ']')
	}
	t.vertices = 0
}

func (t *track) cut() {
	if t.vertices == 1 {
		t.lone = append(t.lone, t.at)
	}
	t.endLine()
}

func (e *trackEncoder) startFeature() {
	e.buffer, e.started = appendFeatureStart(e.buffer, !e.started), true
}

func (e *trackEncoder) startLines(mixed bool) {
	if e.startFeature(); mixed {
		e.buffer = append(e.buffer, mixedStart...)
	}
	e.buffer = append(e.buffer, linesStart...)
}

func (e *trackEncoder) endTrack() {
	if e.rows == 0 {
		return
	}
	e.cut()
	switch mixed := len(e.lone) > 0 || e.streams && e.gap > 0; {
	case e.lines == 0:
		e.startFeature()
		e.buffer = appendPoints(e.buffer, e.lone)
	case e.lines == 1 && !mixed && !e.streams:
		e.startFeature()
		e.buffer = fmt.Appendf(e.buffer, `{"type":"LineString","coordinates":%s}`, e.held)
	default:
		if !e.streams {
			e.startLines(mixed)
		}
		if e.buffer = append(append(e.buffer, e.held...), "]}"...); len(e.lone) > 0 {
			e.buffer = appendPoints(append(e.buffer, ','), e.lone)
		}
		if mixed {
			e.buffer = append(e.buffer, "]}"...)
		}
	}
	e.buffer = fmt.Appendf(e.buffer, `,"properties":{"id":%s,"start":"%s","end":"%s","rows":%d}}`,
		e.quotedID, e.zone.appendTime(nil, e.first), e.zone.appendTime(nil, e.last), e.rows)
	e.track = track{held: e.held[:0], lone: e.lone[:0]}
}

func appendPoints(dst []byte, points []geom.Point) []byte {
	if len(points) == 1 {
		return appendPoint(dst, points[0])
	}
	dst = append(dst, `{"type":"MultiPoint","coordinates":[`...)
	for _, p := range points {
		dst = append(appendPosition(dst, p), ',')
	}
	return append(dst[:len(dst)-1], "]}"...)
}

func (e *trackEncoder) End(dst []byte) []byte {
	e.buffer = dst
	e.endTrack()
	return append(e.buffer, collectionEnd...)
}
