package formats

import (
	"bufio"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const gzipMagic = "\x1f\x8b"

// Text returns a file's content: unpacked if it is gzipped, and as UTF-8 if it has a byte-order mark.
func Text(file io.Reader) (io.Reader, error) {
	buffered := bufio.NewReaderSize(file, 64<<10)
	content := io.Reader(buffered)
	// A failed Peek is no gzip header; the next Read meets the cause.
	if magic, _ := buffered.Peek(len(gzipMagic)); string(magic) == gzipMagic {
		unpacked, err := gzip.NewReader(buffered)
		if err != nil {
			return nil, gzipError(err)
		}
		content = gzipReader{unpacked}
	}
	return transform.NewReader(content, unicode.BOMOverride(transform.Nop)), nil
}

// gzipReader names gzip in its errors, since "unexpected EOF" alone explains nothing.
type gzipReader struct{ io.Reader }

func (r gzipReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = gzipError(err)
	}
	return n, err
}

func gzipError(err error) error { return fmt.Errorf("the gzip data is damaged or cut short: %w", err) }
