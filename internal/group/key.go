package group

import (
	"math"

	"github.com/pyro/pyro/geom"
	"github.com/pyro/pyro/internal/bucket"
	"github.com/pyro/pyro/internal/eval"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// Key is one column of the result that tells groups apart: a value as it is, or the bucket of
// a time or a position. At most one kind of bucket is set.
type Key struct {
	Value    *eval.Expr
	Lon, Lat *eval.Expr
	// Own says that the time or position is the row's own, which is never null and which blocks have bounds on.
	Own bool

	Period bucket.Period
	// A grid makes two keys in a row, of which the second is North.
	Grid  *bucket.Grid
	North bool
	Cells bucket.Cells
	Zones *geom.Zones
}

// Type returns the type of the key's column.
func (k *Key) Type() table.Type {
	switch {
	case k.Period != nil:
		return k.Period.Type()
	case k.Grid != nil:
		return table.Float
	case k.Value != nil:
		return k.Value.Type()
	}
	return table.Text
}

func (k *Key) interned() bool { return k.Value != nil && k.Value.Type().InTexts() }

// reader turns the keys of rows into words.
type reader struct {
	eval.State
	lons, lats []float64
	nulls      []bool
}

type textNumberer func(dst []int64, texts []string)

// words sets a word for each row, and returns which are null. A zone's come from elsewhere.
func (r *reader) words(k *Key, rows *table.Batch, dst []int64, numberTexts textNumberer) (nulls []bool, err error) {
	if k.Value == nil {
		lons, lats, nulls, err := r.positions(k, rows, len(dst), 0)
		switch {
		case err != nil:
		case k.Cells != nil:
			k.Cells.Number(dst, lons, lats)
		case k.North:
			k.Grid.Number(dst, lats)
		default:
			k.Grid.Number(dst, lons)
		}
		return nulls, err
	}
	values, err := k.Value.Eval(&r.State, rows, len(dst))
	if err != nil {
		return nil, err
	}
	if k.Period != nil && values.Type != table.Untyped {
		k.Period.Number(dst, values.Ints)
	} else {
		setWords(dst, values, numberTexts)
	}
	return values.Nulls, nil
}

// setWords gives equal values equal words.
func setWords(dst []int64, values *table.Column, numberTexts textNumberer) {
	switch {
	case values.Type.InInts():
		copy(dst, values.Ints)
	case values.Type == table.Float:
		for i, v := range values.Floats {
			dst[i] = int64(math.Float64bits(v + 0)) // -0 + 0 is 0
		}
	case values.Type.InTexts():
		numberTexts(dst, values.Texts)
	default:
		clear(dst)
	}
}

// positions returns a key's points. One that is null or off the globe is null, with the placeholder's degrees.
func (r *reader) positions(k *Key, rows *table.Batch, n int, placeholder float64) (lons, lats []float64, nulls []bool, err error) {
	lon, err := k.Lon.Eval(&r.State, rows, n)
	if err != nil {
		return nil, nil, nil, err
	}
	lat, err := k.Lat.Eval(&r.State, rows, n)
	if err != nil {
		return nil, nil, nil, err
	} else if k.Own {
		return lon.Floats, lat.Floats, nil, nil
	}
	lons, lats, nulls = asFloats(&r.lons, lon), asFloats(&r.lats, lat), resize(&r.nulls, n)
	for i := range nulls {
		if nulls[i] = lon.IsNull(i) || lat.IsNull(i) || math.Abs(lons[i]) > 180 || math.Abs(lats[i]) > 90; nulls[i] {
			lons[i], lats[i] = placeholder, placeholder
		}
	}
	return lons, lats, nulls, nil
}

// asFloats copies numbers into a buffer.
func asFloats(buffer *[]float64, numbers *table.Column) []float64 {
	floats := resize(buffer, numbers.Len())
	copy(floats, numbers.Floats)
	for i, v := range numbers.Ints {
		floats[i] = float64(v)
	}
	return floats
}

// lattice returns nil unless the key is a grid's or a web map's cell.
func (k *Key) lattice() bucket.Lattice {
	if k.Grid != nil {
		return k.Grid
	}
	lattice, _ := k.Cells.(bucket.Lattice)
	return lattice
}

// shared returns the word that all rows of a block have, if they do.
func (k *Key) shared(block *scan.Summary) (word int64, ok bool) {
	if k.Period != nil {
		return k.Period.Steady(block.First, block.Last)
	}
	if lattice := k.lattice(); k.Grid == nil {
		var words [1]int64
		spanned := cellsOf(lattice.Axes(), block.Bounds, new([4]float64))
		lattice.Join(words[:], spanned.west, spanned.south)
		return words[0], spanned.across == 1 && spanned.up == 1
	}
	ends, words := [2]float64{block.Bounds.West, block.Bounds.East}, [2]int64{}
	if k.North {
		ends = [2]float64{block.Bounds.South, block.Bounds.North}
	}
	k.Grid.Number(words[:], ends[:])
	return words[0], words[0] == words[1]
}

// appendValue appends the value that a word stands for.
func (k *Key) appendValue(dst *table.Column, word int64, texts []string) {
	switch {
	case k.Period != nil:
		dst.Ints = append(dst.Ints, k.Period.Value(word))
	case k.Grid != nil:
		dst.Floats = append(dst.Floats, k.Grid.Value(word))
	case k.Cells != nil:
		dst.Texts = append(dst.Texts, k.Cells.Name(word))
	case k.Zones != nil:
		dst.Texts = append(dst.Texts, k.Zones.Name(int(word)))
	case dst.Type == table.Float:
		dst.Floats = append(dst.Floats, math.Float64frombits(uint64(word)))
	case dst.Type.InInts():
		dst.Ints = append(dst.Ints, word)
	default:
		dst.Texts = append(dst.Texts, texts[word])
	}
}

// outline returns the GeoJSON of the cell or zone whose words come first in a tuple.
func (k *Key) outline(tuple []int64) string {
	switch {
	case k.Grid != nil:
		return string(bucket.AppendRect(nil, k.Grid.Bounds(tuple[0], tuple[1])))
	case k.Cells != nil:
		return string(k.Cells.AppendGeoJSON(nil, tuple[0]))
	}
	return string(k.Zones.AppendGeoJSON(nil, int(tuple[0])))
}
