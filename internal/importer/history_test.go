package importer

import (
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

var errKilled = errors.New("killed")

// faultyStore fails from a given write on, as if the program had been killed before it.
type faultyStore struct {
	query.Store
	failAt, writes int
	afterRows      func()
}

type writeFunc func(context.Context, string, *table.Batch, ...query.WriteOption) error

func (s *faultyStore) write(ctx context.Context, write writeFunc, name string, rows *table.Batch, options []query.WriteOption) error {
	if s.writes++; s.failAt > 0 && s.writes >= s.failAt {
		return errKilled
	}
	if s.afterRows != nil && rows.Len() > 0 {
		defer s.afterRows()
	}
	return write(ctx, name, rows, options...)
}

func (s *faultyStore) Append(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return s.write(ctx, s.Store.Append, name, rows, options)
}

func (s *faultyStore) Put(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return s.write(ctx, s.Store.Put, name, rows, options)
}

// A file of threeChunks rows takes five writes: the settings, three batches and the final mark.
const (
	threeChunks = 16_000
	midway      = 3
)

func (f *fixture) kill(job Job, input Input, atWrite int) {
	f.Helper()
	job.Store, job.BatchBytes = &faultyStore{Store: f.store, failAt: atWrite}, 1
	if _, err := f.try(job, input); !errors.Is(err, errKilled) {
		f.Fatalf("got %v, want a kill", err)
	}
}

func TestRerunCompletesKilledImport(t *testing.T) {
	for _, c := range []struct {
		name          string
		loaded        bool // before the killed run
		killed, rerun Mode
		copies        int64
	}{
		{"plain", false, Once, Once, 1},
		{"plain, then upsert", false, Once, Upsert, 1},
		{"plain, then again", false, Once, Again, 1},
		{"again", true, Again, Again, 2},
		{"again, then plain", true, Again, Once, 2},
		{"upsert", true, Upsert, Upsert, 1},
		{"upsert, then plain", true, Upsert, Once, 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			for atWrite := 2; atWrite <= 5; atWrite++ {
				f := newFixture(t)
				input := f.file(numbered(0, threeChunks))
				if c.loaded {
					f.load(Job{}, input)
				}
				f.kill(Job{Mode: c.killed}, input, atWrite)
				if report := f.load(Job{Mode: c.rerun}, input); c.loaded && !report.Resumed {
					t.Errorf("killed at write %d: the rerun does not say that it resumed", atWrite)
				}
				if !f.load(Job{}, input).Skipped {
					t.Errorf("killed at write %d: the finished file is not skipped", atWrite)
				}
				f.wantCount(c.copies * threeChunks)
				seen := map[int64]int64{}
				for _, n := range must(table.Collect(f.store.Query(t.Context(), query.Query{Table: "t"}))).Column("n").Ints {
					if seen[n]++; seen[n] > c.copies {
						t.Fatalf("killed at write %d: row %d is there %d times", atWrite, n, seen[n])
					}
				}
			}
		})
	}
}

func TestRerunWithOtherSettingsStops(t *testing.T) {
	f := newFixture(t)
	input := f.file(numbered(0, threeChunks))
	others := []Options{{Lon: "lat", Lat: "lon"}, {ID: new("n")}, {Zone: "Asia/Tokyo"}}
	f.kill(Job{}, input, midway)
	for _, options := range others {
		f.refuse(Job{Options: options}, input, "was cut short")
	}
	f.load(Job{Time: "TIME", Zone: "UTC"}, input) // the same settings, spelled out
	for _, options := range others {
		f.refuse(Job{Options: options}, input, "with other key columns")
		f.refuse(Job{Options: options, Mode: Upsert}, input, "drop the table first")
	}
	f.load(Job{Options: others[0], Mode: Again}, input)
	f.wantCount(2 * threeChunks)
}

func TestFileIsKnownByContent(t *testing.T) {
	f := newFixture(t)
	f.load(Job{}, f.file(numbered(0, 100)))
	if !f.load(Job{}, f.file("\ufeff"+numbered(0, 100))).Skipped {
		t.Error("a copy under another name is not skipped")
	}
	f.load(Job{}, f.file(numbered(100, 200)))
	f.wantCount(200)

	grown := f.file(numbered(0, threeChunks))
	f.refuse(Job{}, grown, "--upsert")
	f.refuse(Job{DryRun: true}, grown, "already holds")
	if report := f.load(Job{Mode: Upsert}, grown); report.Replaced != 200 {
		t.Errorf("%d rows were replaced, want 200", report.Replaced)
	}
	f.wantCount(threeChunks)
}

func TestRowsThatAreGoneStopARerun(t *testing.T) {
	for _, finish := range []bool{false, true} {
		f := newFixture(t)
		input := f.file(numbered(0, threeChunks))
		if f.kill(Job{}, input, midway); finish {
			f.load(Job{}, input)
		}
		must(f.store.Delete(t.Context(), "t", query.Selection{Shape: geom.World}))
		f.refuse(Job{}, input, "are gone")
		f.load(Job{Mode: Again}, input)
		f.wantCount(threeChunks)
	}
}

func TestRowsAtOriginDoNotMakeFilesAlike(t *testing.T) {
	f := newFixture(t)
	f.load(Job{}, f.file(numbered(0, 5)+"2024-02-13,0,0,1\n"))
	f.load(Job{}, f.file(numbered(5, 10)+"2024-02-13,0,0,2\n"))
	f.wantCount(12)
}

func TestFileThatChangesBetweenPasses(t *testing.T) {
	f := newFixture(t)
	content := numbered(0, 100)
	input := f.file(content)
	rewrite := func(content string) Job {
		return Job{Planned: func(*Report) { must(0, os.WriteFile(input.Name, []byte(content), 0o600)) }}
	}
	edited := strings.Replace(content, "40.5", "41.5", 1)
	f.refuse(rewrite(edited), input, "changed while")
	f.load(rewrite(edited+"2024-02-13,1,2,3\n"), input) // what is appended is left for later
	f.wantCount(100)
}
