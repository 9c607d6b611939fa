package pack

import (
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"testing"
)

func open(t testing.TB, encoded []byte, rows int) Chunk {
	// A chunk is tested in second place, after one of another width.
	page := slices.Grow(AppendPage(nil, new(Encoder).AppendInts(nil, make([]int64, rows), nil), encoded), Slack)
	if !Check(page, 2, rows) {
		t.Fatal("a page that was just written is refused")
	}
	return Open(&page[0], 1, rows)
}

func randomRows(r *rand.Rand, n int) (Rows, int) {
	if first := r.IntN(n); r.IntN(2) == 0 {
		return Rows{First: first}, 1 + r.IntN(n-first)
	}
	rows := Rows{Index: make([]uint16, 1+r.IntN(n))}
	for i := range rows.Index {
		rows.Index[i] = uint16(r.IntN(n))
	}
	return rows, len(rows.Index)
}

func randomNulls(r *rand.Rand, n int) []bool {
	nulls, share := make([]bool, n), float64(r.IntN(3))/4
	for i := range nulls {
		nulls[i] = r.Float64() < share
	}
	return nulls
}

// checkChunk compares reading and filtering with a plain loop. same must tell -0 from 0.
func checkChunk[T int64 | float64](t *testing.T, r *rand.Rand, c Chunk, values []T, nulls []bool,
	read func([]T, Rows), keep func(*Mask, T, T), near func(T) T, same func(a, b T) bool,
) {
	rows, n := randomRows(r, len(values))
	got := make([]T, n)
	read(got, rows)
	for i, v := range got {
		if row := rows.At(i); nulls[row] != (c.HasNulls() && c.IsNull(row)) || !nulls[row] && !same(v, values[row]) {
			t.Fatalf("row %d of %v reads as %v", row, values, v)
		}
	}
	low, high := near(values[r.IntN(len(values))]), near(values[r.IntN(len(values))])
	var mask Mask
	from := r.IntN(len(values))
	mask.SetRange(from, len(values))
	keep(&mask, low, high)
	for row, v := range values {
		if mask.Has(row) != (row >= from && !nulls[row] && v >= low && v <= high) {
			t.Fatalf("keeping %v to %v is wrong about %v, row %d of %v", low, high, v, row, values)
		}
	}
}

func TestIntsOfEveryWidth(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for round := range 4000 {
		base, step := int64(r.Uint64())>>r.IntN(64), []int64{1, 1, 6, 1e6, 1 << 40}[r.IntN(5)]
		values := make([]int64, 1+r.IntN(MaskRows))
		for i := range values {
			values[i] = base + step*int64(r.Uint64()>>(round%65))
		}
		nulls := randomNulls(r, len(values))
		c := open(t, new(Encoder).AppendInts(nil, slices.Clone(values), nulls), len(values))
		near := func(v int64) int64 { return v + r.Int64N(3) - 1 }
		checkChunk(t, r, c, values, nulls, c.Ints, c.KeepInts, near, func(a, b int64) bool { return a == b })

		slices.Sort(values)
		c = open(t, new(Encoder).AppendInts(nil, values, nil), len(values))
		start, target := r.IntN(len(values)), near(values[r.IntN(len(values))])
		if want := max(start, sort.Search(len(values), func(i int) bool { return values[i] >= target })); c.Search(start, target) != want {
			t.Fatalf("searching %v for %d from %d gives %d, want %d", values, target, start, c.Search(start, target), want)
		}
	}
}

func TestFloatsComeBackBitForBit(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	near := func(v float64) float64 { return math.Nextafter(v, []float64{math.Inf(-1), v, math.Inf(1)}[r.IntN(3)]) }
	decimal := func() float64 { return float64(r.IntN(300)-73_982_993) / 1e6 }
	kinds := []struct {
		value    func() float64
		mostBits byte
	}{
		{decimal, 9},
		{func() float64 { return near(decimal()) }, 9},
		{func() float64 { return float64(float32(decimal())) }, 6},
		{func() float64 { return float64(r.IntN(100)) / 2 }, 10},
		{func() float64 { return math.Copysign(float64(r.IntN(2)), float64(r.IntN(2))-0.5) }, 2},
		{func() float64 { return near(float64(r.Int64N(maxScaled)) / 1e3) }, 64},
		{r.NormFloat64, 64},
		{func() float64 { return near([]float64{0, math.Inf(1), math.Inf(-1), 1e300, 1 << 60}[r.IntN(5)]) }, 64},
	}
	for round := range 4000 {
		kind, values := kinds[round%len(kinds)], make([]float64, 1+r.IntN(MaskRows))
		for i := range values {
			values[i] = kind.value()
		}
		nulls := randomNulls(r, len(values))
		c := open(t, new(Encoder).AppendFloats(nil, slices.Clone(values), nulls), len(values))
		if len(values) > 50 && c.header[atWidth] > kind.mostBits {
			t.Fatalf("%v take %d bits each", values, c.header[atWidth])
		}
		checkChunk(t, r, c, values, nulls, c.Floats, c.KeepFloats, near, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) })
	}
}

func TestVectorKernelsEqualPortableOnes(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for round := range 2000 {
		values := make([]int64, 1+r.IntN(MaskRows))
		for i := range values {
			values[i] = int64(2+round%2)*r.Int64N(1<<(round%49)) - 5000
		}
		p := open(t, new(Encoder).AppendInts(nil, values, nil), len(values)).values()
		first := r.IntN(len(values))
		fast, plain := make([]int64, len(values)-first), make([]int64, len(values)-first)
		unpack(fast, p, first)
		unpackPortable(plain, p, first)
		unscale(AsFloats(fast), 1e3)
		unscalePortable(AsFloats(plain), 1e3)

		floors, plainFloors := make([]int64, len(fast)), make([]int64, len(fast))
		if n := Floors(floors, AsFloats(fast), 7, 0.499); n != floorsPortable(plainFloors, AsFloats(fast), 7, 0.499) || !slices.Equal(floors, plainFloors) {
			t.Fatalf("the floors of %v differ", AsFloats(fast))
		}

		var kept Mask
		kept.SetRange(first, len(values))
		want, least := kept, r.Uint64N(p.mask()+1)
		span := r.Uint64N(p.mask() + 1 - least)
		keep(&kept, p, len(values), least, span)
		if keepPortable(&want, p, least, span); kept != want || !slices.Equal(fast, plain) {
			t.Fatalf("the kernels differ on %v", values)
		}
	}
}

func TestCutPutsEachRowInItsStrip(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for round := range 2000 {
		degrees := func() float64 { return float64(r.Int64N(1<<(round%28))*int64(1+round%3)-5000) / 1e6 }
		values, edges := make([]float64, 1+r.IntN(MaskRows)), make([]float64, r.IntN(6))
		for i := range values {
			values[i] = degrees()
		}
		for i := range edges {
			edges[i] = []float64{degrees(), values[r.IntN(len(values))], -180, 500, degrees() + 1e-7}[r.IntN(5)]
		}
		slices.Sort(edges)
		var rows Mask
		rows.SetRange(r.IntN(len(values)), len(values))
		got, want := make([]Mask, len(edges)+1), make([]Mask, len(edges)+1)
		open(t, new(Encoder).AppendFloats(nil, slices.Clone(values), nil), len(values)).Cut(got, rows, edges)
		for row := range rows.All() {
			want[sort.Search(len(edges), func(i int) bool { return edges[i] > values[row] })].Set(row)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("%v are cut wrongly at %v", values, edges)
		}
	}
}

// Run with -race or -d=checkptr to have a read outside the page caught.
func FuzzCheckedPagesAreSafeToRead(f *testing.F) {
	f.Add(AppendPage(nil, new(Encoder).AppendFloats(nil, []float64{1.5, 0.1 + 0.2, 3}, []bool{false, false, true})), uint16(3))
	f.Fuzz(func(t *testing.T, data []byte, n uint16) {
		page, rows := append(make([]byte, 0, len(data)+Slack), data...), int(n)%MaskRows+1
		if !Check(page, 1, rows) {
			return
		}
		c, ints := Open(&page[0], 0, rows), make([]int64, rows)
		var mask Mask
		mask.SetRange(0, rows)
		c.KeepFloats(&mask, -1, 1)
		c.Floats(AsFloats(ints), Rows{})
		if c.Ints(ints, Rows{}); ints[rows-1] != c.Int(rows-1) || c.Search(0, 5) > rows {
			t.Error("two ways of reading disagree")
		}
	})
}
