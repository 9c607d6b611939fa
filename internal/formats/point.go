package formats

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/pyro/pyro/geom"
)

// Point is x, y, z and m. Those that it lacks are NaN, and an empty point lacks all.
type Point [4]float64

// NoPoint is the empty point.
var NoPoint = Point{math.NaN(), math.NaN(), math.NaN(), math.NaN()}

// ErrNotGeometry is the error of a cell that is no geometry of any kind.
// Like the others of [ParsePoint], it reads as the rest of a sentence about the cell.
var ErrNotGeometry = errors.New("is not a point in WKT, WKB or GeoJSON")

// shapeNames are in the order of their numbers in WKB, from 1.
var shapeNames = strings.Fields("Point LineString Polygon MultiPoint MultiLineString MultiPolygon GeometryCollection")

// checkShape refuses any but the first of shapeNames.
func checkShape(i int) error {
	switch {
	case i == 0:
		return nil
	case i < 0 || i >= len(shapeNames):
		return ErrNotGeometry
	}
	return fmt.Errorf("is a %s, and only points can be stored", shapeNames[i])
}

func checkShapeName(name []byte) error {
	for i, known := range shapeNames {
		if len(name) == len(known) && strings.EqualFold(string(name), known) {
			return checkShape(i)
		}
	}
	return ErrNotGeometry
}

func checkSRID(code string) error {
	if err := geom.CheckEPSG(code); err != nil {
		return fmt.Errorf("is not in longitude and latitude: %w", err)
	}
	return nil
}

// ParsePoint reads WKT, GeoJSON, or WKB as bytes or in hexadecimal. PostGIS's extended forms count too.
func ParsePoint(cell []byte, quoting Quoting) (Point, error) {
	switch {
	case Nullness(cell, Bare) != NotNull:
		return NoPoint, nil
	case cell[0] == '{':
		return parseGeoJSONPoint(cell)
	case cell[0] <= 1 && quoting == Binary:
		return parseWKBPoint(cell)
	case cell[0] == '0' || cell[0] == '\\':
		var room [48]byte // as much as a point takes, and enough to tell any other shape
		digits := bytes.TrimPrefix(bytes.TrimPrefix(cell, []byte(`\x`)), []byte("0x"))
		n, err := hex.Decode(room[:], digits[:min(len(digits), 2*len(room))])
		if err != nil {
			return NoPoint, ErrNotGeometry
		}
		return parseWKBPoint(room[:n])
	}
	return parseWKTPoint(cell)
}

func parseGeoJSONPoint(text []byte) (Point, error) {
	var kind, coordinates []byte
	o := object{text: text}
	for name, value, ok := o.next(); ok; name, value, ok = o.next() {
		switch string(name) {
		case "type":
			kind = bytes.Trim(value, `"`)
		case "coordinates":
			coordinates = value
		case "crs":
			if err := checkCRS(text); err != nil {
				return NoPoint, fmt.Errorf("is not in longitude and latitude: %w", err)
			}
		}
	}
	if err := checkShapeName(kind); err != nil {
		return NoPoint, err
	} else if o.err != nil || !isAt(coordinates, 0, '[') {
		return NoPoint, ErrNotGeometry
	}
	return parseAxes(coordinates[1:len(coordinates)-1], ',', false)
}

func parseWKTPoint(text []byte) (Point, error) {
	if prefix, rest, ok := bytes.Cut(text, []byte(";")); ok && len(prefix) > 5 && strings.EqualFold(string(prefix[:5]), "SRID=") {
		if err := checkSRID(string(prefix[5:])); err != nil {
			return NoPoint, err
		}
		text = rest
	}
	tag, inside, hasAxes := bytes.Cut(bytes.TrimSpace(text), []byte("("))
	if !hasAxes && len(tag) > 5 && isWord(tag[len(tag)-5:], "empty") {
		tag, inside = tag[:len(tag)-5], []byte(")")
	}
	name := bytes.TrimRight(tag, " ZzMm")
	inside, closed := bytes.CutSuffix(inside, []byte(")"))
	if !closed {
		return NoPoint, ErrNotGeometry
	} else if err := checkShapeName(name); err != nil {
		return NoPoint, err
	}
	return parseAxes(inside, ' ', isWord(bytes.TrimSpace(tag[len(name):]), "m"))
}

func parseAxes(text []byte, separator byte, skipsZ bool) (Point, error) {
	p, n := NoPoint, 0
	for text = bytes.TrimSpace(text); len(text) > 0; n++ {
		number, rest, _ := bytes.Cut(text, []byte{separator})
		number, text = bytes.TrimSpace(number), bytes.TrimSpace(rest)
		if n == 2 && skipsZ {
			n++
		}
		value, ok := ParseFloat(bytes.Trim(number, `"`), '.')
		if n == len(p) || !ok && Nullness(number, Bare) == NotNull {
			return NoPoint, ErrNotGeometry
		} else if ok {
			p[n] = value
		}
	}
	if n == 1 {
		return NoPoint, ErrNotGeometry
	}
	return p, nil
}

func parseWKBPoint(data []byte) (Point, error) {
	const headerBytes, flagZ, flagM, flagSRID = 5, 1 << 31, 1 << 30, 1 << 29
	if len(data) < headerBytes+4 || data[0] > 1 {
		return NoPoint, ErrNotGeometry
	}
	order := [...]binary.ByteOrder{binary.BigEndian, binary.LittleEndian}[data[0]]
	kind, data := order.Uint32(data[1:]), data[headerBytes:]
	iso := kind &^ (flagZ | flagM | flagSRID) // whose thousands say Z, M or both
	if iso/1000 > 3 {
		return NoPoint, ErrNotGeometry
	} else if err := checkShape(int(iso%1000) - 1); err != nil {
		return NoPoint, err
	}
	if kind&flagSRID != 0 {
		if err := checkSRID(strconv.Itoa(int(order.Uint32(data)))); err != nil {
			return NoPoint, err
		}
		data = data[4:]
	}
	p := NoPoint
	for i, present := range [...]bool{true, true, kind&flagZ != 0 || iso/1000&1 != 0, kind&flagM != 0 || iso/1000&2 != 0} {
		if present && len(data) < 8 {
			return NoPoint, ErrNotGeometry
		} else if present {
			p[i], data = math.Float64frombits(order.Uint64(data)), data[8:]
		}
	}
	if len(data) > 0 {
		return NoPoint, ErrNotGeometry
	}
	return p, nil
}
