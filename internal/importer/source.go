package importer

import (
	"context"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"sync/atomic"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/internal/formats/columnar"
	"github.com/pyro/pyro/internal/formats/gpx"
	"github.com/pyro/pyro/internal/unpack"
)

// source gives the content of an input: of a file any number of times, of a stream once.
type source struct {
	Input
	kind      unpack.Kind
	isMessage bool
	// The bytes are in file, or else in the input's member of an archive, or else in stream, already unpacked.
	file   io.ReaderAt
	stream io.Reader
	size   int64 // when it was opened; what is appended later waits for the next import

	// These count bytes in this pass: of size, and of text.
	read, unpacked counter
	handles        []*os.File
	leftOver       []string // temporary files to remove once they are closed
	stop           context.CancelFunc
}

func openSource(ctx context.Context, input Input) (_ *source, err error) {
	s := &source{Input: input, stream: input.Stream, stop: func() {}}
	if input.member != nil {
		s.size = int64(input.member.UncompressedSize64)
	} else if s.stream == nil {
		err = s.openFile()
	}
	if err == nil {
		err = s.identify(ctx)
	}
	if err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *source) openFile() error {
	var info fs.FileInfo
	file, err := os.Open(s.Name)
	if err == nil {
		s.handles = append(s.handles, file)
		info, err = file.Stat()
	}
	if withPath, ok := errors.AsType[*fs.PathError](err); ok {
		return withPath.Err // the caller names the file
	} else if err == nil && info.Mode().IsRegular() {
		s.file, s.size = file, info.Size()
	} else {
		s.stream = file
	}
	return err
}

// identify finds the kind of file. One that must be read out of order is given a plain file of its own.
func (s *source) identify(ctx context.Context) error {
	content, err := untilCancelled(ctx, s.open)
	if err != nil {
		return err
	}
	if s.kind = content.Kind; s.stream != nil && (s.kind == unpack.Plain || s.kind == unpack.ArrowStream) {
		s.stream = content
		return nil
	}
	switch s.kind {
	case unpack.Plain:
		return nil
	case unpack.Parquet, unpack.ArrowFile, unpack.ArrowStream, unpack.Zip:
		if s.file != nil && !content.Packed {
			return nil
		}
	default:
		return refusal(s.kind, s.Name)
	}
	spool, err := os.CreateTemp("", "pyro-import-")
	if err != nil {
		return fmt.Errorf("%s needs a temporary file: %w", s.kind, err)
	}
	s.handles = append(s.handles, spool)
	if os.Remove(spool.Name()) != nil { // Windows removes no open file
		s.leftOver = append(s.leftOver, spool.Name())
	}
	s.size, err = untilCancelled(ctx, func() (int64, error) { return io.Copy(spool, content) })
	if err == nil {
		s.file, s.stream = spool, nil
	}
	return err
}

// untilCancelled gives up on a read that cannot be interrupted, and leaves it running.
func untilCancelled[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	}
}

func refusal(kind unpack.Kind, path string) error {
	advice := "unpack it first"
	switch kind {
	case unpack.Workbook:
		advice = "save it as CSV"
	case unpack.Shapefile, unpack.SQLite, unpack.FlatGeobuf:
		return unpack.AdviseGDAL(string(kind), path, path)
	}
	return fault.Invalid.Errorf("the file is %s, which import does not read; %s", kind, advice)
}

// open returns the content from its start.
func (s *source) open() (unpack.Content, error) {
	switch s.read.Store(0); {
	case s.file != nil:
		return unpack.Open(s.section())
	case s.stream != nil:
		return unpack.Open(s.stream)
	}
	member, err := s.member.Open() // closing it frees nothing but memory
	if err != nil {
		return unpack.Content{}, fault.Invalid.Errorf("it cannot be taken from the zip archive, so unpack that first: %w", err)
	}
	return unpack.Open(io.TeeReader(member, &s.read))
}

func (s *source) section() *io.SectionReader { return io.NewSectionReader(s, 0, s.size) }

// ReadAt reads the file, and counts as progress.
func (s *source) ReadAt(p []byte, at int64) (int, error) {
	s.read.Add(int64(len(p)))
	return s.file.ReadAt(p, at)
}

// counter counts what is written to it.
type counter struct{ atomic.Int64 }

func (c *counter) Write(p []byte) (int, error) {
	c.Add(int64(len(p)))
	return len(p), nil
}

func (s *source) position() int64 { return min(s.read.Load(), s.size) }

// newReader starts a pass. Once that has ended and so has finishHash, the digest has had all content.
func (s *source) newReader(ctx context.Context, options Options, digest hash.Hash) (formats.Reader, error) {
	if s.stream != nil {
		ctx, s.stop = context.WithCancel(ctx)
	}
	switch s.read.Store(0); s.kind {
	case unpack.Parquet:
		return columnar.NewParquetReader(s.section())
	case unpack.ArrowFile:
		return columnar.NewArrowFileReader(s.section())
	case unpack.ArrowStream:
		if s.stream != nil {
			return columnar.NewArrowStreamReader(newLiveReader(ctx, s.stream))
		}
		return columnar.NewArrowStreamReader(s.section())
	case unpack.Zip:
		return nil, refusal(s.kind, s.Name)
	}
	var text io.Reader
	if s.stream != nil {
		text = newLiveReader(ctx, unpack.Decode(s.stream, options.Encoding))
	} else if content, err := s.open(); err == nil {
		s.unpacked.Store(0)
		content.Reader = io.TeeReader(content.Reader, &s.unpacked)
		text = io.TeeReader(unpack.Decode(content, options.Encoding), digest)
	} else {
		return nil, err
	}
	readXML := gpx.NewReader
	if options.Encoding != nil {
		readXML = gpx.NewUTF8Reader
	}
	return formats.NewReader(text, formats.Options{IsHeader: options.isHeader, Columns: options.Columns, XML: readXML})
}

func (s *source) finishHash(digest hash.Hash) (err error) {
	if s.kind != unpack.Plain {
		_, err = io.Copy(digest, io.NewSectionReader(s.file, 0, s.size))
	}
	for _, f := range s.partition {
		_, _ = io.WriteString(digest, f.name+"="+f.constant+"/") // a digest never fails
	}
	return err
}

func (s *source) close() {
	s.stop()
	for _, handle := range s.handles {
		_ = handle.Close() // it was only read, or is temporary
	}
	for _, path := range s.leftOver {
		_ = os.Remove(path)
	}
}
