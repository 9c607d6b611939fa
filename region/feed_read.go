package region

import (
	"bytes"
	"context"
	"errors"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/wire"
)

// FeedRequest asks for the entries of a feed from a place on.
type FeedRequest struct {
	From uint64
	// Notes come empty unless they begin with Note, which must then be set.
	Note []byte
	// Wait asks to wait a moment for a first entry.
	Wait bool
}

// ReadFeed returns about a mebibyte of entries, for [DecodeArrivals].
func (s *Shard) ReadFeed(ctx context.Context, request FeedRequest) ([]byte, error) {
	var state feed
	var grown chan struct{}
	err := s.whileOpen(func() error {
		if state = s.feed; s.feedGrown == nil {
			s.feedGrown = make(chan struct{})
		}
		grown = s.feedGrown
		return nil
	})
	if request.From == FeedEnd {
		request.From = state.Next
	}
	switch {
	case err != nil:
		return nil, err
	case request.From < state.First || request.From > state.Next:
		return nil, ErrExpired
	case request.From == state.Next && request.Wait:
		select {
		case <-grown:
		case <-time.After(feedWait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		request.Wait = false
		return s.ReadFeed(ctx, request)
	}
	out := wire.AppendUints(nil, request.From)
	_, err = s.eachArrival(request.From, state.Next, func(entry []byte) {
		out = wire.AppendUints(out, len(entry))
		if head, r, err := decodeHead(entry); err == nil && head.op == opNote && r.Len() > len(PurgeNote) && (len(request.Note) == 0 || !bytes.HasPrefix(r.Rest(), request.Note)) {
			entry = nil
		}
		out = wire.AppendBytes(out, entry)
	})
	return out, err
}

// eachArrival visits about a mebibyte of the entries between two places, and returns the place of the next.
func (s *Shard) eachArrival(from, to uint64, visit func(entry []byte)) (next uint64, err error) {
	s.node.reading.RLock()
	defer s.node.reading.RUnlock()
	if s.node.closed.Load() {
		return 0, ErrClosed
	}
	next = from
	err = s.node.log.each(logKey(keyArrival, s.id, from), logKey(keyArrival, s.id, to), func(place uint64, entry []byte) error {
		if place != next || next-from > 1<<20 {
			return errEnough
		}
		visit(entry)
		next += uint64(len(entry))
		return nil
	})
	if err != nil && !errors.Is(err, errEnough) {
		return 0, err
	} else if next == from && from < to {
		if reason := s.gone.Load(); reason != nil {
			return 0, *reason
		}
		return 0, ErrExpired
	}
	return next, nil
}

// Arrival is an entry of a feed: rows, a note, or neither.
type Arrival struct {
	Place, Next uint64
	// Time is when it was written, in seconds since 1970.
	Time int64
	Rows *scan.Batch
	Note []byte
}

// DecodeArrivals returns the entries that ReadFeed gave, and the place after them.
func DecodeArrivals(data []byte) (arrivals []Arrival, next uint64, err error) {
	r := wire.NewReader(data)
	for next = r.Uvarint(); r.Len() > 0; {
		a := Arrival{Place: next, Next: next + r.Uvarint()}
		if entry := r.Bytes(); len(entry) > 0 {
			c, err := decodeCommand(entry)
			if err != nil {
				return nil, 0, fault.Corrupt.Errorf("an entry of the table's feed: %w", err)
			}
			a.Time, a.Rows, a.Note = c.stamp, c.rows, c.note
		}
		arrivals, next = append(arrivals, a), a.Next
	}
	return arrivals, next, r.End()
}
