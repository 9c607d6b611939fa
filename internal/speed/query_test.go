package speed

import (
	"flag"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/table"
)

var baselineFlag = flag.Bool("baseline", true, "run the row-per-key baseline beside Pyro")

// answer sums up a result, so that two can be compared.
type answer struct{ rows, times int64 }

func (a *answer) add(batch *table.Batch) {
	a.rows += int64(batch.Len())
	for _, time := range batch.Columns[0].Ints {
		a.times += time
	}
}

func ask(store pyro.Store, q pyro.Query, count bool) (a answer) {
	if count {
		return answer{rows: must(store.Count(ctx, q))}
	}
	for batch, err := range store.Query(ctx, q) {
		check(err)
		a.add(batch)
	}
	return a
}

// timeEach returns the median time of fresh questions, and their answers.
func timeEach(questions []pyro.Query, answerOf func(pyro.Query) answer) (time.Duration, []answer) {
	times, answers := make([]time.Duration, len(questions)), make([]answer, len(questions))
	for i, q := range questions {
		start := time.Now()
		answers[i] = answerOf(q)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2], answers
}

func micros(d time.Duration) float64 { return float64(d) / 1e3 }

// BenchmarkClasses times each class of question on a warm cache, beside the baseline.
// One operation is one question to Pyro; the medians and their ratio are extra metrics.
func BenchmarkClasses(b *testing.B) {
	w := realWorkload(b)
	store := must(pyro.Open(b.TempDir()))
	defer func() { check(store.Close()) }()
	load(store, w.rows())
	ask(store, pyro.Query{Table: "trips"}, false)
	asker := newAsker(w, store)
	for _, id := range asker.ids {
		ask(store, pyro.Query{Table: "trips", ID: id}, true)
	}
	var other *baseline
	if *baselineFlag {
		other = newBaseline(b.TempDir(), w.rows())
		defer func() { check(other.db.Close()) }()
		it := must(other.db.NewIter(nil))
		for it.First(); it.Valid(); it.Next() {
			it.Value()
		}
		check(it.Close())
	}

	var logSum, ratios float64
	for _, c := range classes {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				ask(store, asker.ask(&c), c.count)
			}
			questions := make([]pyro.Query, min(max(b.N/5, 151), 5001))
			for i := range questions {
				questions[i] = asker.ask(&c)
			}
			median, answers := timeEach(questions, func(q pyro.Query) answer { return ask(store, q, c.count) })
			b.ReportMetric(micros(median), "median-µs")
			b.ReportMetric(float64(median)/float64(c.sketch), "of-sketch")
			if other == nil {
				return
			}
			slow, want := timeEach(questions, func(q pyro.Query) answer { return other.answer(q, c.count) })
			if !slices.Equal(answers, want) {
				b.Fatal("Pyro and the baseline give different answers")
			}
			ratio := float64(slow) / float64(median)
			b.ReportMetric(micros(slow), "baseline-µs")
			b.ReportMetric(ratio, "times-faster")
			if logSum, ratios = logSum+math.Log(ratio), ratios+1; ratio < 2 {
				b.Errorf("only %.1f times the baseline; the target is 2", ratio)
			}
		})
	}
	if mean := math.Exp(logSum / ratios); int(ratios) == len(classes) {
		if fmt.Printf("geometric mean: %.1f times the baseline\n", mean); mean < 10 {
			b.Error("the target is 10")
		}
	}
}
