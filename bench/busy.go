package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/table"
)

const writeRate, writeBatch = 100_000, 1000

// busy takes turns between an idle store and one that is written to, embedded and served.
func busy(ctx context.Context, o *options) (err error) {
	f, err := gather(ctx, o, func(k systems.Kind) bool { return k.System == "pyro" })
	defer func() { err = errors.Join(err, f.close()) }()
	if err != nil {
		return err
	}
	for _, c := range f.contestants {
		r := &report{title: "during writes, " + c.Mode, unit: "median, µs", columns: []string{"Class", "idle", "busy", "Ratio", "99th percentile, idle", "busy"}, charted: 2}
		var written Written
		for _, class := range smallClasses(f.asker.Classes) {
			var answers [2][]Answer
			for turn := range 6 {
				var got Written
				// A turn is long enough to meet a flush.
				shift := Shift{Rush: f.rush(max(o.Time/2, 1500*time.Millisecond), class), After: f.asker.Last, Write: turn%2 == 1}
				if err := c.call(ctx, "AskAmidWrites", shift, &got); err != nil {
					return err
				}
				answers[turn%2], written.Rows, written.Took = append(answers[turn%2], got.Answers...), written.Rows+got.Rows, written.Took+got.Took
			}
			idle, busy := summarize(answers[0]), summarize(answers[1])
			r.rows = append(r.rows, []any{class.Name, idle.Median, busy.Median, busy.Median / idle.Median, idle.P99, busy.P99})
		}
		r.note = fmt.Sprintf("The writer stored %s rows a second, in batches of %d.", figure(float64(written.Rows)/written.Took.Seconds()), writeBatch)
		if err := o.show(r); err != nil {
			return err
		}
	}
	return nil
}

// Shift is the argument of [Worker.AskAmidWrites].
type Shift struct {
	Rush
	// After is the time, in seconds, of the last row that was loaded.
	After int64
	Write bool
}

// Written is its result.
type Written struct {
	Answers []Answer
	Rows    int
	Took    time.Duration
}

// AskAmidWrites puts questions one at a time, while later rows arrive at a steady rate.
func (w *Worker) AskAmidWrites(shift Shift, out *Written) error {
	ctx, start, wrote := context.Background(), time.Now(), make(chan error, 1)
	go func() {
		var err error
		for shift.Write && err == nil && time.Since(start) < shift.Time {
			err = w.system.(*systems.Pyro).Store.Append(ctx, workload.Table, w.nextRows(shift.After))
			out.Rows += writeBatch
			time.Sleep(time.Until(start.Add(time.Duration(out.Rows) * time.Second / writeRate)))
			out.Took = time.Since(start)
		}
		wrote <- err
	}()
	var err error
	for i := 0; err == nil && time.Since(start) < shift.Time; i++ {
		var a Answer
		a, err = answer(ctx, w.session, &shift.Questions[i%len(shift.Questions)], &w.result)
		out.Answers = append(out.Answers, a)
	}
	return errors.Join(err, <-wrote)
}

// nextRows returns the first rows again and again, each time later.
func (w *Worker) nextRows(after int64) *table.Batch {
	const microsApart = 180_000 // as taxi trips are
	if w.template == nil {
		w.template = new(table.Batch)
		for batch := range w.system.(*systems.Pyro).Data.Batches {
			for w.template.Append(batch); w.template.Len() < writeBatch; {
				w.template.Append(batch)
			}
			break
		}
	}
	from := int(w.written % int64(w.template.Len()/writeBatch*writeBatch))
	rows := w.template.Slice(from, from+writeBatch)
	for i := range writeBatch {
		rows.Column(table.Time).Ints[i], w.written = (after+w.written*microsApart/1e6)*1e6, w.written+1
	}
	return rows
}
