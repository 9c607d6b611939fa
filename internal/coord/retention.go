package coord

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// cutoff returns the time before which the table has no rows, and whether there is one.
func (d *definition) cutoff() (int64, bool) {
	if d.Floor == nil && d.Retain == 0 {
		return table.MinTime, false
	}
	cutoff := d.cutoffAt(time.Now().UnixMicro())
	return cutoff, cutoff > table.MinTime
}

func (d *definition) cutoffAt(now int64) int64 {
	cutoff := table.MinTime
	if d.Floor != nil {
		cutoff = *d.Floor
	}
	if d.Retain > 0 {
		cutoff = max(cutoff, now-d.Retain)
	}
	return cutoff
}

// kept returns the period in which the table can have rows.
func (d *definition) kept() (period query.TimeRange) {
	if cutoff, set := d.cutoff(); set {
		period = query.Since(time.UnixMicro(cutoff))
	}
	return period
}

// setRetention lets no row come back that a shorter one has hidden.
func (d *definition) setRetention(retain time.Duration) error {
	if retain < 0 || retain > 0 && retain < time.Second {
		return fault.Invalid.Errorf("a retention of %v is too short; give a second or more, or 0 to keep rows for ever", retain)
	}
	if cutoff, set := d.cutoff(); set {
		d.Floor = &cutoff
	}
	d.Retain = retain.Microseconds()
	return nil
}

// hideExpired narrows a time range, and leaves a wrong one wrong.
func (d *definition) hideExpired(during *query.TimeRange) {
	cutoff, set := d.cutoff()
	if from, to := during.Micros(); set && from < cutoff && from <= to {
		_, hasEnd := during.Ends()
		if *during = query.Since(time.UnixMicro(min(cutoff, to))); hasEnd {
			*during = during.Before(time.UnixMicro(to))
		}
	}
}

func (d *definition) refuseExpired(rows *scan.Batch) error {
	if cutoff, set := d.cutoff(); set && rows.Len() > 0 {
		if row := slices.IndexFunc(rows.Times(), func(at int64) bool { return at < cutoff }); row >= 0 {
			return table.RowError(row, table.Time, fault.Invalid.Errorf("table %q keeps no rows from before %s", d.Name, time.UnixMicro(cutoff).UTC().Format(time.RFC3339)))
		}
	}
	return nil
}

// Expire deletes the rows that retention hides, from time to time, until the context ends. In a cluster, mine says whether that is this server's job.
func (s *Store) Expire(ctx context.Context, logger *slog.Logger, mine func() bool) {
	type sweep struct {
		at         time.Time
		definition *definition
	}
	last, before := map[*entry]sweep{}, time.Now()
	steadySince := before
	for ticker := time.Tick(time.Second); ; {
		select {
		case <-ticker:
		case <-ctx.Done():
			return
		}
		next, now := map[*entry]sweep{}, time.Now()
		if leap := now.Round(0).Sub(before.Round(0)) - now.Sub(before); leap > time.Minute {
			steadySince = now
		}
		before = now
		for _, t := range s.sorted() {
			d := t.definition.Load()
			if _, set := d.cutoff(); !set || !mine() {
				continue
			}
			// Rows stay on the disk for at most a hundredth longer.
			pause := min(time.Duration(d.Retain)*time.Microsecond/100, time.Hour)
			if next[t] = last[t]; next[t].definition == d && now.Sub(next[t].at) < pause {
				continue
			}
			next[t] = sweep{now, d}
			if err := s.expire(ctx, t, now.Sub(steadySince) >= pause); err != nil && ctx.Err() == nil {
				logger.Warn("old rows are hidden, but could not be deleted yet", "table", d.Name, "error", err)
			}
		}
		last = next
	}
}

// expire deletes in steps, so that no write waits long. The floor is then no longer needed.
// A clock that has just started or leapt may be wrong, so unless it is trusted, the newest row must bear it out.
func (s *Store) expire(ctx context.Context, t *entry, trustClock bool) error {
	d := t.definition.Load()
	cutoff, set := d.cutoff()
	if !set {
		return nil
	}
	if !trustClock {
		info, err := s.info(ctx, t)
		if err != nil || info.Rows == 0 {
			return err
		}
		cutoff = min(cutoff, d.cutoffAt(info.Last))
	}
	if err := s.expireRange(ctx, t, table.MinTime, cutoff); err != nil || d.Floor == nil {
		return err
	}
	return s.change(ctx, func() (*edit, error) {
		if s.lookUp(d.Name) != t || t.definition.Load() != d {
			return nil, nil
		}
		next := d.clone()
		next.Floor = nil
		next.index()
		return &edit{table: t, definition: next}, nil
	})
}

func (s *Store) expireRange(ctx context.Context, t *entry, from, to int64) error {
	const mostRows = 200_000
	old := query.Query{Table: t.definition.Load().Name, During: query.Between(time.UnixMicro(from), time.UnixMicro(to))}
	rows, err := s.home.count(ctx, t, &old)
	switch middle := from + (to-from)/2; {
	case err == nil && rows == 0:
		return nil
	case err == nil && rows > mostRows && middle > from:
		if err := s.expireRange(ctx, t, from, middle); err != nil {
			return err
		}
		return s.expireRange(ctx, t, middle, to)
	}
	// A file that is too damaged to count can still go as a whole.
	return s.writing(ctx, func() error {
		_, err := s.delete(ctx, t, old.Selection, query.RetryKey{})
		return err
	})
}
