package importer

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/query"
	"github.com/pyro/pyro/table"
)

// twoShards keeps retry keys as a cluster does, for two shards that take every other row.
type twoShards struct {
	query.Store
	seqs map[string][2]uint64
	// The write of this number, counted from 1, reaches only the first shard.
	failAt, writes int
}

func (s *twoShards) write(ctx context.Context, write writeFunc, name string, rows *table.Batch, options []query.WriteOption) error {
	key := query.NewWriteOptions(options).Key
	seqs := s.seqs[key.Writer]
	if completes := seqs == [2]uint64{key.Seq, key.After}; key.Owner != "" && seqs[0] != key.After && !completes {
		return fault.Aborted.Errorf("the writer has another owner")
	}
	s.writes++
	for shard := range seqs {
		if shard > 0 && s.writes == s.failAt {
			return errKilled
		} else if key.Seq <= seqs[shard] {
			continue
		}
		var own table.Batch
		for row := range rows.Len() {
			if int(rows.Column("n").Ints[row])%2 == shard {
				own.Append(rows.Slice(row, row+1))
			}
		}
		if err := write(ctx, name, &own); err != nil {
			return err
		}
		seqs[shard] = key.Seq
		s.seqs[key.Writer] = seqs
	}
	return nil
}

func (s *twoShards) Append(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return s.write(ctx, s.Store.Append, name, rows, options)
}

func (s *twoShards) Put(ctx context.Context, name string, rows *table.Batch, options ...query.WriteOption) error {
	return s.write(ctx, s.Store.Put, name, rows, options)
}

func (s *twoShards) LastSeq(_ context.Context, _, writer string) (uint64, error) {
	return min(s.seqs[writer][0], s.seqs[writer][1]), nil
}

func (s *twoShards) UnfinishedSeq(_ context.Context, _, writer string) (uint64, error) {
	if seqs := s.seqs[writer]; seqs[0] != seqs[1] {
		return max(seqs[0], seqs[1]), nil
	}
	return 0, nil
}

func TestRerunCompletesABatchThatSomeShardsHave(t *testing.T) {
	// The rows take five writes in large batches: the settings, three batches and the final mark.
	const rows, small, large = 12_000, 50_000, 250_000
	type attempt struct {
		mode               Mode
		batchBytes, failAt int
	}
	histories := [][]attempt{
		{{Once, 0, 2}, {Once, small, 0}}, // one batch of several chunks
		{{Once, small, 3}, {Once, large, 2}, {Once, 0, 3}, {Once, small, 0}},
		{{Once, large, 2}, {Again, small, 0}},
		{{Once, large, 3}, {Upsert, small, 0}},
		{{Once, large, 2}, {Upsert, small, 2}, {Once, large, 0}},
		{{Upsert, large, 3}, {Upsert, small, 0}},
	}
	for failAt := 1; failAt <= 5; failAt++ {
		histories = append(histories, []attempt{{Once, large, failAt}, {Once, []int{0, small}[failAt%2], 0}})
	}
	for _, history := range histories {
		t.Run(fmt.Sprint(history), func(t *testing.T) {
			t.Parallel()
			f := newFixture(t)
			store, input := &twoShards{Store: f.store, seqs: map[string][2]uint64{}}, f.file(numbered(0, rows))
			for _, a := range history {
				store.failAt, store.writes = a.failAt, 0
				if _, err := f.try(Job{Store: store, Mode: a.mode, BatchBytes: a.batchBytes}, input); (err != nil || a.failAt > 0) && (a.failAt == 0 || !errors.Is(err, errKilled)) {
					t.Fatalf("%+v ended with %v after %d writes", a, err, store.writes)
				}
			}
			f.wantCount(rows)
			if distinct := must(f.store.Count(t.Context(), query.Query{Table: "t", By: []string{"n"}})); distinct != rows {
				t.Errorf("%d rows differ, want %d", distinct, rows)
			}
			if !f.load(Job{Store: store}, input).Skipped {
				t.Error("the finished file is not skipped")
			}
		})
	}
}
