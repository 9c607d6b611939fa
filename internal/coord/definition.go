package coord

import (
	"encoding/json/v2"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// A definition has the later version only while it hides rows, which a program that reads the earlier would show.
const plainVersion, retainingVersion = 1, 2

// definition is a table's schema as it is stored. One that is in use is never changed.
type definition struct {
	Version    int
	Name, Zone string
	Strict     bool
	Columns    []column // the keys first
	NextColumn scan.ColumnID
	Dropped    []scan.ColumnID
	// Rows are hidden once they are older than Retain, or if they are from before Floor. Both are microseconds.
	Retain int64  `json:",omitzero"`
	Floor  *int64 `json:",omitzero"`
	// Watched is the time, in seconds, until which a cluster's servers add their writes to the feed.
	Watched int64 `json:",omitzero"`

	byName  map[string]int
	planned plan.Table
	// revision is that of a cluster's catalog when the definition was stored.
	revision int64
}

type column struct {
	ID   scan.ColumnID
	Name string
	Type table.Type
	// Large says that the column has held an int that a float cannot, so it must not widen.
	Large bool `json:",omitzero"`
}

func newDefinition(schema table.Schema) (*definition, error) {
	if err := table.CheckName("table", schema.Name); err != nil {
		return nil, err
	}
	d := &definition{Name: schema.Name, byName: map[string]int{}}
	return d, d.alter(query.Alteration{Add: schema.Fields(), Zone: &schema.Zone, Strict: &schema.Strict, Retain: &schema.Retain})
}

func decodeDefinition(data []byte) (*definition, error) {
	d := &definition{}
	if err := json.Unmarshal(data, d); err != nil {
		return nil, fault.Corrupt.Errorf("a table's schema is damaged: %w", err)
	}
	if d.Version < plainVersion || d.Version > retainingVersion {
		return nil, fmt.Errorf("the schema of table %q has version %d, and this Pyro reads up to %d", d.Name, d.Version, retainingVersion)
	}
	d.index()
	return d, nil
}

// index derives the version, and the fields that are not stored.
func (d *definition) index() {
	if d.Version = plainVersion; d.Retain != 0 || d.Floor != nil {
		d.Version = retainingVersion
	}
	d.byName, d.planned = make(map[string]int, len(d.Columns)), plan.Table{Title: fmt.Sprintf("table %q", d.Name), Zone: d.Zone}
	all := &d.planned.Columns
	for i, c := range d.Columns {
		d.byName[table.Fold(c.Name)] = i
		all.Names, all.Columns = append(all.Names, c.Name), append(all.Columns, scan.Column{ID: c.ID, Type: c.Type})
	}
}

func (d *definition) clone() *definition {
	next := *d
	next.Columns, next.Dropped, next.byName = slices.Clone(d.Columns), slices.Clone(d.Dropped), maps.Clone(d.byName)
	return &next
}

func (d *definition) schema() table.Schema {
	schema := table.Schema{Name: d.Name, Zone: d.Zone, Strict: d.Strict, Retain: time.Duration(d.Retain) * time.Microsecond}
	for _, c := range d.Columns[scan.FirstAttr:] {
		schema.Attrs = append(schema.Attrs, table.Field{Name: c.Name, Type: c.Type})
	}
	return schema
}

func (d *definition) column(name string) (*column, error) {
	if i, ok := d.byName[table.Fold(name)]; ok {
		return &d.Columns[i], nil
	}
	return nil, fault.NotFound.Errorf("table %q has no column %.80q; it has %s", d.Name, name, table.ListNames(d.planned.Columns.Names))
}

func (d *definition) add(field table.Field) error {
	if err := d.checkNewName(field.Name); err != nil {
		return err
	}
	if field.Type > table.JSON {
		return fault.Invalid.Errorf("column %q has the unknown type %d", field.Name, field.Type)
	}
	if len(d.Columns) >= table.MaxColumns {
		return fault.Limit.Errorf("table %q cannot take column %q; the limit is %d columns", d.Name, field.Name, table.MaxColumns)
	}
	d.byName[table.Fold(field.Name)] = len(d.Columns)
	d.Columns = append(d.Columns, column{ID: d.NextColumn, Name: field.Name, Type: field.Type})
	d.NextColumn++
	return nil
}

func (d *definition) checkNewName(name string) error {
	if _, taken := d.byName[table.Fold(name)]; taken {
		return fault.Exists.Errorf("table %q already has a column %q", d.Name, name)
	}
	return table.CheckName("column", name)
}

func (d *definition) attr(name string) (*column, error) {
	c, err := d.column(name)
	if err == nil && c.ID < scan.FirstAttr {
		err = fault.Invalid.Errorf("%q is a key column, which every table keeps", c.Name)
	}
	return c, err
}

func (d *definition) alter(change query.Alteration) error {
	for _, name := range change.Drop {
		c, err := d.attr(name)
		if err != nil {
			return err
		}
		id := c.ID
		d.Dropped = append(d.Dropped, id)
		d.Columns = slices.DeleteFunc(d.Columns, func(other column) bool { return other.ID == id })
		d.index()
	}
	if err := d.rename(change.Rename); err != nil {
		return err
	}
	for _, field := range change.Add {
		if err := d.add(field); err != nil {
			return err
		}
	}
	if change.Strict != nil {
		d.Strict = *change.Strict
	}
	if change.Retain != nil {
		if err := d.setRetention(*change.Retain); err != nil {
			return err
		}
	}
	if change.Zone != nil {
		d.Zone = *change.Zone
	}
	d.index()
	_, err := table.Schema{Zone: d.Zone}.Location()
	return err
}

// rename frees all old names before it gives new ones, so that two columns can swap.
func (d *definition) rename(names map[string]string) error {
	renamed := map[int]string{}
	for _, old := range slices.Sorted(maps.Keys(names)) {
		if _, err := d.attr(old); err != nil {
			return err
		}
		renamed[d.byName[table.Fold(old)]] = names[old]
		delete(d.byName, table.Fold(old))
	}
	for i, name := range renamed {
		if err := d.checkNewName(name); err != nil {
			return err
		}
		d.Columns[i].Name, d.byName[table.Fold(name)] = name, i
	}
	return nil
}
