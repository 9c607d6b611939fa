package eval

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/table"
)

func checkKept(t *testing.T, text string, values *table.Column, kept []uint32) {
	t.Helper()
	var want []uint32
	for i := range values.Len() {
		if values.Value(i) == true {
			want = append(want, uint32(i))
		}
	}
	if !slices.Equal(kept, want) {
		t.Fatalf("%s kept %v, want %v", text, kept, want)
	}
}

func TestConditions(t *testing.T) {
	const least, most = "-9223372036854775808", "9223372036854775807"
	for text, want := range map[string]string{
		"true":                                  "complete",
		"empty > 1":                             "time complete",
		"n > 1.5 and 7 >= n and n <> 4":         "n{2 3}{5 7} complete",
		"n = 1.5":                               "n complete",
		"n not in (1, 2)":                       "n{" + least + " 0}{3 " + most + "} complete",
		"n in (1, null) or n between 2 and 3":   "incomplete",
		"n in (3, 1, null)":                     "n{1 1}{3 3} complete",
		"(n = 1 or n = 5) and fare is not null": "n{1 1}{5 5} Fare{-Inf +Inf} complete",
		"fare = 0":                              "Fare{-0 0} complete",
		"fare > 0 and fare <= 9007199254740993": "Fare{5e-324 9.007199254740992e+15} complete",
		"paid is true":                          "paid{1 " + most + "} complete",
		"not paid":                              "paid{" + least + " 0} complete",
		"payment like 'C%' or payment = 'x'":    "payment{C C\xff}{x x\x00} complete",
		"payment like 'C%D'":                    "payment{C C\xff} incomplete",
		"within(lon, lat, $3)":                  "lon{-0 2} lat{-0 2} complete",
		"within(lon, lat, 'POLYGON((1 1,3 1,3 2,1 1))')": "lon{1 3} lat{1 2} incomplete",
		"meta = 'a' and meta is not null":                "incomplete",
		"8 / n > 1 and n = 4":                            "n{4 4} incomplete",
		"n in (0,2,10,20,30,40,50,60,70)":                "n{0 2}{10 10}{20 20}{30 30}{40 40}{50 50}{60 60}{70 70} incomplete",
	} {
		s := scopeOf(sample(), params...)
		p, err := s.Where(text)
		if err != nil {
			t.Fatal(err)
		}
		conditions, complete := p.Conditions()
		got := ""
		for _, c := range conditions {
			got += s.From.Names[c.Column.ID] + join(c.Ints) + join(c.Floats) + join(c.Texts) + " "
		}
		if got += map[bool]string{true: "complete", false: "incomplete"}[complete]; got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
		if _, err := filter(t, sample(), text, params...); err != nil {
			t.Error(err)
		}
	}
}

func join[T any](all []T) (text string) {
	for _, v := range all {
		text += fmt.Sprint(v)
	}
	return text
}

func TestWithinAgreesWithShapes(t *testing.T) {
	b := &table.Batch{Columns: []table.Column{{Name: "x", Type: table.Float}, {Name: "y", Type: table.Float}}}
	for x := -180.0; x <= 180; x += 10 {
		for y := -90.0; y <= 90; y += 5 {
			b.Columns[0].Floats, b.Columns[1].Floats = append(b.Columns[0].Floats, x), append(b.Columns[1].Floats, y)
		}
	}
	polygon, _ := geom.ParseWKT("POLYGON((150 0, 180 0, 180 40, 150 0))")
	for _, shape := range []geom.Shape{
		geom.World, geom.Box{West: 170, South: -10, East: -170, North: 10}, geom.Box{West: 160, East: 180, North: 90}, polygon,
		geom.Circle{Center: geom.Point{Lon: 179, Lat: 80}, Meters: 2e6}, geom.Circle{Meters: 2e6},
	} {
		want := table.Column{Type: table.Bool}
		for i, x := range b.Columns[0].Floats {
			want.Ints = append(want.Ints, bit(shape.Contains(geom.Point{Lon: x, Lat: b.Columns[1].Floats[i]})))
		}
		kept, err := filter(t, b, "within(x, y, $1)", shape)
		if err != nil {
			t.Fatal(err)
		}
		checkKept(t, fmt.Sprint(shape), &want, kept)
	}
}

func BenchmarkWhere(b *testing.B) {
	rows := sample()
	for rows.Len() < 512 {
		rows.Append(rows.Slice(0, rows.Len()))
	}
	s := scopeOf(rows, params...)
	for _, text := range []string{"paid", "n = $1", "Fare > 20 and payment in ('CRD')", "time >= '2024-03-10'", "fare / (n + 1) > 0.2 or n > fare", "meta.kind = 'bus'"} {
		b.Run("compile/"+text, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = s.Where(text)
			}
		})
		b.Run("keep/"+text, func(b *testing.B) {
			p, _ := s.Where(text)
			used, kept := pick(rows, p.Columns()), []uint32(nil)
			for b.Loop() {
				kept, _ = p.Keep(used, rows.Len(), kept[:0])
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*rows.Len()), "ns/row")
		})
	}
}
