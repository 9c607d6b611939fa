package workload

import (
	"bufio"
	"errors"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"time"

	"github.com/pyro/pyro/internal/formats"
	"github.com/pyro/pyro/table"
)

// WriteCSV writes a file that all users may read, and syncs it so that no load competes with its flushing.
// Each batch first goes to visit, which may change it, with the number of its first row.
func WriteCSV(path string, batches iter.Seq[*table.Batch], visit func(batch *table.Batch, first int)) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	_, err = formats.Write(out, formats.CSV, time.UTC, func(yield func(*table.Batch, error) bool) {
		first := 0
		for batch := range batches {
			if visit(batch, first); !yield(batch, nil) {
				return
			}
			first += batch.Len()
		}
	})
	return errors.Join(err, out.Flush(), file.Sync(), file.Chmod(0o644), file.Close())
}

// FolderBytes returns the size of all files under a folder.
func FolderBytes(dir string) (bytes int64, err error) {
	err = filepath.WalkDir(dir, func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			bytes += info.Size()
		}
		return err
	})
	return bytes, err
}
