package plan

import (
	"cmp"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/sql"
	"github.com/pyro/pyro/table"
)

// addKeys compiles an entry of a query's By: a value, or "kind[:size][:columns] [as name]".
func (g *grouper) addKeys(text string) (err error) {
	head, alias := cutAlias(text)
	kind, rest, _ := strings.Cut(head, ":")
	kind = strings.ToLower(strings.TrimSpace(kind))
	size, columns, _ := strings.Cut(rest, ":")
	zones, zone := g.plan.query.Zones, g.plan.zone
	if isCast := strings.HasPrefix(rest, ":"); isCast || find(g.scope.From, head) >= 0 && (kind != "zone" || zones == nil || !g.rows.stored) {
		kind = ""
	}
	var key group.Key
	switch size = strings.TrimSpace(size); kind {
	case "time":
		key.Period, err = bucket.ParsePeriod(size, zone)
	case "hour":
		key.Period, columns = bucket.Hour(zone), rest
	case "weekday":
		key.Period, columns = bucket.Weekday(zone), rest
	case "grid":
		key.Grid, err = bucket.ParseGrid(size)
	case "tile":
		key.Cells, err = bucket.ParseTiles(size)
	case "s2":
		key.Cells, err = bucket.ParseS2(size)
	case "zone":
		if key.Zones, columns = zones, rest; zones == nil {
			err = fault.Invalid.Errorf("grouping by zone needs zones")
		}
	default:
		var name string
		if key.Value, name, err = item(g.scope, text); err == nil {
			return g.addKey(key, name)
		}
	}
	if err != nil {
		return err
	}
	if key.Period != nil {
		return g.addTimeKey(key, kind, alias, cmp.Or(strings.TrimSpace(columns), g.rows.clock()))
	}
	return g.addPlaceKeys(key, kind, alias, cmp.Or(columns, table.Lon+","+table.Lat))
}

func cutAlias(text string) (head, alias string) {
	for at := len(text) - len(" as "); at > 0 && len(text)-at < 2*table.MaxNameBytes; at-- {
		if strings.EqualFold(text[at:at+len(" as ")], " as ") {
			if _, alias, err := sql.ParseItem("x" + text[at:]); err == nil {
				return strings.TrimSpace(text[:at]), alias
			}
		}
	}
	return text, ""
}

func (g *grouper) addKey(key group.Key, name string) error {
	g.Keys = append(g.Keys, key)
	return g.addColumn(name, key.Type())
}

// is reports whether an expression is one of the table's key columns.
func (g *grouper) is(e *eval.Expr, key scan.ColumnID) bool {
	slot, ok := e.Slot()
	return ok && g.rows.stored && g.scope.Used.Columns[slot].ID == key
}

func (g *grouper) addTimeKey(key group.Key, kind, alias, column string) (err error) {
	var name string
	if key.Value, name, err = item(g.scope, column); err != nil {
		return err
	}
	if t := key.Value.Type(); t != table.Timestamp && t != table.Untyped {
		return fault.Invalid.Errorf("grouping by %s needs a timestamp, and %.80q is %s", kind, name, t)
	}
	switch key.Own = g.is(key.Value, scan.Time); {
	case kind == "time":
	case name == table.Time:
		name = kind
	default:
		name += "_" + kind
	}
	return g.addKey(key, cmp.Or(alias, name))
}

func (g *grouper) addPlaceKeys(key group.Key, kind, alias, columns string) error {
	pair := sql.Split(columns)
	if len(pair) != 2 {
		return fault.Invalid.Errorf("grouping by %s takes two columns, longitude and latitude, and has %.80q", kind, columns)
	}
	for i, axis := range []**eval.Expr{&key.Lon, &key.Lat} {
		e, name, err := item(g.scope, pair[i])
		if err != nil {
			return err
		}
		if t := e.Type(); t != table.Float && t != table.Int && t != table.Untyped {
			return fault.Invalid.Errorf("grouping by %s needs degrees, and %.80q is %s", kind, name, t)
		}
		*axis, pair[i] = e, name
	}
	if key.Own = g.is(key.Lon, scan.Lon) && g.is(key.Lat, scan.Lat); key.Grid == nil {
		return g.addKey(key, cmp.Or(alias, prefix(pair[0], pair[1])+kind))
	} else if alias != "" {
		pair = []string{alias + "_lon", alias + "_lat"}
	}
	return g.addGridKeys(key, pair[0], pair[1])
}

func (g *grouper) addGridKeys(key group.Key, lonName, latName string) error {
	if err := g.addKey(key, lonName); err != nil {
		return err
	}
	key.North = true
	return g.addKey(key, latName)
}

// prefix returns the words that two columns' names begin with: "dropoff_" of dropoff_lon and dropoff_lat.
func prefix(lon, lat string) string {
	if lon == table.Lon && lat == table.Lat {
		return ""
	}
	for end := len(lon); end > 0; end-- {
		if strings.ContainsRune("_ .", rune(lon[end-1])) && strings.HasPrefix(lat, lon[:end]) {
			return lon[:end]
		}
	}
	return lon + "_"
}
