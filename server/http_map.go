package server

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/internal/tiles"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
	"github.com/pyro/pyro/translator"
)

type tableAnswer struct {
	Name    string         `json:"name"`
	Zone    string         `json:"zone"`
	Strict  bool           `json:"strict"`
	Columns []columnAnswer `json:"columns"`
	Rows    int64          `json:"rows"`
	Bytes   int64          `json:"bytes"`
	Bounds  []float64      `json:"bounds,omitempty"`
	First   string         `json:"first,omitempty"`
	Last    string         `json:"last,omitempty"`
}

type columnAnswer struct {
	Name string     `json:"name"`
	Type table.Type `json:"type"`
}

func answerTable(info query.TableInfo) tableAnswer {
	zone, _ := info.Location() // it was checked when it was stored
	zone = cmp.Or(zone, time.UTC)
	t := tableAnswer{
		Name: info.Name, Zone: zone.String(), Strict: info.Strict, Rows: info.Rows, Bytes: info.Bytes,
		Columns: protocol.Map(info.Fields(), func(f table.Field) columnAnswer { return columnAnswer(f) }),
	}
	if b := info.Bounds; info.Rows > 0 {
		t.Bounds, t.First, t.Last = []float64{b.West, b.South, b.East, b.North}, formats.FormatTime(info.First, zone), formats.FormatTime(info.Last, zone)
	}
	return t
}

func (e *exchange) listTables() error {
	tables, err := e.client.store.Tables(e.ctx)
	if err != nil {
		return err
	}
	return e.sendJSON(protocol.Map(tables, answerTable))
}

func (e *exchange) describeTable() error {
	info, err := e.client.store.Table(e.ctx, e.table)
	if err != nil {
		return err
	}
	return e.sendJSON(answerTable(info))
}

func (e *exchange) tileQuestion() (*ask.Question, error) {
	q, _, err := e.question(ask.TileParams, false, ask.JSON, (*ask.Question).Parse)
	if q.Query.OrderBy = nil; err == nil && !q.Given.Any("max-points") {
		q.MaxPoints = tiles.DefaultPoints
	}
	return q, err
}

func (e *exchange) describeTiles() error {
	if _, err := e.tileQuestion(); err != nil {
		return err
	}
	info, err := e.client.store.Table(e.ctx, e.table)
	if err != nil {
		return err
	}
	address := e.scheme()
	if e.request.Header.Get("X-Forwarded-Proto") == "https" {
		address = "https://"
	}
	address += e.request.Host + "/v1/tables/" + url.PathEscape(e.table) + "/tiles/{z}/{x}/{y}.mvt"
	if parameters := e.request.URL.Query(); len(parameters) > 0 {
		address += "?" + parameters.Encode()
	}
	return e.sendJSON(tiles.Describe(info, address))
}

func (e *exchange) drawTile() error {
	part := e.request.PathValue
	tile, err := tiles.Parse(part("z") + "/" + part("x") + "/" + strings.TrimSuffix(part("y"), ".mvt"))
	if err != nil {
		return err
	}
	q, err := e.tileQuestion()
	if err != nil {
		return err
	}
	return e.respond("a tile", q.Query, "application/vnd.mapbox-vector-tile", func(r *running, w io.Writer) error {
		data, err := tile.Draw(r.ctx, r.client.store, r.query, q.Zone, q.MaxPoints)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	})
}

func (e *exchange) sendOutlines(asked string, list func() (*table.Batch, error)) error {
	return e.respond(asked, query.Query{Table: e.table}, ask.GeoJSON.MediaType, func(_ *running, w io.Writer) error {
		_, err := ask.GeoJSON.Outlines(w, time.UTC, ask.Single(list()))
		return err
	})
}

// listRegions gives a single server's table as one region, without a leader.
func (e *exchange) listRegions() error {
	info, err := e.client.store.Table(e.ctx, e.table)
	if err != nil {
		return err
	}
	shards := []*api.ShardStatus{{Table: info.Name, Name: info.Name + "@0", To: translator.Everywhere.To, Rows: info.Rows, Bytes: info.Bytes}}
	if e.member != nil {
		shards = slices.DeleteFunc(e.member.Status(e.ctx).Shards, func(s *api.ShardStatus) bool { return s.Table != info.Name })
	}
	return e.sendOutlines("regions", func() (*table.Batch, error) { return ask.ListRegions(&api.ClusterStatusResponse{Shards: shards}, true) })
}

func (e *exchange) drawCover() error {
	q, _, err := e.question(ask.SelectionParams, false, nil, (*ask.Question).ParseSelection)
	if err != nil {
		return err
	}
	return e.sendOutlines("a cover", func() (*table.Batch, error) { return ask.ListCover(q.Query.Shape) })
}
