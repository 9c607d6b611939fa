package importer

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// These match squashed names.
var (
	startName = newNamePattern(`pickup|start|begin|origin|depart|^from`)
	endName   = newNamePattern(`dropoff|^end|end(?:ed)?(?:at|time|date.*)?$|stop|dest|arriv|^to$|^eta|updated|modified`)
)

// squash reduces a name to its letters and digits, in lower case.
func squash(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// keys are the fields that make a row's key.
type keys struct {
	time        timeFields
	position    []int // a longitude and a latitude, or points
	id          []int // one or none
	hemispheres []int // none, or those of the longitude and the latitude
}

func (k *keys) all() []int { return slices.Concat(k.time.all(), k.position, k.id, k.hemispheres) }

func (o Options) findKeys(h *head, attrs []table.Field) (k keys, err error) {
	var role string
	if k.position, role, err = o.findPosition(h); err != nil {
		return k, err
	}
	if k.time, err = o.findTime(h, role, k.position); err != nil {
		return k, err
	}
	if k.hemispheres = h.findHemispheres(k.position); o.TimeFormat == nil && k.time.suffix == nil {
		k.time.suffix = o.findSuffixes(h, k.time.all())
	}
	if id, err := o.findID(h, k.all(), attrs); err != nil {
		return k, err
	} else if id >= 0 {
		k.id = []int{id}
	}
	all := k.all()
	for i, key := range all {
		if slices.Index(all, key) < i {
			return k, fault.Invalid.Errorf("column %q cannot be two of time, lon, lat and id", h.fields[key].name)
		}
	}
	return k, nil
}

// findNamed returns the column that a flag names.
func findNamed(header []string, flag, name string) (int, error) {
	for _, form := range []func(string) string{strings.TrimSpace, table.Fold, squash} {
		if i := slices.IndexFunc(header, func(column string) bool { return form(name) != "" && form(column) == form(name) }); i >= 0 {
			return i, nil
		}
	}
	return -1, fault.Invalid.Errorf("--%s %q: the file has no such column. %s", flag, name, listColumns(header))
}

func listColumns(header []string) string {
	const most = 40
	var names []string
	for _, name := range header[:min(len(header), most)] {
		names = append(names, fmt.Sprintf("%.60s", name))
	}
	if len(header) > most {
		names = append(names, "…")
	}
	return "Its columns are: " + strings.Join(names, ", ")
}

// findID returns -1 if the rows are to have no id.
func (o Options) findID(h *head, taken []int, attrs []table.Field) (int, error) {
	header := h.names()
	// Pyro writes the keys first. If it wrote this file, the choice has been made.
	for _, own := range [][]string{{table.Time, table.Lon, table.Lat, table.ID}, {h.Geometry, table.Time, table.ID}} {
		if o.ID == nil && own[0] != "" && slices.Equal(header[:min(len(header), len(own))], own) {
			return len(own) - 1, nil
		}
	}
	switch {
	case o.ID != nil && *o.ID == "":
		return -1, nil
	case o.ID != nil:
		return findNamed(header, table.ID, *o.ID)
	}
	squashed := make([]string, len(header))
	for i, name := range header {
		if !slices.Contains(taken, i) {
			squashed[i] = squash(name)
		}
	}
	plain := slices.Index(formats.IDNames, table.ID)
	for rank, name := range formats.IDNames {
		// The names after id are weaker: a table that has one as an attribute goes on having it.
		if rank > plain && slices.ContainsFunc(attrs, func(f table.Field) bool { return squash(f.Name) == name }) {
			continue
		}
		for i, have := range squashed {
			if have == name || rank < plain && h.fields[i].path != nil && strings.HasSuffix(have, name) {
				return i, nil
			}
		}
	}
	return -1, nil
}
