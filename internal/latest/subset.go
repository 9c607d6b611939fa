package latest

import (
	"slices"
	"sync"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
)

// pick is some rows of a part. Marks on all the others would take time for each of those.
type pick struct {
	exec.Part
	blocks map[uint32]*pack.Mask
	count  int
	first  int64 // no picked row is older
}

func (p *pick) add(row scan.Address, time int64) {
	if p.count == 0 {
		p.blocks, p.first = map[uint32]*pack.Mask{}, time
	}
	rows := p.blocks[row.Block()]
	if rows == nil {
		rows = new(pack.Mask)
		p.blocks[row.Block()] = rows
	}
	rows.Set(row.Row())
	p.count, p.first = p.count+1, min(p.first, time)
}

func (p *pick) subset() exec.Part {
	return exec.Part{Source: &picked{Source: p.Source, blocks: p.blocks, summary: shrink(p.Source.Summary(), p.count, p.first)}}
}

// shrink describes so many of a source's rows, none of them older than first.
func shrink(all *scan.Summary, rows int, first int64) scan.Summary {
	return scan.Summary{Rows: rows, Size: all.Size / all.Rows * rows, First: first, Last: all.Last, Bounds: all.Bounds}
}

// picked is the source of a pick's rows.
type picked struct {
	scan.Source
	summary scan.Summary
	blocks  map[uint32]*pack.Mask
}

func (p *picked) Summary() *scan.Summary { return &p.summary }

func (p *picked) Plan(w *scan.Work, f *scan.Filter, dst []scan.Candidate) ([]scan.Candidate, error) {
	start, narrow := len(dst), *f
	narrow.From = max(f.From, p.summary.First)
	dst, err := p.Source.Plan(w, &narrow, dst)
	kept := slices.DeleteFunc(dst[start:], func(c scan.Candidate) bool {
		rows := p.blocks[c.Block]
		return rows == nil || c.Row != scan.WholeBlock && !rows.Has(int(c.Row))
	})
	return dst[:start+len(kept)], err
}

func (p *picked) Select(w *scan.Work, f *scan.Filter, _ *scan.Marks, run []scan.Candidate, dst *scan.List) error {
	found := newList()
	defer lists.Put(found)
	err := p.Source.Select(w, f, nil, run, found)
	for _, span := range found.Spans {
		var kept pack.Mask
		rows, wanted := found.Rows(span), p.blocks[span.Block]
		for i := range int(span.Len) {
			if wanted.Has(rows.At(i)) {
				kept.Set(rows.At(i))
			}
		}
		dst.Add(span.Block, &kept)
	}
	return err
}

var lists = sync.Pool{New: func() any { return new(scan.List) }}

func newList() *scan.List {
	list := lists.Get().(*scan.List)
	list.Reset()
	return list
}
