package region

import (
	"errors"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
)

// The reserve is a file that is given up when the disk is full, so that the log can still be opened and take a delete.
const reserveFile, reserveBytes = "RESERVE", 1 << 20

// logFS is the disk as Pebble sees it. Pebble cannot go on after a failed write, so on a full disk its writes wait for room.
type logFS struct {
	vfs.FS
	reserve string
	// patient is unset while the log opens and closes. While afresh is above 0, no file is used again.
	patient atomic.Bool
	afresh  atomic.Int32
}

func noSpace(err error) error {
	if vfs.IsNoSpaceError(err) && !errors.Is(err, fault.NoSpace) {
		return fault.NoSpace.Errorf("the disk is full; free some space, delete rows or drop a table: %w", err)
	}
	return err
}

func (fs *logFS) insist(try func() error) error {
	for {
		if err := try(); !vfs.IsNoSpaceError(err) {
			return err
		} else if fs.Remove(fs.reserve) == nil {
			continue
		} else if !fs.patient.Load() {
			return noSpace(err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// keepReserve makes the reserve if it is missing. A failure leaves it for the next time.
func (fs *logFS) keepReserve() {
	if usage, err := fs.GetDiskUsage(fs.PathDir(fs.reserve)); err != nil || usage.AvailBytes < 8*reserveBytes {
		return
	} else if info, err := fs.Stat(fs.reserve); err == nil && info.Size() == reserveBytes {
		return
	}
	if file, err := fs.FS.Create(fs.reserve, vfs.WriteCategoryUnspecified); err == nil {
		_, _ = file.Write(make([]byte, reserveBytes))
		_ = file.Close()
	}
}

func (fs *logFS) open(open func() (vfs.File, error)) (vfs.File, error) {
	f := patientFile{fs: fs}
	err := fs.insist(func() (err error) {
		f.File, err = open()
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

func (fs *logFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return fs.open(func() (vfs.File, error) { return fs.FS.Create(path, category) })
}

func (fs *logFS) ReuseForWrite(old, path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if fs.afresh.Load() == 0 {
		return fs.open(func() (vfs.File, error) { return fs.FS.ReuseForWrite(old, path, category) })
	} else if err := fs.Remove(old); err != nil {
		return nil, err
	}
	return fs.Create(path, category)
}

func (fs *logFS) Unwrap() vfs.FS { return fs.FS }

type patientFile struct {
	vfs.File
	fs *logFS
}

func (f patientFile) Write(data []byte) (written int, err error) {
	err = f.fs.insist(func() error {
		n, err := f.File.Write(data[written:])
		written += n
		return err
	})
	return written, err
}

// Preallocate only makes syncs quicker, which is not worth the last of a disk.
func (f patientFile) Preallocate(offset, length int64) error {
	if usage, err := f.fs.GetDiskUsage(f.fs.PathDir(f.fs.reserve)); err == nil && usage.AvailBytes < 4*uint64(length) {
		return nil
	}
	return f.File.Preallocate(offset, length)
}
