package fanout

import (
	"context"
	"errors"

	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/latest"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// Answer does a task that came through Cluster.Ask. It keeps a reply's bytes unchanged once they are sent.
func (e *Engine) Answer(ctx context.Context, q *query.Query, task []byte, send func([]byte) error) (err error) {
	defer recoverInto(&err)
	t, err := decodeTask(task, &e.schemas)
	if err != nil {
		return err
	}
	return e.answer(ctx, q, t, send)
}

// holder is one query on the pinned shards of one server.
type holder struct {
	ctx    context.Context
	memory *budget.Pool
	pins   pins
	query  *query.Query
	plan   *plan.Plan
}

func (e *Engine) answer(ctx context.Context, asked *query.Query, t *task, send func([]byte) error) (err error) {
	out, q := &replies{send: send}, *asked
	q.Stats = &out.stats
	h := holder{ctx: ctx, memory: e.Memory, query: &q}
	if h.plan, err = plan.NewAt(ctx, t.schema.Planned, &q, e.Memory, t.now); err != nil {
		return err
	}
	h.plan.Kept = t.kept
	if h.pins, err = e.pin(ctx, t.schema.ID, t.spans, q.AnyReplica); err != nil {
		return err
	}
	defer h.pins.release()
	switch newer := h.pins.newerThan(t.schema.Revision); {
	case newer && !t.tolerant:
		return out.signal(frameOutdated)
	case newer:
		err = h.pins.checkTypes(h.plan.Needs(false))
	case t.confirms:
		err = out.signal(framePinned)
	}
	if err != nil {
		return err
	}
	if h.plan.Parts = h.pins.parts(); t.kind == stepRows && t.step.Kind <= plan.Matches {
		return h.sendSlices(t, out)
	}
	if err = h.do(t, out); errors.Is(err, group.ErrFull) || errors.Is(err, latest.ErrTooLarge) {
		return out.signal(frameFull)
	} else if err != nil {
		return err
	}
	return out.end(t.spans, afterAll)
}

// do writes an answer that is one slice.
func (h *holder) do(t *task, out *replies) error {
	switch t.kind {
	case wholeRows:
		var failure error
		err := h.runWhole(&result{yield: func(rows *table.Batch) bool {
			failure = out.rows(rows)
			return failure == nil
		}})
		return errors.Join(err, failure)
	case wholeCount:
		var r result
		err := h.runWhole(&r)
		out.count(r.rows)
		return err
	case countMatches:
		n, err := h.plan.CountMatches()
		out.count(n)
		return err
	case partialGroups:
		return h.plan.PartialGroups(t.share, out.states)
	case stepRows:
		return h.plan.FeedStep(t.step, out)
	}
	return h.sendLatest(t, out)
}

// runWhole runs a query that needs no other shards.
func (h *holder) runWhole(r *result) error {
	if h.query.Latest {
		return h.runWholeLatest(r)
	}
	if h.plan.Parts == nil {
		h.plan.Parts = h.pins.parts()
	}
	if h.query.Visits != nil {
		h.plan.Ask = h.ask
	}
	return r.take(h.plan)
}

// ask runs another query on the same shards.
func (h *holder) ask(q *query.Query, yield func(*table.Batch) bool) (err error) {
	other := holder{ctx: h.ctx, memory: h.memory, pins: h.pins, query: q}
	if other.plan, err = h.plan.Another(q); err != nil {
		return err
	}
	return other.runWhole(&result{yield: yield})
}
