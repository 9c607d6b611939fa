package geom

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/pyro/pyro/fault"
)

// ParseWKT reads a POLYGON, a MULTIPOLYGON or a GEOMETRYCOLLECTION of them, or the union of several
// that follow one another, in any letter case and with or without an SRID= prefix.
// It ignores Z and M values and closes open rings.
func ParseWKT(text string) (*Polygon, error) {
	var all rings
	if err := all.readWKT(text, nil); err != nil {
		return nil, err
	}
	return all.polygon()
}

func (s *rings) readWKT(text string, zones *zoneReader) error {
	p := wktParser{rings: s, text: strings.TrimPrefix(text, byteOrderMark)}
	if err := p.document(zones); err != nil {
		return placeError("WKT", p.text[:p.start], err)
	}
	return nil
}

type wktParser struct {
	*rings
	text      string
	token     string // a word, a number or one mark; empty at the end of the text
	start     int    // of the token
	ordinates int    // in each position of this geometry; zero before its first
}

var wktSpace, wktBreak = byteSet(whitespace), byteSet(whitespace + "(),;=")

func byteSet(members string) (set [256]bool) {
	for _, b := range []byte(members) {
		set[b] = true
	}
	return set
}

func (p *wktParser) advance() {
	start := p.start + len(p.token)
	for start < len(p.text) && wktSpace[p.text[start]] {
		start++
	}
	end := start
	for end < len(p.text) && !wktBreak[p.text[end]] {
		end++
	}
	p.start, p.token = start, p.text[start:min(max(end, start+1), len(p.text))]
}

func (p *wktParser) accept(token string) bool {
	found := strings.EqualFold(p.token, token)
	if found {
		p.advance()
	}
	return found
}

func (p *wktParser) expected(what string) error {
	if p.token == "" {
		return fault.Invalid.Errorf("expected %s, but the text ends", what)
	}
	return fault.Invalid.Errorf("expected %s, but found %.40q", what, p.token)
}

func (p *wktParser) document(zones *zoneReader) error {
	for p.advance(); ; {
		start := p.start
		err := p.located()
		if err == nil && zones != nil {
			err = p.blame(start, zones.take(p.rings, &geoJSONObject{}))
		}
		if err != nil {
			return err
		}
		if p.accept(";"); p.token == "" {
			return nil
		} else if !wktWord.MatchString(p.token) {
			return p.expected("the end of the text")
		}
	}
}

const wktTypes = `(GEOMETRYCOLLECTION|CURVEPOLYGON|(MULTI)?(POINT|LINESTRING|POLYGON|SURFACE|CURVE))`

var wktWord = regexp.MustCompile(`^(?i:SRID|` + wktTypes + `)`)

// located reads a geometry and the SRID that may stand before it.
func (p *wktParser) located() error {
	if p.accept("SRID") {
		if !p.accept("=") {
			return p.expected(`"="`)
		}
		if err := CheckEPSG(p.token); err != nil {
			return err
		}
		if p.advance(); !p.accept(";") {
			return p.expected(`";"`)
		}
	}
	return p.geometry(1)
}

func (p *wktParser) geometry(depth int) error {
	if depth > MaxNesting {
		return errTooDeep
	}
	if p.token == "" {
		return p.expected("a " + p.element())
	}
	var member func() error
	name := strings.TrimSuffix(strings.TrimSuffix(strings.ToUpper(p.token), "M"), "Z")
	element := strings.TrimPrefix(name, "MULTI")
	isSpot := p.spots != nil && (element == "POINT" || element == "LINESTRING")
	if isSpot {
		defer func(area *rings) { p.rings = area }(p.rings)
		p.rings = p.spots
	}
	switch {
	case isSpot && element == "POINT":
		member = p.point
	case p.open && name == "LINESTRING":
		p.beginGeometry()
		return p.readRing()
	case p.open && name == "MULTILINESTRING", !p.open && name == "POLYGON":
		defer p.endPart()
		member = p.readRing
	case !p.open && name == "MULTIPOLYGON":
		member = func() error {
			defer p.endPart()
			return p.list(p.readRing)
		}
	case name == "GEOMETRYCOLLECTION":
		member = func() error { return p.geometry(depth + 1) }
	default:
		return p.wrongType(p.token)
	}
	p.beginGeometry()
	return p.list(member)
}

// beginGeometry passes the name of a type and what it says of Z and M.
func (p *wktParser) beginGeometry() {
	p.advance()
	_ = p.accept("Z") || p.accept("M") || p.accept("ZM")
	p.ordinates = 0
}

// list reads EMPTY, or members in brackets with commas between them.
func (p *wktParser) list(member func() error) error {
	if p.accept("EMPTY") {
		return nil
	}
	if !p.accept("(") {
		return p.expected(`"("`)
	}
	for more := true; more; more = p.accept(",") {
		if err := member(); err != nil {
			return err
		}
	}
	if !p.accept(")") {
		return p.expected(`"," or ")"`)
	}
	return nil
}

func (p *wktParser) readRing() error {
	start := p.start
	if err := p.list(p.position); err != nil {
		return err
	}
	return p.blame(start, p.endRing())
}

// point allows for brackets, which the members of a MULTIPOINT may have.
func (p *wktParser) point() error {
	if p.token == "(" || strings.EqualFold(p.token, "EMPTY") {
		return p.list(p.barePoint)
	}
	return p.barePoint()
}

func (p *wktParser) barePoint() error {
	if err := p.position(); err != nil {
		return err
	}
	return p.endRing()
}

func (p *wktParser) position() error {
	var values [4]float64
	start, count := p.start, 0
	for ; count < 2 || count < len(values) && p.token != "" && !wktBreak[p.token[0]]; count++ {
		var err error
		if values[count], err = strconv.ParseFloat(p.token, 64); err != nil {
			return p.expected("a number")
		}
		p.advance()
	}
	if p.ordinates != 0 && p.ordinates != count {
		return p.blame(start, fault.Invalid.Errorf("this position has %d numbers, but those before it have %d; is a comma missing?", count, p.ordinates))
	}
	p.ordinates = count
	return p.blame(start, p.addVertex(Point{values[0], values[1]}))
}

// blame moves the place of an error back to the start of the thing that is wrong.
func (p *wktParser) blame(start int, err error) error {
	if err != nil {
		p.start = start
	}
	return err
}
