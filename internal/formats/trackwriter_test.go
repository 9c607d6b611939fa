package formats

import (
	"encoding/json/jsontext"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/table"
)

// fix is a minute, a longitude and a latitude.
type fix [3]float64

func trackOf(id string, fixes ...fix) *table.Batch {
	c := []table.Column{{Type: table.Text}, {Type: table.Timestamp}, {Type: table.Float}, {Type: table.Float}}
	for _, f := range fixes {
		c[0].Texts, c[0].Nulls, c[1].Ints = append(c[0].Texts, id), append(c[0].Nulls, id == ""), append(c[1].Ints, int64(f[0]*60e6))
		c[2].Floats, c[3].Floats = append(c[2].Floats, f[1]), append(c[3].Floats, f[2])
	}
	return &table.Batch{Columns: c}
}

func inTurn(batches ...*table.Batch) iter.Seq2[*table.Batch, error] {
	return func(yield func(*table.Batch, error) bool) {
		for _, batch := range batches {
			if !yield(batch, nil) {
				return
			}
		}
	}
}

func tracks(t *testing.T, gap time.Duration, batches ...*table.Batch) string {
	var out strings.Builder
	if _, err := WriteTracks(&out, time.UTC, gap, inTurn(batches...)); err != nil || !jsontext.Value(out.String()).IsValid() {
		t.Fatalf("%v: %.500s", err, &out)
	}
	return out.String()
}

func TestTracksAreCutAtGapsAndAt180(t *testing.T) {
	for want, fixes := range map[string][]fix{
		`"Point","coordinates":[1,2]`:                                        {{0, 1, 2}, {1, 1, 2}},
		`"MultiPoint","coordinates":[[1,2],[3,4]]`:                           {{0, 1, 2}, {6, 3, 4}},
		`"LineString","coordinates":[[1,2],[3,4]]`:                           {{0, 1, 2}, {5, 3, 4}, {6, 3, 4}},
		`"LineString","coordinates":[[-90,0],[90,0]]`:                        {{0, -90, 0}, {1, 90, 0}},
		`"MultiLineString","coordinates":[[[0,0],[1,1]],[[2,2],[3,3]]]`:      {{0, 0, 0}, {1, 1, 1}, {7, 2, 2}, {8, 3, 3}},
		`"coordinates":[[[179,0],[180,1]],[[-180,1],[-177,4]]]`:              {{0, 179, 0}, {1, -177, 4}},
		`"coordinates":[[[-177,4],[-180,1]],[[180,1],[179,0]]]`:              {{0, -177, 4}, {1, 179, 0}},
		`"LineString","coordinates":[[179,0],[180,1],[180,2],[179,3]]`:       {{0, 179, 0}, {1, -180, 1}, {2, 180, 2}, {3, 179, 3}},
		`"LineString","coordinates":[[-180,0],[-179,1]]`:                     {{0, 180, 0}, {1, -179, 1}},
		`"MultiPoint","coordinates":[[179,0],[-179,0]]`:                      {{0, 179, 0}, {9, -179, 0}},
		`"coordinates":[[[1,1],[2,2]]]},{"type":"Point","coordinates":[0,0]`: {{0, 0, 0}, {7, 1, 1}, {8, 2, 2}},
	} {
		if got := tracks(t, 5*time.Minute, trackOf("v", fixes...)); !strings.Contains(got, want+"}") {
			t.Errorf("%v gives %s, want %s", fixes, got, want)
		}
	}
}

func TestATrackIsOneFeatureAcrossBatches(t *testing.T) {
	got := tracks(t, 0, trackOf(`a"`, fix{0, 1, 1}), trackOf(`a"`), trackOf(`a"`, fix{90, 2, 2}), trackOf("", fix{1, 3, 3}))
	const want = `{"type":"FeatureCollection","features":[
{"type":"Feature","geometry":{"type":"LineString","coordinates":[[1,1],[2,2]]},"properties":{"id":"a\"","start":"1970-01-01T00:00:00Z","end":"1970-01-01T01:30:00Z","rows":2}},
{"type":"Feature","geometry":{"type":"Point","coordinates":[3,3]},"properties":{"id":null,"start":"1970-01-01T00:01:00Z","end":"1970-01-01T00:01:00Z","rows":1}}
]}
`
	if got != want {
		t.Errorf("got %s", got)
	}
	if got := tracks(t, 0, trackOf("a")); strings.Contains(got, "geometry") {
		t.Errorf("no rows give %s", got)
	}
}

func TestALongTrackStreams(t *testing.T) {
	fixes := make([]fix, heldTrackBytes/20)
	for i := range fixes {
		fixes[i] = fix{float64(i), float64(i%7+1) / 9, 1.0 / 3}
	}
	long, lateAndAlone := trackOf("a", fixes...), trackOf("a", fix{1e6, 5, 5})
	for want, got := range map[string]string{
		`,[5,5]]]},"properties"`:                   tracks(t, 0, long, lateAndAlone, trackOf("b", fix{})),
		`]]]},{"type":"Point","coordinates":[5,5]`: tracks(t, time.Hour, long, lateAndAlone),
		`]]]}]},"properties"`:                      tracks(t, time.Hour, long),
	} {
		if !strings.Contains(got, want) || strings.Count(got, "0.3333333333333333]") != len(fixes) {
			t.Errorf("want %s in a track that ends in %s", want, got[len(got)-400:])
		}
	}
}

func TestOutlinesAreTheLastColumn(t *testing.T) {
	var out strings.Builder
	_, err := WriteOutlines(&out, time.UTC, inTurn(&table.Batch{Columns: []table.Column{
		{Name: "lon", Type: table.Float, Floats: []float64{1, 2}},
		{Name: "geometry", Type: table.JSON, Texts: []string{`{"type": "Polygon"}`, ""}, Nulls: []bool{false, true}},
	}}))
	const want = `"geometry":{"type":"Polygon"},"properties":{"lon":1}},` + "\n" + `{"type":"Feature","geometry":null,"properties":{"lon":2}}`
	if err != nil || !strings.Contains(out.String(), want) {
		t.Errorf("got %s (%v)", &out, err)
	}
}
