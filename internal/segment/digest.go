package segment

import (
	"math"

	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// statistics is a column's page of statistics, opened.
type statistics struct {
	page   pack.Page
	blocks int
}

func (r *Reader) statistics(w *scan.Work, d *directory, c *column) (statistics, error) {
	page, err := r.numberPage(w, d, c.stats)
	return statistics{page, len(d.blocks)}, err
}

func (s statistics) int(stat int, block uint32) int64 {
	return pack.Open(s.page, stat, s.blocks).Int(int(block))
}

func (s statistics) float(stat int, block uint32) float64 {
	return math.Float64frombits(uint64(s.int(stat, block)))
}

// Outline describes a block from the directory.
func (r *Reader) Outline(w *scan.Work, block uint32) (scan.Summary, error) {
	d, err := r.directory(w)
	if err != nil {
		return scan.Summary{}, err
	}
	b := &d.blocks[block]
	return scan.Summary{Rows: int(b.rows), First: b.first, Last: b.last, Bounds: d.tiles[b.tile].bounds}, nil
}

// Positions opens a block's coordinates.
func (r *Reader) Positions(w *scan.Work, block uint32) (axes [2]pack.Chunk, err error) {
	d, err := r.directory(w)
	if err != nil {
		return axes, err
	}
	keys, err := r.numberPage(w, d, int32(block))
	if err != nil {
		return axes, err
	}
	// Blocks are mostly asked for in order, and each lies elsewhere in memory.
	if next := block + 1; int(next)+1 < len(d.blocks) {
		if page := d.numbers[next+1].Get(); page != nil {
			pack.PrefetchHeaders(page, int(scan.ID))
		}
		if page := d.numbers[next].Get(); page != nil {
			for _, axis := range d.positions(page, next) {
				axis.Prefetch()
			}
		}
	}
	return d.positions(keys, block), nil
}

func (d *directory) positions(keys pack.Page, block uint32) [2]pack.Chunk {
	rows := int(d.blocks[block].rows)
	return [...]pack.Chunk{pack.Open(keys, int(scan.Lon), rows), pack.Open(keys, int(scan.Lat), rows)}
}

// Digest describes a column of a block from its statistics.
func (r *Reader) Digest(w *scan.Work, wanted scan.Column, block uint32) (digest scan.Digest, err error) {
	d, err := r.directory(w)
	if err != nil {
		return digest, err
	}
	c := d.column(wanted.ID)
	if c == nil {
		return digest, nil
	}
	s, err := r.statistics(w, d, c)
	if err != nil {
		return digest, err
	}
	digest.Count = int64(d.blocks[block].rows) - s.int(statNulls, block)
	if c.Type == table.Float {
		digest.Floats = scan.Range[float64]{Low: s.float(statMin, block), High: s.float(statMax, block)}
		digest.FloatSum = s.float(statSum, block)
		return digest, nil
	}
	digest.Ints = scan.Range[int64]{Low: s.int(statMin, block), High: s.int(statMax, block)}
	digest.IntSum = scan.WideInt{Low: uint64(s.int(statSum, block)), High: s.int(statSumHigh, block)}
	if wanted.Type == table.Float {
		digest.Floats = scan.Range[float64]{Low: float64(digest.Ints.Low), High: float64(digest.Ints.High)}
		digest.FloatSum = digest.IntSum.Float()
	}
	return digest, nil
}
