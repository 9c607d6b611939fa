package columnar

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/parquet"
	pqfile "github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

const (
	parquetFormat  = "Parquet"
	arrowSchemaKey = "ARROW:schema"
)

// NewParquetReader reads a Parquet or GeoParquet file.
func NewParquetReader(file *io.SectionReader) (formats.Reader, error) {
	p := &parquetSource{
		input:  file,
		pages:  budget{what: "the pages of one row group"},
		values: budget{what: "the values of one batch of rows"},
	}
	if err := guard(parquetFormat, p.open); err != nil {
		return nil, err
	}
	return &reader{layout: p.layout, read: p.read}, nil
}

// parquetSource reads row groups a batch at a time, and holds one page of each column.
type parquetSource struct {
	layout
	input         *io.SectionReader
	footer        footer
	file          *pqarrow.FileReader
	leaves        map[int]bool
	pages, values budget

	group   int // the next
	readers []columnReader
	left    int64 // rows of the current group
	step    int64 // rows of the next batch
}

func (p *parquetSource) open() (err error) {
	if p.footer, err = readFooter(p.input); err != nil {
		return err
	}
	// The library is not shown Arrow's schema. It refuses some that differ from what it
	// expects, and would rebuild dictionaries that are of no use here.
	origin := originMeanings(p.footer.value(arrowSchemaKey))
	for _, pair := range p.footer.KeyValueMetadata() {
		if pair.Key == arrowSchemaKey {
			pair.Key = ""
		}
	}
	settings := parquet.NewReaderProperties(&p.pages)
	settings.BufferedStreamEnabled, settings.BufferSize = true, 32<<10
	settings.MaxCompressedPageSize, settings.MaxUncompressedPageSize = math.MaxInt32, math.MaxInt32 // left to the budget
	pages, err := pqfile.NewParquetReader(p.input, pqfile.WithMetadata(p.footer.FileMetaData), pqfile.WithReadProps(settings))
	if err != nil {
		return err
	}
	if p.file, err = pqarrow.NewFileReader(pages, pqarrow.ArrowReadProperties{}, &p.values); err != nil {
		return err
	}
	p.leaves = map[int]bool{}
	var columns []column
	for i, field := range p.file.Manifest.Fields {
		columns = append(columns, column{field.Field.Name, field.Field.Type.ID(), p.annotate(origin[field.Field.Name], field), i})
	}
	p.layout, err = newLayout(parquetFormat, columns, p.footer.value)
	return err
}

// probe learns from a few rows how many make a chunk, and starts over. A file does not say how
// large its rows are once unpacked, and the first chunk, by which keys are chosen, should be full.
func (p *parquetSource) probe() error {
	for p.step = 1; p.step <= 256; {
		before := p.step
		if batch, err := p.next(); err != nil {
			return err
		} else if len(batch) == 0 || p.step <= before {
			break
		}
	}
	p.group, p.readers, p.left = 0, nil, 0
	return nil
}

// originMeanings reads the schema that Arrow's writers add. A file is whole without it.
func originMeanings(encoded string) map[string]meaning {
	meanings := map[string]meaning{}
	if raw, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=")); err == nil {
		if stream, err := openStream(bytes.NewReader(raw)); err == nil {
			for _, field := range stream.batches.Schema().Fields() {
				meanings[field.Name] = meaningOf(field)
			}
		}
	}
	return meanings
}

// annotate adds what Parquet's own types say, and notes the field's leaves.
func (p *parquetSource) annotate(m meaning, field pqarrow.SchemaField) meaning {
	parts := make([]meaning, len(field.Children))
	for i, child := range field.Children {
		parts[i] = p.annotate(m.part(i), child)
	}
	if m.parts = parts; !field.IsLeaf() {
		return m
	}
	p.leaves[field.ColIndex] = true
	switch t := p.footer.Schema.Column(field.ColIndex).LogicalType().(type) {
	case schema.JSONLogicalType:
		m.name = meansJSON
	case schema.UUIDLogicalType:
		m.name = meansUUID
	case schema.IntervalLogicalType:
		m.name = meansInterval
	case schema.EnumLogicalType:
		m.name = meansText
	case schema.GeographyLogicalType:
		m.name = meansWKB
	case schema.GeometryLogicalType:
		m.name = meansWKB
		if t.Crs != "" {
			settings, _ := json.Marshal(map[string]string{"crs": t.Crs})
			m.settings = string(settings)
		}
	}
	if p.footer.int96[field.ColIndex] {
		m.name = meansInt96
	}
	return m
}

func (p *parquetSource) read() ([]arrow.Array, error) {
	if p.step == 0 {
		if err := p.probe(); err != nil {
			return nil, err
		}
	}
	return p.next()
}

func (p *parquetSource) next() ([]arrow.Array, error) {
	p.values.renew(0)
	for p.left == 0 {
		// A row more than the group claims would otherwise be lost without a word.
		if _, err := p.take(1, 0); err != nil || p.group == len(p.footer.RowGroups) {
			return nil, err
		} else if err := p.nextGroup(); err != nil {
			return nil, err
		}
	}
	rows := min(p.step, p.left)
	batch, err := p.take(rows, rows)
	if err != nil {
		return nil, err
	}
	p.left -= rows
	bytes := weighAll(batch, 0, int(rows), baseBytes)
	p.step = max(min(rows*chunkBytes/int64(bytes+1), 16*p.step, chunkRows), 1)
	return batch, nil
}

func (p *parquetSource) nextGroup() error {
	group := p.footer.RowGroups[p.group]
	if p.left = group.NumRows; p.left < 0 {
		return errors.New("a row group has a negative number of rows")
	}
	for _, chunk := range group.Columns {
		if chunk.GetFilePath() != "" {
			return fault.Invalid.Errorf("the Parquet file only lists others, such as %.80q; import those", chunk.GetFilePath())
		}
	}
	// Its first rows may be nothing like the last group's.
	if chunks := group.TotalByteSize / chunkBytes; chunks > 0 {
		p.step = max(min(p.step, p.left/chunks), 1)
	}
	for leaf := 0; leaf < len(p.leaves) && p.left > 0; leaf++ {
		column := p.footer.Schema.Column(leaf)
		p.pages.renew(p.input.Size())
		err := guard(parquetFormat, func() error { return checkPages(p.input, p.file.ParquetReader().RowGroup(p.group), leaf, column) })
		if err != nil {
			return fmt.Errorf("column %q: %w", column.Path(), err)
		}
	}
	p.pages.renew(p.input.Size())
	p.values.renew(0)
	p.readers = p.readers[:0]
	for i := 0; i < len(p.columns) && p.left > 0; i++ {
		values, err := p.openColumn(p.columns[i].place)
		if err != nil {
			return fmt.Errorf("column %q: %w", p.columns[i].name, err)
		}
		p.readers = append(p.readers, values)
	}
	p.group++
	return nil
}

func (p *parquetSource) openColumn(place int) (columnReader, error) {
	if field := p.file.Manifest.Fields[place]; isFlat(field) {
		values, err := p.file.ParquetReader().RowGroup(p.group).Column(field.ColIndex)
		return flatColumn(values, field.Field.Type, &p.values), err
	}
	values, err := p.file.GetFieldReader(context.Background(), place, p.leaves, []int{p.group})
	return anyColumn(values, &p.values), err
}

// take asks each column for so many rows, and checks how many come.
func (p *parquetSource) take(ask, want int64) ([]arrow.Array, error) {
	batch := make([]arrow.Array, len(p.readers))
	for i, read := range p.readers {
		err := guard(parquetFormat, func() (err error) {
			if batch[i], err = read(int(ask)); err == nil && int64(batch[i].Len()) != want {
				return errors.New("it has another number of rows than its row group")
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", p.columns[i].name, err)
		}
	}
	return batch, nil
}
