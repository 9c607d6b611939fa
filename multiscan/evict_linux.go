package multiscan

import (
	"errors"

	"golang.org/x/sys/unix"
)

// Evict drops a synced file from the system's cache, and turns read-ahead off for this handle.
func Evict(file File) error {
	fd := int(file.Fd())
	return errors.Join(unix.Fadvise(fd, 0, 0, unix.FADV_DONTNEED), unix.Fadvise(fd, 0, 0, unix.FADV_RANDOM))
}

func announce(file File, at, length int64) {
	_ = unix.Fadvise(int(file.Fd()), at, length, unix.FADV_WILLNEED)
}
