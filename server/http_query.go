package server

import (
	"encoding/json/v2"
	"io"
	"mime"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/query"
)

const statsHeader = "Pyro-Stats"

type statsAnswer struct {
	Segments     int64 `json:"segments"`
	KeyRanges    int64 `json:"key_ranges"`
	Tiles        int64 `json:"tiles"`
	Blocks       int64 `json:"blocks"`
	Pages        int64 `json:"pages"`
	Reads        int64 `json:"reads"`
	Bytes        int64 `json:"bytes"`
	RowsTested   int64 `json:"rows_tested"`
	RowsReturned int64 `json:"rows_returned"`
}

func (e *exchange) queryRows() error {
	q, _, err := e.question(ask.QueryParams, false, ask.JSON, (*ask.Question).Parse)
	if err != nil {
		return err
	}
	return e.answer(q)
}

func (e *exchange) queryVisits() error {
	q, _, err := e.question(ask.VisitsParams, true, ask.JSON, func(q *ask.Question) error {
		if err := q.AsVisits(); err != nil {
			return err
		}
		return q.Parse()
	})
	if err != nil {
		return err
	}
	return e.answer(q)
}

func (e *exchange) answer(q *ask.Question) error {
	asked, mediaType := "rows", q.Format.MediaType
	if q.Count {
		asked, mediaType = "count", ask.JSON.MediaType
	} else if q.Format != ask.JSON && q.Format != ask.Table {
		e.w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName(q.Query.Table) + q.Format.Extensions[0]}))
	}
	return e.respond(asked, q.Query, mediaType, func(r *running, w io.Writer) error {
		q.Query.Stats = r.query.Stats
		rows, err := q.Answer(r.ctx, r.client.store, w)
		r.rows.Store(rows)
		return err
	})
}

// fileName keeps of a table's name what is safe in any folder.
func fileName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, name)
}

// body is a query's answer on its way to the client. Like a [result], it is held back until it ends or has a place in a lane.
type body struct {
	*running
	exchange *exchange
	held     []byte
	// outgrown says that the query must start again, once it has a place.
	outgrown bool
}

func (b *body) Write(data []byte) (int, error) {
	if !b.exchange.begun && len(b.held)+len(data) <= messageBytes {
		b.held = append(b.held, data...)
		return len(data), nil
	} else if b.outgrown = b.outgrown || !b.tryLane(&b.server.limits.large); b.outgrown {
		return 0, errNoPlace
	}
	const workPerByte = 5 * time.Nanosecond
	if err := b.Pace(time.Duration(len(data)) * workPerByte); err != nil {
		return 0, err
	}
	return len(data), b.send(data)
}

func (b *body) send(data []byte) error {
	b.exchange.begun = true
	return b.whileSending(func() (err error) {
		if _, err = b.exchange.w.Write(b.held); err == nil && len(data) > 0 {
			_, err = b.exchange.w.Write(data)
		}
		b.held = nil
		return err
	})
}

// respond runs write as a query that is listed, paced and can be killed.
func (e *exchange) respond(asked string, q query.Query, mediaType string, write func(*running, io.Writer) error) (err error) {
	b, header := &body{running: e.begin(e.ctx, asked, q, e.end), exchange: e}, e.w.Header()
	defer b.finish(&err)
	header.Set("Content-Type", mediaType)
	if err = write(b.running, b); b.outgrown {
		if b.held, b.outgrown, err = nil, false, b.waitFor(&e.limits.large); err == nil {
			err = write(b.running, b)
		}
	}
	if err != nil {
		return err
	}
	if name := statsHeader; q.Stats != nil {
		if e.begun {
			name = http.TrailerPrefix + name
		}
		stats, _ := json.Marshal(statsAnswer(b.stats)) // numbers cannot fail
		header.Set(name, string(stats))
	}
	if e.begun {
		return nil
	}
	header.Set("Content-Length", strconv.Itoa(len(b.held)))
	return b.send(nil)
}
