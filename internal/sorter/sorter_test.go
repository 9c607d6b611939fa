package sorter

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/pyro/pyro/internal/budget"
	"github.com/pyro/pyro/table"
)

type memoryFile struct {
	bytes.Buffer
	closed bool
	full   error
}

func (f *memoryFile) Write(p []byte) (int, error) {
	if f.full != nil {
		return 0, f.full
	}
	return f.Buffer.Write(p)
}

func (f *memoryFile) ReadAt(p []byte, at int64) (int, error) { return copy(p, f.Bytes()[at:]), nil }

func (f *memoryFile) Close() error {
	f.closed = true
	return nil
}

var types = []table.Type{table.Int, table.Float, table.Text, table.Untyped}

func randomRow(r *rand.Rand, spread int) []any {
	texts := []string{"", "a", "a\x00", "abcdefg", "abcdefg\x00", "abcdefgh", strings.Repeat("long ", 20)}
	row := []any{
		[]int64{math.MinInt64, math.MaxInt64, int64(r.IntN(spread)), -int64(r.IntN(spread))}[r.IntN(4)],
		[]float64{math.Inf(-1), math.Copysign(0, -1), 0, float64(r.IntN(spread)) / 7, -float64(r.IntN(spread))}[r.IntN(5)],
		texts[r.IntN(len(texts))] + fmt.Sprint(r.IntN(spread))[r.IntN(2):],
		nil,
	}
	row[r.IntN(len(row))] = nil
	return row
}

func compareRows(keys []Key, a, b []any) int {
	for _, key := range keys {
		order := 0
		switch x, y := a[key.Column], b[key.Column]; {
		case x == nil && y == nil:
		case x == nil || y == nil:
			return map[bool]int{true: -1, false: 1}[(x == nil) == key.NullsFirst]
		case types[key.Column] == table.Int:
			order = cmp.Compare(x.(int64), y.(int64))
		case types[key.Column] == table.Float:
			order = cmp.Compare(x.(float64), y.(float64))
		default:
			order = cmp.Compare(x.(string), y.(string))
		}
		if order != 0 && key.Descending {
			return -order
		} else if order != 0 {
			return order
		}
	}
	return 0
}

func addRows(t *testing.T, s *Sorter, rows [][]any) error {
	batch := &table.Batch{}
	for i, kind := range types {
		c := table.Column{Type: kind}
		for _, row := range rows {
			if err := c.AppendValue(row[i]); err != nil {
				t.Fatal(err)
			}
		}
		batch.Columns = append(batch.Columns, c)
	}
	return s.Add(batch, len(rows))
}

func TestSortsLikeASlice(t *testing.T) {
	spills := 0
	for seed := range uint64(60) {
		r := rand.New(rand.NewPCG(seed, 1))
		rows := make([][]any, []int{0, 1, 50, 700, 5000, 20_000}[seed%6])
		spread := 1 + r.IntN(1<<r.IntN(20))
		for i := range rows {
			rows[i] = randomRow(r, spread)
		}
		var keys []Key
		for _, column := range r.Perm(len(types)) {
			keys = append(keys, Key{column, r.IntN(2) == 0, r.IntN(2) == 0})
		}
		limit := []int{0, 0, 1, 10, 3000}[r.IntN(5)]
		file, reserved := &memoryFile{}, int64(0)
		pool := budget.NewPool([]int64{1 << 30, 4 << 20, 100 << 10}[r.IntN(3)], func(change int64) { reserved += change },
			func() (budget.File, error) { spills++; return file, nil })

		s := New(t.Context(), keys, int64(limit), pool)
		for some := range slices.Chunk(rows, 1+r.IntN(600)) {
			if err := addRows(t, s, some); err != nil {
				t.Fatal(err)
			}
		}
		slices.SortFunc(rows, func(a, b []any) int { return compareRows(keys, a, b) })
		if limit > 0 {
			rows = rows[:min(limit, len(rows))]
		}
		err := s.Each(func(block *table.Batch) error {
			for i := range block.Len() {
				var got []any
				for _, c := range block.Columns {
					got = append(got, c.Value(i))
				}
				if len(rows) == 0 || !slices.Equal(got, rows[0]) {
					return fmt.Errorf("got %q with %d rows to come", got, len(rows))
				}
				rows = rows[1:]
			}
			return nil
		})
		if err = errors.Join(err, s.Close()); err != nil || len(rows) > 0 || reserved != 0 || file.Len() > 0 && !file.closed {
			t.Fatalf("seed %d: error %v, %d rows missing, %d bytes held, file closed: %v", seed, err, len(rows), reserved, file.closed)
		}
	}
	if spills < 5 {
		t.Errorf("only %d sorts spilled", spills)
	}
}

func TestFailsWhenTheFileDoes(t *testing.T) {
	file := &memoryFile{full: errors.New("disk full")}
	s := New(t.Context(), []Key{{}}, 0, budget.NewPool(1, func(int64) {}, func() (budget.File, error) { return file, nil }))
	if err := addRows(t, s, [][]any{{int64(1), nil, nil, nil}}); !errors.Is(err, file.full) || s.Close() != nil || !file.closed {
		t.Errorf("error %v, file closed: %v", err, file.closed)
	}
}
