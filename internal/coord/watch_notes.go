package coord

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/watch"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// A watch writes a note every noteEvery, so each cursor lasts for 24 hours. The feed outlasts it, also where clocks differ.
const noteEvery, noteLife = time.Hour, region.FeedLife - time.Hour

// notes is how a watch stays resumable.
type notes struct {
	note     watch.Note
	noteSize uint64
	// unnoted is the bytes of rows that a resumption would have to replay.
	unnoted uint64
	triedAt time.Time
}

// question returns a hash of all that decides which results a watch has.
func (w *watcher) question() (uint64, error) {
	from, to := w.During.Micros()
	text := fmt.Appendf(nil, "%d %d %q %q %d %t %q", from, to, w.ID, w.Where, w.MinStay, w.Rows, w.TimeZone)
	var err error
	for _, param := range slices.Concat(w.Params, []any{w.Shape}) {
		switch value := param.(type) {
		case geom.Shape:
			if value, err = geom.Prepare(value); err == nil {
				text, err = value.AppendBinary(text)
			}
		case time.Time:
			text = fmt.Append(text, " ", value.UnixMicro())
		default:
			text = fmt.Append(text, " ", value)
		}
		if err != nil {
			return 0, err
		}
	}
	if w.Zones != nil {
		text, err = w.Zones.AppendBinary(text)
	}
	return xxhash.Sum64(text), err
}

// begin makes the feed take writes before it looks where the ids are, so that no row is missed by both.
func (w *watcher) begin() (err error) {
	w.note.Began = time.Now().UnixMicro()
	if err = w.compile(); err == nil {
		w.note.Question, err = w.question()
	}
	if err == nil {
		err = w.store.home.note(w.ctx, w.table, nil)
	}
	if err == nil {
		_, w.next, err = w.read(region.FeedRequest{From: region.FeedEnd})
	}
	if err == nil && !w.Rows {
		err = w.locateAll()
	}
	if err == nil {
		err = w.writeNote()
	}
	return err
}

// locateAll shows the fences each id's newest row. For one that is inside, it goes back as far as the least stay.
func (w *watcher) locateAll() error {
	from, to := w.During.Micros()
	ahead := max(from, min(to, w.note.Began+watch.Skew.Microseconds()))
	err := cmp.Or(w.replay(w.ID, from, ahead, true), w.replay(w.ID, ahead, min(to, w.note.Began+watch.Wild.Microseconds()), true))
	for id, last := range w.fences.Waiting() {
		w.fences.Forget(id)
		start := max(from, last-w.MinStay.Microseconds())
		if err = cmp.Or(err, w.replay(id, from, start, true), w.replay(id, start, last+1, false)); err != nil {
			break
		}
	}
	return err
}

// replay shows the fences stored rows, and drops the events.
func (w *watcher) replay(id string, from, to int64, latest bool) error {
	if from >= to {
		return nil
	}
	q := query.Query{Table: w.Table, ID: id, During: query.Between(time.UnixMicro(from), time.UnixMicro(to)), Latest: latest}
	if !latest {
		q.OrderBy = []string{table.Time}
	}
	var rows scan.Batch
	for _, c := range w.definition.Columns {
		if where := w.plan.Filter.Where; c.ID < scan.FirstAttr || where != nil && slices.ContainsFunc(where.Columns(), func(used scan.Column) bool { return used.ID == c.ID }) {
			q.Columns, rows.IDs = append(q.Columns, c.Name), append(rows.IDs, c.ID)
		}
	}
	for batch, err := range w.store.Query(w.ctx, q) {
		if err != nil {
			return err
		}
		if rows.Batch = *batch; w.definition.isBehind(&rows) {
			return fault.Unavailable.Errorf("the table's columns changed while the watch began")
		} else if err := w.sift(&rows); err != nil {
			return err
		}
		w.events = w.fences.Step(w.events[:0], &rows, w.counting, w.meeting, w.note.Began/1e6+1)
	}
	return nil
}

// forgetErased keeps only the ids that the table still has, and makes a note due at once.
func (w *watcher) forgetErased() error {
	w.unnoted, w.triedAt = math.MaxUint32, time.Time{}
	if w.Rows {
		return nil
	}
	stored := map[string]bool{}
	for row, err := range table.Records(w.store.Query(w.ctx, query.Query{Table: w.Table, Latest: true, During: query.Before(time.UnixMicro(table.MaxTime)), Columns: []string{table.ID}})) {
		if err != nil {
			return err
		}
		stored[row.ID()] = true
	}
	w.fences.Keep(stored)
	return nil
}

func (w *watcher) resume() (err error) {
	if w.resumed, err = watch.ParseCursor(w.Resume); err != nil {
		return err
	}
	question, err := w.question()
	request := region.FeedRequest{From: w.resumed.Note.Place, Note: w.resumed.Note.Prefix()}
	for err == nil && w.noteSize == 0 {
		var arrivals []region.Arrival
		if arrivals, request.From, err = w.read(request); err == nil && len(arrivals) == 0 {
			err = region.ErrExpired
		}
		if i := slices.IndexFunc(arrivals, func(a region.Arrival) bool { return bytes.HasPrefix(a.Note, request.Note) }); i >= 0 {
			w.noteSize, err = uint64(len(arrivals[i].Note)), w.note.Decode(arrivals[i].Note, &w.fences)
		}
	}
	switch {
	case err != nil:
		return err
	case w.note.Question != question:
		return fault.Invalid.Errorf("the cursor is from a watch with another selection, other zones or other settings")
	case w.note.Written < time.Now().Add(-noteLife).Unix():
		return region.ErrExpired
	}
	if w.next = w.note.Place; w.Rows {
		w.next = w.resumed.Place
	}
	return w.compile()
}

func (w *watcher) writeNote() error {
	note := w.note
	note.Name, note.Written = watch.Name{Place: w.next, Nonce: rand.Uint64() >> 24}, time.Now().Unix()
	data, err := note.Encode(&w.fences)
	if err == nil {
		err = w.store.home.note(w.ctx, w.table, data)
	}
	if w.triedAt = time.Now(); err == nil {
		w.note, w.noteSize, w.unnoted = note, uint64(len(data)), 0
	}
	return err
}

// renew writes a note if one is due. If it cannot, as on a full disk, the old one serves for a day.
func (w *watcher) renew() {
	const leastBytes, mostBytes, rest = 32 << 20, 96 << 20, 5 * time.Second
	due := w.unnoted > min(max(leastBytes, 32*w.noteSize), mostBytes) || time.Since(time.Unix(w.note.Written, 0)) > noteEvery
	if due && time.Since(w.triedAt) > rest {
		_ = w.writeNote()
	}
}
