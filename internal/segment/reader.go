package segment

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/internal/cache"
	"github.com/pyro/pyro/internal/pack"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/multiscan"
)

// Disk is what the segments of one data directory share.
type Disk struct {
	FS      vfs.FS
	Cache   *cache.Cache
	Profile atomic.Pointer[multiscan.Profile]
	// OnDamage, if set, is told of each file in which a reader meets damage.
	OnDamage func(path string)
}

// Reader is the [scan.Source] of one segment. It holds no file open and, but for what the
// cache lets it keep, no memory; so a table can have any number of them.
type Reader struct {
	Meta
	disk    *Disk
	cache   *cache.Cache
	path    string
	loading sync.Mutex
	loaded  cache.Slot[directory]
}

// NewReader returns a reader of the segment at path. It does not touch the file.
func NewReader(disk *Disk, path string, meta Meta) *Reader {
	return &Reader{Meta: meta, disk: disk, cache: disk.Cache, path: path}
}

// Detached returns a reader for one pass over the whole file. It has a small cache of its
// own, so it reads what is on the disk and leaves the pages that queries use alone.
func (r *Reader) Detached() *Reader {
	return &Reader{Meta: r.Meta, disk: r.disk, cache: cache.New(min(32<<20, r.cache.Budget()/4)), path: r.path}
}

// Summary describes the segment's rows.
func (r *Reader) Summary() *scan.Summary { return &r.Meta.Summary }

// Forget gives the segment's cached pages back.
func (r *Reader) Forget() {
	if d := r.loaded.Get(); d != nil {
		for i := range d.numbers {
			r.cache.Drop(&d.numbers[i])
		}
		for i := range d.texts {
			r.cache.Drop(&d.texts[i])
		}
		r.cache.Drop(&r.loaded)
	}
}

func (r *Reader) withFile(use func(vfs.File) error) error {
	file, err := r.disk.FS.Open(r.path, vfs.RandomReadsOption) // the planner decides what to read ahead
	if errors.Is(err, fs.ErrNotExist) {
		return r.corrupt("missing")
	} else if err != nil {
		return r.failed(err)
	}
	return errors.Join(use(file), file.Close())
}

// read returns bytes of the file, which are valid until w's next read.
func (r *Reader) read(w *scan.Work, file vfs.File, extent multiscan.Extent) ([]byte, error) {
	size := int(extent.End - extent.Start)
	data := slices.Grow(w.Buffer[:0], size)[:size]
	if size <= multiscan.LargestRead {
		w.Buffer = data
	}
	w.Reads, w.Bytes = w.Reads+1, w.Bytes+int64(size)
	if n, err := file.ReadAt(data, extent.Start); n < size {
		if errors.Is(err, io.EOF) {
			return nil, r.damaged("it is cut short")
		}
		return nil, r.failed(err)
	}
	return data, nil
}

func (r *Reader) directory(w *scan.Work) (*directory, error) {
	if d := r.loaded.Get(); d != nil {
		return d, nil
	}
	r.loading.Lock()
	defer r.loading.Unlock()
	d := r.loaded.Get()
	if d != nil {
		return d, nil
	}
	err := r.withFile(func(file vfs.File) (err error) {
		d, err = r.readDirectory(w, file)
		return err
	})
	if err != nil {
		return nil, err
	}
	r.cache.Put(&r.loaded, d, d.size())
	return d, nil
}

func (r *Reader) readDirectory(w *scan.Work, file vfs.File) (*directory, error) {
	end := r.FileSize - int64(footerSize)
	footer, err := r.read(w, file, multiscan.Extent{Start: end, End: r.FileSize})
	if err != nil {
		return nil, err
	}
	size := int64(binary.LittleEndian.Uint32(footer))
	if size > end || !bytes.Equal(footer, appendFooter(nil, int(size), r.Checksum)) {
		return nil, r.damaged("its footer is not the one that was written")
	}
	data, err := r.read(w, file, multiscan.Extent{Start: end - size, End: end})
	if err != nil {
		return nil, err
	}
	if crc32.Checksum(data, castagnoli) != r.Checksum {
		return nil, r.damaged("its directory fails its checksum")
	}
	d, err := decodeDirectory(data)
	if err != nil || d.offsets[len(d.kinds)] != end-size {
		return nil, r.damaged("its directory is malformed")
	}
	return d, nil
}

func (d *directory) cached(page int32) bool {
	if d.numbers[page].Get() != nil {
		return true
	}
	kind := d.kinds[page]
	return kind.chunks == 0 && d.texts[kind.slot].Get() != nil
}

// want notes a page for the next fetch.
func (d *directory) want(w *scan.Work, page int32) {
	if !d.cached(page) {
		w.Missing = append(w.Missing, page)
	}
}

// loadedPage is a verified page, in one of its two forms.
type loadedPage struct {
	numbers pack.Page
	texts   []string
}

// fetch reads the wanted pages into the cache, by the plan that the disk's profile says is
// cheapest. It returns the last of them.
func (r *Reader) fetch(w *scan.Work, d *directory) (last loadedPage, err error) {
	if len(w.Missing) == 0 {
		return last, nil
	}
	slices.Sort(w.Missing)
	pages := slices.Compact(w.Missing)
	w.Missing, w.Extents = w.Missing[:0], w.Extents[:0]
	for _, page := range pages {
		w.Extents = append(w.Extents, multiscan.Extent{Start: d.offsets[page], End: d.offsets[page+1]})
	}
	err = r.withFile(func(file vfs.File) error {
		reads := w.Planner.Plan(*r.disk.Profile.Load(), w.Extents)
		for i := 0; i < len(reads) && len(reads) > 1; i++ {
			_ = file.Prefetch(reads[i].Start, reads[i].End-reads[i].Start) // only a hint, which lets the disk work on all at once
		}
		for _, read := range reads {
			data, err := r.read(w, file, read.Extent)
			for i := read.From; i < read.To && err == nil; i++ {
				last, err = r.admit(d, pages[i], data[w.Extents[i].Start-read.Start:w.Extents[i].End-read.Start])
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return last, err
}

// admit verifies a page, once for all later uses, and caches it.
func (r *Reader) admit(d *directory, page int32, stored []byte) (loadedPage, error) {
	data, sum := stored[:len(stored)-checksumSize], stored[len(stored)-checksumSize:]
	if checksum(page, data) != binary.LittleEndian.Uint32(sum) {
		return loadedPage{}, r.damaged("page %d, at byte %d, fails its checksum", page, d.offsets[page])
	}
	kind := d.kinds[page]
	if kind.chunks == 0 {
		texts, size, err := decodeTextPage(data, int(kind.rows))
		if err != nil {
			return loadedPage{}, r.damaged("page %d: %v", page, err)
		}
		r.cache.Put(&d.texts[kind.slot], &texts, size)
		return loadedPage{texts: texts}, nil
	}
	kept := append(slices.Grow([]byte(nil), len(data)+pack.Slack), data...)
	if !pack.Check(kept, int(kind.chunks), int(kind.rows)) {
		return loadedPage{}, r.damaged("page %d is malformed", page)
	}
	r.cache.Put(&d.numbers[page], &kept[0], cap(kept))
	return loadedPage{numbers: &kept[0]}, nil
}

// fetchOne is for a page that was not asked for ahead, or was evicted since.
func (r *Reader) fetchOne(w *scan.Work, d *directory, page int32) (loadedPage, error) {
	w.Missing = append(w.Missing[:0], page)
	return r.fetch(w, d)
}

func (r *Reader) numberPage(w *scan.Work, d *directory, page int32) (pack.Page, error) {
	if data := d.numbers[page].Get(); data != nil {
		return data, nil
	}
	loaded, err := r.fetchOne(w, d, page)
	return loaded.numbers, err
}

func (r *Reader) textPage(w *scan.Work, d *directory, page int32) ([]string, error) {
	if texts := d.texts[d.kinds[page].slot].Get(); texts != nil {
		return *texts, nil
	}
	loaded, err := r.fetchOne(w, d, page)
	return loaded.texts, err
}

// chunk returns one block of a column that is packed.
func (r *Reader) chunk(w *scan.Work, d *directory, c *column, block uint32) (pack.Chunk, error) {
	page, err := r.numberPage(w, d, c.pages+int32(block))
	return pack.Open(page, c.chunk, int(d.blocks[block].rows)), err
}
