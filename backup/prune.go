package backup

import (
	"context"
	"crypto/rand"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pyro/pyro/fault"
)

// A backup counts on files that are there already, so it and a pruning must not overlap. Each leaves a mark while it runs.
const (
	taking, pruning = "backup", "pruning"
	markEvery       = 20 * time.Second
	markLife        = 2 * time.Minute
)

// beBusy leaves its mark before it looks for others, so of two that begin at once at least one gives way.
func (r *Repository) beBusy(ctx context.Context, with string) (done func(), err error) {
	own := with + "-" + rand.Text()
	mark := func() error { return r.target.Put(ctx, busyFolder+"/"+own, []byte(with+"\n")) }
	if err := mark(); err != nil {
		return nil, err
	}
	var marking sync.WaitGroup
	stop := make(chan struct{})
	marking.Go(func() {
		for {
			select {
			case <-time.After(markEvery):
				_ = mark() // a backup checks its files again before it ends
			case <-stop:
				return
			}
		}
	})
	done = func() {
		close(stop)
		marking.Wait()
		briefly, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = r.target.Delete(briefly, busyFolder+"/"+own) // or else it grows stale
	}
	marks, err := r.target.List(ctx, busyFolder)
	for name, other := range marks {
		// The times are all the target's own, so this machine's clock does not matter.
		if kind, _, _ := strings.Cut(name, "-"); marks[own].Written.Sub(other.Written) > markLife {
			_ = r.target.Delete(ctx, busyFolder+"/"+name)
		} else if kind != with && (kind == taking || kind == pruning) {
			err = fault.Locked.Errorf("a %s is running here, or was killed in the last two minutes; try again later", kind)
		}
	}
	if err != nil {
		done()
		return nil, err
	}
	return done, nil
}

// Prune removes all backups but the newest few and those within a time, and then the files that none needs.
// Backups of chosen tables are counted for each table, so they never crowd out a whole one, or one of another table.
func (r *Repository) Prune(ctx context.Context, keep int, within time.Duration) (removed []string, files int, err error) {
	if keep < 1 {
		return nil, 0, fault.Invalid.Errorf("at least one backup must be kept")
	}
	done, err := r.beBusy(ctx, pruning)
	if err != nil {
		return nil, 0, err
	}
	defer done()
	ids, err := r.IDs(ctx)
	if err != nil {
		return nil, 0, err
	}
	needed, newer := map[string]bool{}, map[string]int{}
	for _, id := range slices.Backward(ids) {
		b, err := r.Find(ctx, id)
		if err != nil {
			return nil, 0, fmt.Errorf("nothing was removed, since it is not known which files backup %s needs: %w", id, err)
		}
		wanted := time.Since(b.Time) < within || id == ids[len(ids)-1]
		if b.Whole {
			newer[""]++
			wanted = wanted || newer[""] <= keep
		} else {
			for _, t := range b.Tables {
				newer[t.Name]++
				wanted = wanted || newer[t.Name] <= keep
			}
		}
		if !wanted {
			removed = append(removed, id)
			continue
		}
		for _, digest := range b.digests() {
			needed[r.fileName(digest)] = true
		}
	}
	for _, id := range removed {
		if err := r.target.Delete(ctx, backupsFolder+"/"+id+backupSuffix); err != nil {
			return nil, 0, err
		}
	}
	objects, err := r.target.List(ctx, filesFolder)
	for name := range objects {
		if name = filesFolder + "/" + name; err == nil && !needed[name] && ownFile.MatchString(name) {
			err, files = r.target.Delete(ctx, name), files+1
		}
	}
	return removed, files, err
}

// ownFile matches segment files, also half written, and nothing that somebody else has put beside them.
var ownFile = regexp.MustCompile(`^` + filesFolder + `/[0-9a-f]{32}\.`)
