package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/internal/servertest"
	"github.com/pyro/pyro/internal/workload"
)

var (
	modes     = []string{systems.Embedded, systems.Served}
	peerNames = []string{"duckdb", "clickhouse", "postgis", "redis"}
)

func takes(c *contestant, class *workload.Class) bool {
	return c.System != "baseline" || systems.BaselineAnswers(class)
}

// field is systems that have loaded the same rows.
type field struct {
	contestants
	asker *workload.Asker
}

// gather installs, loads and warms the systems that are wanted. The field must be closed, also after an error.
func gather(ctx context.Context, o *options, wanted func(systems.Kind) bool) (f field, err error) {
	data, err := o.data()
	if err == nil {
		data.Classes, err = o.classes(data)
	}
	for _, kind := range systems.Kinds {
		if err == nil && wanted(kind) && kind.Install != nil {
			err = kind.Install(ctx)
		}
	}
	if err != nil {
		return f, err
	}
	rows, err := o.writeRows(data)
	if err != nil {
		return f, err
	}
	f.asker = workload.NewAsker(data, o.Seed, rows.First, rows.Last)
	for i, kind := range systems.Kinds {
		if !wanted(kind) {
			continue
		}
		c, err := enter(ctx, o, i, rows)
		if err != nil {
			return f, err
		}
		f.contestants = append(f.contestants, c)
		if err := warm(ctx, c, f.asker, o.Time); err != nil {
			return f, err
		}
	}
	return f, nil
}

func compare(ctx context.Context, o *options) (err error) {
	peers := slices.DeleteFunc(strings.Split(o.Peers, ","), func(name string) bool { return name == "" || name == "none" })
	for _, name := range peers {
		if name != "pyro" && !slices.Contains(peerNames, name) {
			return fmt.Errorf("--peers has %q; there are %s", name, strings.Join(peerNames, ", "))
		}
	}
	if err := comparePeers(ctx, o, peers); err != nil || !slices.Contains(peers, "redis") || o.SQL {
		return err
	}
	return fleet(ctx, o)
}

func comparePeers(ctx context.Context, o *options, peers []string) (err error) {
	f, err := gather(ctx, o, func(k systems.Kind) bool {
		return (k.System == "pyro" || slices.Contains(peers, k.System)) && (!o.SQL || k.Mode == systems.Served)
	})
	modes := modes
	if o.SQL {
		modes = []string{systems.Served}
	}
	defer func() { err = errors.Join(err, f.close()) }()
	if err != nil {
		return err
	}
	echo, err := startEcho(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, echo.close()) }()
	var timings []timing
	races := map[string][][]timing{}
	for _, class := range f.asker.Classes {
		// Apart, so that the slowest embedded peer does not cut the served turns short.
		for _, mode := range modes {
			rivals := slices.DeleteFunc(slices.Clone(f.contestants), func(c *contestant) bool { return c.Mode != mode })
			more, err := race(ctx, rivals, f.asker, &class, o.Time)
			if err = errors.Join(err, echo.measure()); err != nil {
				return err
			}
			timings, races[mode] = append(timings, more...), append(races[mode], more)
		}
	}
	bare := summarize(echo.answers)
	bare.Class, bare.System, bare.Mode = "echo", "pyro", systems.Served
	if err := writeJSON(o.JSON, append(timings, bare)); err != nil {
		return err
	}
	for _, mode := range modes {
		if err := o.show(versus(fmt.Sprintf("%s, %s", o.Data, mode), races[mode], bare.Median)); err != nil {
			return err
		}
	}
	fmt.Printf("A bare gRPC echo takes %.0f µs.\n\n", bare.Median)
	costs, err := f.costs(ctx, o)
	return errors.Join(err, o.show(costs))
}

// versus tabulates the medians of each class's race, and the best peer's as a multiple of Pyro's.
func versus(title string, races [][]timing, echo float64) *report {
	r := &report{title: title, unit: "median, µs", columns: []string{"Class"}}
	var logSum float64
	for _, class := range races {
		row, best := []any{class[0].Class}, math.Inf(1)
		for i, t := range class {
			if row = append(row, t.Median); i > 0 {
				best = min(best, t.Median)
			}
			if len(r.rows) == 0 {
				r.columns, r.charted = append(r.columns, t.System), r.charted+1
			}
		}
		if ratio := best / class[0].Median; len(class) > 1 {
			row, logSum = append(row, ratio, verdict(ratio, class[0].Mode == systems.Served && best < 3*echo)), logSum+math.Log(ratio)
		}
		r.rows = append(r.rows, row)
	}
	if r.charted > 1 {
		r.columns = append(r.columns, "Ratio", "")
		r.note = fmt.Sprintf("The geometric mean of the ratios is %.1f.", math.Exp(logSum/float64(len(r.rows))))
	}
	return r
}

func verdict(ratio float64, roundTripDecides bool) string {
	switch {
	case ratio >= 2:
		return ""
	case ratio > 1 && roundTripDecides:
		return "the round trip decides"
	}
	return "short of the target"
}

// rush returns questions of the classes with short windows or one id, which many clients would ask at once.
func (f *field) rush(length time.Duration, classes ...workload.Class) Rush {
	rush := Rush{Time: length}
	for range 20_000 {
		for i := range classes {
			rush.Questions = append(rush.Questions, f.asker.Ask(&classes[i]))
		}
	}
	return rush
}

func smallClasses(all []workload.Class) []workload.Class {
	return slices.DeleteFunc(slices.Clone(all), func(c workload.Class) bool { return c.Window != time.Hour && c.Want != workload.Track })
}

func (f *field) costs(ctx context.Context, o *options) (*report, error) {
	r := &report{title: o.Data + ", loading and many clients", columns: []string{"System", "Version", "Load, s", "Bytes a row", "Peak memory, MiB", fmt.Sprintf("Small queries a second from %d clients", clients)}}
	rush := f.rush(o.Time, smallClasses(f.asker.Classes)...)
	for _, c := range f.contestants {
		rate := math.NaN()
		if log.Print("crowding ", c); len(rush.Questions) > 0 {
			if err := c.call(ctx, "Crowd", rush, &rate); err != nil {
				return r, err
			}
		}
		c.noteMemory()
		r.rows = append(r.rows, []any{c.String(), c.Version, c.Took.Seconds(), float64(c.Bytes) / float64(o.Rows), float64(c.peak >> 20), rate})
	}
	return r, nil
}

// echoer times bare round trips to another process, between the classes.
type echoer struct {
	*contestant
	echo    func() error
	answers []Answer
}

func startEcho(ctx context.Context) (*echoer, error) {
	c, err := startWorker()
	if err != nil {
		return nil, err
	}
	e, address := &echoer{contestant: c}, ""
	if err = c.call(ctx, "ServeEcho", 0, &address); err == nil {
		e.echo, err = servertest.DialEcho(ctx, address)
	}
	if err != nil {
		return nil, errors.Join(err, c.close())
	}
	return e, nil
}

func (e *echoer) measure() error {
	for range 500 {
		start := time.Now()
		if err := e.echo(); err != nil {
			return err
		}
		e.answers = append(e.answers, Answer{Took: time.Since(start)})
	}
	return nil
}
