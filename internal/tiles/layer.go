package tiles

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/pyro/pyro/table"
)

// The numbers of fields, kinds and commands in version 2 of the format.
const (
	tileLayer                                                                = 3
	layerName, layerFeature, layerKey, layerValue, layerExtent, layerVersion = 1, 2, 3, 4, 5, 15
	featureTags, featureType, featureGeometry                                = 2, 3, 4
	valueText, valueDouble, valueSigned, valueBool                           = 1, 3, 6, 7
	pointType, polygonType                                                   = 1, 3
	moveTo, lineTo, closePath                                                = 1, 2, 7
)

// layer is one being encoded. Its keys are the names of some columns.
type layer struct {
	data     []byte
	values   map[any]uint64
	features int
	// tags are those of the next feature.
	tags, scratch []byte
}

func appendBytes(dst []byte, field protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, field, protowire.BytesType), value)
}

func appendNumber(dst []byte, field protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.VarintType), value)
}

func newLayer(name string, columns []table.Column) *layer {
	l := &layer{values: map[any]uint64{}}
	l.data = appendNumber(appendBytes(appendNumber(nil, layerVersion, 2), layerName, []byte(name)), layerExtent, 1<<extentBits)
	for i := range columns {
		l.data = appendBytes(l.data, layerKey, []byte(columns[i].Name))
	}
	return l
}

// tag gives the next feature a string, an int64, a float64 or a bool.
func (l *layer) tag(key int, value any) {
	number, known := l.values[value]
	if !known {
		number = uint64(len(l.values))
		l.values[value], l.scratch = number, l.scratch[:0]
		switch v := value.(type) {
		case string:
			l.scratch = appendBytes(l.scratch, valueText, []byte(v))
		case int64:
			l.scratch = appendNumber(l.scratch, valueSigned, protowire.EncodeZigZag(v))
		case float64:
			l.scratch = protowire.AppendFixed64(protowire.AppendTag(l.scratch, valueDouble, protowire.Fixed64Type), math.Float64bits(v))
		case bool:
			l.scratch = appendNumber(l.scratch, valueBool, protowire.EncodeBool(v))
		}
		l.data = appendBytes(l.data, layerValue, l.scratch)
	}
	l.tags = protowire.AppendVarint(protowire.AppendVarint(l.tags, uint64(key)), number)
}

func (l *layer) feature(kind uint64, geometry ...uint64) {
	var room [32]byte
	packed := room[:0]
	for _, n := range geometry {
		packed = protowire.AppendVarint(packed, n)
	}
	l.scratch = appendBytes(appendNumber(appendBytes(l.scratch[:0], featureTags, l.tags), featureType, kind), featureGeometry, packed)
	l.data, l.tags = appendBytes(l.data, layerFeature, l.scratch), l.tags[:0]
	l.features++
}

func (l *layer) point(x, y int64) {
	l.feature(pointType, moveTo|1<<3, protowire.EncodeZigZag(x), protowire.EncodeZigZag(y))
}

// square goes round clockwise, as an outer ring must.
func (l *layer) square(x, y, side int64) {
	forth, back := protowire.EncodeZigZag(side), protowire.EncodeZigZag(-side)
	l.feature(polygonType, moveTo|1<<3, protowire.EncodeZigZag(x), protowire.EncodeZigZag(y), lineTo|3<<3, forth, 0, 0, forth, back, 0, closePath|1<<3)
}

// tile returns one that has only this layer, or none if that is empty.
func (l *layer) tile() []byte {
	if l.features == 0 {
		return nil
	}
	return appendBytes(nil, tileLayer, l.data)
}
