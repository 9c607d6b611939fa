package fanout

import (
	"encoding/binary"
	"sync"

	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// A reply is the format's version and some frames, each of which begins with its kind.
const (
	framePinned = iota
	frameOutdated
	frameFull
	frameRows
	frameStates
	frameCount
	// frameEnd ends a slice. It has the spans, the time before which they are now answered, and the work done.
	frameEnd
)

const (
	// frameBytes bounds a frame of several rows.
	frameBytes = 768 << 10
	// replyBytes is the size from which a reply is sent. Adding to it would mean copying it.
	replyBytes = 32 << 10
)

func figuresOf(s *query.Stats) [8]*int64 {
	return [...]*int64{&s.Segments, &s.KeyRanges, &s.Tiles, &s.Blocks, &s.Pages, &s.Reads, &s.Bytes, &s.RowsTested}
}

// replies writes a site's answer.
type replies struct {
	send  func([]byte) error
	stats query.Stats
	next  []byte
	// bytes counts the frames of rows since the last slice.
	bytes int

	mu sync.Mutex
	// few collects rows that came in small batches.
	few      table.Batch
	fewBytes int
}

func (w *replies) begin(frame byte) []byte {
	if w.next == nil {
		w.next = append(make([]byte, 0, 256), formatVersion)
	}
	return append(w.next, frame)
}

func (w *replies) flush() error {
	reply := w.next
	w.next = nil
	return w.send(reply)
}

func (w *replies) flushIfFull() error {
	if len(w.next) < replyBytes {
		return nil
	}
	return w.flush()
}

// signal sends a frame that has only a kind.
func (w *replies) signal(frame byte) error {
	w.next = w.begin(frame)
	return w.flush()
}

func (w *replies) count(n int64) { w.next = wire.AppendUints(w.begin(frameCount), uint64(n)) }

func (w *replies) states(piece []byte) error {
	w.next = wire.AppendBytes(w.begin(frameStates), piece)
	return w.flushIfFull()
}

func (w *replies) rows(batch *table.Batch) error {
	return inParts(batch, frameBytes, func(part *table.Batch) error {
		before := max(len(w.next), 1)
		w.next = appendBatch(w.begin(frameRows), part)
		w.bytes += len(w.next) - before
		return w.flushIfFull()
	})
}

// inParts halves a batch until each part has at most so many bytes, or one row.
func inParts(batch *table.Batch, most int, use func(*table.Batch) error) error {
	n := batch.Len()
	if n <= 1 || batch.Size() <= most {
		return use(batch)
	}
	if err := inParts(batch.Slice(0, n/2), most, use); err != nil {
		return err
	}
	return inParts(batch.Slice(n/2, n), most, use)
}

// Add implements exec.Sink, for any number of goroutines.
func (w *replies) Add(rows *table.Batch, n int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	size := rows.Size()
	if n == 0 {
		return nil
	} else if size >= replyBytes {
		return w.rows(rows)
	}
	if w.few.Append(rows); w.fewBytes+size >= replyBytes {
		return w.writeFew()
	}
	w.fewBytes += size
	return nil
}

func (w *replies) writeFew() error {
	if w.few.Len() == 0 {
		return nil
	}
	defer w.few.Reset()
	w.fewBytes = 0
	return w.rows(&w.few)
}

// end completes a slice, after which some spans are answered for the times before one.
func (w *replies) end(spans []translator.Span, until int64) error {
	if err := w.writeFew(); err != nil {
		return err
	}
	w.next = binary.AppendVarint(appendSpans(w.begin(frameEnd), spans), until)
	for _, figure := range figuresOf(&w.stats) {
		w.next = binary.AppendVarint(w.next, *figure)
	}
	w.stats, w.bytes = query.Stats{}, 0
	return w.flush()
}
