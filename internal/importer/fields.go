package importer

import (
	"slices"
	"strings"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// field is something that each record of a file may have a value of.
type field struct {
	name string
	// column is its place in every chunk, or byName for the column called key, or -1 for the constant.
	column   int
	key      string
	constant string
	// path leads to it within the column's nested value. Such a field can only be a key.
	path []string
	// axis is 2 or 3 for the z or m of the position's point.
	axis int
}

const byName = -2

// view gives the cells of fields in one chunk.
type view struct {
	records formats.Records
	places  map[string]int // of the columns, if records name their own
	made    []*formats.Cells
	used    int // of made
}

// reset follows the reading of another chunk.
func (v *view) reset() { v.used = 0 }

func (v *view) newCells() *formats.Cells {
	if v.used++; v.used > len(v.made) {
		v.made = append(v.made, new(formats.Cells))
	}
	v.made[v.used-1].Reset()
	return v.made[v.used-1]
}

// cells may have values in place of text.
func (v *view) cells(f *field) *formats.Cells {
	rows, columns, i := len(v.records.Rows), v.records.Columns, f.column
	if i == byName {
		if v.places == nil {
			v.places = map[string]int{}
		}
		for n := len(v.places); n < len(columns); n++ {
			v.places[columns[n].Name] = n
		}
		if place, ok := v.places[f.key]; ok {
			i = place
		}
	}
	if i >= 0 && i < len(columns) && f.path == nil {
		return &columns[i]
	}
	made := v.newCells()
	for row := 0; row < rows && f.constant != ""; row++ {
		made.Set(row, []byte(f.constant), formats.Bare)
	}
	for row := 0; row < rows && i >= 0 && i < len(columns); row++ {
		nested, _ := columns[i].Cell(row)
		if value := formats.Member(nested, f.path...); value != nil {
			_ = made.SetJSON(row, value) // what is broken shows when it is read as a key
		}
	}
	return made
}

// texts is cells with any values spelled out.
func (v *view) texts(f *field) *formats.Cells {
	cells := v.cells(f)
	cells.Spell()
	return cells
}

// judgedRows is how many values of a field decide whether it is a key.
const judgedRows = 200

// head is a chunk at the start of a file, by which the keys are chosen.
type head struct {
	*view
	formats.Description
	fields []field
}

func newHead(v *view, description formats.Description, partition []field) *head {
	h := &head{view: v, Description: description}
	for i, name := range description.Columns {
		h.fields = append(h.fields, field{name: name, column: i})
	}
	for i := 0; i < len(v.records.Columns) && description.Columns == nil; i++ {
		h.fields = append(h.fields, named(v.records.Columns[i].Name))
	}
	own := len(h.fields)
	for _, f := range partition {
		if !slices.ContainsFunc(h.fields, func(other field) bool { return table.SameName(other.name, f.name) }) {
			h.fields = append(h.fields, f)
		}
	}
	known := map[string]bool{}
	for _, f := range h.fields[:own] {
		for _, value := range h.values(&f, formats.Nested) {
			h.addMembers(f, value, known)
		}
	}
	return h
}

func named(name string) field { return field{name: name, column: byName, key: name} }

// values returns a field's first values that are not null: those of one quoting, if it is given.
func (h *head) values(f *field, only ...formats.Quoting) (values [][]byte) {
	cells, values := h.texts(f), make([][]byte, 0, min(judgedRows, len(h.records.Rows)))
	for row := 0; row < len(h.records.Rows) && len(values) < judgedRows; row++ {
		if text, quoting := cells.Cell(row); formats.Nullness(text, formats.Bare) == formats.NotNull && (only == nil || quoting == only[0]) {
			values = append(values, text)
		}
	}
	return values
}

// allAre reports whether a field has values at the head, and all pass a test.
func (h *head) allAre(i int, test func([]byte) bool) bool {
	values := h.values(&h.fields[i])
	return len(values) > 0 && !slices.ContainsFunc(values, func(v []byte) bool { return !test(v) })
}

// addMembers adds a field for each member of a nested value, unless it is a list that is too long to be a position.
func (h *head) addMembers(parent field, value []byte, known map[string]bool) {
	const maxDepth, maxMembers = 3, 500
	if len(parent.path) == maxDepth || value[0] == '[' && (formats.Member(value, "4") != nil || formats.Member(value, "1") == nil) {
		return
	}
	for name, member := range formats.Members(value) {
		if len(known) >= maxMembers || value[0] == '[' && strings.ContainsRune("{[", rune(member[0])) {
			return
		}
		f := parent
		if f.name, f.path = f.name+"."+string(name), append(slices.Clip(f.path), string(name)); !known[f.name] {
			h.fields, known[f.name] = append(h.fields, f), true
		}
		h.addMembers(f, member, known)
	}
}

func (h *head) names() []string {
	names := make([]string, len(h.fields))
	for i := range names {
		names[i] = h.fields[i].name
	}
	return names
}
