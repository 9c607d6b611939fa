package storetest

import (
	"maps"
	"slices"
)

const outlineColumn = "geometry"

type group struct {
	parts   []part
	order   []any
	records []record
}

// groups returns a record for each group, in order of their keys.
func (q *question) groups(records []record) (results []record) {
	groups := map[string]*group{}
	if len(q.keys) == 0 {
		groups[""] = &group{}
	}
	for _, r := range records {
		for _, parts := range combinations(q.keys, r) {
			var order []any
			for _, p := range parts {
				order = slices.Concat(order, p.order, p.values)
			}
			name := spell(order...)
			if groups[name] == nil {
				groups[name] = &group{parts: parts, order: order}
			}
			groups[name].records = append(groups[name].records, r)
		}
	}
	for _, g := range slices.SortedFunc(maps.Values(groups), func(a, b *group) int { return slices.CompareFunc(a.order, b.order, compare) }) {
		result := record{}
		for k, key := range slices.Backward(q.keys) {
			for i, name := range key.columns {
				result[name] = g.parts[k].values[i]
			}
			if key.outlined {
				result[outlineColumn] = g.parts[k].outline
			}
		}
		for _, aggregate := range q.aggregates {
			result[aggregate.name] = aggregate.of(g.records)
		}
		results = append(results, result)
	}
	return results
}

// combinations returns each way to take one of a record's parts from each key.
func combinations(keys []key, r record) (all [][]part) {
	if len(keys) == 0 {
		return [][]part{nil}
	}
	rests := combinations(keys[1:], r)
	for _, first := range keys[0].parts(r) {
		for _, rest := range rests {
			all = append(all, append([]part{first}, rest...))
		}
	}
	return all
}
