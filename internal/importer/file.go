package importer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

const (
	// maxWorkers bounds the memory. Reading is serial, and could not feed more.
	maxWorkers = 32
	// maxSurveys is one to find the decimal mark and time format, two for what only
	// the values so gained show, and one that finds nothing new.
	maxSurveys = 4
)

// file is an input that has been surveyed: a regular file in whole, a stream by its first chunk.
type file struct {
	*source
	options  Options
	progress func(stage Stage, done, total int64)
	setAside func([]Reject) error

	reader formats.Reader
	hash   *xxhash.Digest // of the text that reader has taken
	head   *converter     // holds the first chunk
	plan   *plan

	content  uint64 // the hash of the whole text
	evidence evidence
	sample   sample
	surveyed Tally
	loaded   Tally
	drained  bool // a stream has been read to its end
	onlyHead bool // a message has no other chunk, and so needs no other pass
}

func surveyFile(ctx context.Context, source *source, options Options, schema table.Schema, progress func(Stage, int64, int64)) (*file, error) {
	f := &file{source: source, options: options, progress: progress, hash: xxhash.New()}
	return f, f.survey(ctx, schema)
}

func (f *file) isStream() bool { return f.stream != nil }

func (f *file) rewind(ctx context.Context) (err error) {
	f.hash.Reset()
	f.reader, err = f.newReader(ctx, f.options, f.hash)
	return err
}

func (f *file) sum() (uint64, error) {
	err := f.finishHash(f.hash)
	return f.hash.Sum64(), err
}

// readChunk fills records on this goroutine, and reports whether there was a chunk.
func (f *file) readChunk(records *formats.Records) (bool, error) {
	if err := f.reader.Next(records); errors.Is(err, io.EOF) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	return true, f.reader.Split(records)
}

func (f *file) survey(ctx context.Context, schema table.Schema) error {
	if err := f.rewind(ctx); err != nil {
		return err
	}
	err := f.makePlan(schema)
	if err != nil {
		return err
	}

	// The head goes first, as it nearly always shows the notation that the whole file has.
	err = f.settle(func() error {
		f.head.survey()
		return f.addSurvey(f.head)
	})
	if err == nil && f.isMessage {
		var more bool
		more, err = f.readChunk(&formats.Records{})
		f.onlyHead = !more
	}
	if err == nil && !f.isStream() && !f.onlyHead {
		err = f.settle(func() error { return f.eachChunk(ctx, Surveying, (*converter).survey, f.addSurvey) })
	}
	if err == nil && !f.isStream() {
		f.content, err = f.sum()
	}
	if err != nil {
		return err
	}
	f.plan.widen(&f.evidence)
	return errors.Join(f.plan.checkTimes(&f.evidence, &f.surveyed, f.options), f.plan.checkStrict(schema))
}

// makePlan goes by the first chunk. Where records name their own columns, the keys may show only in a later one.
func (f *file) makePlan(schema table.Schema) (err error) {
	const mostChunks = 256
	var first view
	for chunks := 0; chunks < mostChunks; {
		more, readErr := f.readChunk(&first.records)
		if readErr != nil || !more && err != nil {
			return cmp.Or(readErr, err)
		} else if more && len(first.records.Rows)+len(first.records.Malformed) == 0 {
			continue
		}
		first.reset()
		h := newHead(&first, f.reader.Describe(), f.partition)
		if len(first.records.Rows) == 0 && h.Columns == nil {
			if err = fmt.Errorf("%w: it has no records", formats.ErrEmpty); more {
				bad := first.records.Malformed[0]
				err = fault.Invalid.Errorf("%s %d: %w", counts(h.Description), bad.Line, bad.Reason)
			}
		} else if f.plan, err = newPlan(h, f.options, schema); err == nil {
			f.head = newConverter(f.plan)
			f.head.view = first
			return nil
		}
		if chunks++; h.Columns != nil || f.isStream() || !more {
			break
		}
	}
	return err
}

// settle repeats a pass until the notation that it assumed is the one that it found.
func (f *file) settle(pass func() error) error {
	for attempt := 1; ; attempt++ {
		f.evidence, f.sample, f.surveyed = evidence{columns: make([]columnEvidence, len(f.plan.columns))}, sample{}, Tally{}
		if err := pass(); err != nil {
			return err
		}
		found := f.evidence.notation(f.options)
		if found == f.plan.notation || attempt == maxSurveys {
			return nil
		}
		f.plan.notation = found
	}
}

func (f *file) addSurvey(c *converter) error {
	if err := f.extendPlan(c); err != nil {
		return err
	}
	f.evidence.add(&c.evidence)
	f.sample.add(c)
	f.surveyed.add(&c.tally)
	return nil
}

// extendPlan takes in the columns that a chunk brings, and surveys it again if it had an older plan.
func (f *file) extendPlan(c *converter) error {
	plan, err := f.plan.extended(&c.records)
	if err == nil && plan != c.plan {
		f.plan, c.plan = plan, plan
		c.survey()
	}
	return err
}

// eachChunk reads a regular file from its start. It calls work on every core,
// and then inOrder for one chunk at a time.
func (f *file) eachChunk(ctx context.Context, stage Stage, work func(*converter), inOrder func(*converter) error) error {
	if err := f.rewind(ctx); err != nil {
		return err
	}
	// The workers form a ring, round which go two tokens: the turn to read and the turn to deliver.
	workers := min(runtime.GOMAXPROCS(0)+1, maxWorkers)
	reading, delivering := newRing(workers), newRing(workers)
	group, ctx := errgroup.WithContext(ctx)
	plan := f.plan
	for i := range workers {
		c := newConverter(plan)
		group.Go(func() error {
			for {
				if err := reading.await(ctx, i); err != nil {
					return err
				}
				err := f.reader.Next(&c.records)
				position := f.position()
				if errors.Is(err, io.EOF) {
					reading.pass(i)
					return nil
				} else if err == nil {
					reading.pass(i)
					if err = f.reader.Split(&c.records); err == nil {
						work(c)
					}
				}
				// An error waits its turn too, so that the one reported is the file's first.
				if err := delivering.await(ctx, i); err != nil {
					return err
				}
				if err == nil {
					err = inOrder(c)
				}
				if err != nil {
					return err
				}
				f.tell(stage, position)
				delivering.pass(i)
			}
		})
	}
	return group.Wait()
}

func (f *file) tell(stage Stage, position int64) {
	if f.progress != nil {
		f.progress(stage, position, f.size)
	}
}

type ring []chan struct{}

func newRing(size int) ring {
	r := make(ring, size)
	for i := range r {
		r[i] = make(chan struct{}, 1)
	}
	r[0] <- struct{}{}
	return r
}

func (r ring) pass(from int) { r[(from+1)%len(r)] <- struct{}{} }

func (r ring) await(ctx context.Context, i int) error {
	select {
	case <-r[i]:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// convert makes the second pass, and hands on each chunk's rows in order.
func (f *file) convert(ctx context.Context, deliver func(*converter) error) error {
	f.loaded = Tally{}
	account := func(c *converter) error {
		if f.loaded.add(&c.tally); f.setAside != nil && len(c.rejects) > 0 {
			if err := f.setAside(c.rejects); err != nil {
				return err
			}
		}
		return deliver(c)
	}
	if f.isStream() {
		return f.convertStream(ctx, account)
	} else if f.onlyHead {
		f.head.convert()
		return account(f.head)
	}
	if err := f.eachChunk(ctx, Loading, (*converter).convert, account); err != nil {
		return err
	}
	if sum, err := f.sum(); err != nil {
		return err
	} else if sum != f.content {
		return fault.Invalid.Errorf("the file changed while it was being imported")
	}
	if f.loaded.Bad > f.surveyed.Bad {
		return f.checkRejects(&f.loaded)
	}
	return nil
}

// convertStream takes one chunk at a time, since each may widen the types for the next.
func (f *file) convertStream(ctx context.Context, deliver func(*converter) error) error {
	c := f.head
	for more, done := true, int64(0); more; {
		f.plan.fixTypes()
		c.survey()
		if err := f.extendPlan(c); err != nil {
			return err
		}
		f.evidence.add(&c.evidence)
		f.plan.widen(&f.evidence)
		c.convert()
		err := deliver(c)
		if err == nil {
			err = context.Cause(ctx)
		}
		if err != nil {
			return err
		}
		done += int64(len(c.records.Data))
		f.tell(Loading, done)
		if more, err = f.readChunk(&c.records); err != nil {
			return err
		}
	}
	f.drained = true
	return f.checkRejects(&f.loaded)
}

// listRejects hands on the rejects of a file that is not going to be stored.
func (f *file) listRejects(ctx context.Context) error {
	if f.surveyed.Rejected() == 0 {
		return nil
	}
	if f.isStream() {
		return f.setAside(f.head.rejects)
	}
	if err := f.convert(ctx, func(*converter) error { return nil }); err != nil {
		return fmt.Errorf("listing the bad rows: %w", err)
	}
	return nil
}
