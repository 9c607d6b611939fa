package formats

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// WriteFile makes the file at path from what write writes. The file appears only once it is
// whole: after a failure, the path holds what it held before. A pipe or device is written directly.
func WriteFile(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	if err == nil && !old.Mode().IsRegular() {
		device, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return errors.Join(write(device), device.Close())
	}
	mode := fs.FileMode(0o666)
	if err == nil {
		if path, err = filepath.EvalSymlinks(path); err != nil {
			return err
		}
		mode = old.Mode().Perm()
	}
	partial := filepath.Join(filepath.Dir(path), ".pyro-"+rand.Text()[:8]+".partial")
	file, link := createUnnamed(path, mode)
	if file == nil {
		if file, err = os.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
			return fmt.Errorf("cannot write %s: %w", path, errors.Unwrap(err))
		}
	}
	if err = write(file); err == nil {
		err = file.Sync()
	}
	if err == nil && link != nil {
		err = link(partial)
	}
	named := err == nil || link == nil
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(partial, path)
	}
	if err != nil && named {
		return errors.Join(err, os.Remove(partial))
	}
	return err
}
