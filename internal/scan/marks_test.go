package scan

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"testing"
)

func TestMarksKeepEveryVersion(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	versions, models := []*Marks{nil}, []map[Address]bool{{}}
	for range 30 {
		parent := r.IntN(len(versions))
		rows, model := make([]Address, r.IntN(200)), maps.Clone(models[parent])
		for i := range rows {
			rows[i] = At(uint32(r.IntN(8)*40), r.IntN(BlockRows))
			model[rows[i]] = true
		}
		versions, models = append(versions, versions[parent].With(rows)), append(models, model)
	}
	for i, marks := range versions {
		decoded, err := DecodeMarks(marks.Encode())
		if err != nil || marks.Count() != len(models[i]) || decoded.Count() != len(models[i]) {
			t.Fatalf("version %d has %d marks, decodes to %d (%v), and should have %d", i, marks.Count(), decoded.Count(), err, len(models[i]))
		}
		for row := range At(300, 0) {
			if want := models[i][row]; marks.Has(row) != want || decoded.Has(row) != want {
				t.Fatalf("version %d is wrong about row %d", i, row)
			}
		}
	}
}

func FuzzDecodeMarks(f *testing.F) {
	f.Add(new(Marks).With([]Address{3, 70_000}).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		if marks, err := DecodeMarks(data); err == nil {
			if again, err := DecodeMarks(marks.Encode()); err != nil || !bytes.Equal(again.Encode(), marks.Encode()) {
				t.Errorf("marks change when stored again (%v)", err)
			}
		}
	})
}
