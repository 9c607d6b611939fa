package formats

import (
	"bytes"
	"io"

	"github.com/pyro/pyro/fault"
)

const (
	chunkBytes = 128 << 10 // a chunk, its cells and its rows stay in a core's own cache
	padding    = window    // lets the splitter search a whole window at any byte
)

// chunker cuts text into chunks that end where records do.
type chunker struct {
	Input
	pending []byte // read, but in no chunk yet
	line    int64  // on which pending starts
}

// nextSize is how far to read when size bytes were too few. Growing by a share keeps rescans
// linear, and a small share keeps the rows that follow a long record within one batch.
func nextSize(size int) int { return size + max(chunkBytes, size/4) }

func (c *chunker) readMore() (err error) {
	c.pending, err = c.Fill(c.pending, nextSize(len(c.pending)))
	return err
}

// readStart reads enough to tell the format.
func (c *chunker) readStart() error {
	const enough = 8
	for !c.Ended && len(bytes.TrimSpace(c.pending)) < enough && len(c.pending) <= MaxRecordBytes {
		if err := c.readMore(); err != nil {
			return err
		}
	}
	return nil
}

// readHead reads enough to judge CSV by: a chunk, or of a slow input at least two lines.
func (c *chunker) readHead() error {
	for {
		content := bytes.TrimLeft(c.pending, "\r\n")
		firstEnd := bytes.IndexAny(content, "\r\n")
		switch {
		case c.Ended:
			return nil
		case firstEnd >= 0 && (!c.Paused || bytes.ContainsAny(bytes.TrimLeft(content[firstEnd:], "\r\n"), "\r\n")):
			return nil
		case len(c.pending) > MaxRecordBytes:
			return errLongRecord(c.line)
		}
		if err := c.readMore(); err != nil {
			return err
		}
	}
}

// skip drops the first n pending bytes.
func (c *chunker) skip(n int, d syntax) {
	n = min(n, len(c.pending))
	c.line += d.lines(c.pending[:n])
	c.pending = c.pending[n:]
}

// syntax is what a chunker must know of a format.
type syntax interface {
	lines(data []byte) int64
	// cut returns how many bytes of data, which starts on a line, are whole records.
	// If the input has ended, the data ends with a line end.
	cut(data []byte, line int64, ended bool) (whole int, err error)
}

func (c *chunker) next(records *Records, d syntax, newline byte) (err error) {
	data := append(records.Data[:0], c.pending...)
	for size, first := chunkBytes, true; ; size, first = nextSize(len(data)), false {
		// The head of a slow input is handed on without waiting for more.
		if !first || !c.Paused {
			if data, err = c.Fill(data, size); err != nil {
				return err
			}
		}
		if c.Ended && len(data) == 0 {
			return io.EOF
		}
		if c.Ended && data[len(data)-1] != newline {
			data = append(data, newline)
		}
		whole, err := d.cut(data, c.line, c.Ended)
		switch {
		case err != nil:
			return err
		case whole == 0 && len(data) > MaxRecordBytes:
			return errLongRecord(c.line)
		case whole > 0 || c.Paused:
			c.pending = append(c.pending[:0], data[whole:]...)
			records.load(data[:whole], c.line)
			records.Paused, c.Paused = c.Paused, false
			c.line += d.lines(data[:whole])
			return nil
		}
	}
}

func errLongRecord(line int64) error {
	return fault.Limit.Errorf("line %d is longer than the limit for one record, 16 MiB", line)
}

// load takes over a chunk, which must end with a line end.
func (r *Records) load(chunk []byte, line int64) {
	r.size, r.line = len(chunk), line
	r.Data = append(chunk, make([]byte, padding)...)
	r.Reset()
}
