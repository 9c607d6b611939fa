package region

import (
	"bytes"
	"testing"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/scan"
	. "github.com/pyro/pyro/internal/storetest"
	"github.com/pyro/pyro/query"
)

func randomBatch(t testing.TB, rows int) *scan.Batch {
	normal, err := Batch(t, NewRandom(1).Rows(rows)...).Normalize()
	Must(t, err)
	batch := &scan.Batch{Batch: *normal}
	for i := range batch.Columns {
		batch.IDs = append(batch.IDs, scan.ColumnID(i))
	}
	return batch
}

func FuzzDecodeCommand(f *testing.F) {
	for _, c := range []*command{
		{op: opPut, rows: randomBatch(f, 5), key: query.RetryKey{Writer: "w", Seq: 3, Lasting: true}, stamp: 99},
		{op: opDelete, filter: &scan.Filter{Shape: geom.World, From: -5, To: 5, ID: "bus"}},
	} {
		data, err := c.encode()
		Must(f, err)
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var forms [2][]byte
		for i := range forms {
			c, err := decodeCommand(data)
			if err != nil && i == 0 {
				return
			}
			Must(t, err)
			data, err = c.encode()
			Must(t, err)
			forms[i] = data
		}
		if !bytes.Equal(forms[0], forms[1]) {
			t.Error("a command changes when logged again")
		}
	})
}

func TestIdleWritersAreForgotten(t *testing.T) {
	m := machine{writers: map[string]writer{}}
	m.startMemstore()
	write := func(stamp int64, key query.RetryKey) *command {
		c := &command{rows: randomBatch(t, 1), key: key, stamp: stamp}
		_, err := m.apply(c)
		Must(t, err)
		return c
	}
	idle := write(1000, query.RetryKey{Writer: "idle", Seq: 1})
	lasting := write(1000, query.RetryKey{Writer: "import", Seq: 1, Lasting: true})
	for _, later := range []int64{writerSeconds, 2 * writerSeconds} {
		write(1000+later, query.RetryKey{})
		_, knowsIdle, _ := m.repeats(&idle.key)
		if _, knowsLasting, _ := m.repeats(&lasting.key); !knowsLasting || knowsIdle != (later == writerSeconds) {
			t.Errorf("after %d s, the idle writer is known: %v, and the lasting one: %v", later, knowsIdle, knowsLasting)
		}
	}
}
