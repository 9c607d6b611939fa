package server

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"encoding/json/v2"
	"errors"
	"io"
	"maps"
	"math/rand/v2"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pyro/pyro/api"
	"github.com/pyro/pyro/internal/ask"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

// send takes a method and a path, and names and values of headers in turn.
func send(t *testing.T, s *Server, call, body string, headers ...string) *http.Response {
	t.Helper()
	method, path, _ := strings.Cut(call, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, "http://"+s.HTTPAddr()+path, strings.NewReader(body))
	Must(t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	Must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func answers(t *testing.T, response *http.Response, status int, words ...string) string {
	t.Helper()
	body, err := io.ReadAll(response.Body)
	if Must(t, err); response.StatusCode != status || slices.ContainsFunc(words, func(word string) bool { return !bytes.Contains(body, []byte(word)) }) {
		t.Errorf("%s %s gives %d and %.300s; want %d and %q", response.Request.Method, response.Request.URL, response.StatusCode, body, status, words)
	}
	return string(body)
}

const onePoint = `{"id":"a","time":"2025-01-01T00:00:00Z","lon":1,"lat":2,"n":3}`

func TestEveryKindOfBodyGivesTheSameRows(t *testing.T) {
	s := start(t, Config{})
	const csv = "id,time,lon,lat,n\na,2025-01-01T00:00:00Z,1,2,3\n"
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, csv)
	Must(t, errors.Join(err, packer.Close()))
	for name, body := range map[string]string{
		"object": onePoint, "array": "[" + onePoint + "]", "lines": "\n" + onePoint + "\n", "csv": csv, "gzip": packed.String(),
		"european": "\ufeffID;Time;Lon;Lat;n\r\na;2025-01-01 00:00;1,0;2,0;3\r\n",
		"feature":  `{"type":"Feature","geometry":{"type":"Point","coordinates":[1,2]},"properties":{"id":"a","time":"2025-01-01T00:00:00Z","n":3}}`,
	} {
		answers(t, send(t, s, "POST /v1/tables/"+name+"/rows", body), 200, `{"stored":1}`)
		answers(t, send(t, s, "GET /v1/tables/"+name+"/rows?format=csv", ""), 200, "time,lon,lat,id,n\n2025-01-01T00:00:00Z,1,2,a,3\n")
	}
	const rows = "POST /v1/tables/csv/rows"
	answers(t, send(t, s, rows, answers(t, send(t, s, "GET /v1/tables/csv/rows?format=parquet", ""), 200)), 200)
	answers(t, send(t, s, rows, csv+"b,2025-01-01T00:00:00Z,1,200,3\n"), 400, "line 3", "none was")
	answers(t, send(t, s, rows+"?max-rejects=1&upsert", csv+"b,,1,2,3\n"), 200, `"stored":1,"rejected":1`)
	answers(t, send(t, s, rows, `{"id":"a","lon":1,"lat":2}`), 400, "the body has no", "time=now")
	answers(t, send(t, s, rows, onePoint[:30]), 400)
	answers(t, send(t, s, rows, ""), 400)
	answers(t, send(t, s, rows, "[]"), 200, `"stored":0`)
	answers(t, send(t, s, rows+"?writer=w&seq=5", onePoint), 200, `"stored":1`)
	answers(t, send(t, s, rows+"?writer=w&seq=4", onePoint), 200, `"stored":0,"skipped_as_writer_is_at":5`)
	answers(t, send(t, s, "GET /v1/tables/csv/rows?count&from=2025-01-01T01:00:00+01:00", ""), 200, "2\n")
	for parameters, why := range map[string]string{"box=1": "unknown parameter", "id=": "empty", "limit=1&limit=2": "several", "within=/etc/hostname": "within", "where=a;b": "percent"} {
		answers(t, send(t, s, "GET /v1/tables/csv/rows?"+parameters, ""), 400, why)
	}
	answers(t, send(t, s, "DELETE /v1/tables/csv/rows", ""), 400, "empty")
	answers(t, send(t, s, "DELETE /v1/tables/csv/rows?id=a", `{"to":"2000-01-01"}`), 400, "no body")
	answers(t, send(t, s, "DELETE /v1/tables/object/rows?id=a&purge", ""), 200, `"deleted":1`)
}

func TestZonesAroundPoints(t *testing.T) {
	s := start(t, Config{})
	const port = `{"type":"Feature","id":"port","geometry":{"type":"Point","coordinates":[1.001,2]}}`
	answers(t, send(t, s, "POST /v1/tables/t/rows", onePoint), 200)
	answers(t, send(t, s, "POST /v1/tables/t/visits?buffer=1km", port), 200, `"zone":"port"`)
	answers(t, send(t, s, "POST /v1/tables/t/visits", port), 400, "buffer")
}

func TestAFailureMidwayBreaksTheBody(t *testing.T) {
	s, c := withTrips(t, Config{})
	if whole := answers(t, send(t, s, "GET /v1/tables/trips/rows?format=csv", ""), 200); strings.Count(whole, "\n") != tripRows+1 {
		t.Errorf("the result has %d lines", strings.Count(whole, "\n"))
	}
	response := send(t, s, "GET /v1/tables/trips/rows", "")
	Must(t, c.KillQuery(t.Context(), s.running.list()[len(s.running.list())-1].id))
	if _, err := io.ReadAll(response.Body); !errors.Is(err, io.ErrUnexpectedEOF) && !errors.Is(err, syscall.ECONNRESET) {
		t.Errorf("the body of a killed query ends with %v", err)
	}
}

func TestOnlyOwnAndAllowedPagesAndNamesGetIn(t *testing.T) {
	s := start(t, Config{AllowOrigins: []string{"https://friend.example"}, AllowHosts: []string{"maps.example"}})
	for _, c := range []struct {
		status  int
		headers []string
	}{
		{200, nil}, {200, []string{"Origin", "http://" + s.HTTPAddr()}}, {200, []string{"Host", "LOCALHOST:1"}}, {200, []string{"Host", "maps.example"}},
		{200, []string{"Origin", "https://friend.example", "Sec-Fetch-Site", "cross-site"}},
		{403, []string{"Origin", "https://friend.example.org"}}, {403, []string{"Origin", "null"}}, {403, []string{"Sec-Fetch-Site", "same-site"}},
		{403, []string{"Host", "rebound.example", "Sec-Fetch-Site", "same-origin"}},
	} {
		answers(t, send(t, s, "POST /v1/tables/t/rows", onePoint, c.headers...), c.status)
		answers(t, send(t, s, "GET /v1/tables/t/rows", "", c.headers...), c.status)
	}
	answers(t, send(t, s, "GET /v1/tables/t/rows?count", ""), 200, "5\n")
	if got := send(t, s, "OPTIONS /v1/tables", "", "Origin", "https://friend.example").Header.Get("Access-Control-Allow-Origin"); got != "https://friend.example" {
		t.Errorf("a preflight allows %q", got)
	}
}

func TestANameStaysTextInHeaders(t *testing.T) {
	s, path := start(t, Config{}), " /v1/tables/"+url.PathEscape(`<img onerror="x">/../é;a.exe`)+"/rows"
	answers(t, send(t, s, "POST"+path, onePoint), 200)
	_, fields, err := mime.ParseMediaType(send(t, s, "GET"+path+"?format=csv", "").Header.Get("Content-Disposition"))
	if Must(t, err); fields["filename"] != "_img_onerror__x______é_a_exe.csv" {
		t.Errorf("the download is %q", fields)
	}
}

func TestServerSentEventsAgreeWithVisits(t *testing.T) {
	s, fleet := start(t, Config{}), &Fleet{Random: rand.New(rand.NewPCG(1, 2))}
	Must(t, s.store.Append(t.Context(), "t", fleet.Last(t).Slice(0, 0)))
	const call = "GET /v1/tables/t/watch?bbox=-180,-60,20,60"
	lines := bufio.NewScanner(send(t, s, call, "").Body)
	lines.Scan()
	for range 30 {
		Must(t, s.store.Append(t.Context(), "t", fleet.Next(t)))
	}
	Must(t, s.store.Append(t.Context(), "t", fleet.Last(t)))
	var got []string
	for cursor := ""; lines.Scan() && !strings.Contains(lines.Text(), "the last"); {
		var e map[string]any
		if data, ok := strings.CutPrefix(lines.Text(), "data: "); ok {
			Must(t, json.Unmarshal([]byte(data), &e))
			at, err := time.Parse(time.RFC3339, e["time"].(string))
			Must(t, err)
			if got = append(got, DescribeEvent(e["event"].(string), e["id"].(string), "area", at)); len(got)%7 == 0 {
				lines = bufio.NewScanner(send(t, s, call, "", "Last-Event-ID", cursor).Body)
			}
		}
		cursor = strings.TrimPrefix(lines.Text(), "id: ")
	}
	SameEvents(t, got, VisitEvents(t, s.store, query.Watch{Table: "t", Shape: fleet.Zones(t).Shape(1)}))
	Must(t, s.Shutdown(t.Context()))
}

// schema is as much of JSON Schema as the OpenAPI file uses.
type schema struct {
	Ref        string             `json:"$ref"`
	Type       any                `json:"type"`
	Required   []string           `json:"required"`
	Properties map[string]*schema `json:"properties"`
	Items      *schema            `json:"items"`
}

type described struct {
	Ref     string `json:"$ref"`
	Name    string `json:"name"`
	In      string `json:"in"`
	Content map[string]struct {
		Schema *schema `json:"schema"`
	} `json:"content"`
}

type specification struct {
	Paths map[string]map[string]struct {
		Parameters []described          `json:"parameters"`
		Responses  map[string]described `json:"responses"`
	} `json:"paths"`
	Components struct {
		Parameters map[string]described `json:"parameters"`
		Responses  map[string]described `json:"responses"`
		Schemas    map[string]*schema   `json:"schemas"`
	} `json:"components"`
}

func lastPart(ref string) string { return ref[strings.LastIndex(ref, "/")+1:] }

func (spec *specification) fits(s *schema, value any) bool {
	if s == nil {
		return true
	} else if s.Ref != "" {
		s = spec.Components.Schemas[lastPart(s.Ref)]
	}
	is := func(name string) bool {
		list, _ := s.Type.([]any)
		return slices.Contains(list, any(name)) || list == nil && s.Type == name
	}
	switch v := value.(type) {
	case []any:
		return is("array") && !slices.ContainsFunc(v, func(item any) bool { return !spec.fits(s.Items, item) })
	case map[string]any:
		for name, member := range v {
			if s.Properties != nil && (s.Properties[name] == nil || !spec.fits(s.Properties[name], member)) {
				return false
			}
		}
		return is("object") && !slices.ContainsFunc(s.Required, func(name string) bool { return v[name] == nil })
	case float64:
		return is("number") || is("integer") && v == float64(int64(v))
	case bool:
		return is("boolean")
	}
	return is("string")
}

// Each route is called without a right and with one, and its parameters and answers are held against the file.
func TestEveryRouteIsGuardedAndAsTheOpenAPIFileSays(t *testing.T) {
	s := start(t, Config{})
	var spec specification
	Must(t, json.Unmarshal([]byte(answers(t, send(t, s, "GET /v1/openapi.json", ""), 200)), &spec))
	answers(t, send(t, s, "POST /v1/tables/t/rows", onePoint), 200)
	var tokens []string
	for i, token := range []*api.Token{{Read: []string{"other"}}, {Read: []string{"t"}}, {Write: []string{"t"}}} {
		token.Name = string(rune('a' + i))
		secret, err := s.tokens.Create(t.Context(), token)
		Must(t, err)
		tokens = append(tokens, "Bearer "+secret)
	}
	takes := map[string][]string{
		"GET rows": ask.Names(ask.QueryParams), "query": ask.Names(ask.QueryParams), "POST rows": ask.Names(ask.WriteParams), "DELETE rows": ask.Names(ask.DeleteParams),
		"visits": ask.Names(ask.VisitsParams), "watch": ask.Names(ask.WatchParams), "tiles.json": ask.Names(ask.TileParams), "{y}": ask.Names(ask.TileParams), "cover": ask.Names(ask.SelectionParams),
	}
	for _, r := range routes {
		method, path, _ := strings.Cut(strings.Replace(r.pattern, "{y}", "{y}.mvt", 1), " ")
		operation, known := spec.Paths[path][strings.ToLower(method)]
		if delete(spec.Paths[path], strings.ToLower(method)); !known {
			t.Fatalf("the file lacks %s", r.pattern)
		}
		var names []string
		for _, p := range operation.Parameters {
			if p = spec.Components.Parameters[lastPart(p.Ref)]; p.In == "query" {
				names = append(names, p.Name)
			}
		}
		want := slices.Concat(takes[lastPart(r.pattern)], takes[method+" "+lastPart(path)])
		if !slices.Equal(slices.Sorted(slices.Values(names)), slices.Sorted(slices.Values(want))) {
			t.Errorf("the file gives %s the parameters %v, and it takes %v", r.pattern, names, want)
		}
		call, body := method+" "+strings.NewReplacer("{table}", "t", "{z}", "0", "{x}", "0", "{y}", "0").Replace(path), ""
		if slices.Contains(names, "bbox") {
			call += "?bbox=0,0,5,5"
		} else if method == http.MethodPost {
			body = onePoint
		}
		answers(t, send(t, s, call, body), 401)
		for strength, token := range tokens {
			response, wanted, answer := send(t, s, call, body, "Authorization", token), 200, operation.Responses["200"]
			if strength <= int(r.right) && strings.Contains(path, "{table}") {
				wanted, answer = 403, operation.Responses["default"]
			}
			if answer.Ref != "" {
				answer = spec.Components.Responses[lastPart(answer.Ref)]
			}
			content, known := answer.Content[response.Header.Get("Content-Type")]
			var value any
			if !known || response.StatusCode != wanted || content.Schema != nil && (json.UnmarshalRead(response.Body, &value) != nil || !spec.fits(content.Schema, value)) {
				t.Errorf("%s with a token of strength %d gives %s, %v, %v", call, strength, response.Status, response.Header, value)
			}
		}
	}
	for path, methods := range spec.Paths {
		if len(methods) > 0 {
			t.Errorf("the server lacks %v of %s", slices.Collect(maps.Keys(methods)), path)
		}
	}
}
