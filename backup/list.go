package backup

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/dump"
	"github.com/pyro/pyro/table"
)

// Backup is some tables as they were.
type Backup struct {
	// ID is the time at which it began, in UTC, and sorts by that.
	ID     string
	Time   time.Time
	Tables []Table
	// Whole says that it is of all tables, and not of chosen ones or of those that a token may see.
	Whole bool
	// Guarded says that its store asked for tokens.
	Guarded bool
	// Copied is the bytes of the files that no earlier backup had.
	Copied int64
}

// Table is one in a backup.
type Table struct {
	Name        string
	Rows, Bytes int64
	records     []dump.Record
}

// storedBackup is a backup's object, after a line with its digest.
type storedBackup struct {
	Version int
	Time    time.Time
	Whole   bool
	Guarded bool `json:",omitzero"`
	Copied  int64
	Tables  []storedTable
}

type storedTable struct {
	Name    string
	Records []dump.Record
}

const backupSuffix = ".json"

func (s *storedBackup) backup(id string) *Backup {
	b := &Backup{ID: id, Time: s.Time, Whole: s.Whole, Guarded: s.Guarded, Copied: s.Copied}
	for _, stored := range s.Tables {
		t := Table{Name: stored.Name, records: stored.Records}
		for _, segment := range t.segments() {
			t.Rows, t.Bytes = t.Rows+segment.Rows, t.Bytes+segment.Size
		}
		b.Tables = append(b.Tables, t)
	}
	return b
}

func (t *Table) segments() (segments []*dump.Segment) {
	for _, record := range t.records {
		if record.Segment != nil {
			segments = append(segments, record.Segment)
		}
	}
	return segments
}

// digests returns those of the files, each once.
func (b *Backup) digests() (digests []string) {
	for _, t := range b.Tables {
		for _, segment := range t.segments() {
			digests = append(digests, segment.Digest)
		}
	}
	slices.Sort(digests)
	return slices.Compact(digests)
}

// IDs returns those of the backups, oldest first.
func (r *Repository) IDs(ctx context.Context) (ids []string, err error) {
	objects, err := r.target.List(ctx, backupsFolder)
	for _, name := range slices.Sorted(maps.Keys(objects)) {
		if id, ok := strings.CutSuffix(name, backupSuffix); ok {
			ids = append(ids, id)
		}
	}
	return ids, err
}

// Find returns a backup, or for an empty id what [Repository.Newest] does.
func (r *Repository) Find(ctx context.Context, id string) (*Backup, error) {
	if id == "" {
		return r.Newest(ctx)
	}
	ids, err := r.someIDs(ctx)
	if err != nil {
		return nil, err
	} else if !slices.Contains(ids, id) {
		return nil, fault.NotFound.Errorf("there is no backup %.80q; the newest is %s", id, ids[len(ids)-1])
	}
	return r.read(ctx, id)
}

// Newest returns the newest backup that has all the named tables, or without names the newest whole one. If there is no such, it returns the newest of all.
func (r *Repository) Newest(ctx context.Context, tables ...string) (*Backup, error) {
	ids, err := r.someIDs(ctx)
	if err != nil {
		return nil, err
	}
	for _, id := range slices.Backward(ids) {
		if b, err := r.read(ctx, id); err != nil || (b.Whole || len(tables) > 0) && !slices.ContainsFunc(tables, b.lacks) {
			return b, err
		}
	}
	return r.read(ctx, ids[len(ids)-1])
}

func (b *Backup) lacks(name string) bool {
	return !slices.ContainsFunc(b.Tables, func(t Table) bool { return table.SameName(t.Name, name) })
}

func (r *Repository) someIDs(ctx context.Context) ([]string, error) {
	ids, err := r.IDs(ctx)
	if err == nil && len(ids) == 0 {
		err = fault.NotFound.Errorf("no backup has been completed here")
	}
	return ids, err
}

func (r *Repository) read(ctx context.Context, id string) (*Backup, error) {
	name := backupsFolder + "/" + id + backupSuffix
	data, err := r.get(ctx, name)
	if err != nil {
		return nil, err
	}
	var stored storedBackup
	if digest, body, _ := bytes.Cut(data, []byte("\n")); string(digest) != dump.Digest(body) || json.Unmarshal(body, &stored) != nil {
		return nil, damaged(name)
	} else if stored.Version != formatVersion {
		return nil, fmt.Errorf("backup %s has format %d, and this Pyro reads format %d: use a newer one", id, stored.Version, formatVersion)
	}
	return stored.backup(id), nil
}

// Verify reads every file of some backups, once however many have it, and tells of each backup what is wrong with it, if anything.
func (r *Repository) Verify(ctx context.Context, ids []string, verdict func(id string, problem error)) error {
	checked := map[string]error{}
	for _, id := range ids {
		b, err := r.Find(ctx, id)
		if err == nil {
			for _, digest := range b.digests() {
				if _, known := checked[digest]; !known {
					_, checked[digest] = r.file(ctx, digest)
				}
				err = errors.Join(err, checked[digest])
			}
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		verdict(id, err)
	}
	return nil
}
