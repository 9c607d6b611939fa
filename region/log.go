package region

import (
	"encoding/binary"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/pyro/pyro/fault"
)

// A key in Pebble is one of these bytes, a shard's number and, for entries and marks, a second number.
const (
	keyArrival    = 'a' // by place; it sorts first, so that old entries lie apart from the keys that change
	keyFeed       = 'b'
	keyCheckpoint = 'c'
	keyEntry      = 'e' // by log index
	keyVote       = 'h'
	keyMarks      = 'm' // by file number
	keyNote       = 'n'
	keyProfile    = 'p'
	keyRecord     = 'r' // by index in the replicated log
	keyLabel      = 't'
	keyPromise    = 'v' // by table and first key, as is the next
	keyRetired    = 'x'
)

func logKey(kind byte, numbers ...uint64) []byte {
	key := append(make([]byte, 0, 17), kind)
	for _, n := range numbers {
		key = binary.BigEndian.AppendUint64(key, n)
	}
	return key
}

// log is the Pebble store that holds every shard's commands and checkpoint,
// so that all writers share its syncs.
type log struct {
	db      *pebble.DB
	path    string
	fs      *logFS
	failure atomic.Pointer[error]
}

// pebbleLogger panics where Pebble would end the process. It must not return: Pebble would
// then report a failed write as done.
type pebbleLogger struct{ *slog.Logger }

func (pebbleLogger) Infof(string, ...any)                {}
func (l pebbleLogger) Errorf(format string, args ...any) { l.Error(fmt.Sprintf(format, args...)) }
func (pebbleLogger) Fatalf(format string, args ...any)   { panic(fmt.Errorf(format, args...)) }

func openLog(fs vfs.FS, path string, lock *pebble.Lock, options *Options, fresh bool) (_ *log, err error) {
	l := &log{path: path, fs: &logFS{FS: fs, reserve: fs.PathJoin(path, reserveFile)}}
	defer l.catch(&err)
	settings := &pebble.Options{
		FS: orderedFS{l.fs}, Lock: lock, Logger: pebbleLogger{options.Logger}, ErrorIfNotExists: !fresh,
		// From this format on, damage in the middle of Pebble's own log is an error and not its end.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		MemTableSize:       uint64(options.logMemtable()),
		CacheSize:          1 << 20,
		// Entries are deleted by range, which frees nothing until it is flushed.
		FlushDelayDeleteRange: 10 * time.Second,
		// The error reaches whoever was reading, and Pebble's own answer is to end the process.
		EventListener: &pebble.EventListener{DataCorruption: func(pebble.DataCorruptionInfo) {}},
	}
	// Entries are deleted within seconds, so compressing them would save nothing.
	settings.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	l.db, err = pebble.Open(path, settings)
	if pebble.IsCorruptionError(err) || errors.Is(err, pebble.ErrDBDoesNotExist) {
		return nil, fault.Corrupt.Errorf("the log in %s is damaged: %w", path, err)
	} else if err != nil {
		return nil, fmt.Errorf("opening the log in %s: %w", path, err)
	}
	if fresh {
		// A new store's first log file predates the format above.
		if err := l.db.Flush(); err != nil {
			return nil, errors.Join(err, l.db.Close())
		}
	}
	l.fs.patient.Store(true)
	l.fs.keepReserve()
	return l, nil
}

// catch turns Pebble's panic over a failed write into an error, after which nothing more is written.
func (l *log) catch(err *error) {
	if cause := recover(); cause != nil {
		failure := fmt.Errorf("writing the log in %s failed, so no write is taken until the store is opened again: %v", l.path, cause)
		l.failure.CompareAndSwap(nil, &failure)
		*err = failure
	}
}

// changes is a set of changes to commit together. A batch in memory cannot fail to take one.
type changes struct{ batch *pebble.Batch }

func (l *log) begin() changes           { return changes{l.db.NewBatch()} }
func (c changes) set(key, value []byte) { _ = c.batch.Set(key, value, nil) }
func (c changes) remove(key []byte)     { _ = c.batch.Delete(key, nil) }
func (c changes) clear(from, to []byte) { _ = c.batch.DeleteRange(from, to, nil) }

// commit makes the changes durable, all or none.
func (l *log) commit(c changes) error { return l.write(c, pebble.Sync) }

// write makes all of the changes or none. Without a sync, a crash may lose them, and then all later ones too.
func (l *log) write(c changes, options *pebble.WriteOptions) (err error) {
	if failure := l.failure.Load(); failure != nil {
		return *failure
	}
	defer l.catch(&err)
	return errors.Join(c.batch.Commit(options), c.batch.Close())
}

// each visits the keys from one up to another, with their last number. value is valid during the call.
func (l *log) each(from, to []byte, visit func(number uint64, value []byte) error) error {
	it, err := l.db.NewIter(&pebble.IterOptions{LowerBound: from, UpperBound: to})
	if err != nil {
		return err
	}
	for it.First(); it.Valid() && err == nil; it.Next() {
		var value []byte
		if value, err = it.ValueAndErr(); err == nil {
			err = visit(binary.BigEndian.Uint64(it.Key()[len(it.Key())-8:]), value)
		}
	}
	if closing := it.Close(); pebble.IsCorruptionError(closing) {
		return fault.Corrupt.Errorf("the log in %s is damaged: %w", l.path, closing)
	} else if err == nil {
		err = closing
	}
	return err
}

// get returns a copy of a key's value, or nil.
func (l *log) get(key []byte) (value []byte, err error) {
	err = l.each(key, append(key, 0), func(_ uint64, stored []byte) error {
		value = append(value, stored...)
		return nil
	})
	return value, err
}

// close empties Pebble's own log, in whose last block damage cannot be told from a torn write.
func (l *log) close() (err error) {
	if failure := l.failure.Load(); failure != nil {
		return *failure // Pebble may have panicked with its locks held
	}
	defer l.catch(&err)
	return errors.Join(l.db.Flush(), l.db.Close())
}
