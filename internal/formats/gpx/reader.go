// Package gpx reads and writes GPX, the XML format of GPS tracks.
//
// Each point is a row. Its track's name is the id, and its children and the leaves of its
// extensions are the other columns:
//
//	<trk><name>van-1</name><trkseg>                    time      lon  lat  id    ele hr
//	  <trkpt lat="52.5" lon="13.4"><ele>34</ele>       08:00:00Z 13.4 52.5 van-1 34  120
//	    <time>2025-06-02T08:00:00Z</time>
//	    <extensions><x:hr>120</x:hr></extensions>
package gpx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

const (
	chunkBytes  = 128 << 10
	chunkPoints = 4096 // as each may cost a cell in every column
)

// reader follows the file's structure and cuts out its points.
type reader struct {
	input
	taken  int   // how much of the text is in chunks
	line   int64 // on which the rest starts
	points int64

	open    []element
	inner   [][]byte // the elements that are open within a point
	track   []byte   // the id of the points that follow
	tracks  int
	unnamed bool // a track without a name has had points
	settled bool // this track has had points, so its id stays
}

type element struct {
	name    string
	isTrack bool
	foreign bool // it is, or is within, an extension
}

// chunk is what Next passes to Split.
type chunk struct {
	line   int64
	points []point
}

type point struct {
	formats.Row
	id []byte
}

// NewReader reads GPX 1.0 or 1.1 that is in UTF-8, or else in the encoding that it declares.
func NewReader(text io.Reader) (formats.Reader, error) { return newReader(text, false) }

// NewUTF8Reader is [NewReader] for text that has been turned into UTF-8, whatever it declares.
func NewUTF8Reader(text io.Reader) (formats.Reader, error) { return newReader(text, true) }

func newReader(text io.Reader, decoded bool) (formats.Reader, error) {
	r := &reader{Source: text, line: 1}
	for {
		if err := r.readMore(); err != nil {
			return nil, err
		}
		s := scanner{data: r.text}
		err := s.next()
		for err == nil && s.kind != startToken && s.kind != emptyToken {
			err = s.next()
		}
		switch {
		case errors.Is(err, errShort) && !r.Ended:
			continue
		case errors.Is(err, errShort):
			err = fault.Invalid.Errorf("the file ends before its <gpx> element")
		case err == nil:
			if err = checkRoot(s.name); err == nil && !decoded {
				err = r.followDeclaration()
			}
			return r, err
		}
		return nil, placed(err, r.line, r.text[:s.start])
	}
}

func checkRoot(name []byte) error {
	const convert = "the file is %s, not GPX; convert its points with: ogr2ogr -f GeoJSON -t_srs EPSG:4326 points.geojson FILE"
	switch strings.ToLower(string(local(name))) {
	case "gpx":
		return nil
	case "kml":
		return fault.Invalid.Errorf(convert, "KML")
	case "featurecollection":
		return fault.Invalid.Errorf(convert, "GML")
	case "rss", "feed":
		return fault.Invalid.Errorf(convert, "an RSS or Atom feed")
	case "osm":
		return fault.Invalid.Errorf(convert+" points", "OpenStreetMap XML")
	case "trainingcenterdatabase":
		return fault.Invalid.Errorf("the file is TCX, not GPX; convert it with: gpsbabel -i gtrnctr -f FILE -o gpx -F track.gpx")
	case "html", "head", "body":
		return fault.Invalid.Errorf("the file is a web page in HTML; perhaps a download gave the page and not its data")
	}
	return fault.Invalid.Errorf("the file is XML that starts with <%.40s>, but the only XML that can be read is GPX", name)
}

// placed adds to an error the line on which before ends.
func placed(err error, line int64, before []byte) error {
	return fmt.Errorf("line %d: %w", line+lines(before), err)
}

func lines(text []byte) int64 { return int64(bytes.Count(text, []byte("\n"))) }

func (r *reader) Describe() formats.Description {
	return formats.Description{Format: "GPX", Counted: true}
}

// readMore is for when the text at hand is too short. Growing by a share keeps rescans linear.
func (r *reader) readMore() error {
	r.text, r.taken = slices.Delete(r.text, 0, r.taken), 0
	if len(r.text) > formats.MaxRecordBytes {
		return fault.Limit.Errorf("line %d: a point, tag or text is longer than the limit for one record, 16 MiB", r.line)
	}
	return r.read(max(chunkBytes, min(len(r.text), formats.MaxRecordBytes+1-len(r.text))))
}

func (r *reader) Next(records *formats.Records) error {
	c, ok := records.Held.(*chunk)
	if !ok {
		c = new(chunk)
	}
	for records.Held = c; ; {
		c.line, c.points = r.line, c.points[:0]
		text := r.text[r.taken:]
		n, err := r.cut(text, c)
		short := errors.Is(err, errShort)
		if err != nil && !short {
			return placed(err, r.line, text[:n])
		} else if !utf8.Valid(text[:n]) {
			return placed(errNotUTF8, r.line, text[:validBytes(text)])
		}
		r.taken, r.line = r.taken+n, r.line+lines(text[:n])
		switch {
		case len(c.points) > 0 || short && r.Paused:
			records.Data = append(records.Data[:0], text[:n]...)
			records.Paused, r.Paused = short && r.Paused, r.Paused && !short
			return nil
		case !short:
		case r.Ended && len(r.open) == 0 && len(trim(text[n:])) == 0:
			return io.EOF
		case r.Ended && len(r.open) == 0:
			return placed(errOutside, r.line, nil)
		case r.Ended:
			return placed(fault.Invalid.Errorf("the file is cut short within <%.40s>", r.open[len(r.open)-1].name), r.line, nil)
		default:
			if err := r.readMore(); err != nil {
				return err
			}
		}
	}
}

var (
	errNotUTF8 = fault.Invalid.Errorf("the text is not UTF-8, and the file declares no other encoding; name it with --encoding, like windows-1252")
	errOutside = fault.Invalid.Errorf("there is text outside the <gpx> element")
	errTooDeep = fault.Limit.Errorf("the XML is nested too deeply; the limit is %d levels", table.MaxNesting)
)

func validBytes(text []byte) (n int) {
	for {
		r, size := utf8.DecodeRune(text[n:])
		if r == utf8.RuneError && size <= 1 {
			return n
		}
		n += size
	}
}

// cut adds to c the points at the start of text. It returns how far it came, or where an error is.
func (r *reader) cut(text []byte, c *chunk) (int, error) {
	s := scanner{data: text}
	for s.end < chunkBytes && len(c.points) < chunkPoints {
		done := s.end
		if err := r.step(&s, c); errors.Is(err, errShort) {
			return done, err
		} else if err != nil {
			return s.start, err
		}
	}
	return s.end, nil
}

// step takes a point, a track's name or else one token. If the data is too short, it changes nothing.
func (r *reader) step(s *scanner, c *chunk) error {
	if err := s.next(); err != nil {
		return err
	}
	var parent element
	if len(r.open) > 0 {
		parent = r.open[len(r.open)-1]
	}
	switch {
	case s.kind == otherToken:
		return nil
	case len(r.open) == 0 && (s.kind == startToken || s.kind == emptyToken):
		if err := checkRoot(s.name); err != nil {
			return err
		}
	case len(r.open) == 0 && (s.kind != textToken || len(bytes.Trim(s.body, " \t\r\n\ufeff")) > 0):
		return errOutside
	case s.kind < startToken:
		return nil
	case s.kind == endToken:
		if r.open = r.open[:len(r.open)-1]; parent.isTrack {
			r.track = nil
		}
		return checkEnd(s, parent.name)
	}

	name := local(s.name)
	switch is := func(other string) bool { return !parent.foreign && string(name) == other }; {
	case is("trkpt") || is("rtept") || is("wpt"):
		return r.takePoint(s, c)
	case is("name") && parent.isTrack && !r.settled:
		return r.takeName(s)
	case s.kind == emptyToken:
	case len(r.open) == table.MaxNesting:
		return errTooDeep
	case is("trk") || is("rte"):
		r.track, r.tracks, r.settled = []byte{}, r.tracks+1, false
		r.open = append(r.open, element{name: string(s.name), isTrack: true})
	default:
		r.open = append(r.open, element{name: string(s.name), foreign: parent.foreign || is("extensions")})
	}
	return nil
}

func checkEnd[T string | []byte](s *scanner, open T) error {
	if string(s.name) != string(open) {
		return fault.Invalid.Errorf("<%.40s> is closed by </%.40s>", open, s.name)
	}
	return nil
}

// skip reads on from a start tag to its end tag.
func (r *reader) skip(s *scanner) error {
	if s.kind == emptyToken {
		return nil
	}
	for r.inner = append(r.inner[:0], s.name); len(r.inner) > 0; {
		switch err := s.next(); {
		case err != nil:
			return err
		case s.kind == startToken && len(r.open)+len(r.inner) >= table.MaxNesting:
			return errTooDeep
		case s.kind == startToken:
			if _, isLeaf := s.plainLeaf(); !isLeaf {
				r.inner = append(r.inner, s.name)
			}
		case s.kind == endToken:
			if err := checkEnd(s, r.inner[len(r.inner)-1]); err != nil {
				return err
			}
			r.inner = r.inner[:len(r.inner)-1]
		}
	}
	return nil
}

func (r *reader) takeName(s *scanner) error {
	start := *s
	if err := r.skip(s); err != nil {
		return err
	}
	name, _, err := start.content(new([]byte))
	if len(name) > table.MaxIDBytes {
		return fault.Limit.Errorf("the name of a track is longer than the limit for an id, 1 KiB")
	}
	r.track = append([]byte{}, name...)
	return err
}

func (r *reader) takePoint(s *scanner, c *chunk) error {
	start := s.start
	if err := r.skip(s); err != nil {
		return err
	}
	if r.track != nil && len(r.track) == 0 && !r.settled {
		if r.unnamed {
			r.track = fmt.Appendf(nil, "track #%d", r.tracks)
		}
		r.unnamed = true
	}
	r.points, r.settled = r.points+1, true
	c.points = append(c.points, point{formats.Row{Line: r.points, Start: uint32(start), End: uint32(s.end)}, r.track})
	return nil
}
