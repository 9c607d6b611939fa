package server

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/table"
)

type writeAnswer struct {
	Stored int64 `json:"stored"`
	// LastSeq is set if the writer had got so far already, and the write was skipped.
	LastSeq  uint64        `json:"skipped_as_writer_is_at,omitzero"`
	Rejected int64         `json:"rejected,omitzero"`
	Rejects  []rejectedRow `json:"first_rejects,omitempty"`
	Notes    []string      `json:"notes,omitempty"`
}

type rejectedRow struct {
	Line   int64  `json:"line"`
	Reason string `json:"reason"`
}

func (e *exchange) writeRows() error {
	var reading ask.Reading
	values, err := e.parameters()
	if err != nil {
		return err
	}
	given, err := ask.Bind(ask.WriteParams, values, &reading)
	if err == nil {
		err = reading.Parse(given)
	}
	if err != nil {
		return err
	}
	schema, err := e.schema()
	isNew := errors.Is(err, fault.NotFound)
	if isNew {
		schema = table.Schema{Name: e.table, Zone: reading.Zone}
	} else if err != nil {
		return err
	}
	body, release, err := e.readBody()
	if size := importer.MostMemory(body); err == nil && size > int64(len(body)) {
		release()
		release, err = e.limits.roomForWrite(e.ctx, size)
	}
	defer release()
	if err != nil {
		return err
	}
	rows, report, err := importer.Parse(e.ctx, body, reading.Options, schema)
	if errors.Is(err, formats.ErrEmpty) && len(bytes.TrimSpace(body)) > 0 {
		return e.sendJSON(writeAnswer{})
	} else if err != nil {
		return e.explainBody(err, body)
	}
	answer := answerWrite(report)
	if key := reading.Key(); key.Writer != "" && !isNew {
		if last, err := e.client.store.LastSeq(e.ctx, e.table, key.Writer); err != nil {
			return err
		} else if last >= key.Seq {
			answer = writeAnswer{LastSeq: last} // it is made all the same, since some shards may lack it
		}
	}
	if isNew && schema.Zone != "" {
		if err := e.client.store.CreateTable(e.ctx, schema); err != nil && !errors.Is(err, fault.Exists) {
			return err
		}
	}
	if err := e.storeRows(e.ctx, e.table, rows, reading.Upsert, reading.Key(), len(body)); err != nil {
		return err
	}
	return e.sendJSON(answer)
}

func answerWrite(report *importer.Report) writeAnswer {
	a := writeAnswer{Stored: report.Rows, Rejected: report.Rejected(), Notes: protocol.Map(report.Notes, withoutDashes)}
	a.Rejects = protocol.Map(report.Rejects, func(r importer.Reject) rejectedRow { return rejectedRow{r.Line, r.Reason} })
	if report.ID == "" {
		a.Notes = append(a.Notes, "the rows have no id, and so no tracks or events; the parameter id names its column, which must be in each row")
	} else if !table.SameName(report.ID, table.ID) {
		a.Notes = append(a.Notes, "the id is taken from "+report.ID)
	}
	return a
}

// explainBody is for an error that only the request's contents can have caused. It adds what helps a caller over HTTP.
func (e *exchange) explainBody(err error, body []byte) error {
	advice := ""
	switch mediaType := e.request.Header.Get("Content-Type"); {
	case errors.Is(err, fault.Limit):
		return err
	case strings.HasPrefix(mediaType, "multipart/"), mediaType == "application/x-www-form-urlencoded" && !bytes.ContainsAny(body, "{\n"):
		advice = "; send a file as the whole body, as with curl's option '--data-binary @FILE'"
	case strings.Contains(err.Error(), "no column of times"):
		advice = "; time=now gives the rows the present time"
	}
	return fault.Invalid.Errorf("%s%s", strings.Replace(err.Error(), "the file ", "the body ", 1), advice)
}

func (e *exchange) deleteRows() error {
	q, _, err := e.question(ask.DeleteParams, false, nil, func(q *ask.Question) error {
		if err := cmp.Or(q.ParseSelection(), q.Given.Excludes("tz", "where")); err != nil || !q.LongWayRound {
			return err
		}
		return ask.Usagef("the box spans more than 180°, as if west and east were swapped; to delete there, give each side of 180 apart")
	})
	if err != nil {
		return err
	}
	deleted, err := e.client.store.Delete(e.ctx, e.table, q.Query.Selection, q.DeleteOptions()...)
	if err != nil {
		return err
	}
	return e.sendJSON(map[string]int64{"deleted": deleted})
}
