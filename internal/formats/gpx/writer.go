package gpx

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

const (
	// GDAL, and so QGIS, shows extensions only if the prefix ogr is declared.
	fileStart = `<?xml version="1.0" encoding="UTF-8"?>
<gpx version="1.1" creator="Pyro" xmlns="http://www.topografix.com/GPX/1/1" xmlns:pyro="urn:pyro:columns:1" xmlns:ogr="http://osgeo.org/gdal">
`
	trackEnd = "</trkseg></trk>\n"
)

// Write writes GPX 1.1, with a track for each run of rows that have the same id, and returns
// the number of rows. A point's time is in UTC, and other times are in zone.
func Write(w io.Writer, zone *time.Location, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	return WriteSegments(w, zone, 0, batches)
}

// WriteSegments is [Write] that starts a segment after each silence longer than gap, unless that is 0.
func WriteSegments(w io.Writer, zone *time.Location, gap time.Duration, batches iter.Seq2[*table.Batch, error]) (rows int64, err error) {
	return formats.Encode(w, batches, &encoder{gap: gap, appendValue: formats.ValueAppender(zone), appendUTC: formats.ValueAppender(time.UTC)})
}

type encoder struct {
	gap                    time.Duration
	appendValue, appendUTC func(dst []byte, c *table.Column, row int) []byte

	time, lon, lat, id, ele int // the last two are -1 if there is no such column
	leaves                  []leaf

	rows  int64
	track []byte // the id of the last row, as it is written
	name  []byte // and of this one
	last  int64  // its time
}

// leaf is a column under extensions.
type leaf struct {
	column           int
	start, end, null string
}

func (e *encoder) Begin(dst []byte, columns []table.Column) ([]byte, error) {
	find := func(name string, types ...table.Type) int {
		return slices.IndexFunc(columns, func(c table.Column) bool { return table.SameName(c.Name, name) && slices.Contains(types, c.Type) })
	}
	e.time, e.lon, e.lat = find(table.Time, table.Timestamp), find(table.Lon, table.Float), find(table.Lat, table.Float)
	if min(e.time, e.lon, e.lat) < 0 {
		return nil, fault.Invalid.Errorf("GPX needs a timestamp named time and floats named lon and lat, which this result lacks; choose another format")
	}
	if e.id, e.ele = find(table.ID, table.Text), find("ele", table.Float, table.Int); e.ele >= 0 && columns[e.ele].Name != "ele" {
		e.ele = -1 // it would come back in another letter case
	}
	for i, c := range columns {
		if i == e.time || i == e.lon || i == e.lat || i == e.id {
			continue
		}
		name := "pyro:" + encodeName(c.Name)
		l := leaf{i, "<" + name + ">", "</" + name + ">", "<" + marked(name, markNull) + "/>"}
		if mark := map[table.Type]string{table.Text: markText, table.JSON: markJSON}[c.Type]; mark != "" {
			l.start = "<" + marked(name, mark) + ">"
		}
		e.leaves = append(e.leaves, l)
	}
	return append(dst, fileStart...), nil
}

func marked(name, mark string) string { return name + ` type="` + mark + `"` }

func (e *encoder) Row(dst []byte, columns []table.Column, row int) (_ []byte, err error) {
	e.rows++
	lons, lats, times := &columns[e.lon], &columns[e.lat], &columns[e.time]
	// An expression that is named lon or lat can have any value.
	if lons.IsNull(row) || lats.IsNull(row) || table.CheckPosition(lons.Floats[row], lats.Floats[row]) != nil {
		return nil, fault.Limit.Errorf("row %d has no position on the globe, which GPX needs", e.rows)
	}
	if dst, err = e.appendBreak(dst, columns, row); err != nil {
		return nil, err
	}
	dst = append(e.appendDecimal(append(dst, `<trkpt lat="`...), lats, row), `" lon="`...)
	east := lons.Floats[row] == 180 // which the schema allows only as -180
	if east {
		dst = append(dst, '-')
	}
	dst = append(e.appendDecimal(dst, lons, row), `">`...)
	if e.hasElevation(columns, row) {
		dst = append(asFloat(e.appendDecimal(append(dst, "<ele>"...), &columns[e.ele], row), &columns[e.ele], row), "</ele>"...)
	}
	if !times.IsNull(row) {
		dst = append(e.appendUTC(append(dst, "<time>"...), times, row), "</time>"...)
	}
	bare := len(dst)
	if dst = append(dst, "<extensions>"...); east {
		dst = append(dst, "<"+marked("pyro:lon", markEast)+"/>"...)
	}
	if dst, err = e.appendLeaves(dst, columns, row); err != nil {
		return nil, err
	} else if len(dst) == bare+len("<extensions>") {
		return append(dst[:bare], "</trkpt>\n"...), nil
	}
	return append(dst, "</extensions></trkpt>\n"...), nil
}

// appendBreak starts a track or a segment, if the row needs one.
func (e *encoder) appendBreak(dst []byte, columns []table.Column, row int) (_ []byte, err error) {
	if e.name = e.name[:0]; e.id >= 0 {
		if e.name, err = e.appendText(e.name, &columns[e.id], row); err != nil {
			return nil, err
		}
	}
	now := columns[e.time].Ints[row]
	if e.rows == 1 || !bytes.Equal(e.name, e.track) {
		if e.rows > 1 {
			dst = append(dst, trackEnd...)
		}
		if dst = append(dst, "<trk>"...); len(e.name) > 0 {
			dst = append(append(append(dst, "<name>"...), e.name...), "</name>"...)
		}
		dst = append(dst, "<trkseg>\n"...)
	} else if e.gap > 0 && now-e.last > e.gap.Microseconds() {
		dst = append(dst, "</trkseg><trkseg>\n"...)
	}
	e.track, e.name, e.last = e.name, e.track, now
	return dst, nil
}

func (e *encoder) hasElevation(columns []table.Column, row int) bool {
	return e.ele >= 0 && !columns[e.ele].IsNull(row) && (columns[e.ele].Type == table.Int || !math.IsInf(columns[e.ele].Floats[row], 0))
}

func (e *encoder) appendLeaves(dst []byte, columns []table.Column, row int) (_ []byte, err error) {
	for i := range e.leaves {
		l := &e.leaves[i]
		switch c := &columns[l.column]; {
		case c.IsNull(row):
			if e.rows == 1 { // so that every column comes back, and in its place
				dst = append(dst, l.null...)
			}
		case c.Type.InTexts():
			if dst, err = e.appendText(append(dst, l.start...), c, row); err != nil {
				return nil, err
			}
			dst = append(dst, l.end...)
		case l.column != e.ele || !e.hasElevation(columns, row):
			dst = append(asFloat(e.appendValue(append(dst, l.start...), c, row), c, row), l.end...)
		}
	}
	return dst, nil
}

// appendDecimal appends a number without an exponent, as the schema demands of its own.
func (e *encoder) appendDecimal(dst []byte, c *table.Column, row int) []byte {
	with := e.appendValue(dst, c, row)
	if bytes.IndexByte(with[len(dst):], 'e') >= 0 {
		return strconv.AppendFloat(dst, c.Floats[row], 'f', -1, 64)
	}
	return with
}

// asFloat adds ".0" to a float that dst ends with, if it would be read as an int.
func asFloat(dst []byte, c *table.Column, row int) []byte {
	if c.Type != table.Float || c.Floats[row] != math.Trunc(c.Floats[row]) {
		return dst
	}
	i := len(dst) - 1
	for '0' <= dst[i] && dst[i] <= '9' {
		i--
	}
	if dst[i] == '>' || dst[i] == '-' {
		return append(dst, ".0"...)
	}
	return dst
}

// appendText escapes the spaces at either end too, as readers drop them.
func (e *encoder) appendText(dst []byte, c *table.Column, row int) ([]byte, error) {
	text := c.Texts[row]
	for i, r := range text {
		switch {
		case r == '&':
			dst = append(dst, "&amp;"...)
		case r == '<':
			dst = append(dst, "&lt;"...)
		case r == '>':
			dst = append(dst, "&gt;"...)
		case ' ' < r && r < 0x7f, r == ' ' && 0 < i && i < len(text)-1:
			dst = append(dst, byte(r))
		case !isCharacter(r):
			return nil, fault.Limit.Errorf("row %d, column %q: GPX cannot hold the character %U; leave out the column, or choose another format", e.rows, c.Name, r)
		case r < 0xa0:
			dst = fmt.Appendf(dst, "&#%d;", r)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst, nil
}

func (e *encoder) End(dst []byte) []byte {
	if e.rows > 0 {
		dst = append(dst, trackEnd...)
	}
	return append(dst, "</gpx>\n"...)
}
