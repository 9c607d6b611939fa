package fanout

import (
	"bytes"
	"math"
	"slices"

	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/latest"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// piece is some rows, some states of groups, or a count.
type piece struct {
	rows   *table.Batch
	states []byte
	count  int64
}

// slice is pieces that are used all together or not at all.
type slice struct {
	pieces []piece
	stats  query.Stats
	take   func(piece) error
}

// attempt is a task at one site, as the coordinator sees it.
type attempt struct {
	site Site
	task task
	take func(piece) error
	// failures is those of the attempts before, since the last slice.
	failures []Failure
	// confirm, if set, is called at the first reply.
	confirm func() error

	// left is the spans that are unfinished. The first has been answered for the times before reached.
	left    []translator.Span
	reached int64
	held    []piece
	bytes   int
	// torn says that a slice was too large to hold, and that only some of it has been handed on.
	torn bool
	// err is the site's, and refusal is the coordinator's own.
	err, refusal error
}

// receive reads a reply, and hands on the slices that it completes.
func (a *attempt) receive(reply []byte, hand func(slice) error) (err error) {
	r := wire.NewReader(reply)
	r.Require(r.Uvarint() == formatVersion)
	for r.Len() > 0 && err == nil {
		err = a.readFrame(r, hand)
	}
	if err == nil && r.End() != nil {
		return errMalformed
	}
	return err
}

func (a *attempt) readFrame(r *wire.Reader, hand func(slice) error) (err error) {
	before, kind := r.Len(), r.Int(frameEnd)
	switch {
	case kind == frameOutdated:
		return ErrOutdated
	case len(a.left) == 0:
		return errCoverage
	case a.confirm != nil:
		if err, a.confirm = a.confirm(), nil; err != nil {
			return err
		}
	}
	var p piece
	switch kind {
	case framePinned:
		return nil
	case frameFull:
		if a.task.kind == partialGroups {
			return group.ErrFull
		}
		return latest.ErrTooLarge
	case frameEnd:
		return a.endSlice(r, hand)
	case frameRows:
		p.rows = readBatch(r)
		r.Require(a.task.kind == wholeRows || p.rows.Len() > 0)
	case frameStates:
		p.states = bytes.Clone(r.Bytes())
	case frameCount:
		p.count = int64(r.Int(math.MaxInt))
	}
	if !r.Require(kind == a.task.frame()) {
		return errMalformed
	}
	if a.held, a.bytes = append(a.held, p), a.bytes+before-r.Len(); a.bytes > a.task.sliceBytes {
		a.torn = true
		return hand(a.release())
	}
	return nil
}

func (a *attempt) release() slice {
	s := slice{pieces: a.held, take: a.take}
	a.held, a.bytes = nil, 0
	return s
}

func (a *attempt) endSlice(r *wire.Reader, hand func(slice) error) error {
	s := a.release()
	spans, until := readSpans(r), r.Varint()
	for _, figure := range figuresOf(&s.stats) {
		*figure = r.Varint()
	}
	switch n := len(spans); {
	case !r.Require(n > 0):
		return errMalformed
	case n > len(a.left) || !slices.Equal(spans, a.left[:n]) || until <= a.reached || until < afterAll && n > 1:
		return errCoverage
	case until == afterAll:
		a.left, a.reached = a.left[n:], a.task.from
	default:
		a.reached = until
	}
	a.torn, a.failures = false, nil
	return hand(s)
}
