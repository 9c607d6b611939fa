package fanout

import (
	"cmp"
	"math"
	"slices"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// defaultSliceBytes is the most that a coordinator holds back of one site's answer.
const defaultSliceBytes = 4 << 20

// slicer sends the rows that match in slices, each of one span and a range of time. It counts nothing ahead:
// a slice that overflows is given up, and the times of its rows tell where to end the next try.
type slicer struct {
	*holder
	task *task
	out  *replies
	// read is the task's columns, and the time if they lack it.
	read scan.Projection
	// wanted is how many more rows the limit allows.
	wanted int64
	sample []int64
}

func (h *holder) sendSlices(t *task, out *replies) error {
	s := &slicer{holder: h, task: t, out: out, read: scan.Projection{Columns: t.step.Read}, wanted: math.MaxInt64}
	if !slices.Contains(t.step.Read, timeColumn) {
		s.read.Columns = append(slices.Clip(t.step.Read), timeColumn)
	}
	if t.step.Kind == plan.Result {
		s.wanted = cmp.Or(h.query.Limit, s.wanted)
	}
	from := max(h.plan.Filter.From, t.from)
	if len(t.spans) > 1 {
		if fits, err := s.try(h.plan.Parts, from, h.plan.Filter.To); err != nil {
			return err
		} else if fits {
			return out.end(t.spans, afterAll)
		}
	}
	for i := range t.spans {
		if err := s.sendSpan(t.spans[i:i+1], from); err != nil {
			return err
		}
	}
	return nil
}

var timeColumn = scan.KeyColumns()[scan.Time]

func (s *slicer) sendSpan(span []translator.Span, from int64) error {
	parts, end := s.plan.Parts, s.plan.Filter.To
	if len(s.task.spans) > 1 {
		parts = s.pins.within(span[0]).parts()
	}
	for to := end; ; {
		fits, err := s.try(parts, from, to)
		switch {
		case err != nil:
			return err
		case !fits:
			slices.Sort(s.sample)
			to = max(s.sample[len(s.sample)/4], from+1)
			continue
		case to == end || s.wanted == 0:
			return s.out.end(span, afterAll)
		}
		// Aiming at half a slice leaves room for rows that come thicker.
		growth := 16.0
		if s.out.bytes > 0 {
			growth, err = min(4, float64(s.task.sliceBytes)/2/float64(s.out.bytes)), s.out.end(span, to)
		}
		if err != nil {
			return err
		}
		from, to = to, min(end, to+1+int64(float64(to-from)*growth))
	}
}

// try writes the rows of a time range if they fit into a slice. Those of one instant are always written.
func (s *slicer) try(parts []exec.Part, from, to int64) (fits bool, err error) {
	if s.wanted == 0 {
		return true, nil
	}
	var held [][]byte
	out, send, cuttable := s.out, s.out.send, to-from > 1
	if cuttable {
		out.send = func(reply []byte) error {
			held = append(held, reply)
			return nil
		}
	}
	filter, written, times := s.plan.Filter, int64(0), slices.Index(s.read.Columns, timeColumn)
	filter.From, filter.To, s.sample, fits = from, to, s.sample[:0], true
	exec.Rows(s.ctx, parts, &filter, &s.read, s.wanted, &out.stats, func(rows *table.Batch, failure error) bool {
		if err = failure; err != nil || rows.Len() == 0 {
			return false
		}
		for i := 0; i < rows.Len(); i += 1 + rows.Len()/16 {
			s.sample = append(s.sample, rows.Columns[times].Ints[i])
		}
		err = out.rows(&table.Batch{Columns: rows.Columns[:len(s.task.step.Read)]})
		written, fits = written+int64(rows.Len()), !cuttable || out.bytes <= s.task.sliceBytes
		return err == nil && fits
	})
	if out.send = send; !fits {
		out.next, out.bytes = nil, 0
		return false, err
	}
	s.wanted -= written
	for i := 0; i < len(held) && err == nil; i++ {
		err = send(held[i])
	}
	return true, err
}
