package speed

import (
	"slices"
	"testing"
	"time"

	"github.com/pyro/pyro"
	"github.com/pyro/pyro/internal/workload"
)

// ask returns the number of rows.
func ask(store pyro.Store, q pyro.Query, count bool) (rows int64) {
	if count {
		return must(store.Count(ctx, q))
	}
	for batch, err := range store.Query(ctx, q) {
		rows += int64(must(batch, err).Len())
	}
	return rows
}

// timeEach returns the median time of fresh questions, and their answers.
func timeEach(questions []pyro.Query, answerOf func(pyro.Query) int64) (time.Duration, []int64) {
	times, answers := make([]time.Duration, len(questions)), make([]int64, len(questions))
	for i, q := range questions {
		start := time.Now()
		answers[i] = answerOf(q)
		times[i] = time.Since(start)
	}
	slices.Sort(times)
	return times[len(times)/2], answers
}

func micros(d time.Duration) float64 { return float64(d) / 1e3 }

// BenchmarkClasses runs each class of question on a warm cache, for profiles. The folder bench compares them with peers.
func BenchmarkClasses(b *testing.B) {
	w := realWorkload(b)
	if *shipsFlag {
		w = must(workload.Ships(*seedFlag, *rowsFlag))
	}
	store := must(pyro.Open(b.TempDir()))
	defer func() { check(store.Close()) }()
	check(w.Load(ctx, store))
	ask(store, pyro.Query{Table: "trips"}, false)
	asker := newAsker(w, store)
	for _, id := range asker.IDs {
		ask(store, pyro.Query{Table: "trips", ID: id}, true)
	}
	for _, c := range w.Classes {
		b.Run(c.Name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				ask(store, asker.ask(&c), c.Want == workload.Count)
			}
		})
	}
}
