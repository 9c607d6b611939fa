package server

import (
	"cmp"
	"errors"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/importer"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/table"
)

type writeAnswer struct {
	Stored   int64         `json:"stored"`
	Rejected int64         `json:"rejected,omitzero"`
	Rejects  []rejectedRow `json:"first_rejects,omitempty"`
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
	rows, tally, err := importer.Parse(e.ctx, body, reading.Options, schema)
	if err != nil {
		return asInvalid(err)
	}
	if isNew && schema.Zone != "" {
		if err := e.client.store.CreateTable(e.ctx, schema); err != nil && !errors.Is(err, fault.Exists) {
			return err
		}
	}
	if err := e.storeRows(e.ctx, e.table, rows, reading.Upsert, reading.Key(), len(body)); err != nil {
		return err
	}
	return e.sendJSON(writeAnswer{tally.Rows, tally.Rejected(), protocol.Map(tally.Rejects, func(r importer.Reject) rejectedRow { return rejectedRow{r.Line, r.Reason} })})
}

// asInvalid is for an error that only the request's contents can have caused.
func asInvalid(err error) error {
	if errors.Is(err, fault.Limit) {
		return err
	}
	return fault.Invalid.Errorf("%s", err.Error())
}

func (e *exchange) deleteRows() error {
	q, _, err := e.question(ask.SelectionParams, false, nil, func(q *ask.Question) error {
		if err := cmp.Or(q.ParseSelection(), q.Given.Excludes("tz", "where")); err != nil || !q.LongWayRound {
			return err
		}
		return ask.Usagef("the box spans more than 180°, as if west and east were swapped; to delete there, give each side of 180 apart")
	})
	if err != nil {
		return err
	}
	deleted, err := e.client.store.Delete(e.ctx, e.table, q.Query.Selection)
	if err != nil {
		return err
	}
	return e.sendJSON(map[string]int64{"deleted": deleted})
}
