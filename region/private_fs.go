package region

import (
	"io"
	"os"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// privateFS is the real file system, making files that only their owner may read. The folders
// are private too; this keeps a file so when it is copied out with its mode.
type privateFS struct{ vfs.FS }

// makePrivate ignores failure, since some file systems have no modes to set.
func makePrivate(path string) { _ = os.Chmod(path, 0o600) }

func (fs privateFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	defer makePrivate(path)
	return fs.FS.Create(path, category)
}

func (fs privateFS) Lock(path string) (io.Closer, error) {
	defer makePrivate(path)
	return fs.FS.Lock(path)
}

func (fs privateFS) Unwrap() vfs.FS { return fs.FS }
