package formats

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"io"
	"math"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/pyro/pyro/table"
)

// readObjects returns a file's records as a decoder would give them, without nulls.
func readObjects(text io.Reader) (objects []map[string]any, malformed int, err error) {
	reader, err := NewReader(text, Options{IsHeader: func([]string) bool { return false }, XML: func(io.Reader) (Reader, error) { return nil, io.EOF }})
	for records := new(Records); err == nil; {
		if err = reader.Next(records); errors.Is(err, io.EOF) {
			return objects, malformed, nil
		} else if err != nil {
			break
		}
		if err = reader.Split(records); err != nil {
			break
		}
		malformed += len(records.Malformed)
		for row := range records.Rows {
			object := map[string]any{}
			for i := range records.Columns {
				var value any
				if cell, quoting := records.Columns[i].Cell(row); quoting == String {
					value = string(cell)
				} else {
					_ = json.Unmarshal(cell, &value)
				}
				if value != nil {
					object[records.Columns[i].Name] = value
				}
			}
			objects = append(objects, object)
		}
	}
	return nil, 0, err
}

func FuzzJSONReader(f *testing.F) {
	for _, seed := range []string{
		`{"a":1,"b":"x\"\\\u00e9","c":{"d":[1,{"e":"]}"}]},"f":null,"":true}`, "{ \"a\"\n:\t-1.5E3 }", `{"a":[{"b":1}],"c":2}`,
		`{"type":"Feature","geometry":{"type":"Point"},"properties":{"a":1}}`, `[{"a":1},`, `{"features":[]}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		_, _, _ = readObjects(strings.NewReader(text)) // anything may fail, but nothing panics
		var want map[string]any
		if json.Unmarshal([]byte(text), &want) != nil || len(want) == 0 || table.CheckJSON(text) != nil || isFeature([]byte(strings.TrimSpace(text))) {
			return
		}
		for name, value := range want {
			if value == nil {
				delete(want, name)
			}
		}
		compact := string(must(jsontext.AppendFormat(nil, text)))
		for _, file := range []string{"[" + text + "," + text + "]", text + text, compact + "\n" + compact, `{"rows":[` + text + "," + text + "]}"} {
			got, malformed, err := readObjects(iotest.OneByteReader(strings.NewReader(file)))
			if err != nil || malformed > 0 || !reflect.DeepEqual(got, []map[string]any{want, want}) {
				t.Fatalf("%s gives %v, %d malformed, %v", file, got, malformed, err)
			}
		}
	})
}

func TestJSONAcrossChunks(t *testing.T) {
	const rows = 3000
	var want []map[string]any
	for i := range rows {
		want = append(want, map[string]any{"n": float64(i), "text": strings.Repeat(`]}\"`, i%97), "list": []any{map[string]any{"a": "{"}}})
	}
	file := string(must(json.Marshal(map[string]any{"rows": want}, jsontext.WithIndent(" "))))
	if got, malformed, err := readObjects(strings.NewReader(file)); err != nil || malformed > 0 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %d rows, %d malformed, %v", len(got), malformed, err)
	}
}

func FuzzParsePoint(f *testing.F) {
	for _, seed := range []string{
		"POINT ZM (1 2 3 4)", "SRID=4326;point(1 2)", "POINT EMPTY", `{"type":"Point","coordinates":[1,2]}`,
		"0101000020E6100000000000000000F83F0000000000000040", "\x00\x00\x00\x03\xe9" + strings.Repeat("\x40", 24),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, cell []byte) {
		p, err := ParsePoint(cell, Binary)
		if err != nil || math.IsNaN(p[0]) || math.IsNaN(p[1]) {
			return
		}
		wkt := append(AppendFloat(append(AppendFloat([]byte("POINT("), p[0]), ' '), p[1]), ')')
		if again, err := ParsePoint(wkt, Bare); err != nil || again[0] != p[0] || again[1] != p[1] {
			t.Errorf("%q is %v, but %s is %v, %v", cell, p, wkt, again, err)
		}
	})
}
