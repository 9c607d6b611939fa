package coord

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

func TestPercentilesOfManyValuesAreCloseAndRepeatable(t *testing.T) {
	const n = 100_001
	r := rand.New(rand.NewPCG(1, 1))
	values := make([]float64, n)
	for i := range values {
		values[i] = math.Exp(10 * r.NormFloat64())
	}
	store, err := Open(t.TempDir(), region.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := store.Close(); err != nil {
			t.Error(err)
		}
	}()
	sorted := slices.Sorted(slices.Values(values))
	var results [][]float64
	for name, values := range map[string][]float64{"shuffled": values, "sorted": sorted} {
		err := store.Append(t.Context(), name, &table.Batch{Columns: []table.Column{
			{Name: "time", Type: table.Timestamp, Ints: make([]int64, n)},
			{Name: "lon", Type: table.Float, Floats: make([]float64, n)},
			{Name: "lat", Type: table.Float, Floats: make([]float64, n)},
			{Name: "x", Type: table.Float, Floats: values},
		}})
		if err != nil {
			t.Fatal(err)
		}
		got, err := table.Collect(store.Query(t.Context(), query.Query{Table: name, Aggregates: []string{"p0(x)", "p1(x)", "median(x)", "p100(x)"}}))
		if err != nil {
			t.Fatal(err)
		}
		var figures []float64
		for i, rank := range []int{0, 1000, 50_000, 100_000} {
			if figures = append(figures, got.Columns[i].Floats[0]); math.Abs(figures[i]/sorted[rank]-1) > 0.001 {
				t.Errorf("%s of %s values is %v, want %v", got.Columns[i].Name, name, figures[i], sorted[rank])
			}
		}
		results = append(results, figures)
	}
	if !slices.Equal(results[0], results[1]) {
		t.Errorf("the order of the rows changes the result: %v", results)
	}
}
