package columnar

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

const arrowFormat = "Arrow"

// NewArrowFileReader reads Arrow's IPC file format, also known as Feather 2. It holds one record batch at a time.
func NewArrowFileReader(file *io.SectionReader) (formats.Reader, error) {
	source := &fileSource{file: file, memory: newBatchBudget()}
	if err := guard(arrowFormat, source.open); err != nil {
		return nil, err
	}
	return newArrowReader(source.batches.Schema(), source.read)
}

func newBatchBudget() *budget { return &budget{what: "one record batch"} }

// newArrowReader reads the batches that read returns, up to a nil.
func newArrowReader(schema *arrow.Schema, read func() (arrow.RecordBatch, error)) (formats.Reader, error) {
	var columns []column
	for i, field := range schema.Fields() {
		columns = append(columns, column{field.Name, field.Type.ID(), meaningOf(field), i})
	}
	layout, err := newLayout(arrowFormat, columns, func(key string) string {
		value, _ := schema.Metadata().GetValue(key)
		return value
	})
	if err != nil {
		return nil, err
	}
	return &reader{layout: layout, read: func() (arrays []arrow.Array, err error) {
		batch, err := read()
		if batch == nil || err != nil {
			return nil, err
		} else if batch.NumRows() > maxBatchRows {
			return nil, fault.Limit.Errorf("a record batch has more rows than the limit, %d", maxBatchRows)
		}
		for _, c := range layout.columns {
			values := batch.Column(c.place)
			if int64(values.Len()) != batch.NumRows() || values.Len() < 0 {
				return nil, errors.New("a column has another number of rows than its record batch")
			}
			arrays = append(arrays, values)
		}
		return arrays, nil
	}}, nil
}

// blockBytes is the size of an entry in the footer's lists of messages.
const blockBytes = 24

type fileSource struct {
	file     *io.SectionReader
	memory   *budget
	metadata metadataCheck
	batches  *ipc.FileReader
	blocks   []byte // of the record batches
	next     int
}

func (s *fileSource) open() error {
	tailBytes := int64(4 + len(ipc.Magic))
	tail, err := readAt(s.file, max(s.file.Size()-tailBytes, 0), min(s.file.Size(), tailBytes))
	if err != nil {
		return err
	} else if s.file.Size() < 2*tailBytes || !bytes.HasSuffix(tail, ipc.Magic) {
		return errCutShort
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	raw, err := readAt(s.file, s.file.Size()-tailBytes-size, size)
	if err != nil {
		return err
	}
	footer := flatRoot(raw)
	s.metadata.schema(footer.table(footerSchema))
	for blocks, _ := footer.vector(footerDictionaries, blockBytes); len(blocks) > 0; blocks = blocks[blockBytes:] {
		if _, err := s.check(blocks); err != nil {
			return err
		}
	}
	s.blocks, _ = footer.vector(footerBatches, blockBytes)
	s.memory.renew(s.file.Size())
	s.batches, err = ipc.NewFileReader(s.file, ipc.WithAllocator(s.memory), ipc.WithFooterOffset(s.file.Size()),
		ipc.WithMetadataSizeLimit(maxMetadataBytes), ipc.WithBodySizeLimit(maxBytes), ipc.WithEnsureNativeEndian(true))
	return err
}

// check checks the message that a block points to.
func (s *fileSource) check(block []byte) (bodyBytes int64, err error) {
	raw, err := readAt(s.file, int64(binary.LittleEndian.Uint64(block)), int64(binary.LittleEndian.Uint32(block[8:])))
	if err != nil {
		return 0, err
	}
	check := s.metadata // a copy, which a stray schema cannot change
	return check.message(bytes.TrimPrefix(raw, []byte(messageMark))[4:]), nil
}

func (s *fileSource) read() (arrow.RecordBatch, error) {
	if s.next == s.batches.NumRecords() {
		return nil, nil
	}
	bodyBytes, err := s.check(s.blocks[s.next*blockBytes:])
	if err != nil {
		return nil, err
	}
	s.memory.renew(bodyBytes)
	s.next++
	return s.batches.RecordBatchAt(s.next - 1)
}
