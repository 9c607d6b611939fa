package fanout

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/group"
	"github.com/pyro/pyro/internal/plan"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/internal/wire"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

// formatVersion begins every task and reply.
const formatVersion = 1

var errMalformed = errors.New("another server's message about a query is malformed, or of another version of Pyro")

// The open ends of a slice's time range.
const beforeAll, afterAll = math.MinInt64, math.MaxInt64

type taskKind uint8

const (
	wholeRows taskKind = iota
	wholeCount
	countMatches
	partialGroups
	stepRows
	// latestCandidates and latestRivals have only the step's columns, and the second its IDs too.
	latestCandidates
	latestRivals
)

// task is what a site is to do for a query.
type task struct {
	kind   taskKind
	schema *schema
	now    int64
	// kept travels only with visits that a site works out alone.
	kept  query.TimeRange
	spans []translator.Span
	// from is where a step that is cut into slices goes on.
	from       int64
	sliceBytes int
	// tolerant accepts rows of a newer schema, and confirms asks for a reply as soon as the shards are pinned.
	tolerant, confirms bool

	step  plan.Step
	share group.Share
}

func (t *task) isWhole() bool { return t.kind == wholeRows || t.kind == wholeCount }

// mayRepeat reports whether rows that come twice do no harm.
func (t *task) mayRepeat() bool { return t.kind >= latestCandidates }

// streams reports whether the rows go straight to the caller.
func (t *task) streams() bool { return t.kind == stepRows && t.step.Kind == plan.Result }

// frame returns the kind that the answer is made of.
func (t *task) frame() int {
	switch t.kind {
	case wholeCount, countMatches:
		return frameCount
	case partialGroups:
		return frameStates
	}
	return frameRows
}

// idColumns returns the columns of the step's IDs, or nil if it has none.
func (t *task) idColumns() []scan.Column {
	if t.kind == latestRivals {
		return scan.KeyColumns()
	} else if t.kind == stepRows && t.step.Kind == plan.Tracks {
		return plan.TrackColumns
	}
	return nil
}

func (t *task) encode() []byte {
	dst := make([]byte, 0, len(t.schema.encoded)+128)
	dst = wire.AppendUints(dst, formatVersion, int(t.kind), int(t.step.Kind), bit(t.tolerant), bit(t.confirms), t.sliceBytes, int(t.share.Bits), int(t.share.Prefix))
	dst = binary.AppendVarint(binary.AppendVarint(dst, t.now), t.from)
	dst = appendSpans(wire.AppendBytes(dst, t.schema.encoded), t.spans)
	dst = appendColumns(appendColumns(dst, t.step.Read), t.step.Ties)
	if t.step.IDs != nil {
		dst = appendBatch(dst, t.step.IDs)
	}
	if hasStart, _ := t.kept.Ends(); hasStart {
		start, _ := t.kept.Micros()
		dst = binary.AppendVarint(dst, start)
	}
	return dst
}

func decodeTask(data []byte, schemas *schemaCache) (*task, error) {
	r, t := wire.NewReader(data), &task{}
	r.Require(r.Uvarint() == formatVersion)
	t.kind, t.step.Kind = taskKind(r.Int(int(latestRivals))), plan.StepKind(r.Int(int(plan.Tracks)))
	t.tolerant, t.confirms, t.sliceBytes = r.Int(1) == 1, r.Int(1) == 1, r.Int(table.MaxBatchBytes)
	t.share.Bits, t.share.Prefix = uint(r.Int(group.MostShareBits)), r.Uvarint()
	t.now, t.from = r.Varint(), r.Varint()
	if t.schema = schemas.decode(r.Bytes()); t.schema == nil {
		return nil, errMalformed
	}
	t.spans = readSpans(r)
	t.step.Read, t.step.Ties = t.schema.readColumns(r), t.schema.readColumns(r)
	if columns := t.idColumns(); columns != nil {
		t.step.IDs = readBatch(r)
		r.Require(t.step.IDs.Len() > 0 && hasTypes(t.step.IDs, columns))
	}
	if t.isWhole() && r.Len() > 0 {
		t.kept = query.Since(time.UnixMicro(r.Varint()))
	}
	r.Require(len(t.spans) > 0 && (t.kind < stepRows || len(t.step.Read) > 0) && (t.kind < latestCandidates || hasKeys(t.step.Read)))
	if r.End() != nil {
		return nil, errMalformed
	}
	return t, nil
}

func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

func hasKeys(columns []scan.Column) bool {
	return len(columns) >= int(scan.FirstAttr) && slices.Equal(columns[:scan.FirstAttr], scan.KeyColumns())
}

func hasTypes(rows *table.Batch, columns []scan.Column) bool {
	return slices.EqualFunc(rows.Columns, columns, func(have table.Column, want scan.Column) bool { return have.Type == want.Type })
}

func appendColumns(dst []byte, columns []scan.Column) []byte {
	dst = wire.AppendUints(dst, len(columns))
	for _, c := range columns {
		dst = wire.AppendUints(dst, uint32(c.ID))
	}
	return dst
}

func (s *schema) readColumns(r *wire.Reader) []scan.Column {
	columns := make([]scan.Column, r.Count())
	for i := range columns {
		id := scan.ColumnID(r.Int(math.MaxUint32))
		t, known := s.types[id]
		if columns[i] = (scan.Column{ID: id, Type: t}); !known {
			columns[i] = exec.Distance
			r.Require(id == exec.Distance.ID)
		}
	}
	return columns
}

func appendSpans(dst []byte, spans []translator.Span) []byte {
	dst = wire.AppendUints(dst, len(spans))
	for _, s := range spans {
		dst = wire.AppendUints(dst, s.From, s.To)
	}
	return dst
}

func readSpans(r *wire.Reader) []translator.Span {
	spans := make([]translator.Span, r.Count())
	for i := range spans {
		spans[i] = translator.Span{From: r.Uvarint(), To: r.Uvarint()}
		r.Require(spans[i].From < spans[i].To && (i == 0 || spans[i-1].To <= spans[i].From))
	}
	return spans
}
