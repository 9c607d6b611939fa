// Package protocol converts between Pyro's Go values and its gRPC messages, for both ends.
//
// Batches do not pass through the generated types. They are written straight from their columns
// into a pooled buffer and read straight back, in the wire form of api.Batch, so bulk data is
// copied once at each end. That works because encoded messages merge when they are joined.
package protocol

import (
	"math/bits"
	"sync"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/table"
)

const (
	// DefaultPort is a server's gRPC port.
	DefaultPort = "7654"
	// MaxMessageBytes holds the largest batch with its null flags, or the largest shape.
	MaxMessageBytes = 80 << 20
	// SmallWriteBytes is the largest write that is sent in a session.
	SmallWriteBytes = 256 << 10
	// SizeHeader tells a server how large a write is, so that it can make room before reading it.
	SizeHeader = "pyro-bytes"
)

// Path is the field numbers that lead from a message to its batch.
type Path []protowire.Number

// Where batches lie in api.WriteRequest, api.Call, api.QueryResponse and api.Reply.
var (
	InWrite         = Path{3}
	InCall          = Path{3, 3}
	InQueryResponse = Path{2}
	InReply         = Path{1, 2}
)

// Packet is an encoded message. Sending it gives its memory away.
type Packet struct{ data *[]byte }

// Encode returns a packet of a message, which may be nil, and of a batch, unless that is nil.
// The batch's columns must be of equal length.
func Encode(message proto.Message, path Path, batch *table.Batch) (_ Packet, err error) {
	const spare = 256 // for the fields that lead to the batch, and those added later
	var columns [16]columnLayout
	var layout batchLayout
	if batch != nil {
		layout = layOut(batch, columns[:0])
	}
	p := Packet{pool.Get(proto.Size(message) + layout.size + spare)}
	*p.data = (*p.data)[:0]
	if batch != nil {
		*p.data = layout.appendTo(appendPath(*p.data, path, layout.size), batch)
	}
	if message != nil {
		*p.data, err = proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(*p.data, message)
	}
	return p, err
}

// Add merges a message into the packet.
func (p Packet) Add(message proto.Message) (err error) {
	*p.data, err = proto.MarshalOptions{}.MarshalAppend(*p.data, message)
	return err
}

// EndCall merges in an api.Reply that says only that it is the last.
func (p Packet) EndCall() {
	const replyLast = 3
	*p.data = appendNumber(*p.data, replyLast, 1)
}

// Len returns the packet's size.
func (p Packet) Len() int { return len(*p.data) }

// Discard gives back the memory of a packet that will not be sent.
func (p Packet) Discard() { pool.Put(p.data) }

// WithBatch receives a message, and its batch into a table.Batch whose memory is used again.
type WithBatch struct {
	Message proto.Message
	Path    Path
	// Vet, if set, may refuse the encoded message that holds the batch, before any of it is decoded.
	Vet   func(holder []byte) error
	Batch table.Batch
	// Found says whether the message had a batch, and Err what was wrong with it.
	Found bool
	Err   error
	// Refused is the error of Vet, after which nothing was decoded.
	Refused error
	// Size is that of the whole message.
	Size int
	rest []byte
}

// Codec is the protobuf codec, extended to send a [Packet] and receive into a [WithBatch].
// gRPC's own clears a megabyte for every message above 32 KiB.
type Codec struct{}

// Name is that of the standard codec, whose bytes these are.
func (Codec) Name() string { return "proto" }

// Marshal encodes a Packet or a protobuf message.
func (Codec) Marshal(v any) (_ mem.BufferSlice, err error) {
	p, ok := v.(Packet)
	if !ok {
		p, err = Encode(v.(proto.Message), nil, nil)
	}
	return mem.BufferSlice{mem.NewBuffer(p.data, &pool)}, err
}

// Unmarshal decodes into a *WithBatch or a protobuf message.
func (Codec) Unmarshal(data mem.BufferSlice, v any) error {
	whole := data.MaterializeToBuffer(&pool)
	defer whole.Free()
	if into, ok := v.(*WithBatch); ok {
		return into.decode(whole.ReadOnlyData())
	}
	return proto.Unmarshal(whole.ReadOnlyData(), v.(proto.Message))
}

func (w *WithBatch) decode(data []byte) error {
	const keptRest = 4 << 10
	var batch []byte
	if w.Size, w.Refused = len(data), w.vet(data, w.Path); w.Refused != nil {
		return nil //nolint:nilerr // an error from a codec would reach the caller as INTERNAL
	}
	rest, err := peel(w.rest[:0], data, w.Path, &batch)
	if err != nil {
		return err
	}
	if w.Found, w.Err = batch != nil, nil; w.Found {
		w.Err = decodeBatch(batch, &w.Batch)
	}
	if cap(rest) <= keptRest {
		w.rest = rest
	}
	return proto.Unmarshal(rest, w.Message)
}

func (w *WithBatch) vet(message []byte, path Path) (err error) {
	if w.Vet == nil {
		return nil
	} else if len(path) == 1 {
		return w.Vet(message)
	}
	// A field may come in parts, which merge. The SDK sends two: the batch, and the rest.
	parts := 0
	for f := range fields(message, &err) {
		if f.number == path[0] {
			if parts++; parts > 2 {
				return fault.Invalid.Errorf("the message has several writes")
			}
			if err := w.vet(f.bytes, path[1:]); err != nil {
				return err
			}
		}
	}
	return err
}

// VetWrite refuses an api.WriteRequest with too many legible rows, which take far more memory than bytes.
func VetWrite(request []byte) (err error) {
	const writeRows, mostRows, mostBytes = 2, 100_000, 16 << 20
	rows, size := 0, 0
	for f := range fields(request, &err) {
		if f.number == writeRows {
			rows, size = rows+1, size+len(f.whole)
		}
	}
	if rows > mostRows || size > mostBytes {
		return fault.Limit.Errorf("the write has %d rows in %d bytes; the limit is 100,000 rows and 16 MiB, so send fewer, or a batch", rows, size)
	}
	return err
}

// VetSessionWrite refuses a write that is too large to be taken without first making room.
func VetSessionWrite(request []byte) error {
	if len(request) > 4*SmallWriteBytes {
		return fault.Limit.Errorf("the write has %d bytes; the limit in a session is 1 MiB, so send it through Write", len(request))
	}
	return VetWrite(request)
}

// bufferPool pools buffers by powers of two, without clearing them. Huge ones are left to the collector.
type bufferPool [24]sync.Pool

var pool bufferPool

func (p *bufferPool) Get(size int) *[]byte {
	const leastTier = 11 // gRPC does not give smaller buffers back
	tier := max(leastTier, bits.Len(uint(max(size, 1)-1)))
	if tier >= len(p) {
		return new(make([]byte, size))
	}
	if buffer, ok := p[tier].Get().(*[]byte); ok {
		*buffer = (*buffer)[:size]
		return buffer
	}
	return new(make([]byte, size, 1<<tier))
}

func (p *bufferPool) Put(buffer *[]byte) {
	if tier := bits.Len(uint(cap(*buffer))) - 1; tier < len(p) {
		p[tier].Put(buffer)
	}
}
