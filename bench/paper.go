package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"slices"

	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/curve"
	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/multiscan"
)

var experiments = []struct {
	name string
	run  func(context.Context, *options, *workload.Data) error
}{{"curves", curves}, {"sizes", sizes}, {"planner", planner}, {"baseline", rowPerKey}}

func experimentNames() (names []string) {
	for _, experiment := range experiments {
		names = append(names, experiment.name)
	}
	return names
}

// paper repeats the experiments of Li and others, USENIX ATC 2015, with neither their baseline nor their hardware.
func paper(ctx context.Context, o *options) error {
	data, err := o.data()
	if err != nil {
		return err
	}
	for _, experiment := range experiments {
		if (o.Only == "" || o.Only == experiment.name) && ctx.Err() == nil {
			err = errors.Join(err, experiment.run(ctx, o, data))
		}
	}
	return err
}

// selections are the classes that only fetch or count the rows of a shape.
func selections(data *workload.Data) []workload.Class {
	return slices.DeleteFunc(slices.Clone(data.Classes), func(c workload.Class) bool { return c.Want != workload.Rows && c.Want != workload.Count })
}

const coldQuestions = 31

func curves(ctx context.Context, o *options, data *workload.Data) error {
	all := []curve.Curve{curve.Moore, curve.Hilbert, curve.Z, curve.Strip}
	ranges := &report{title: "curves, key ranges", unit: "mean"}
	reads := &report{title: "curves, reads", unit: "mean on the modelled disk, cold"}
	bytes := &report{title: "curves, bytes read", unit: "mean KiB on the modelled disk, cold"}
	reports := []*report{ranges, reads, bytes}
	for _, r := range reports {
		r.columns, r.charted = []string{"Class"}, len(all)
		for _, class := range selections(data) {
			r.rows = append(r.rows, []any{class.Name})
		}
	}
	for _, c := range all {
		log.Print("curve ", c)
		lab, err := newLab(ctx, o, data, segment.Layout{Curve: c})
		if err != nil {
			return err
		}
		for i, class := range selections(data) {
			var mean [3]float64
			for _, q := range draw(lab.asker, &class, coldQuestions) {
				cost, err := lab.askCold(ctx, &q, paperDisk)
				if err != nil {
					return err
				}
				for n, value := range []int64{cost.KeyRanges, cost.Reads, cost.Bytes >> 10} {
					mean[n] += float64(value) / coldQuestions
				}
			}
			for n, r := range reports {
				r.rows[i] = append(r.rows[i], mean[n])
			}
		}
		for _, r := range reports {
			r.columns = append(r.columns, c.String())
		}
		if err := lab.remove(); err != nil {
			return err
		}
	}
	return errors.Join(o.show(ranges), o.show(reads), o.show(bytes))
}

func sizes(ctx context.Context, o *options, data *workload.Data) error {
	classes := selections(data)
	classes = []workload.Class{classes[0], classes[2], classes[4], classes[len(classes)-1]}
	r := &report{title: "tile and block sizes", unit: "median, µs, warm", columns: []string{"Rows in a tile, a block"}, charted: len(classes)}
	for _, class := range classes {
		r.columns = append(r.columns, class.Name)
	}
	r.columns = append(r.columns, "Bytes a row")
	for _, size := range [][2]int{{512, 512}, {2048, 512}, {8192, 512}, {32768, 512}, {131072, 512}, {8192, 256}, {8192, 128}, {8192, 32}} {
		log.Print("tiles and blocks of ", size)
		lab, err := newLab(ctx, o, data, segment.Layout{TileRows: size[0], BlockRows: size[1]})
		if err != nil {
			return err
		}
		row, err := lab.medians(ctx, classes)
		if err = errors.Join(err, lab.remove()); err != nil {
			return err
		}
		r.rows = append(r.rows, slices.Concat([]any{fmt.Sprintf("%d, %d", size[0], size[1])}, row, []any{float64(lab.bytes) / float64(o.Rows)}))
	}
	return o.show(r)
}

var (
	// paperDisk takes 9 ms for 64 KB and 20 ms for 13 times as much, and goes on alike.
	paperDisk = multiscan.Profile{{Bytes: 64 << 10, Nanos: 9e6}, {Bytes: 13 * 64 << 10, Nanos: 20e6}, {Bytes: 253 * 64 << 10, Nanos: 240e6}}
	// These mislead the planner into the naive plans: no read may hold two pages; or a read costs all, and bytes nothing.
	readEach = multiscan.Profile{{Bytes: 1, Nanos: 1}, {Bytes: 2, Nanos: 2}}
	readOnce = multiscan.Profile{{Bytes: 1, Nanos: 1e12}, {Bytes: 1 << 40, Nanos: 1e12 + 1}}
)

func planner(ctx context.Context, o *options, data *workload.Data) (err error) {
	lab, err := newLab(ctx, o, data, segment.Layout{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, lab.remove()) }()
	columns := []string{"Class", "planner", "a read a page", "one read for all", "Gain on the first", "On the second"}
	real := &report{title: "the planner on this disk", unit: "median, ms, cold", columns: columns, charted: 3}
	model := &report{title: "the planner on the modelled disk", unit: "median, ms, cold", columns: columns, charted: 3}
	for _, class := range selections(data) {
		log.Print("cold: ", class.Name)
		plans := []multiscan.Profile{nil, readEach, readOnce, paperDisk} // nil is this disk's, as measured
		took, modelled := make([][]float64, len(plans)), make([][]float64, len(plans))
		for turn, q := range draw(lab.asker, &class, coldQuestions) {
			var answers []systems.Digest
			for n := range plans {
				i := (n + turn) % len(plans)
				cost, err := lab.askCold(ctx, &q, plans[i])
				if answers = append(answers, cost.Digest); err != nil {
					return err
				} else if !answers[0].Equal(cost.Digest) {
					return fmt.Errorf("%s: two plans give different answers to %+v", class.Name, q)
				}
				took[i], modelled[i] = append(took[i], cost.Took.Seconds()*1e3), append(modelled[i], cost.modelled/1e6)
			}
		}
		row := func(planned, each, once []float64) []any {
			return []any{class.Name, median(planned), median(each), median(once), median(each) / median(planned), median(once) / median(planned)}
		}
		real.rows, model.rows = append(real.rows, row(took[0], took[1], took[2])), append(model.rows, row(modelled[3], modelled[1], modelled[2]))
	}
	return errors.Join(o.show(real), o.show(model))
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }

func rowPerKey(ctx context.Context, o *options, _ *workload.Data) (err error) {
	f, err := gather(ctx, o, func(k systems.Kind) bool { return isEmbeddedPyro(k) || k.System == "baseline" })
	defer func() { err = errors.Join(err, f.close()) }()
	if err != nil {
		return err
	}
	var races [][]timing
	for _, class := range f.asker.Classes {
		if systems.BaselineAnswers(&class) {
			more, err := race(ctx, f.contestants, f.asker, &class, o.Time)
			if races = append(races, more); err != nil {
				return err
			}
		}
	}
	r, smallest := versus("the row-per-key baseline", races, math.NaN()), f.asker.Classes[0]
	var rates [2]float64
	for i, c := range f.contestants {
		if err := c.call(ctx, "Crowd", f.rush(o.Time, smallest), &rates[i]); err != nil {
			return err
		}
	}
	r.note += fmt.Sprintf(" With %d clients, Pyro answers %s of %s a second and the baseline %s: a ratio of %.1f.", clients, figure(rates[0]), smallest.Name, figure(rates[1]), rates[0]/rates[1])
	return o.show(r)
}
