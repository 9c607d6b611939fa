package table

import (
	"encoding/json/jsontext"
	"errors"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/pyro/pyro/fault"
)

func TestGoValuesKeepTheirType(t *testing.T) {
	type level uint8
	at := time.Date(2025, 1, 2, 3, 4, 5, 6789, time.FixedZone("", 3600))
	batch, err := NewBatch(Row{}, Row{Time: at, Lon: 1, Lat: 2, ID: "a", Attrs: map[string]any{
		"level": level(3), "pointer": new(2.5), "none": (*int)(nil), "flag": true, "at": at, "list": []int{1, 2}, "text": "",
	}})
	if err != nil {
		t.Fatal(err)
	}
	stored := at.Truncate(time.Microsecond).UTC()
	want := Row{Time: stored, Lon: 1, Lat: 2, ID: "a", Attrs: map[string]any{
		"level": int64(3), "pointer": 2.5, "flag": true, "at": stored, "list": jsontext.Value("[1,2]"), "text": "",
	}}
	if got := (Record{batch, 1}).Row(); !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if level, ok := (Record{batch, 1}).Get[float64]("LEVEL"); !ok || level != 3 {
		t.Errorf("an int reads as the float %v, %v", level, ok)
	}
	_, wrongType := Record{batch, 1}.Get[string]("level")
	if _, null := (Record{batch, 0}).Get[int64]("level"); null || wrongType {
		t.Error("a null or a wrong type reads as a value")
	}
}

func TestValuesThatDoNotMixAreRefused(t *testing.T) {
	for _, pair := range [][2]any{{1, "x"}, {int64(1<<53 + 1), 0.5}, {0.5, int64(math.MaxInt64)}, {1, uint64(math.MaxUint64)}, {nil, func() {}}} {
		_, err := NewBatch(Row{Attrs: map[string]any{"v": pair[0]}}, Row{Attrs: map[string]any{"V": pair[1]}})
		if !errors.Is(err, fault.Invalid) || !strings.Contains(err.Error(), `row 1, column "V"`) {
			t.Errorf("%v gave %v", pair, err)
		}
	}
}

func TestNormalizeLeavesItsInputAlone(t *testing.T) {
	in := &Batch{Columns: []Column{
		{Name: "v", Type: Float, Floats: []float64{math.NaN(), 7, 8}, Nulls: []bool{false, true, false}},
		{Name: "LAT", Type: Int, Ints: []int64{1, 2, 3}},
		{Name: "Lon", Type: Float, Floats: []float64{4, 5, 6}, Nulls: make([]bool, 3)},
		{Name: "time", Type: Timestamp, Ints: make([]int64, 3)},
	}}
	got, err := in.Normalize()
	want := &Batch{Columns: []Column{
		{Name: Time, Type: Timestamp, Ints: make([]int64, 3)},
		{Name: Lon, Type: Float, Floats: []float64{4, 5, 6}},
		{Name: Lat, Type: Float, Floats: []float64{1, 2, 3}},
		{Name: ID, Type: Text, Texts: make([]string, 3), Nulls: []bool{true, true, true}},
		{Name: "v", Type: Float, Floats: []float64{0, 0, 8}, Nulls: []bool{true, true, false}},
	}}
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
	if v := in.Columns[0]; v.Floats[1] != 7 || v.Nulls[0] || in.Columns[1].Type != Int {
		t.Errorf("the input became %+v", in)
	}
}
