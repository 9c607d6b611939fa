package columnar

import (
	"errors"
	"fmt"
	"io"

	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

const (
	maxFields        = 10_000 // of a schema, at all depths
	maxDepth         = 64
	maxPathBytes     = 4 << 10 // of a field's name with those above it
	maxMetadataBytes = 256 << 20
	maxBatchRows     = 1 << 28 // as nulls and runs take no bytes
	maxRowBytes      = 128 << 20

	// What is unpacked at once may take baseBytes and unpackRatio times its size in the file, up to maxBytes.
	baseBytes   = 256 << 20
	unpackRatio = 32
	maxBytes    = 4 << 30
)

var (
	errManyColumns = fault.Limit.Errorf("the file has more columns than the limit, %d", table.MaxColumns)
	errManyFields  = fault.Limit.Errorf("the file has more fields, nested ones included, than the limit, %d", maxFields)
	errTooDeep     = fault.Limit.Errorf("a column is nested more deeply than the limit, %d levels", maxDepth)
	errLongName    = fault.Limit.Errorf("a column's name is longer than the limit, %d bytes", maxPathBytes)
	errMetadata    = fault.Limit.Errorf("the file's metadata is larger than the limit, %d MiB", maxMetadataBytes>>20)
	errLargeBatch  = fault.Limit.Errorf("a record batch is larger than the limit, %d MiB; write smaller ones", maxBytes>>20)
	errCutShort    = errors.New("it is cut short")
)

// budget is an allocator that panics with a limit error, as it cannot return one.
type budget struct {
	memory.GoAllocator
	what        string
	used, limit int64
}

// renew starts a new count, for data that takes so many bytes in the file.
func (b *budget) renew(stored int64) {
	b.used, b.limit = 0, min(baseBytes+unpackRatio*min(stored, maxBytes), maxBytes)
}

func (b *budget) take(size int) {
	if size < 0 || int64(size) > b.limit-b.used {
		panic(fault.Limit.Errorf("%s would take more memory than the limit, %d MiB", b.what, b.limit>>20))
	}
	b.used += int64(size)
}

func (b *budget) Allocate(size int) []byte {
	b.take(size)
	return b.GoAllocator.Allocate(size)
}

func (b *budget) Reallocate(size int, old []byte) []byte {
	b.take(max(size-cap(old), 0))
	return b.GoAllocator.Reallocate(size, old)
}

// guard runs code that handles a file's content. It makes an error of a panic, and takes
// an error without a kind for damage.
func guard(format string, run func() error) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case error:
			err = cause
		default:
			err = fmt.Errorf("%v", cause)
		}
		if err != nil && !errors.Is(err, fault.Limit) && !errors.Is(err, fault.Invalid) {
			err = fault.Invalid.Errorf("the %s file cannot be read, and may be damaged: %w", format, err)
		}
	}()
	return run()
}

// readAt reads a part of a file, whose place and size the file itself has claimed.
func readAt(file *io.SectionReader, offset, size int64) ([]byte, error) {
	if offset < 0 || size < 0 || size > file.Size()-offset {
		return nil, errors.New("its metadata lies outside it")
	} else if size > maxMetadataBytes {
		return nil, errMetadata
	}
	part := make([]byte, size)
	_, err := io.ReadFull(io.NewSectionReader(file, offset, size), part)
	return part, err
}
