package columnar

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/metadata"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"github.com/pyro/pyro/fault"
)

var errEncrypted = fault.Invalid.Errorf("the Parquet file is encrypted; write it again without encryption")

// footer is the metadata of a Parquet file.
type footer struct {
	*metadata.FileMetaData
	int96 []bool // by leaf
}

// readFooter does the library's own steps, so that it can check and change the schema between them.
func readFooter(file *io.SectionReader) (footer, error) {
	const tailBytes = 8
	tail, err := readAt(file, max(file.Size()-tailBytes, 0), min(file.Size(), tailBytes))
	switch {
	case err != nil:
		return footer{}, err
	case bytes.HasSuffix(tail, []byte("PARE")):
		return footer{}, errEncrypted
	case len(tail) < tailBytes || !bytes.HasSuffix(tail, []byte("PAR1")):
		return footer{}, errCutShort
	}
	size := int64(binary.LittleEndian.Uint32(tail))
	raw, err := readAt(file, file.Size()-tailBytes-size, size)
	if err != nil {
		return footer{}, err
	}
	f := footer{FileMetaData: new(metadata.FileMetaData)}
	if err := renew(&f.FileMetaData.FileMetaData).Read(context.Background(), newProtocol(bytes.NewBuffer(raw))); err != nil {
		return footer{}, err
	} else if f.IsSetEncryptionAlgorithm() {
		return footer{}, errEncrypted
	} else if err := f.prepareSchema(); err != nil {
		return footer{}, err
	}
	root, err := schema.FromParquet(f.GetSchema())
	if err != nil {
		return footer{}, err
	}
	f.Schema = schema.NewSchema(root.(*schema.GroupNode))
	f.SetSourceFileSize(file.Size())
	return f, nil
}

// renew points a pointer to a new value, whose type the library need not export.
func renew[T any](pointer **T) *T {
	*pointer = new(T)
	return *pointer
}

// prepareSchema checks the schema's size, and has INT96 read as bytes: the library would make
// nanoseconds of it, which end in 1677 and 2262.
func (f *footer) prepareSchema() error {
	type group struct{ children, pathBytes int }
	var open []group
	if len(f.GetSchema()) > maxFields+1 {
		return errManyFields
	}
	for i, element := range f.GetSchema() {
		for len(open) > 0 && open[len(open)-1].children == 0 {
			open = open[:len(open)-1]
		}
		own := group{int(element.GetNumChildren()), len(element.Name)}
		if len(open) > 0 {
			open[len(open)-1].children--
			own.pathBytes += open[len(open)-1].pathBytes
		}
		switch {
		case own.children < 0 || own.children > maxFields || i > 0 && len(open) == 0:
			return errors.New("its schema is not a tree")
		case len(open) > maxDepth:
			return errTooDeep
		case own.pathBytes > maxPathBytes:
			return errLongName
		}
		open = append(open, own)
		if t := element.LogicalType; t != nil && t.CountSetFieldsLogicalType() == 0 {
			element.LogicalType = nil // it is newer than the library, and the stored type still holds
		}
		if i > 0 && own.children == 0 {
			isInt96 := parquet.Type(element.GetType()) == parquet.Types.Int96
			if f.int96 = append(f.int96, isInt96); isInt96 {
				assign(element.Type, parquet.Types.FixedLenByteArray)
				element.TypeLength = new(int32(parquet.Int96SizeBytes))
			}
		}
	}
	return nil
}

func assign[To, From ~int64](to *To, from From) { *to = To(from) }

func (f *footer) value(key string) string {
	if value := f.KeyValueMetadata().FindValue(key); value != nil {
		return *value
	}
	return ""
}
