package consensus

import (
	"errors"
	"maps"
	"slices"

	"github.com/pyro/pyro/fault"
	"github.com/pyro/pyro/internal/fanout"
	"github.com/pyro/pyro/region"
)

// Status is what one replica knows of its shard.
type Status struct {
	Descriptor
	// Replica is the number of the one that speaks, and Leader that of the term's leader, or 0.
	Replica, Term, Leader uint64
	Broken                bool `json:",omitzero"`
}

// Detail is a status, and what changes too often to be announced.
type Detail struct {
	Status
	Rows, Bytes int64
	// Behind lists, at a leader, the voters that lack much of the log.
	Behind []uint64 `json:",omitempty"`
}

func (r *replica) status() Status {
	return Status{Descriptor: r.applied.Descriptor, Replica: r.self, Term: r.term, Leader: r.leader, Broken: r.broken != nil}
}

func (r *replica) descriptor() Descriptor {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.applied.Descriptor
}

func (r *replica) announce() {
	if r.log.shard != nil {
		r.version = r.host.version.Add(1)
		r.host.config.Changed(r.status())
	}
}

// Version returns a number that rises with each change of a replica's status.
func (h *Host) Version() uint64 { return h.version.Load() }

// Statuses returns those that have changed since a version.
func (h *Host) Statuses(since uint64) (statuses []Status) {
	if since == h.Version() {
		return nil
	}
	for _, r := range h.all() {
		r.mu.Lock()
		if r.version > since {
			statuses = append(statuses, r.status())
		}
		r.mu.Unlock()
	}
	return statuses
}

// Details describes every replica.
func (h *Host) Details() (details []Detail) {
	for _, r := range h.all() {
		r.mu.Lock()
		d, shard := Detail{Status: r.status(), Behind: r.behind()}, r.log.shard
		r.mu.Unlock()
		if shard == nil {
			continue
		}
		if version, err := shard.Pin(); err == nil {
			d.Rows, _ = version.Size()
			_, d.Bytes = version.Files()
			version.Release()
		}
		details = append(details, d)
	}
	return details
}

func (h *Host) noteWrite(id ShardID) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.written[id] = struct{}{}
}

// Written returns the shards that may have grown since the last call.
func (h *Host) Written() []ShardID {
	h.mu.Lock()
	defer h.mu.Unlock()
	defer clear(h.written)
	return slices.Collect(maps.Keys(h.written))
}

// EachShard visits the rows of a table's replicas, and returns what went wrong with any that is still here.
func (h *Host) EachShard(table uint64, visit func(*region.Shard) error) error {
	var problems []error
	for _, r := range h.all() {
		r.mu.Lock()
		shard := r.log.shard
		if r.mu.Unlock(); r.id.Table != table || shard == nil {
			continue
		}
		if err := visit(shard); !errors.Is(err, fault.NotFound) {
			problems = append(problems, err)
		}
	}
	return errors.Join(problems...)
}

// Peek pins this server's replica of a shard as it is, and says whether it leads.
func (h *Host) Peek(id ShardID) (pinned fanout.Pinned, leading bool, err error) {
	r, err := h.find(id)
	if err != nil {
		return pinned, false, err
	}
	r.do(func() { leading = r.leading() })
	pinned, err = r.pin(r.descriptor().Span)
	return pinned, leading, err
}
