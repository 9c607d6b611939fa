package server

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/ask"
	"github.com/pyro/pyro/internal/protocol"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

const (
	mostBodyBytes = 256 << 20
	warningHeader = "Pyro-Warning"
)

// readBody makes room for a large body before it reads it. Call release once it has been used.
func (e *exchange) readBody() (body []byte, release func(), err error) {
	size, release := e.request.ContentLength, func() {}
	if size > mostBodyBytes {
		return nil, release, errLargeBody
	}
	var buffer bytes.Buffer
	control, from := http.NewResponseController(e.w), http.MaxBytesReader(e.w, e.request.Body, mostBodyBytes)
	read := func(most int64) {
		patience := min(e.config.Stall, 10*time.Second+time.Duration(most/slowestSender)*time.Second)
		_ = control.SetReadDeadline(time.Now().Add(patience)) // the server's own writers can
		switch _, err = buffer.ReadFrom(io.LimitReader(from, most)); {
		case errors.Is(err, os.ErrDeadlineExceeded):
			err = fault.Aborted.Errorf("the body did not arrive within %v", patience)
		case errors.As(err, new(*http.MaxBytesError)):
			err = errLargeBody
		case err != nil:
			err = fault.Invalid.Errorf("the body is cut short: %w", err)
		default:
			_ = control.SetReadDeadline(time.Time{})
		}
	}
	if read(protocol.SmallWriteBytes); err == nil && buffer.Len() == protocol.SmallWriteBytes {
		if size < 0 {
			size = mostBodyBytes
		}
		if release, err = e.limits.roomForWrite(e.ctx, size); err == nil {
			buffer.Grow(int(max(e.request.ContentLength, 0)))
			read(size)
		}
	}
	return buffer.Bytes(), release, err
}

var errLargeBody = fault.Limit.Errorf("the body has more than 256 MiB, which is the limit; send it in parts")

func (e *exchange) parameters() (url.Values, error) {
	values, err := url.ParseQuery(e.request.URL.RawQuery)
	if err != nil {
		return nil, fault.Invalid.Errorf("the URL's parameters must be percent-encoded: %w", err)
	}
	for _, times := range [][]string{values["from"], values["to"]} {
		for i, text := range times {
			if strings.Contains(text, " ") {
				times[i] = lostPlus.ReplaceAllString(text, "$1+$2")
			}
		}
	}
	return values, nil
}

// lostPlus matches a time whose offset was put into a URL as it is printed.
var lostPlus = regexp.MustCompile(`(T[\d:.]+) (\d\d:?\d\d)$`)

// addMembers adds the members of a JSON object as parameters. GeoJSON stands for the zones, where the call has use for them, or else for the shape.
func addMembers(values url.Values, body []byte, wantsZones bool) error {
	var members map[string]jsontext.Value
	if err := json.Unmarshal(body, &members); err != nil {
		return fault.Invalid.Errorf("the body must be a JSON object of parameters, or GeoJSON: %w", err)
	}
	if members["type"] != nil {
		if wantsZones || ask.HasZoneKey(values["by"]) {
			values.Add("zones", string(body))
		} else {
			values.Add("within", string(body))
		}
		return nil
	}
	for name, value := range members {
		items := []jsontext.Value{value}
		if value.Kind() == jsontext.KindBeginArray {
			_ = json.Unmarshal(value, &items) // it has been read as one
		}
		var texts []string
		for _, item := range items {
			text := string(item)
			if item.Kind() == jsontext.KindString {
				_ = json.Unmarshal(item, &text)
			} else if item.Kind() == jsontext.KindNull {
				return fault.Invalid.Errorf("the member %.80q is null; leave it out, or give a value", name)
			}
			texts = append(texts, text)
		}
		values.Add(name, strings.Join(texts, ","))
	}
	return nil
}

// question reads the parameters of the URL and of a POST's body, and parses them for the table.
func (e *exchange) question(params []ask.Param[ask.Question], wantsZones bool, format *ask.Format, parse func(*ask.Question) error) (*ask.Question, table.Schema, error) {
	var schema table.Schema
	values, err := e.parameters()
	if err == nil && e.request.Method == http.MethodPost {
		body, release, failure := e.readBody()
		defer release()
		if err = failure; err == nil && len(body) > 0 {
			err = addMembers(values, body, wantsZones && !values.Has("rows"))
		}
	} else if err == nil && e.request.ContentLength != 0 {
		err = fault.Invalid.Errorf("a %s takes no body; give its parameters in the URL", e.request.Method)
	}
	q := &ask.Question{Output: ask.Output{Default: format}, Warn: e.warn}
	if err == nil {
		q.Given, err = ask.Bind(params, values, q)
	}
	if err == nil {
		err = parse(q)
	}
	if err == nil {
		schema, err = e.schema()
	}
	if err == nil {
		err = q.For(schema)
	}
	return q, schema, err
}

func (e *exchange) warn(format string, args ...any) {
	text := withoutDashes(strings.TrimPrefix(fmt.Sprintf(format, args...), "Warning: "))
	e.w.Header().Add(warningHeader, strconv.QuoteToASCII(strings.ReplaceAll(text, "°", " degrees")))
}

// schema leaves the error for an unknown table to the caller's own store, which hides the tables that they may not read.
func (e *exchange) schema() (table.Schema, error) {
	return e.schemaFor(e.ctx, e.client, e.table)
}

// schemaFor leaves it to the client's own store to say that there is no such table, so that no other is named.
func (s *Server) schemaFor(ctx context.Context, c *client, name string) (table.Schema, error) {
	schema, err := s.store.Schema(ctx, name)
	if errors.As(err, new(*query.UnknownTableError)) {
		info, err := c.store.Table(ctx, name)
		return info.Schema, err
	}
	return schema, err
}
