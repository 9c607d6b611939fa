package backup

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/query"
)

// filesAtOnce are on their way, each of them whole in memory.
const filesAtOnce = 3

// Take backs up the named tables, or all, while writes go on. Each table is as it was at one moment, or in a cluster each shard.
func (r *Repository) Take(ctx context.Context, store query.Store, tables ...string) (*Backup, error) {
	done, err := r.beBusy(ctx, taking)
	if err != nil {
		return nil, err
	}
	defer done()
	stored := storedBackup{Version: formatVersion, Time: time.Now().UTC(), Guarded: r.Guarded, Whole: len(tables) == 0 && seesAll(ctx, store)}
	if tables, err = tablesOf(ctx, store, tables); err != nil {
		return nil, err
	}
	known, err := r.fileSizes(ctx)
	for i := 0; i < len(tables) && err == nil; i++ {
		t := storedTable{Name: tables[i]}
		if t.Records, err = r.completeTable(ctx, store, t.Name, known, &stored.Copied); err != nil {
			err = fmt.Errorf("table %q: %w", t.Name, err)
		}
		stored.Tables = append(stored.Tables, t)
	}
	if err != nil {
		return nil, err
	}
	b := stored.backup(stored.Time.Format("20060102-150405.000"))
	if known, err = r.fileSizes(ctx); err != nil {
		return nil, err
	}
	for _, t := range b.Tables {
		for _, segment := range t.segments() {
			if known[segment.Digest] != segment.Size {
				return nil, fault.Aborted.Errorf("%s was removed or changed while the backup ran", r.fileName(segment.Digest))
			}
		}
	}
	body, err := json.Marshal(stored)
	if err == nil {
		err = r.put(ctx, backupsFolder+"/"+b.ID+backupSuffix, append([]byte(dump.Digest(body)+"\n"), body...))
	}
	return b, err
}

// Allowed returns the error with which [Repository.Take] would be refused these tables, or all.
// Call it before [Create], which settles for good whether a place is encrypted.
func Allowed(ctx context.Context, store query.Store, tables ...string) error {
	tables, err := tablesOf(ctx, store, tables)
	if err != nil {
		return err
	}
	for _, name := range tables {
		// No call tells a token's rights, so start a dump that cannot go on.
		in, out := io.Pipe()
		in.CloseWithError(errors.New("the dump was only a trial"))
		if err := store.Dump(ctx, name, nil, out); errors.Is(err, fault.Denied) {
			return err
		}
	}
	return nil
}

// seesAll reports whether the store hides no table from its caller. Only a right on all tables covers the name "*".
func seesAll(ctx context.Context, store query.Store) bool {
	_, err := store.Table(ctx, "*")
	return err == nil || errors.Is(err, fault.NotFound)
}

// isPartial knows the table into which a cluster restores. It gets its columns together with its name.
func isPartial(info query.TableInfo) bool {
	return strings.HasSuffix(info.Name, dump.PartialSuffix) && info.Strict && len(info.Attrs) == 0
}

// tablesOf spells the names as the store does.
func tablesOf(ctx context.Context, store query.Store, wanted []string) (names []string, err error) {
	var infos []query.TableInfo
	if len(wanted) == 0 {
		infos, err = store.Tables(ctx)
		infos = slices.DeleteFunc(infos, isPartial)
	}
	for i := 0; i < len(wanted) && err == nil; i++ {
		infos = append(infos, query.TableInfo{})
		infos[i], err = store.Table(ctx, wanted[i])
	}
	for _, info := range infos {
		names = append(names, info.Name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// completeTable keeps the sizes of the stored files up to date. Only a dump tells what they should be, so a wrong one takes another round.
func (r *Repository) completeTable(ctx context.Context, store query.Store, name string, sizes map[string]int64, copied *int64) ([]dump.Record, error) {
	for {
		records, err := r.copyTable(ctx, store, name, slices.Collect(maps.Keys(sizes)), copied)
		if err != nil {
			return nil, err
		}
		again := false
		for _, segment := range (&Table{records: records}).segments() {
			if segment.Follows {
				sizes[segment.Digest] = segment.Size
			} else if size, known := sizes[segment.Digest]; known && size != segment.Size {
				delete(sizes, segment.Digest)
				again = true
			}
		}
		if !again {
			return records, nil
		}
	}
}

func (r *Repository) copyTable(ctx context.Context, store query.Store, name string, known []string, copied *int64) (records []dump.Record, err error) {
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.SetLimit(filesAtOnce + 1)
	in, out := io.Pipe()
	jobs.Go(func() error {
		err := store.Dump(ctx, name, known, out)
		out.CloseWithError(err)
		return err
	})
	seen := map[string]bool{}
	for from := bufio.NewReader(in); err == nil && (records == nil || records[len(records)-1].Definition == nil); {
		var record dump.Record
		if record, err = dump.Read(from); err == nil && record.Segment != nil && record.Segment.Follows {
			data, digest := make([]byte, record.Segment.Size), record.Segment.Digest
			if _, err = io.ReadFull(from, data); err == nil && !seen[digest] {
				seen[digest], *copied = true, *copied+int64(len(data))
				jobs.Go(func() error {
					if dump.Digest(data) != digest {
						return nil // Dump is about to say which file is damaged, or else Take finds this one missing
					}
					return r.put(ctx, r.fileName(digest), data)
				})
			}
		}
		records = append(records, record)
	}
	in.CloseWithError(cmp.Or(err, errors.New("more follows the table's definition")))
	return records, cmp.Or(jobs.Wait(), err)
}
