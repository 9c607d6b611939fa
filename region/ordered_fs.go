package region

import (
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// orderedFS makes Pebble's switch of manifests safe on any file system. Pebble creates the
// manifest, creates a marker that names it, removes the old marker, and only then syncs the
// folder. Where a power cut can keep a later step and lose an earlier one, the store would not open.
type orderedFS struct{ vfs.FS }

func (fs orderedFS) syncBeforeMarker(path string) error {
	if !strings.HasPrefix(fs.PathBase(path), "marker.") {
		return nil
	}
	return syncDir(fs.FS, fs.PathDir(path))
}

func (fs orderedFS) Create(path string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if err := fs.syncBeforeMarker(path); err != nil {
		return nil, err
	}
	return fs.FS.Create(path, category)
}

func (fs orderedFS) Remove(path string) error {
	if err := fs.syncBeforeMarker(path); err != nil {
		return err
	}
	return fs.FS.Remove(path)
}

func (fs orderedFS) Unwrap() vfs.FS { return fs.FS }
