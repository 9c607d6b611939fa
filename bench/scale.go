package main

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/dustin/go-humanize"

	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/internal/workload"
)

func isEmbeddedPyro(k systems.Kind) bool { return k.System == "pyro" && k.Mode == systems.Embedded }

// scale takes turns between two stores, one with ten times the days of the other.
func scale(ctx context.Context, o *options) (err error) {
	var fields [2]field
	r := &report{title: "ten times the rows", unit: "median, µs", columns: []string{"Class"}, charted: len(fields)}
	for i, rows := range [...]int{o.Rows, 10 * o.Rows} {
		sized := *o
		sized.Rows = rows
		fields[i], err = gather(ctx, &sized, isEmbeddedPyro)
		defer func() { err = errors.Join(err, fields[i].close()) }()
		if err != nil {
			return err
		} else if err := os.Remove(sized.csvPath()); err != nil { // which frees the system's cache for the store
			return err
		}
		r.columns = append(r.columns, humanize.Comma(int64(rows)))
	}
	small, large := fields[0].contestants[0], fields[1].contestants[0]
	for _, class := range fields[0].asker.Classes {
		answers, err := takeTurns(ctx, contestants{small, large}, o.Time, func(n int) [][]workload.Question {
			return [][]workload.Question{draw(fields[0].asker, &class, n), draw(fields[1].asker, &class, n)}
		})
		if err != nil {
			return fmt.Errorf("%s: %w", class.Name, err)
		}
		few, many := summarize(answers[0]).Median, summarize(answers[1]).Median
		r.rows = append(r.rows, []any{class.Name, few, many, many / few, scaleVerdict(&class, many/few)})
	}
	r.columns = append(r.columns, "Ratio", "")
	r.note = fmt.Sprintf("With a budget of %d MiB, memory peaks at %d and %d MiB. Loading takes %.1f and %.1f s, or %.1f times as long.",
		o.Memory>>20, small.peak>>20, large.peak>>20, small.Took.Seconds(), large.Took.Seconds(), large.Took.Seconds()/small.Took.Seconds())
	if asker := fields[0].asker; asker.Last-asker.First < 7*86400 {
		r.note += " The smaller table has under a week of rows, so a fixed window holds more in the larger one. Raise --rows to judge the target."
	}
	return o.show(r)
}

func scaleVerdict(class *workload.Class, ratio float64) string {
	if class.Window == 0 {
		return "all time"
	} else if ratio > 1.5 {
		return "short of the target"
	}
	return ""
}
