package gpx

import (
	"bytes"
	"encoding/json/jsontext"
	"fmt"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// The columns that every file has, in the order of keyNames.
const (
	timeColumn = iota
	lonColumn
	latColumn
	idColumn
)

var keyNames = []string{table.Time, table.Lon, table.Lat, table.ID}

// The values of the attribute "type", by which [Write] says what a leaf's text does not.
const (
	markText = "text"
	markJSON = "json"
	markNull = "null" // the leaf only names a column
	markEast = "east" // the point's longitude of -180 stands for 180
)

func (r *reader) Split(records *formats.Records) error {
	records.Reset()
	for i, name := range keyNames {
		if _, err := records.Column([]byte(name), i); err != nil {
			return err
		}
	}
	c, p := records.Held.(*chunk), pointParser{records: records}
	for _, point := range c.points {
		p.scanner = scanner{data: records.Data[:point.End], end: int(point.Start)}
		if err := p.parse(point.id); err != nil {
			return placed(err, c.line, records.Data[:p.start])
		}
		records.Rows = append(records.Rows, point.Row)
	}
	return nil
}

// pointParser turns points, whose tags are known to match, into cells.
type pointParser struct {
	scanner
	records *formats.Records
	last    int // the column that was last set
	east    bool
	repeats map[int]int // how often this point has had each column again
	room    []byte
}

func (p *pointParser) parse(id []byte) error {
	if err := p.next(); err != nil {
		return err
	}
	p.last, p.east = idColumn, false
	clear(p.repeats)
	var position [latColumn + 1][]byte
	for name, value := range attributes(p.body) {
		switch string(name) {
		case "lon":
			position[lonColumn] = value
		case "lat":
			position[latColumn] = value
		}
	}
	if len(id) > 0 {
		p.set(idColumn, id, formats.Literal)
	}
	if p.kind == startToken {
		if err := p.children(inPoint); err != nil {
			return err
		}
	}
	if p.east && string(position[lonColumn]) == "-180" {
		position[lonColumn] = []byte("180")
	}
	for column := lonColumn; column <= latColumn; column++ {
		value, err := unescaped(position[column], &p.room)
		if err != nil {
			return err
		}
		p.set(column, value, formats.Bare)
	}
	return nil
}

// place says where in a point an element is.
type place uint8

const (
	inPoint place = iota
	inLink
	inExtension
	inDetour // of Garmin's routes: the bends of the road after a point, of which there may be thousands
)

// children reads up to the end tag of the element that is open.
func (p *pointParser) children(where place) error {
	for {
		err := p.next()
		if err == nil && (p.kind == startToken || p.kind == emptyToken) {
			err = p.element(where)
		} else if p.kind == endToken {
			return err
		}
		if err != nil {
			return err
		}
	}
}

func (p *pointParser) element(where place) error {
	name, tag, within := local(p.name), p.body, max(where, inExtension)
	if string(name) == "rpt" {
		within = inDetour
	} else if where == inPoint && string(name) == "link" {
		within = inLink
		href, err := unescaped(attribute(tag, "href"), &p.room)
		if err == nil && len(href) > 0 {
			err = p.add(name, href, formats.Literal)
		}
		if err != nil {
			return err
		}
	}
	text, isLeaf, err := p.content(&p.room)
	switch {
	case err != nil:
		return err
	case !isLeaf:
		return p.children(within)
	case where == inExtension:
		return p.extension(decodeName(name), attribute(tag, "type"), text)
	case len(text) == 0 || within == inDetour:
		return nil
	case where == inLink:
		return p.add(append([]byte("link_"), name...), text, formats.Literal)
	}
	switch string(name) {
	case "time":
		if !p.isSet(timeColumn) {
			p.set(timeColumn, p.inUTC(text), formats.Bare)
			return nil
		}
	case "name", "cmt", "desc", "src", "sym", "type", "fix", "url", "urlname", "link":
		return p.add(name, text, formats.Literal)
	}
	return p.add(name, text, formats.Bare)
}

func attribute(tag []byte, name string) []byte {
	if len(tag) == 0 {
		return nil
	}
	for other, value := range attributes(tag) {
		if string(other) == name {
			return value
		}
	}
	return nil
}

func (p *pointParser) extension(name, mark, text []byte) error {
	switch {
	case string(mark) == markText:
		return p.add(name, text, formats.Literal)
	case string(mark) == markJSON && jsontext.Value(text).IsValid(jsontext.AllowDuplicateNames(true)):
		return p.add(name, text, formats.Nested)
	case len(text) > 0:
		return p.add(name, text, formats.Bare)
	case string(mark) == markNull:
		return p.add(name, []byte("null"), formats.Bare)
	case string(mark) == markEast:
		p.east = true
	}
	return nil
}

// inUTC gives an offset to a time without one, as GPX defines it to be in UTC.
func (p *pointParser) inUTC(text []byte) []byte {
	const date = len("2006-01-02")
	switch {
	case len(text) < date || text[4] != '-' || text[len(text)-1] == 'Z':
		return text
	case len(text) == date:
		p.room = append(append(p.room[:0], text...), "T00:00:00Z"...)
	case len(bytes.TrimRight(text, "0123456789:.,")) == date+len("T"):
		p.room = append(append(p.room[:0], text...), 'Z')
	default:
		return text
	}
	return p.room
}

// add sets a column that is no key. If the name is taken, it gets a suffix, like speed_2.
func (p *pointParser) add(name, text []byte, quoting formats.Quoting) error {
	first, err := p.records.Column(name, p.last+1)
	for p.last = first; err == nil && (p.last <= idColumn || p.isSet(p.last)); {
		if p.repeats == nil {
			p.repeats = map[int]int{}
		}
		p.repeats[first]++
		p.last, err = p.records.Column(fmt.Appendf(nil, "%s_%d", name, p.repeats[first]+1), p.last+1)
	}
	if err == nil {
		p.set(p.last, text, quoting)
	}
	return err
}

func (p *pointParser) isSet(column int) bool {
	return p.records.Columns[column].Len() > len(p.records.Rows)
}

func (p *pointParser) set(column int, text []byte, quoting formats.Quoting) {
	p.records.Columns[column].Set(len(p.records.Rows), text, quoting)
	p.records.Longest = max(p.records.Longest, len(text))
}
