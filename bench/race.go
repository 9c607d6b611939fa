package main

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"slices"
	"time"

	"github.com/pyro/pyro/internal/workload"
)

// timing is one system's times in one class.
type timing struct {
	Class  string  `json:"class"`
	System string  `json:"system"`
	Mode   string  `json:"mode"`
	Median float64 `json:"median_us"`
	P99    float64 `json:"p99_us"`
	// Rows is the mean size of a result.
	Rows float64 `json:"rows"`
}

func summarize(answers []Answer) timing {
	var rows int64
	times := make([]time.Duration, len(answers))
	for i, a := range answers {
		times[i], rows = a.Took, rows+a.Rows
	}
	slices.Sort(times)
	return timing{Median: float64(times[len(times)/2]) / 1e3, P99: float64(times[len(times)*99/100]) / 1e3, Rows: float64(rows) / float64(len(times))}
}

func draw(asker *workload.Asker, class *workload.Class, n int) []workload.Question {
	questions := make([]workload.Question, n)
	for i := range questions {
		questions[i] = asker.Ask(class)
	}
	return questions
}

func (o *options) classes(data *workload.Data) ([]workload.Class, error) {
	wanted, err := regexp.Compile(o.Classes)
	if err != nil {
		return nil, fmt.Errorf("--classes: %w", err)
	}
	classes := slices.DeleteFunc(slices.Clone(data.Classes), func(c workload.Class) bool { return !wanted.MatchString(c.Name) })
	if len(classes) == 0 {
		return nil, fmt.Errorf("--classes %q matches none", o.Classes)
	}
	return classes, nil
}

// warm has each system read all its rows and every index, as a store in use would have.
func warm(ctx context.Context, c *contestant, asker *workload.Asker, length time.Duration) error {
	var questions []workload.Question
	for from, step := asker.First, int64(6*3600); from <= asker.Last; from += step {
		questions = append(questions, workload.Question{Box: asker.Whole, From: from, To: from + step})
	}
	// PostGIS has its indexes read at the end of its load. The other peers have none for ids.
	for i := 0; i < len(asker.IDs) && c.System == "pyro"; i++ {
		questions = append(questions, workload.Question{Want: workload.Count, ID: asker.IDs[i]})
	}
	if err := c.call(ctx, "Ask", questions, new([]Answer)); err != nil {
		return err
	}
	for i := range asker.Classes {
		class := &asker.Classes[i]
		for start, n := time.Now(), 1; time.Since(start) < length/3 && n < 1<<15 && takes(c, class); n *= 2 {
			if err := c.call(ctx, "Ask", draw(asker, class, n), new([]Answer)); err != nil {
				return err
			}
		}
	}
	return nil
}

// The systems take turns, so that all meet the same noise. In each they get the same fresh questions.
const turns, mostPerTurn = 9, 500

// race times a class on systems that hold the same rows, and fails if any two answers differ.
func race(ctx context.Context, all contestants, asker *workload.Asker, class *workload.Class, length time.Duration) ([]timing, error) {
	answers, perTurn := make([][]Answer, len(all)), 3
	for turn := range turns + 1 {
		questions, slowest := draw(asker, class, perTurn), time.Duration(0)
		got := make([][]Answer, len(all))
		for n := range all {
			i, start := (n+turn)%len(all), time.Now()
			if err := all[i].call(ctx, "Ask", questions, &got[i]); err != nil {
				return nil, fmt.Errorf("%s: %w", class.Name, err)
			}
			slowest = max(slowest, time.Since(start))
		}
		for i := range all {
			for n, a := range got[i] {
				if want := got[0][n].Digest; !want.Equal(a.Digest) {
					return nil, fmt.Errorf("%s: %s answers %+v, but %s %+v, to %+v", class.Name, all[0], want, all[i], a.Digest, questions[n])
				}
			}
			if turn > 0 { // the first only sizes the others
				answers[i] = append(answers[i], got[i]...)
			}
		}
		perTurn = min(max(int(length/turns*time.Duration(perTurn)/slowest), 1), mostPerTurn)
	}
	timings := make([]timing, len(all))
	for i, c := range all {
		c.noteMemory()
		timings[i] = summarize(answers[i])
		timings[i].Class, timings[i].System, timings[i].Mode = class.Name, c.System, c.Mode
	}
	log.Printf("%s: %d questions", class.Name, len(answers[0]))
	return timings, nil
}
