package region

import (
	"encoding/json/v2"
	"errors"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/multiscan"
)

// spaceCheck remembers for a moment how much room the disk had.
type spaceCheck struct {
	mu   sync.Mutex
	at   time.Time
	room int64
}

// CheckSpace refuses new rows before the disk is full, since a failed write to the log would
// stop deletes and drops too.
func (n *Node) CheckSpace(size int) error {
	const mostReserve = 256 << 20
	c := &n.space
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.room < int64(size) || time.Since(c.at) > 100*time.Millisecond {
		usage, err := n.disk.FS.GetDiskUsage(n.segmentDir)
		if err != nil {
			return nil // a file system that cannot say may still take writes
		}
		reserve := min(mostReserve, usage.TotalBytes/4)
		if c.at, c.room = time.Now(), int64(usage.AvailBytes)-int64(reserve); c.room < int64(size) && size > 0 {
			return fault.NoSpace.Errorf("the disk under %s has %d MiB free, and new rows must leave %d MiB; free some space, delete rows or drop a table",
				n.segmentDir, usage.AvailBytes>>20, reserve>>20)
		}
	}
	c.room -= int64(size)
	return nil
}

// Room returns how many more bytes CheckSpace would allow.
func (n *Node) Room() int64 {
	_ = n.CheckSpace(0) // which never refuses
	n.space.mu.Lock()
	defer n.space.mu.Unlock()
	return max(n.space.room, 0)
}

// storedProfile is a measured profile, and the device that it holds for.
type storedProfile struct {
	Version int
	Device  string
	Profile multiscan.Profile
}

const profileVersion = 1

func (n *Node) device() string {
	info, err := n.disk.FS.Stat(n.segmentDir)
	if err != nil {
		return ""
	}
	return info.DeviceID().String()
}

func (n *Node) loadProfile() error {
	data, err := n.log.get(logKey(keyProfile, 0))
	profile := n.options.Profile
	var stored storedProfile
	if profile == nil && json.Unmarshal(data, &stored) == nil && stored.Version == profileVersion && stored.Device == n.device() {
		profile = stored.Profile
	}
	if n.profiled.Store(len(profile) >= 2); len(profile) < 2 {
		profile = multiscan.SSD()
	}
	n.disk.Profile.Store(&profile)
	return err
}

// profileOn measures the disk on the first file that is large enough.
func (n *Node) profileOn(f *file) {
	if f.FileSize < 2*multiscan.LargestRead || n.profiled.Swap(true) {
		return
	}
	if err := n.measure(f); err != nil && !errors.Is(err, errors.ErrUnsupported) {
		n.options.Logger.Warn("the disk could not be measured, so reads are planned as for an SSD", "error", err)
	}
}

func (n *Node) measure(f *file) error {
	handle, err := n.disk.FS.Open(f.path)
	if err != nil {
		return err
	}
	if handle.Fd() == vfs.InvalidFd {
		return handle.Close()
	}
	profile, err := multiscan.MeasureFile(handle, f.FileSize)
	if err = errors.Join(err, handle.Close()); err != nil {
		return err
	}
	n.disk.Profile.Store(&profile)
	data, err := json.Marshal(storedProfile{profileVersion, n.device(), profile})
	if err != nil {
		return err
	}
	c := n.log.begin()
	c.set(logKey(keyProfile, 0), data)
	return n.log.commit(c)
}
