package multiscan

import (
	"io"
	"time"
)

// File is an open file of the operating system.
type File interface {
	io.ReaderAt
	Fd() uintptr
}

// MeasureFile profiles the disk under a synced file of at least twice [LargestRead].
// It returns errors.ErrUnsupported where the system's cache cannot be bypassed.
func MeasureFile(file File, size int64) (Profile, error) {
	buffer := make([]byte, LargestRead)
	return Measure(size, func(extent Extent) (time.Duration, error) {
		if err := Evict(file); err != nil {
			return 0, err
		}
		start := time.Now()
		_, err := file.ReadAt(buffer[:extent.End-extent.Start], extent.Start)
		return time.Since(start), err
	})
}
