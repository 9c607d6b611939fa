package region

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"runtime"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
)

const (
	// formatFile is written last when a directory is made, and says which version of Pyro can open it.
	formatFile    = "FORMAT"
	formatLine    = "pyro data directory, format %d\n"
	formatVersion = 1

	logFolder     = "log"
	segmentFolder = "segments"
	segmentName   = "%06d-%09d.seg"
)

// openDirectory takes the lock and opens the log.
func (n *Node) openDirectory(dir string) error {
	disk := n.options.FS
	logDir := disk.PathJoin(dir, logFolder)
	fresh, err := readFormat(disk, dir)
	if err != nil {
		return err
	}
	if fresh && n.options.MustExist {
		return fault.NotFound.Errorf("%s holds no Pyro data", dir)
	}
	for _, folder := range []string{logDir, n.segmentDir} {
		if err := disk.MkdirAll(folder, 0o700); err != nil {
			return err
		}
	}
	lock, err := pebble.LockDirectory(logDir, disk)
	if _, unopened := errors.AsType[*fs.PathError](err); unopened {
		return err
	} else if runtime.GOOS == "windows" && errors.Is(err, fs.ErrPermission) { // elsewhere, this can mean that it is held
		return &fs.PathError{Op: "lock", Path: logDir, Err: err}
	} else if err != nil {
		return fault.Locked.Errorf("%s is in use by another program", dir)
	}
	if n.log, err = openLog(disk, logDir, lock, &n.options, fresh); err != nil {
		return errors.Join(err, lock.Close())
	}
	if n.lock = lock; fresh {
		if err := writeFormat(disk, dir); err != nil {
			return errors.Join(err, n.log.close(), lock.Close())
		}
	}
	return nil
}

// IsDirectory reports whether a path on this machine is a data directory.
func IsDirectory(path string) bool {
	fresh, err := readFormat(vfs.Default, path)
	return err == nil && !fresh
}

func readFormat(disk vfs.FS, dir string) (fresh bool, err error) {
	path := disk.PathJoin(dir, formatFile)
	file, err := disk.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	text, err := io.ReadAll(io.LimitReader(file, 256))
	if err = errors.Join(err, file.Close()); err != nil {
		return false, err
	}
	var version int
	if _, err := fmt.Sscanf(string(text), formatLine, &version); err != nil {
		return false, fault.Corrupt.Errorf("%s is damaged, or is not Pyro's", path)
	}
	if version != formatVersion {
		return false, fmt.Errorf("%s has format %d, and this Pyro reads format %d: use a newer one", dir, version, formatVersion)
	}
	return false, nil
}

func writeFormat(disk vfs.FS, dir string) error {
	path := disk.PathJoin(dir, formatFile)
	file, err := disk.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(file, formatLine, formatVersion)
	if err = errors.Join(err, file.Sync(), file.Close(), syncDir(disk, dir)); err != nil {
		return err
	}
	if err := disk.Rename(path+".new", path); err != nil {
		return err
	}
	// The folders above may be new too. One that cannot be opened is not.
	for above := dir; disk.PathDir(above) != above; {
		above = disk.PathDir(above)
		_ = syncDir(disk, above)
	}
	return syncDir(disk, dir)
}

func syncDir(disk vfs.FS, dir string) error {
	folder, err := disk.OpenDir(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Logger returns where background work reports its failures.
func (n *Node) Logger() *slog.Logger { return n.options.Logger }

// Has reports whether the directory has a file, or may have.
func (n *Node) Has(name string) bool {
	_, err := n.disk.FS.Stat(n.disk.FS.PathJoin(n.dir, name))
	return !errors.Is(err, fs.ErrNotExist)
}

func (n *Node) segmentPath(shard, number uint64) string {
	return n.disk.FS.PathJoin(n.segmentDir, fmt.Sprintf(segmentName, shard, number))
}

func parseSegmentName(name string) (shard, number uint64, ok bool) {
	_, err := fmt.Sscanf(name, "%d-%d.seg", &shard, &number)
	return shard, number, err == nil && strings.HasSuffix(name, ".seg")
}

func (n *Node) removeFile(path string) {
	// After closing, the directory may belong to another program.
	if !n.released.Load() {
		_ = n.disk.FS.Remove(path)
	}
}

// removeUnnamed removes the segment and spill files that a crash left behind. It removes nothing where
// there is a sign that the checkpoints, and not the files, are what is wrong.
func (n *Node) removeUnnamed(states map[uint64]*checkpoint) error {
	names, err := n.disk.FS.List(n.segmentDir)
	if err != nil {
		return err
	}
	present := map[uint64][]uint64{}
	for _, name := range names {
		if strings.HasSuffix(name, spillSuffix) {
			n.removeFile(n.disk.FS.PathJoin(n.segmentDir, name))
		}
		shard, number, ok := parseSegmentName(name)
		if !ok {
			continue
		}
		if states[shard] == nil {
			return fault.Corrupt.Errorf("%s belongs to no checkpoint, so the log beside it is lost or damaged; nothing was removed", n.segmentPath(shard, number))
		}
		present[shard] = append(present[shard], number)
	}
	for shard, numbers := range present {
		state, named := states[shard], map[uint64]bool{}
		state.NextFile = max(state.NextFile, slices.Max(numbers)+1)
		for _, stored := range state.Segments {
			named[stored.File] = true
		}
		unnamed := slices.DeleteFunc(slices.Clone(numbers), func(number uint64) bool { return named[number] })
		if len(numbers)-len(unnamed) == len(named) {
			for _, number := range unnamed {
				n.removeFile(n.segmentPath(shard, number))
			}
		}
	}
	return nil
}
