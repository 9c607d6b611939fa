package protocol

import (
	"cmp"
	"io"
	"slices"
)

// ChunkBytes is the most bytes of a file in one message.
const ChunkBytes = 256 << 10

// ChunkWriter is a writer that sends messages, and keeps none.
type ChunkWriter func([]byte) error

func (w ChunkWriter) Write(data []byte) (n int, err error) {
	for chunk := range slices.Chunk(data, ChunkBytes) {
		if err := w(chunk); err != nil {
			return n, err
		}
		n += len(chunk)
	}
	return n, nil
}

// ReadChunks returns a reader of the messages that receive gives. An empty one ends them.
func ReadChunks(receive func() ([]byte, error)) io.Reader { return &chunkReader{receive: receive} }

type chunkReader struct {
	receive func() ([]byte, error)
	rest    []byte
}

func (r *chunkReader) Read(dst []byte) (n int, err error) {
	if len(r.rest) == 0 {
		if r.rest, err = r.receive(); len(r.rest) == 0 {
			return 0, cmp.Or(err, io.ErrUnexpectedEOF)
		}
	}
	n = copy(dst, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
