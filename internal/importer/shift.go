package importer

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Zones differ by quarters of an hour. A whole day is far likelier to be a timetable's.
const (
	shiftStep = 15 * time.Minute
	maxShift  = 24*time.Hour - shiftStep
)

// echo is a sampled row, and the shifts in time at which the table has one like it.
type echo struct {
	sampledKey
	shifts []time.Duration
}

// findShifted returns how many of the keys the table holds as if read in another zone, and their shift.
//
// A fixed sensor also has rows a whole number of hours apart. So one shift must account for
// most sampled rows that have a neighbour at all, and for far more than any other shift does.
func (j *Job) findShifted(ctx context.Context, p *plan, keys []sampledKey) (shift time.Duration, rows int, err error) {
	var echoes []echo
	votes := map[time.Duration]int{}
	for _, key := range keys {
		shifts, hasNeighbour, err := j.shiftsOf(ctx, p, key)
		if err != nil {
			return 0, 0, err
		} else if hasNeighbour {
			echoes = append(echoes, echo{key, shifts})
		}
		for _, s := range shifts {
			if votes[s]++; votes[s] > votes[shift] {
				shift = s
			}
		}
	}
	if shift == 0 {
		return 0, 0, nil
	}
	// Summer time moves a part of a file by an hour more or less.
	summer := shift + time.Hour
	if votes[shift-time.Hour] > votes[summer] {
		summer = shift - time.Hour
	}
	var matched []sampledKey
	for _, e := range echoes {
		if slices.Contains(e.shifts, shift) || slices.Contains(e.shifts, summer) {
			matched = append(matched, e.sampledKey)
		}
	}
	for rival, n := range votes {
		if rival != shift && rival != summer && 2*n >= len(matched) {
			return 0, 0, nil
		}
	}
	if 4*len(matched) <= 3*len(echoes) || votes[0] >= votes[shift] || couldRecur(matched) {
		return 0, 0, nil
	}
	return shift, len(matched), nil
}

// shiftsOf looks at the stored rows with a key's position and id, a zone's offset from its time.
// It returns the shifts of those that have its attributes too.
func (j *Job) shiftsOf(ctx context.Context, p *plan, key sampledKey) (shifts []time.Duration, hasNeighbour bool, err error) {
	for batch, err := range j.Store.Query(ctx, query.Query{Table: j.Table, Selection: key.near(maxShift)}) {
		if err != nil {
			return nil, false, err
		}
		for row, at := range batch.Column(table.Time).Ints {
			if shift := time.Duration(at-key.time) * time.Microsecond; shift%shiftStep == 0 {
				if hasNeighbour = true; !slices.Contains(shifts, shift) && p.sameAttrs(key, batch, row) {
					shifts = append(shifts, shift)
				}
			}
		}
	}
	return shifts, hasNeighbour, nil
}

func (p *plan) sameAttrs(key sampledKey, stored *table.Batch, row int) bool {
	for i, cell := range strings.Split(key.attrs, cellEnd) {
		if cell == "" {
			continue
		}
		if column := stored.Column(p.columns[p.firstAttr()+i].Name); column != nil && !p.readsAs(cell, column.Value(row)) {
			return false
		}
	}
	return true
}

// readsAs reports whether a cell may be the source of a stored value.
func (p *plan) readsAs(cell string, value any) bool {
	switch value := value.(type) {
	case string:
		return cell == value
	case int64:
		whole, ok := formats.ParseInt([]byte(cell))
		return ok && whole == value
	case float64:
		number, ok := formats.ParseFloat([]byte(cell), p.mark)
		return ok && number == value
	case bool:
		flag, ok := parseFlag([]byte(cell))
		return ok && (flag == 1) == value
	}
	return value != nil // a timestamp moves with the zone
}

// couldRecur reports whether fixed sensors may well report these rows again: they are
// of one moment, or nothing in them moves and all have the same attributes.
func couldRecur(keys []sampledKey) bool {
	oneMoment, steady, places := true, true, map[string]geom.Point{}
	for _, key := range keys {
		place, seen := places[key.id]
		places[key.id] = key.position
		oneMoment = oneMoment && key.time == keys[0].time
		steady = steady && (!seen || place == key.position) && key.attrs == keys[0].attrs
	}
	return oneMoment || steady
}

func describeShift(shift time.Duration) string {
	if shift < 0 {
		return fmt.Sprintf("%v h earlier", -shift.Hours())
	}
	return fmt.Sprintf("%v h later", shift.Hours())
}
