package importer

import (
	"cmp"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// These match squashed names. The groups around a coordinate's word are its role, such as
// pickup, which a longitude and a latitude must share.
var (
	lonName    = newNamePattern(`^(.*?)(?:longitude?|long|lon|lng)(.*)$`)
	latName    = newNamePattern(`^(.*)(?:latitude?|lat)(.*)$`)
	unitSuffix = newNamePattern(`(?:deg|degrees)?[enw]?$`)
	pointWords = newNamePattern(`geometry|(?:the)?geo[mg]?(?:json)?|e?wk[tb]|point|location|position`)
)

// isHeader reports whether a line names a position, as a title above the header does not.
func (o Options) isHeader(names []string) bool {
	if o.Point != "" {
		_, err := findNamed(names, "point", o.Point)
		return err == nil
	}
	_, _, err := o.findPair(names)
	return err == nil
}

// findPosition returns the fields of the longitude and the latitude, or the one of points.
func (o Options) findPosition(h *head) (fields []int, role string, err error) {
	names := h.names()
	if o.Point != "" {
		i, err := findNamed(names, "point", o.Point)
		if err == nil && names[i] == h.Geometry {
			err = h.NotDegrees
		}
		return []int{i}, pointWords.without(squash(o.Point)), err
	}
	lon, lat, pairErr := o.findPair(names)
	best := noRank
	if pairErr == nil {
		role, _ = roleOf(names[lon], lonName, "x")
		fields, best = []int{lon, lat}, rankRole(role)
	}
	if o.Lon != "" || o.Lat != "" {
		return fields, role, pairErr
	}
	for i, name := range names {
		own := pointWords.without(squash(name))
		rank, declared := max(rankRole(own), endRank-1), h.Geometry != "" && name == h.Geometry
		switch points, shapes := h.countPoints(&h.fields[i]); {
		case declared && h.NotDegrees != nil && pairErr != nil:
			return nil, "", h.NotDegrees
		case declared && h.NotDegrees == nil && (points > shapes || points+shapes == 0 && best > 0):
			return []int{i}, "", nil
		case points+shapes == 0 || declared && h.NotDegrees != nil:
			continue
		case points <= shapes:
			rank = noRank - 1 // its rows will say what is wrong with them
		}
		if rank < best || rank == best && len(fields) == 1 && rankRole(own) < rankRole(role) {
			fields, role, best = []int{i}, own, rank
		}
	}
	if fields == nil {
		return nil, "", pairErr
	}
	return fields, role, nil
}

// findHemispheres returns the fields of letters that follow a longitude and a latitude, if both have one.
func (h *head) findHemispheres(position []int) (fields []int) {
	for axis, i := range position {
		if i+1 < len(h.fields) && h.allAre(i+1, func(v []byte) bool { return len(v) == 1 && strings.Contains(hemispheres[axis], string(v)) }) {
			fields = append(fields, i+1)
		}
	}
	if len(fields) < len(hemispheres) {
		return nil
	}
	return fields
}

// countPoints counts a field's first values that are points in degrees, and those that are other geometries.
func (h *head) countPoints(f *field) (points, shapes int) {
	if h.cells(f).Values.Type != table.Untyped {
		return 0, 0
	}
	for i, value := range h.values(f) {
		switch p, err := formats.ParsePoint(value, formats.Binary); {
		case errors.Is(err, formats.ErrNotGeometry) && i > 2*(points+shapes)+2:
			return 0, 0
		case err == nil && math.Abs(p[0]) <= 180 && math.Abs(p[1]) <= 180:
			points++
		case err == nil && !math.IsNaN(p[0]) || err != nil && !errors.Is(err, formats.ErrNotGeometry):
			shapes++
		}
	}
	return points, shapes
}

const (
	axisRole = "x and y"
	endRank  = 3
	noRank   = 6
)

// roleOf returns what a coordinate's name says besides which coordinate it is.
func roleOf(name string, word *namePattern, axis string) (role string, ok bool) {
	if parent, last, nested := strings.CutLast(name, "."); squash(name) == axis {
		return axisRole, true
	} else if nested && squash(last) == axis {
		return axisRole + squash(parent), true
	}
	parts := word.parts(squash(name))
	if parts == nil {
		return "", false
	}
	return parts[1] + unitSuffix.without(parts[2]), true
}

func rankRole(role string) int {
	switch {
	case role == "":
		return 0
	case strings.HasPrefix(role, axisRole):
		return 4
	case startName.matches(role):
		return 1
	case endName.matches(role):
		return endRank
	}
	return 2
}

// candidates returns the columns that may hold a coordinate, and their roles.
func candidates(header []string, flag, given string, word *namePattern, axis string) (columns []int, roles []string, err error) {
	if given != "" {
		column, err := findNamed(header, flag, given)
		role, _ := roleOf(given, word, axis)
		return []int{column}, []string{role}, err
	}
	for i, name := range header {
		if len(name) > table.MaxNameBytes {
			continue
		}
		if role, ok := roleOf(name, word, axis); ok {
			columns, roles = append(columns, i), append(roles, role)
		}
	}
	return columns, roles, nil
}

func (o Options) findPair(header []string) (lon, lat int, err error) {
	lons, lonRoles, lonErr := candidates(header, table.Lon, o.Lon, lonName, "x")
	lats, latRoles, latErr := candidates(header, table.Lat, o.Lat, latName, "y")
	if err := cmp.Or(lonErr, latErr); err != nil {
		return 0, 0, err
	}
	if o.Lon != "" && o.Lat != "" {
		return lons[0], lats[0], nil
	}
	best := -1
	for i, role := range lonRoles {
		if j := slices.Index(latRoles, role); j >= 0 && lats[j] != lons[i] && (best < 0 || rankRole(role) < best) {
			lon, lat, best = lons[i], lats[j], rankRole(role)
		}
	}
	if best < 0 {
		return 0, 0, fault.Invalid.Errorf("the file has no coordinates: no two columns are named like a longitude and a latitude, and none holds points. "+
			"If it does have them, name them with --lon and --lat; if it has no header, give --columns. %s", listColumns(header))
	}
	return lon, lat, nil
}
