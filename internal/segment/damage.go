package segment

import (
	"context"
	"errors"
	"fmt"
	"io"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/table"
)

// corrupt returns the error for a file that is damaged or missing, with the area and the time that it covers.
func (r *Reader) corrupt(how string) error {
	if r.disk.OnDamage != nil {
		r.disk.OnDamage(r.path)
	}
	at, b := func(micros int64) string { return time.UnixMicro(micros).UTC().Format(time.RFC3339) }, r.Bounds
	return fault.Corrupt.Errorf("segment file %s is %s; it has rows from %s to %s in the box %v,%v,%v,%v", r.path, how, at(r.First), at(r.Last), b.West, b.South, b.East, b.North)
}

func (r *Reader) damaged(format string, args ...any) error {
	return r.corrupt("damaged: " + fmt.Sprintf(format, args...))
}

// IsUnreadable reports whether an error is the fault of a file or the disk under it. A lack of rights, memory or handles is not.
func IsUnreadable(err error) bool {
	return errors.Is(err, syscall.EIO) || errors.Is(err, syscall.EISDIR) || errors.Is(err, syscall.EBADMSG)
}

// failed returns the error for a failure to open or read the file.
func (r *Reader) failed(err error) error {
	if IsUnreadable(err) {
		return r.corrupt("unreadable: " + err.Error())
	}
	return fmt.Errorf("reading segment file %s: %w", r.path, err)
}

// blaming tells the errors of a copy's source from those of its destination.
type blaming struct {
	file   io.ReaderAt
	reader *Reader
}

func (b blaming) ReadAt(data []byte, offset int64) (int, error) {
	n, err := b.file.ReadAt(data, offset)
	if err != nil && !errors.Is(err, io.EOF) {
		err = b.reader.failed(err)
	}
	return n, err
}

// CopyTo writes the file, and returns its digest. It fails at the end if the file is not the one that was written.
func (r *Reader) CopyTo(w io.Writer) (digest string, err error) {
	var hash dump.Hasher
	err = r.withFile(func(file vfs.File) error {
		n, err := io.CopyBuffer(io.MultiWriter(&hash, w), io.NewSectionReader(blaming{file, r}, 0, r.FileSize), make([]byte, min(256<<10, r.FileSize+1)))
		if digest = hash.Digest(); err == nil && (n != r.FileSize || r.Hash != "" && digest != r.Hash) {
			return r.damaged("it fails its checksum")
		}
		return err
	})
	return digest, err
}

// Unreadable visits each block that has a value which cannot be read. It fails if the file's directory cannot.
func (r *Reader) Unreadable(ctx context.Context, visit func(block uint32, rows scan.Summary)) error {
	r, w := r.Detached(), &scan.Work{}
	d, err := r.directory(w)
	if err != nil {
		return err
	}
	for number, b := range d.blocks {
		var rows scan.List
		rows.AddRange(uint32(number), 0, int(b.rows))
		for i := 0; i < len(d.columns) && err == nil; i++ {
			if err = r.Load(w, []scan.Column{d.columns[i].Column}, &rows); err == nil {
				err = r.Read(w, d.columns[i].ID, &rows, &table.Column{Type: d.columns[i].Type})
			}
		}
		if errors.Is(err, fault.Corrupt) {
			visit(uint32(number), scan.Summary{Rows: int(b.rows), First: b.first, Last: b.last, Bounds: d.tiles[b.tile].bounds})
		} else if err != nil {
			return err
		}
		if err = ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}
