package consensus

import (
	"context"
	"slices"
	"time"

	"github.com/pyro/pyro/internal/exec"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/internal/scan"
	"github.com/pyro/pyro/region"
)

// witnessed is a replica's rows as they were at an entry, which are the same on all.
type witnessed struct {
	proposal uint64
	version  *region.Version
}

// Witness has every replica of a shard that this server leads keep its rows as of one entry, and returns that entry's name.
func (h *Host) Witness(ctx context.Context, id ShardID) (uint64, error) {
	r, err := h.find(id)
	if err != nil {
		return 0, err
	}
	data := (&entry{Table: id.Table, Span: r.descriptor().Span, witness: true}).encode()
	e, _ := decodeEntry(data) // it was encoded just now
	_, err = h.Write(ctx, data)
	return e.proposal, err
}

// keepRows keeps them only for a while, since they hold their files on the disk.
func (r *replica) keepRows(proposal uint64) {
	version, err := r.log.shard.Pin()
	if err != nil {
		return
	}
	kept := &witnessed{proposal, version}
	if old := r.witnessed.Swap(kept); old != nil {
		old.version.Release()
	}
	time.AfterFunc(10*time.Second, func() {
		if r.witnessed.CompareAndSwap(kept, nil) {
			version.Release()
		}
	})
}

// Digest returns a hash of the rows that this server's replica has kept for [Host.Witness]. It can be asked once.
func (h *Host) Digest(ctx context.Context, id ShardID, proposal uint64, columns []scan.Column) (uint64, error) {
	r, err := h.find(id)
	if err == nil {
		err = confirm(ctx, []tiling{{replica: r}})
	}
	if err != nil {
		return 0, err
	}
	r.applying.Lock()
	kept := r.witnessed.Load()
	r.applying.Unlock()
	if kept == nil || kept.proposal != proposal || !r.witnessed.CompareAndSwap(kept, nil) {
		return 0, r.unavailable("no longer has the rows to compare")
	}
	defer kept.version.Release()
	return exec.Digest(ctx, kept.version.Parts, columns)
}

// Holding returns the shard of which these are this server's rows.
func (h *Host) Holding(shard *region.Shard) (id ShardID, found bool) {
	for _, r := range h.all() {
		r.mu.Lock()
		if r.log.shard == shard {
			id, found = r.id, true
		}
		r.mu.Unlock()
	}
	return id, found
}

// GiveUp takes this server's replica of a shard out of use, so that it is replaced.
func (h *Host) GiveUp(id ShardID, cause error) {
	if r, err := h.find(id); err == nil {
		r.do(func() { r.giveUp(cause) })
	}
}

// Purge is region.Shard.Purge for every replica of a table, once each has all that was committed. It cuts their logs too.
func (h *Host) Purge(ctx context.Context, table uint64) error {
	var shards []*region.Shard
	for _, r := range slices.DeleteFunc(h.all(), func(r *replica) bool { return r.id.Table != table }) {
		if err := confirm(ctx, []tiling{{replica: r}}); err != nil {
			return err
		}
		shard, err := r.cutAll(ctx)
		if err == nil {
			err = shard.Purge(ctx)
		}
		if err != nil && ctx.Err() == nil && r.ctx.Err() != nil {
			return r.unavailable("has stopped")
		} else if err != nil {
			return err
		}
		shards = append(shards, shard)
	}
	return h.config.Node.PurgeLog(ctx, shards)
}

// cutAll returns once the log has no entry that was applied before the call. A replica that lags behind will need a snapshot.
func (r *replica) cutAll(ctx context.Context) (shard *region.Shard, err error) {
	r.do(func() { r.mustCut = r.applied.Index })
	for cut := false; !cut; {
		r.do(func() {
			if shard, cut = r.log.shard, r.storedCut >= r.mustCut; !cut {
				r.run(&r.stores, r.store)
			}
		})
		select {
		case <-time.After(time.Millisecond):
		case <-r.ctx.Done():
			return nil, r.ctx.Err()
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return shard, nil
}

// Moment pins this server's replica of a shard once it has all that was committed. Of the two results, only the first is to be released.
func (h *Host) Moment(ctx context.Context, id ShardID) (*region.Moment, fanout.Pinned, error) {
	r, err := h.find(id)
	if err == nil {
		err = confirm(ctx, []tiling{{replica: r}})
	}
	if err != nil {
		return nil, fanout.Pinned{}, err
	}
	r.applying.Lock()
	defer r.applying.Unlock()
	pinned, err := r.pin(r.descriptor().Span)
	if err != nil {
		return nil, pinned, err
	}
	defer pinned.Version.Release()
	moment, err := pinned.Shard.Moment()
	return moment, pinned, err
}
