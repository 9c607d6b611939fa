package fanout

import (
	"errors"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/latest"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// idShares is the plan.Spread of newest rows that do not fit in memory. They are gathered for
// one share of the ids after another, and each share stands in for a site.
type idShares struct{ c *coordinator }

func (s idShares) each(whole group.Share, use func(*plan.Plan) error) error {
	c := s.c
	if whole.Bits == group.MostShareBits {
		return c.Memory.Exceeded("the newest rows of the ids")
	}
	return whole.EachQuarter(func(ids group.Share) error {
		p, err := c.plan.Another(c.query)
		if err == nil {
			err = c.withNewest(ids, p, use)
		}
		if errors.Is(err, latest.ErrTooLarge) {
			return s.each(ids, use)
		}
		return err
	})
}

func (s idShares) Rows(step plan.Step, sink exec.Sink) error {
	return s.each(group.Share{}, func(p *plan.Plan) (err error) {
		if step.Kind > plan.Matches {
			return p.FeedStep(step, sink)
		}
		exec.Rows(s.c.ctx, p.Parts, &p.Filter, &scan.Projection{Columns: step.Read}, 0, s.c.query.Stats, func(rows *table.Batch, failure error) bool {
			if err = failure; err == nil && rows.Len() > 0 {
				err = sink.Add(rows, rows.Len())
			}
			return err == nil
		})
		return err
	})
}

func (s idShares) CountMatches() (total int64, err error) {
	err = s.each(group.Share{}, func(p *plan.Plan) error {
		n, err := p.CountMatches()
		total += n
		return err
	})
	return total, err
}

func (s idShares) Groups(groups group.Share, open func() func([]byte) error) error {
	return s.each(group.Share{}, func(p *plan.Plan) error { return p.PartialGroups(groups, open()) })
}
