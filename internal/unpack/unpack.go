// Package unpack gets at the content of a file: it undoes gzip and zstd, tells what kind of file
// is inside, and turns bytes into text.
package unpack

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/pyro/pyro/fault"
)

const (
	// Tables of times and positions pack to a fiftieth at best. Beyond these, a file is a bomb.
	maxRatio  = 250
	freeBytes = 64 << 20
	// maxWindow is that of zstd --long, and the most that the zstd command unpacks unasked.
	maxWindow = 128 << 20
)

// CheckRatio refuses content that is suspiciously much larger than its packed form.
func CheckRatio(packed, unpacked uint64) error {
	if unpacked > freeBytes && unpacked/maxRatio > packed {
		return fault.Limit.Errorf("the data unpacks to more than %d times its size, which is the limit; if it is sound, unpack it first", maxRatio)
	}
	return nil
}

// Content is a file without its compression.
type Content struct {
	io.Reader
	Kind Kind
	// Packed says that the file was compressed.
	Packed bool
}

// Open reads the first bytes of a file.
func Open(file io.Reader) (c Content, err error) {
	if c.Reader, c.Kind = sniff(file); c.Kind != gzipped && c.Kind != zstandard {
		return c, nil
	}
	u := &unpacker{kind: c.Kind, packed: counter{Reader: c.Reader}}
	if c.Kind == gzipped {
		u.content, err = gzip.NewReader(bufio.NewReaderSize(&u.packed, bufferBytes))
	} else {
		// Without concurrency the decoder has no goroutine, and so needs no closing.
		u.content, err = zstd.NewReader(&u.packed, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxWindow))
	}
	if err != nil {
		return c, u.damaged(err)
	}
	c.Reader, c.Kind = sniff(u)
	c.Packed = true
	return c, nil
}

const bufferBytes = 64 << 10

func sniff(file io.Reader) (io.Reader, Kind) {
	size := int64(bufferBytes)
	if sized, ok := file.(*io.SectionReader); ok {
		size = min(size, max(sized.Size(), magicBytes))
	}
	buffered := bufio.NewReaderSize(file, int(size))
	// A slow stream is not waited for beyond its first bytes.
	_, err := buffered.Peek(magicBytes)
	head, _ := buffered.Peek(buffered.Buffered())
	if err != nil {
		return io.MultiReader(io.LimitReader(buffered, int64(len(head))), failing{err}), kindOf(head)
	}
	return buffered, kindOf(head)
}

type failing struct{ err error }

func (f failing) Read([]byte) (int, error) { return 0, f.err }

type counter struct {
	io.Reader
	bytes uint64
}

func (c *counter) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	c.bytes += uint64(n)
	return n, err
}

type unpacker struct {
	kind     Kind
	packed   counter
	content  io.Reader
	unpacked uint64
}

func (u *unpacker) Read(p []byte) (int, error) {
	n, err := u.content.Read(p)
	if u.unpacked += uint64(n); errors.Is(err, io.EOF) {
		return n, err
	} else if err != nil {
		return n, u.damaged(err)
	}
	return n, CheckRatio(u.packed.bytes, u.unpacked)
}

// damaged names the packing, since "unexpected EOF" alone explains nothing.
func (u *unpacker) damaged(err error) error {
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return fault.Limit.Errorf("the zstd data needs a window above the limit, 128 MiB; unpack it first")
	}
	return fmt.Errorf("the %s data is damaged or cut short: %w", u.kind, err)
}

// Encoding returns the encoding that browsers know by a name.
func Encoding(name string) (encoding.Encoding, error) {
	found, err := htmlindex.Get(name)
	switch {
	case err != nil || found == encoding.Replacement:
		return nil, fault.Invalid.Errorf("unknown encoding %q: use a name like windows-1252, iso-8859-2, shift_jis, gbk or utf-16le", name)
	case found == unicode.UTF8:
		return encoding.Nop, nil // its decoder would hide bad bytes
	}
	return found, nil
}

// Decode returns text as UTF-8. A byte-order mark overrules the encoding, which may be nil for UTF-8.
func Decode(text io.Reader, from encoding.Encoding) io.Reader {
	if from == nil {
		from = encoding.Nop
	}
	return transform.NewReader(text, unicode.BOMOverride(from.NewDecoder()))
}
