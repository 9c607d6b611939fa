package formats

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"golang.org/x/sys/unix"
)

// createUnnamed returns a file beside path that vanishes with the program, however that ends,
// unless link gives it a name. The file is nil if the system cannot make one.
func createUnnamed(path string, mode fs.FileMode) (file *os.File, link func(name string) error) {
	fd, err := unix.Open(filepath.Dir(path), unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, uint32(mode))
	if err != nil {
		return nil, nil
	}
	file, self := os.NewFile(uintptr(fd), path), "/proc/self/fd/"+strconv.Itoa(fd)
	if _, err := os.Stat(self); err != nil {
		_ = file.Close() // it is empty
		return nil, nil
	}
	return file, func(name string) error {
		return os.NewSyscallError("link", unix.Linkat(unix.AT_FDCWD, self, unix.AT_FDCWD, name, unix.AT_SYMLINK_FOLLOW))
	}
}
