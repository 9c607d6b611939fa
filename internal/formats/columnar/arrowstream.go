package columnar

import (
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
)

// A message starts with this mark and the size of its metadata. A size of zero ends the stream.
const (
	messageMark = "\xff\xff\xff\xff"
	prefixBytes = 8
)

// NewArrowStreamReader reads Arrow's IPC stream format. It holds one record batch at a time.
// A stream without its end mark is an error, as nothing else shows that it was cut short.
func NewArrowStreamReader(stream io.Reader) (formats.Reader, error) {
	source, err := openStream(stream)
	if err != nil {
		return nil, err
	}
	return newArrowReader(source.batches.Schema(), source.read)
}

// streamSource cuts a stream into messages itself, to check them and to go on after a pause.
type streamSource struct {
	input    io.Reader
	memory   *budget
	metadata metadataCheck
	batches  *ipc.Reader
	partial  []byte // of the next message
	queue    messageQueue
	stored   int64 // bytes of the queue
}

func openStream(input io.Reader) (*streamSource, error) {
	s := &streamSource{input: input, memory: newBatchBudget()}
	return s, guard(arrowFormat, func() error {
		_, err := s.enqueue()
		for errors.Is(err, formats.ErrPause) {
			_, err = s.enqueue()
		}
		if err == nil {
			s.batches, err = ipc.NewReaderFromMessageReader(&s.queue, ipc.WithAllocator(s.memory), ipc.WithEnsureNativeEndian(true))
		}
		return err
	})
}

func (s *streamSource) read() (arrow.RecordBatch, error) {
	for {
		message, err := s.enqueue()
		if message == nil {
			return nil, err
		} else if message.Type() != ipc.MessageDictionaryBatch {
			s.memory.renew(s.stored)
			s.stored = 0
			return s.batches.Read()
		}
	}
}

// enqueue reads a message, or returns nil at the end. After a pause it starts over with the bytes so far.
func (s *streamSource) enqueue() (*ipc.Message, error) {
	if err := s.fill(prefixBytes); err != nil {
		return nil, err
	} else if string(s.partial[:len(messageMark)]) != messageMark {
		return nil, errors.New("a message does not start with its mark")
	}
	bodyStart := prefixBytes + int64(binary.LittleEndian.Uint32(s.partial[len(messageMark):]))
	if bodyStart == prefixBytes {
		return nil, s.end()
	} else if bodyStart > maxMetadataBytes {
		return nil, errMetadata
	} else if err := s.fill(bodyStart); err != nil {
		return nil, err
	} else if err := s.fill(bodyStart + s.metadata.message(s.partial[prefixBytes:bodyStart])); err != nil {
		return nil, err
	}
	metadata, body := slices.Clip(s.partial[prefixBytes:bodyStart]), slices.Clip(s.partial[bodyStart:])
	message := ipc.NewMessage(memory.NewBufferBytes(metadata), memory.NewBufferBytes(body))
	s.queue, s.stored, s.partial = append(s.queue, message), s.stored+int64(len(s.partial)), nil
	if s.stored > maxBytes {
		return nil, errLargeBatch
	}
	return message, nil
}

func (s *streamSource) end() error {
	err := s.fill(prefixBytes + 1)
	if err == nil {
		return fault.Invalid.Errorf("more data follows the end of the Arrow stream; import each stream by itself")
	} else if errors.Is(err, errCutShort) {
		return nil
	}
	return err
}

// fill reads until the message has size bytes. Its memory grows with what comes, not with what is claimed.
func (s *streamSource) fill(size int64) error {
	for have := int64(len(s.partial)); have < size; have = int64(len(s.partial)) {
		if have == int64(cap(s.partial)) {
			s.partial = append(make([]byte, 0, min(size, max(16*have, 16<<20))), s.partial...)
		}
		n, err := io.ReadFull(s.input, s.partial[have:cap(s.partial)])
		if s.partial = s.partial[:int(have)+n]; err == io.EOF || err == io.ErrUnexpectedEOF { // a wrapped one is the input's own failure
			return errCutShort
		} else if err != nil {
			return err
		}
	}
	return nil
}

// messageQueue is an [ipc.MessageReader].
type messageQueue []*ipc.Message

func (q *messageQueue) Message() (*ipc.Message, error) {
	if len(*q) == 0 {
		return nil, errors.New("a message is missing")
	}
	message := (*q)[0]
	(*q)[0], *q = nil, (*q)[1:]
	return message, nil
}

func (*messageQueue) Retain()  {}
func (*messageQueue) Release() {}
