package columnar

import (
	"encoding/binary"
	"slices"

	"github.com/apache/arrow-go/v18/arrow/ipc"
	flatbuffers "github.com/google/flatbuffers/go"
)

// Arrow's metadata is a flatbuffer, whose tables may share their parts, and whose counts the
// library allocates by unchecked. So a few bytes could stand for an endless schema.

// The numbers of fields in Arrow's File.fbs, Message.fbs and Schema.fbs.
const (
	footerSchema, footerDictionaries, footerBatches             = 1, 2, 3
	messageKind, messageHeader, messageBodyBytes, messagePairs  = 1, 2, 3, 4
	schemaFields, schemaPairs                                   = 1, 2
	fieldName, fieldKind, fieldType, fieldChildren, fieldPairs  = 0, 2, 3, 5, 6
	batchBuffers, batchViewBuffers, dictionaryBatch, unionCodes = 2, 4, 1, 1

	fieldDictionary, dictionaryID, timestampZone = 4, 0, 1

	timestampKind, unionKind, binaryViewKind, stringViewKind = 10, 14, 23, 24
)

// flatTable is a table of a flatbuffer. Its methods panic on damage.
type flatTable struct{ *flatbuffers.Table }

func flatRoot(data []byte) flatTable {
	return flatTable{&flatbuffers.Table{Bytes: slices.Clip(data), Pos: flatbuffers.GetUOffsetT(data)}}
}

func slot(field int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*field) }

func (t flatTable) follow(at flatbuffers.UOffsetT) flatTable {
	return flatTable{&flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(at)}}
}

func (t flatTable) table(field int) flatTable {
	offset := flatbuffers.UOffsetT(t.Offset(slot(field)))
	if offset == 0 {
		panic("a part of its metadata is missing")
	}
	return t.follow(t.Pos + offset)
}

// vector returns the bytes of a string, or of a vector whose items have a size, and their place.
func (t flatTable) vector(field, size int) ([]byte, flatbuffers.UOffsetT) {
	offset := flatbuffers.UOffsetT(t.Offset(slot(field)))
	if offset == 0 {
		return nil, 0
	}
	start := t.Vector(offset)
	return t.Bytes[start:][:size*t.VectorLen(offset)], start
}

func (t flatTable) each(field int, visit func(flatTable)) {
	items, start := t.vector(field, flatbuffers.SizeUOffsetT)
	for at := 0; at < len(items); at += flatbuffers.SizeUOffsetT {
		visit(t.follow(start + flatbuffers.UOffsetT(at)))
	}
}

// metadataCheck counts what the library would make of metadata, and panics at a limit.
type metadataCheck struct {
	fields, bytes int
	// The number of view arrays in a record batch, and in each dictionary.
	views           int
	dictionaryViews map[int64]int
}

func (c *metadataCheck) count(t flatTable, field, size int) int {
	const overhead = 64
	items, _ := t.vector(field, size)
	if c.bytes += overhead + len(items); c.bytes > maxMetadataBytes {
		panic(errMetadata)
	}
	return len(items)
}

func (c *metadataCheck) pairs(t flatTable, field int) {
	t.each(field, func(pair flatTable) {
		c.count(pair, 0, 1)
		c.count(pair, 1, 1)
	})
}

func (c *metadataCheck) schema(schema flatTable) {
	c.pairs(schema, schemaPairs)
	c.dictionaryViews = map[int64]int{}
	schema.each(schemaFields, func(field flatTable) { c.views += c.field(field, 1) })
}

func (c *metadataCheck) field(field flatTable, depth int) (views int) {
	if c.fields++; c.fields > maxFields {
		panic(errManyFields)
	} else if depth > maxDepth {
		panic(errTooDeep)
	} else if c.count(field, fieldName, 1) > maxPathBytes {
		panic(errLongName)
	}
	switch field.GetByteSlot(slot(fieldKind), 0) {
	case timestampKind:
		c.count(field.table(fieldType), timestampZone, 1)
	case unionKind:
		c.count(field.table(fieldType), unionCodes, 4)
	case binaryViewKind, stringViewKind:
		views++
	}
	c.pairs(field, fieldPairs)
	field.each(fieldChildren, func(child flatTable) { views += c.field(child, depth+1) })
	if field.Offset(slot(fieldDictionary)) == 0 {
		return views
	}
	id := field.table(fieldDictionary).GetInt64Slot(slot(dictionaryID), 0)
	c.dictionaryViews[id] = max(c.dictionaryViews[id], views)
	return 0
}

// message returns the size of the body that follows a message's metadata.
func (c *metadataCheck) message(metadata []byte) (bodyBytes int64) {
	c.bytes = 0
	message := flatRoot(metadata)
	c.pairs(message, messagePairs)
	switch header := message.table(messageHeader); ipc.MessageType(message.GetByteSlot(slot(messageKind), 0)) {
	case ipc.MessageSchema:
		*c = metadataCheck{}
		c.schema(header)
	case ipc.MessageDictionaryBatch:
		checkBatch(header.table(dictionaryBatch), c.dictionaryViews[header.GetInt64Slot(slot(dictionaryID), 0)])
	default:
		checkBatch(header, c.views)
	}
	bodyBytes = message.GetInt64Slot(slot(messageBodyBytes), 0)
	if bodyBytes < 0 || bodyBytes > maxBytes {
		panic(errLargeBatch)
	}
	return bodyBytes
}

func checkBatch(batch flatTable, views int) {
	const bufferBytes = 16
	buffers, _ := batch.vector(batchBuffers, bufferBytes)
	counts, place := batch.vector(batchViewBuffers, 8)
	for i := 0; i < views && place != 0; i++ {
		if len(counts) < 8*views || binary.LittleEndian.Uint64(counts[8*i:]) > uint64(len(buffers)/bufferBytes) {
			panic("a column's number of buffers is not valid")
		}
	}
}
