package consensus

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/pyro/pyro/internal/wire"
)

// envelope is a Raft message between two servers.
type envelope struct {
	shard   ShardID
	message *raftpb.Message
	// term and floor are the sender's.
	term, floor uint64
	sleep       bool
}

func (e *envelope) appendTo(frame []byte) []byte {
	sleep := uint64(0)
	if e.sleep {
		sleep = 1
	}
	size := proto.Size(e.message)
	frame = wire.AppendUints(slices.Grow(frame, size+64), e.shard.Table, e.shard.From, e.term, e.floor, sleep, uint64(size))
	frame, _ = proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(frame, e.message) // it has no text to be invalid
	return frame
}

func (e *envelope) entryBytes() (n int) {
	for _, entry := range e.message.Entries {
		n += len(entry.Data)
	}
	return n
}

// links is the host's ties to other servers.
type links struct {
	mu sync.Mutex
	// byServer is replaced whole, so a lookup takes no lock.
	byServer atomic.Pointer[map[uint64]*link]
}

// link carries all groups' messages to one server. Entries have a lane of their own, so that a large one delays no heartbeat.
type link struct {
	control, bulk lane
	stop          context.CancelFunc
	// heard is set by each frame from the server, and up says that one came lately.
	heard, up atomic.Bool
	silence   int // in ticks
}

type lane struct {
	mu     sync.Mutex
	queue  []envelope
	bytes  int
	notice chan struct{}
}

func (h *Host) link(server uint64) *link {
	if all := h.links.byServer.Load(); all != nil {
		return (*all)[server]
	}
	return nil
}

func (h *Host) hears(server uint64) bool {
	l := h.link(server)
	return server == h.config.Server || l != nil && l.up.Load()
}

// SetPeers says which other servers there are.
func (h *Host) SetPeers(servers []uint64) {
	h.links.mu.Lock()
	defer h.links.mu.Unlock()
	if h.ctx.Err() != nil {
		return
	}
	next := map[uint64]*link{}
	for _, server := range servers {
		if next[server] = h.link(server); next[server] == nil {
			ctx, stop := context.WithCancel(h.ctx)
			l := &link{stop: stop, control: lane{notice: make(chan struct{}, 1)}, bulk: lane{notice: make(chan struct{}, 1)}}
			next[server] = l
			h.jobs.Go(func() { h.carry(ctx, server, &l.control, false) })
			h.jobs.Go(func() { h.carry(ctx, server, &l.bulk, true) })
		}
	}
	if old := h.links.byServer.Swap(&next); old != nil {
		for server, l := range *old {
			if next[server] == nil {
				l.stop()
				h.jobs.Go(func() { h.setUp(server, l, false) })
			}
		}
	}
}

// send never waits. Raft makes up for a message that is dropped.
func (h *Host) send(e envelope) {
	const mostBytes, mostMessages = 256 << 20, 1 << 16
	l := h.link(ServerOf(e.message.GetTo()))
	if l == nil {
		return
	}
	lane := &l.control
	if e.message.GetType() == raftpb.MsgApp {
		lane = &l.bulk
	}
	lane.mu.Lock()
	if lane.bytes < mostBytes && len(lane.queue) < mostMessages {
		lane.queue, lane.bytes = append(lane.queue, e), lane.bytes+e.entryBytes()
	}
	lane.mu.Unlock()
	lane.nudge()
}

func (l *lane) nudge() {
	select {
	case l.notice <- struct{}{}:
	default:
	}
}

func (l *lane) take() (queue []envelope) {
	l.mu.Lock()
	defer l.mu.Unlock()
	queue, l.queue, l.bytes = l.queue, nil, 0
	return queue
}

// carry sends a lane's messages until the context ends.
func (h *Host) carry(ctx context.Context, server uint64, l *lane, bulk bool) {
	for ctx.Err() == nil {
		attempt, cancel := context.WithCancel(ctx)
		if send, err := h.config.Connect(attempt, server, bulk); err == nil {
			l.pour(attempt, send)
		}
		cancel()
		l.take()
		select {
		case <-time.After(tick / 2):
		case <-ctx.Done():
		}
	}
}

// pour joins what has gathered into frames. One without a message is a ping.
func (l *lane) pour(ctx context.Context, send func([]byte) error) {
	const frameBytes = 1 << 20
	for {
		frame := []byte{formatVersion}
		for _, e := range l.take() {
			if len(frame) > frameBytes {
				if send(frame) != nil {
					return
				}
				frame = []byte{formatVersion}
			}
			frame = e.appendTo(frame)
		}
		if send(frame) != nil {
			return
		}
		select {
		case <-l.notice:
		case <-ctx.Done():
			return
		}
	}
}

// Listen takes frames from a server until next fails. A frame need only be valid until the next call.
func (h *Host) Listen(server uint64, bulk bool, next func() ([]byte, error)) error {
	for {
		frame, err := next()
		if l := h.link(server); l != nil && !bulk {
			l.heard.Store(err == nil)
			h.setUp(server, l, err == nil)
		}
		if err != nil {
			return err
		}
		r := wire.NewReader(frame)
		for r.Require(r.Uvarint() == formatVersion); r.Len() > 0; {
			e := envelope{shard: ShardID{r.Uvarint(), r.Uvarint()}, term: r.Uvarint(), floor: r.Uvarint(), sleep: r.Int(1) == 1, message: &raftpb.Message{}}
			// What a follower passes on for another is dropped, as the envelope does not speak for that one.
			if r.Require(proto.Unmarshal(r.Bytes(), e.message) == nil) && ServerOf(e.message.GetFrom()) == server {
				h.deliver(e)
			}
		}
		if err := readWhole(r, "a message from another server"); err != nil {
			return err
		}
	}
}

func (h *Host) setUp(server uint64, l *link, up bool) {
	if l.up.Swap(up) == up {
		return
	}
	for _, r := range h.all() {
		r.do(func() {
			if !up {
				r.noteSilence(server)
			} else if r.applied.ReplicaOn(server) != 0 {
				r.wake()
			}
		})
	}
}

func (h *Host) deliver(e envelope) {
	r, _ := h.find(e.shard)
	if r == nil {
		r = h.answerForAbsent(e)
	}
	if r != nil && r.self == e.message.GetTo() {
		r.do(func() { r.receive(e) })
	}
}
