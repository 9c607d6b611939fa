package main

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/bench/systems"
	"github.com/pyro/pyro/internal/coord"
	"github.com/pyro/pyro/internal/segment"
	"github.com/pyro/pyro/internal/workload"
	"github.com/pyro/pyro/multiscan"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/region"
	"github.com/pyro/pyro/table"
)

// lab is a closed store of some layout, which experiments open in their own ways.
type lab struct {
	dir      string
	segments []string
	bytes    int64
	// asker draws the same questions in every lab.
	asker *workload.Asker
}

func newLab(ctx context.Context, o *options, data *workload.Data, layout segment.Layout) (*lab, error) {
	l := &lab{dir: filepath.Join(o.Dir, "lab")}
	store, err := coord.Open(l.dir, region.Options{Layout: layout})
	if err != nil {
		return nil, err
	}
	err = data.Load(ctx, store)
	info, infoErr := store.Table(ctx, workload.Table)
	if err := errors.Join(err, infoErr, store.Close()); err != nil {
		return nil, err
	}
	l.bytes, l.asker = info.Bytes, workload.NewAsker(data, o.Seed, info.First, info.Last)
	l.segments, err = filepath.Glob(filepath.Join(l.dir, "segments", "*"))
	return l, err
}

func (l *lab) remove() error { return os.RemoveAll(l.dir) }

// medians returns the warm time of each class, in microseconds.
func (l *lab) medians(ctx context.Context, classes []workload.Class) (row []any, err error) {
	store, err := coord.Open(l.dir, region.Options{})
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	for _, err := range store.Query(ctx, query.Query{Table: workload.Table}) {
		if err != nil {
			return nil, err
		}
	}
	w := Worker{session: systems.PyroSession(store, l.asker.Data, nil)}
	for _, class := range classes {
		var answers []Answer
		if err := w.Ask(draw(l.asker, &class, 2001), &answers); err != nil {
			return nil, err
		}
		row = append(row, summarize(answers).Median)
	}
	return row, nil
}

type coldCost struct {
	Answer
	query.Stats
	// modelled is the nanoseconds that the reads would take on the paper's disk.
	modelled float64
}

// askCold puts a question to a store that has read its segments' directories and no page, and of which the system has nothing cached.
func (l *lab) askCold(ctx context.Context, q *workload.Question, profile multiscan.Profile) (cost coldCost, err error) {
	disk := &meter{FS: vfs.Default, naive: slices.Equal(profile, readEach) || slices.Equal(profile, readOnce)}
	store, err := coord.Open(l.dir, region.Options{FS: disk, Profile: profile})
	if err != nil {
		return cost, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	// No fare or speed is negative, which the blocks' statistics show.
	nothing := query.Query{Table: workload.Table, Where: l.asker.Attrs[2] + " < -1", Shape: q.Box}
	if _, err = table.Collect(store.Query(ctx, nothing)); err != nil {
		return cost, err
	}
	for _, path := range l.segments {
		file, err := os.Open(path)
		if err != nil {
			return cost, err
		} else if err := errors.Join(multiscan.Evict(file), file.Close()); err != nil {
			return cost, err
		}
	}
	disk.take()
	cost.Answer, err = answer(ctx, systems.PyroSession(store, l.asker.Data, &cost.Stats), q, new(systems.Result))
	cost.modelled = disk.take()
	return cost, err
}

// meter prices the reads of segments.
type meter struct {
	vfs.FS
	// naive reads are not announced, and get the system's own read-ahead instead.
	naive bool
	mu    sync.Mutex
	nanos float64
}

func (m *meter) take() (nanos float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	nanos, m.nanos = m.nanos, 0
	return nanos
}

func (m *meter) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	if m.naive {
		options = nil
	}
	file, err := m.FS.Open(name, options...)
	if err != nil || filepath.Ext(name) != ".seg" {
		return file, err
	}
	return meteredFile{file, m}, nil
}

type meteredFile struct {
	vfs.File
	meter *meter
}

func (f meteredFile) Prefetch(at, length int64) error {
	if f.meter.naive {
		return nil
	}
	return f.File.Prefetch(at, length)
}

func (f meteredFile) ReadAt(p []byte, at int64) (int, error) {
	f.meter.mu.Lock()
	f.meter.nanos += paperDisk.Cost(int64(len(p)))
	f.meter.mu.Unlock()
	return f.File.ReadAt(p, at)
}
