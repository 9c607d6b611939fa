// Package visit turns one id's rows, in order of time, into stays in zones.
package visit

// Visit is a run of consecutive rows inside a zone. Times are microseconds.
type Visit struct {
	Zone    uint32
	Entered int64
	// Left is the time of the first row outside or, after a gap, of the last inside.
	Left int64
	Open bool
}

// Tracker follows one id at a time.
type Tracker struct {
	// MinStay drops visits whose rows span less. Gap, unless 0, ends visits at a longer silence.
	MinStay, Gap int64
	// From and To are a half-open period. Visits that lie wholly outside it are dropped.
	From, To int64
	// Emit is given each visit once it is known how it ends.
	Emit func(Visit)

	last       int64
	open, next []Visit // by zone
}

// Inside reports whether the last row was in any zone.
func (t *Tracker) Inside() bool { return len(t.open) > 0 }

// Step takes the next row, and the zones that cover it in rising order.
func (t *Tracker) Step(time int64, zones []uint32) {
	t.wait(time)
	open := t.open
	t.next = t.next[:0]
	for _, zone := range zones {
		for ; len(open) > 0 && open[0].Zone < zone; open = open[1:] {
			t.end(open[:1], time, false)
		}
		if len(open) > 0 && open[0].Zone == zone {
			t.next, open = append(t.next, open[0]), open[1:]
		} else {
			t.next = append(t.next, Visit{Zone: zone, Entered: time})
		}
	}
	t.end(open, time, false)
	t.open, t.next, t.last = t.next, t.open, time
}

// Finish says that the id has no more rows until a time, and makes ready for another id.
func (t *Tracker) Finish(until int64) {
	t.wait(until)
	t.end(t.open, 0, true)
	t.open = t.open[:0]
}

func (t *Tracker) wait(until int64) {
	if t.Gap > 0 && until-t.last > t.Gap {
		t.end(t.open, t.last, false)
		t.open = t.open[:0]
	}
}

func (t *Tracker) end(visits []Visit, left int64, open bool) {
	for _, v := range visits {
		if t.last-v.Entered >= t.MinStay && v.Entered < t.To && (open || t.last >= t.From || left > t.From) {
			t.Emit(Visit{v.Zone, v.Entered, left, open})
		}
	}
}
