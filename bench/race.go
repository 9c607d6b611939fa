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

const turns, mostPerTurn = 9, 500

// takeTurns has the systems answer in turn, so that all meet the same noise, and returns each one's answers.
// For every turn, deal gives each system n fresh questions. The slowest takes about the given time in all.
func takeTurns(ctx context.Context, all contestants, length time.Duration, deal func(n int) [][]workload.Question) ([][]Answer, error) {
	answers, perTurn := make([][]Answer, len(all)), 3
	for turn := range turns + 1 {
		questions, slowest := deal(perTurn), time.Duration(0)
		for n := range all {
			i, start, got := (n+turn)%len(all), time.Now(), []Answer(nil)
			if err := all[i].call(ctx, "Ask", questions[i], &got); err != nil {
				return nil, err
			}
			if slowest = max(slowest, time.Since(start)); turn > 0 { // the first only sizes the others
				answers[i] = append(answers[i], got...)
			}
		}
		perTurn = min(max(int(length/turns*time.Duration(perTurn)/slowest), 1), mostPerTurn)
	}
	for _, c := range all {
		c.noteMemory()
	}
	return answers, nil
}

// race puts the same questions of a class to systems that hold the same rows. It gives no time if any two answers differ.
func race(ctx context.Context, all contestants, asker *workload.Asker, class *workload.Class, length time.Duration) ([]timing, error) {
	var asked []workload.Question
	answers, err := takeTurns(ctx, all, length, func(n int) [][]workload.Question {
		asked = append(asked, draw(asker, class, n)...)
		return slices.Repeat([][]workload.Question{asked[len(asked)-n:]}, len(all))
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", class.Name, err)
	}
	timings, timed := make([]timing, len(all)), asked[len(asked)-len(answers[0]):]
	for i, c := range all {
		for n, q := range timed {
			if want, got := answers[0][n].Digest, answers[i][n].Digest; !want.Equal(got) {
				return nil, fmt.Errorf("%s: %s answers %+v, but %s %+v, to %+v", class.Name, all[0], want, c, got, q)
			}
		}
		timings[i] = summarize(answers[i])
		timings[i].Class, timings[i].System, timings[i].Mode = class.Name, c.System, c.Mode
	}
	log.Printf("%s, %s: %d questions", class.Name, all[0].Mode, len(timed))
	return timings, nil
}
