package server

import (
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
)

// words is a description in the making.
type words []string

func (w *words) addIf(wanted bool, format string, args ...any) {
	if wanted {
		*w = append(*w, fmt.Sprintf(format, args...))
	}
}

// describe puts a query in a few words, for the log and the list of queries. The id, parameters
// and the values in expressions stay out: they may be a person's.
func describe(asked string, q *query.Query) string {
	w := words{asked}
	w.addIf(q.Latest, "latest")
	w.addIf(q.MaxAge != 0, "max age %v", q.MaxAge)
	w.addIf(q.Visits != nil, "of visits")
	w.addIf(q.Shape != nil, "in %s", describeShape(q.Shape))
	if q.Zones != nil {
		w.addIf(true, "with %d zones", q.Zones.Len())
	}
	from, to := q.During.Micros()
	hasFrom, hasTo := q.During.Ends()
	w.addIf(hasFrom, "from %s", time.UnixMicro(from).UTC().Format(time.RFC3339))
	w.addIf(hasTo, "to %s", time.UnixMicro(to).UTC().Format(time.RFC3339))
	w.addIf(q.ID != "", "of one id")
	w.addIf(q.Where != "", "where %s", withoutValues(q.Where))
	if q.Nearest != nil {
		w.addIf(true, "nearest %d", q.Nearest.K)
	}
	w.addIf(len(q.By) > 0, "by %s", withoutValues(q.By...))
	w.addIf(len(q.Aggregates) > 0, "computing %s", withoutValues(q.Aggregates...))
	w.addIf(len(q.OrderBy) > 0, "order by %s", withoutValues(q.OrderBy...))
	w.addIf(q.Offset > 0, "offset %d", q.Offset)
	w.addIf(q.Limit > 0, "limit %d", q.Limit)
	return strings.Join(w, " ")
}

func describeShape(shape geom.Shape) string {
	switch s := shape.(type) {
	case geom.Box:
		return fmt.Sprintf("box %v,%v,%v,%v", s.West, s.South, s.East, s.North)
	case geom.Circle:
		return fmt.Sprintf("circle %v,%v,%vm", s.Center.Lon, s.Center.Lat, s.Meters)
	case *geom.Corridor:
		return "a corridor"
	}
	return "a polygon"
}

// token matches a value or a comment, or else what must not be taken for one: a name, $1, or the
// size in a key like grid:0.002. Quotes may be left open, since the text may be wrong or cut short.
var token = regexp.MustCompile(`(?s)('[^']*'?)+|\.?\d[\w.]*|--[^\n]*|/\*.*?(\*/|$)|"[^"]*"?|[\pL_$][\pL\w]*(:[\d.]+\w*)?`)

// withoutValues lists expressions, with a question mark for each text and number.
func withoutValues(expressions ...string) string {
	const mostRunes = 300
	var list []string
	for _, text := range expressions[:min(len(expressions), mostRunes)] {
		list = append(list, token.ReplaceAllStringFunc(text[:min(len(text), 16*mostRunes)], func(found string) string {
			if strings.ContainsAny(found[:1], "'.-/0123456789") {
				return "?"
			}
			return found
		}))
	}
	all := []rune(strings.Join(strings.Fields(strings.Join(list, ", ")), " "))
	if len(all) > mostRunes {
		return string(all[:mostRunes]) + "…"
	}
	return string(all)
}
